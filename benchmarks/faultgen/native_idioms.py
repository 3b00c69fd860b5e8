"""Correct ways to share state that only C has, by the feature that each one exercises."""

from benchmarks.faultgen.builder import Builder, Idiom
from benchmarks.faultgen.statements import (
    Add,
    Allocate,
    Block,
    CompareSwap,
    Emit,
    Free,
    Hold,
    If,
    InPlugin,
    Let,
    Load,
    LoadItem,
    OnPool,
    Repeat,
    Store,
    StoreItem,
    TryHold,
    Wait,
    Wake,
    While,
)


def gate(new: Builder) -> Block:
    """A buffer behind a busy flag, for which compiles wait. Rare jobs use it twice."""
    busy, buffer, lock, condition = new.cell(), new.cell(), new.lock("mutex"), new.condition()
    turn, flag, a = new.registers(3)
    wait = While(f"{flag} != 0", [Wait(condition, lock), Load(flag, busy)])
    enter = Hold(lock, [Load(flag, busy), wait, Store(busy, "1")])
    leave = Hold(lock, [Store(busy, "0"), Wake(condition)])
    use: Block = [enter, Store(buffer, "key"), Load(a, buffer), leave, Emit(a)]
    return [Repeat(turn, "1 + rare", use)]


def awaited_set_up(new: Builder) -> Block:
    """The first compile sets up, outside the lock, and the others wait for it."""
    phase, value, lock, condition = new.cell(), new.cell(), new.lock("mutex"), new.condition()
    seen, a = new.registers(2)
    wait = While(f"{seen} == 1", [Wait(condition, lock), Load(seen, phase)])
    arrive = Hold(lock, [Load(seen, phase), If(f"{seen} == 0", [Store(phase, "1")], [wait])])
    announce = Hold(lock, [Store(phase, "2"), Wake(condition, wakes_all=True)])
    fill = If(f"{seen} == 0", [Add(a, value, 77), announce])
    return [arrive, fill, Load(a, value), Emit(a)]


def spare_buffer(new: Builder) -> Block:
    """A compile that finds the first buffer taken waits for a second."""
    first, second, a = new.cell(), new.cell(), new.register()
    fall_back = Hold(new.lock(), [Store(second, "key"), Load(a, second)])
    return [TryHold(new.lock(), [Store(first, "key"), Load(a, first)], [fall_back]), Emit(a)]


def optional_cache(new: Builder) -> Block:
    """A cache of one entry, which a compile does without if it is busy."""
    last, value, (a, b) = new.cell(), new.cell(), new.registers(2)
    miss = If(f"{a} != key", [Store(last, "key"), Store(value, "key * 3")])
    look_up: Block = [Load(a, last), miss, Load(b, value)]
    return [TryHold(new.lock(), look_up, [Let(b, "key * 3")]), Emit(b)]


def back_off(new: Builder) -> Block:
    """Rare jobs take two locks in the wrong order, and start again if the second is taken."""
    cell, outer, inner, (a, failed) = new.cell(), new.lock(), new.lock(), new.registers(2)
    use: Block = [Store(cell, "key"), Load(a, cell)]
    in_order = Hold(outer, [Hold(inner, use)])
    reversed_ = Hold(inner, [TryHold(outer, use, [Let(failed, "1")])])
    return [If("rare", [reversed_, If(failed, [in_order])], [in_order]), Emit(a)]


def claim(new: Builder) -> Block:
    """A buffer that one compile claims, while the others do without."""
    owner, buffer, (old, a) = new.cell(is_atomic=True), new.cell(), new.registers(2)
    use: Block = [Store(buffer, "key"), Load(a, buffer), Store(owner, "0")]
    return [CompareSwap(old, owner, "0", "1"), If(f"{old} == 0", use, [Let(a, "key")]), Emit(a)]


def election(new: Builder) -> Block:
    """The winner sets up, and the losers spin until it has."""
    phase, value, (seen, a) = new.cell(is_atomic=True), new.cell(), new.registers(2)
    fill: Block = [Add(a, value, 77), Store(phase, "2")]
    spin = While(f"{seen} != 2", [Load(seen, phase)])
    elect = CompareSwap(seen, phase, "0", "1")
    return [elect, If(f"{seen} == 0", fill, [spin]), Load(a, value), Emit(a)]


def retried_count(new: Builder) -> Block:
    """A count of references that is raised by a loop of compare-and-swap."""
    count, value, (guess, old, a) = new.cell(1, is_atomic=True), new.cell(64), new.registers(3)
    swap = CompareSwap(old, count, guess, f"{guess} + 1")
    acquire: Block = [Load(guess, count), swap, While(f"{old} != {guess}", [Let(guess, old), swap])]
    release: Block = [Add(old, count, -1, is_atomic=True), If(f"{old} == 0", [Store(value, "0")])]
    return [*acquire, Load(a, value), *release, Emit(a)]


def vector(new: Builder) -> Block:
    """A table with an entry for each key, which moves to a larger block when it is full."""
    base, used, capacity, slots = new.cell(holds_address=True), new.cell(), new.cell(), new.array()
    slot, size, block, larger, n, a = new.registers(6)
    grow: Block = [
        Load(block, base),
        Allocate(larger, f"{size} * 2 + 2"),
        Repeat(n, size, [LoadItem(a, block, n), StoreItem(larger, a, n)]),
        Store(base, larger),
        Store(capacity, f"{size} * 2 + 2"),
        Free(block),
    ]
    append: Block = [
        Add(slot, used, 1),
        Load(size, capacity),
        If(f"{slot} > {size}", grow),
        Load(block, base),
        StoreItem(block, "key * 3", f"{slot} - 1"),
        Store(slots, slot, "key"),
    ]
    find: Block = [Load(slot, slots, "key"), If(f"{slot} == 0", append), Load(block, base)]
    return [Hold(new.lock(), [*find, LoadItem(a, block, f"{slot} - 1")]), Emit(a)]


