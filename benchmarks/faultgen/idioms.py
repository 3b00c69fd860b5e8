"""Correct ways to share state, which can be written in every language."""

from benchmarks.faultgen.builder import Builder, Idiom
from benchmarks.faultgen.statements import Add, Block, Emit, Hold, If, Load, Store


def scratch(new: Builder) -> Block:
    """One buffer that every compile uses in turn."""
    cell, a = new.cell(), new.register()
    return [Hold(new.lock(), [Store(cell, "key"), Load(a, cell)]), Emit(a)]


def nested(new: Builder) -> Block:
    """The same, under two locks."""
    cell, a = new.cell(), new.register()
    return [Hold(new.lock(), [Hold(new.lock(), [Store(cell, "key"), Load(a, cell)])]), Emit(a)]


def mode(new: Builder) -> Block:
    """A setting that each thread keeps for itself."""
    cell, a = new.cell(home="thread"), new.register()
    return [Store(cell, "1 + rare"), Load(a, cell), Emit(a)]


def override(new: Builder) -> Block:
    """An option that rare jobs set and put back."""
    option, (saved, a) = new.cell(2), new.registers(2)
    has_readers = new.program.language == "c"
    lock = new.lock("rwlock" if has_readers else None)
    change: Block = [Load(saved, option), Store(option, "5"), Load(a, option), Store(option, saved)]
    read = Hold(lock, [Load(a, option)], is_shared=has_readers)
    return [If("rare", [Hold(lock, change)], [read]), Emit(a)]


def balance(new: Builder) -> Block:
    """Two counts that must stay equal, and that rare jobs compare."""
    left, right, lock, (a, b) = new.cell(), new.cell(), new.lock(), new.registers(2)
    compare: Block = [Hold(lock, [Load(a, left), Load(b, right)]), Emit(f"{a} - {b}")]
    return [If("rare", compare, [Hold(lock, [Add(a, left, 1), Add(b, right, 1)])])]


def numbering(new: Builder) -> Block:
    """A counter that is read for a definition and again for its use."""
    counter, (a, b) = new.cell(), new.registers(2)
    use: Block = [Load(a, counter), Load(b, counter), Store(counter, f"{a} + 1")]
    return [Hold(new.lock(), use), Emit(f"{a} - {b}")]


def set_up(new: Builder) -> Block:
    """Double-checked initialisation."""
    ready, value, (a, b) = new.cell(), new.cell(), new.registers(2)
    fill = If(f"{a} == 0", [Store(value, "77"), Store(ready, "1")])
    slow_path = If(f"{a} == 0", [Hold(new.lock(), [Load(a, ready), fill])])
    return [Load(a, ready), slow_path, Load(b, value), Emit(b)]


def last_result(new: Builder) -> Block:
    """A cache of one entry."""
    last, value, (a, b) = new.cell(), new.cell(), new.registers(2)
    miss = If(f"{a} != key", [Store(last, "key"), Store(value, "key * 3")])
    return [Hold(new.lock(), [Load(a, last), miss, Load(b, value)]), Emit(b)]


def interning(new: Builder) -> Block:
    """A table that gives each new key the next slot."""
    used, slots, table, (slot, a) = new.cell(), new.array(), new.array(), new.registers(2)
    insert: Block = [Add(slot, used, 1), Store(table, "key * 3", slot), Store(slots, slot, "key")]
    find = Hold(new.lock(), [Load(slot, slots, "key"), If(f"{slot} == 0", insert)])
    return [find, Load(a, table, slot), Emit(a)]


def eviction(new: Builder) -> Block:
    """A cache that every eighth use empties."""
    uses, table, (n, a) = new.cell(), new.array(), new.registers(2)
    clear = If(f"({n} & 7) == 0", [Store(table, "0", str(index)) for index in range(4)])
    use: Block = [Store(table, "key * 3", "key & 3"), Load(a, table, "key & 3")]
    return [Hold(new.lock(), [Add(n, uses, 1), clear, *use]), Emit(a)]


def references(new: Builder) -> Block:
    """An object that is destroyed if its count of references ever falls to 0."""
    count, value, (n, a) = new.cell(1), new.cell(64), new.registers(2)
    release: Block = [Add(n, count, -1, is_atomic=True), If(f"{n} == 0", [Store(value, "0")])]
    return [Add(n, count, 1, is_atomic=True), Load(a, value), *release, Emit(a)]


def users(new: Builder) -> Block:
    """The first user sets up, and the last tears down."""
    count, value, lock, (n, a) = new.cell(), new.cell(), new.lock(), new.registers(2)
    enter = Hold(lock, [Add(n, count, 1), If(f"{n} == 1", [Store(value, "77")])])
    leave = Hold(lock, [Add(n, count, -1), If(f"{n} == 0", [Store(value, "0")])])
    return [enter, Load(a, value), leave, Emit(a)]


def memo(new: Builder) -> Block:
    """A cache with no lock, whose writers all agree."""
    table, a = new.array(), new.register()
    miss = If(f"{a} == 0", [Store(table, "key * 3", "key")])
    return [Load(a, table, "key"), miss, Load(a, table, "key"), Emit(a)]


def statistic(new: Builder) -> Block:
    """A count that no output depends on."""
    return [Add(new.register(), new.cell(), 1, is_atomic=True)]


IDIOMS: tuple[Idiom, ...] = (
    scratch,
    nested,
    mode,
    override,
    balance,
    numbering,
    set_up,
    last_result,
    interning,
    eviction,
    references,
    users,
    memo,
    statistic,
)