def elastic_buffer(new: Builder) -> Block:
    """A buffer that is replaced when a job needs a larger one, and at every eighth use."""
    base, capacity, uses = new.cell(holds_address=True), new.cell(), new.cell()
    n, size, block, a = new.registers(4)
    needed = "2 + rare * 6"
    renew: Block = [
        Load(block, base),
        Free(block),
        Allocate(block, needed),
        Store(base, block),
        Store(capacity, needed),
    ]
    fit: Block = [
        Add(n, uses, 1),
        Load(size, capacity),
        If(f"({size} < {needed}) | (({n} & 7) == 0)", renew),
    ]
    use: Block = [Load(block, base), StoreItem(block, "key", "1"), LoadItem(a, block, "1")]
    return [Hold(new.lock(), [*fit, *use]), Emit(a)]


def snapshot(new: Builder) -> Block:
    """A table that is read with no lock, so the blocks that it outgrows are never freed."""
    base, capacity = new.cell(is_atomic=True, holds_address=True), new.cell(is_atomic=True)
    size, block, larger, n, a = new.registers(5)
    needed = "1 + (key >> 2)"
    grow: Block = [
        Load(block, base),
        Allocate(larger, needed),
        Repeat(n, needed, [StoreItem(larger, f"{n} + 40", n)]),
        Store(base, larger),
        Store(capacity, needed),
        Free(block, is_deferred=True),
    ]
    is_short = f"{size} < {needed}"
    slow_path = If(is_short, [Hold(new.lock(), [Load(size, capacity), If(is_short, grow)])])
    read: Block = [Load(block, base), LoadItem(a, block, "key >> 2")]
    return [Load(size, capacity), slow_path, *read, Emit(a)]


def passes(new: Builder) -> Block:
    """Every pass uses one buffer, and only one pass leaves a mark on the output."""
    buffer, (turn, a), turns = new.cell(), new.registers(2), new.rng.randint(7, 12)
    use = Hold(new.lock(), [Store(buffer, "key"), Load(a, buffer)])
    mark = If(f"{turn} == {new.rng.randrange(3, turns - 1)}", [Emit(a)])
    return [Repeat(turn, str(turns), [use, mark])]


def polled_option(new: Builder) -> Block:
    """An option that rare jobs set and put back. The others read it often, and use it once."""
    option, lock, (turn, a) = new.cell(2), new.lock("rwlock"), new.registers(2)
    turns = new.rng.randint(16, 40)
    change = Hold(lock, [Store(option, "5"), Load(a, option), Store(option, "2")])
    mark = If(f"{turn} == {new.rng.randrange(3, turns - 1)}", [Emit(a)])
    poll = Hold(lock, [Repeat(turn, str(turns), [Load(a, option), mark])], is_shared=True)
    return [If("rare", [change, Emit(a)], [poll])]


def sweep(new: Builder) -> Block:
    """Rare jobs mark and unmark each entry of a table in turn. The others read one entry."""
    table, lock, (turn, a), turns = (
        new.array(),
        new.lock(),
        new.registers(2),
        new.rng.randint(7, 12),
    )
    visit = Hold(lock, [Store(table, "1", turn), Store(table, "0", turn)])
    read = Hold(lock, [Load(a, table, str(new.rng.randrange(3, turns - 1)))])
    return [If("rare", [Repeat(turn, str(turns), [visit])], [read, Emit(a)])]


def plugin_set_up(new: Builder) -> Block:
    """A plug-in whose initialiser must be called only once."""
    ready, value, (a, b) = new.cell(is_atomic=True), new.cell(), new.registers(2)
    initialise = If(f"{a} == 0", [InPlugin([Add(b, value, 77)]), Store(ready, "1")])
    slow_path = If(f"{a} == 0", [Hold(new.lock(), [Load(a, ready), initialise])])
    return [Load(a, ready), slow_path, InPlugin([Load(b, value)]), Emit(b)]


def plugin_option(new: Builder) -> Block:
    """A plug-in with no lock of its own, which is configured by one call and run by the next."""
    option, a = new.cell(), new.register()
    calls = [InPlugin([Store(option, "key")]), InPlugin([Load(a, option)])]
    return [Hold(new.lock(), calls), Emit(a)]


def delegation(new: Builder) -> Block:
    """The caller's lock guards the argument and the result of a task on a worker."""
    argument, result, (worker, a) = new.cell(), new.cell(), new.registers(2)
    task = OnPool(new.pool(), worker, [Load(a, argument), Store(result, f"{a} * 3")])
    return [Hold(new.lock(), [Store(argument, "key"), task, Load(a, result)]), Emit(a)]


def worker_scratch(new: Builder) -> Block:
    """Each worker has a buffer of its own, and so needs no lock."""
    buffers, (worker, a) = new.array(), new.registers(2)
    use: Block = [Store(buffers, "key", worker), Load(a, buffers, worker)]
    return [OnPool(new.pool(), worker, use), Emit(a)]


FEATURES: dict[str, tuple[Idiom, ...]] = {
    "condition": (gate, awaited_set_up),
    "trylock": (spare_buffer, optional_cache, back_off),
    "compare-and-swap": (claim, election, retried_count),
    "growth": (vector, elastic_buffer, snapshot),
    "many-hits": (passes, polled_option, sweep),
    "plug-in": (plugin_set_up, plugin_option),
    "pool": (delegation, worker_scratch),
}
