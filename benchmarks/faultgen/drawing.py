"""Draws a program at random: an idiom with a slip, and beside it a correct one as a decoy."""

from dataclasses import replace
from functools import cache
from random import Random

from benchmarks.faultgen.builder import LOCKS, Builder
from benchmarks.faultgen.idioms import IDIOMS
from benchmarks.faultgen.native_idioms import FEATURES
from benchmarks.faultgen.slips import SPARE_LOCK, slips
from benchmarks.faultgen.statements import (
    Block,
    Hold,
    If,
    InPlugin,
    Language,
    Load,
    OnCell,
    OnHelper,
    OnPool,
    Program,
    Statement,
    Store,
)


def draw(language: Language, feature: str | None, rng: Random, *, has_slip: bool) -> Program:
    """The program may be racy, healthy, or wrong even when run serially."""
    program = Program(language, locks={SPARE_LOCK: LOCKS[language][0]})
    new = Builder(program, rng)
    # Any plain idiom can be moved into a plug-in or onto a pool.
    is_moved = feature in ("plug-in", "pool") and rng.random() < 0.5
    idiom = rng.choice(IDIOMS if feature is None or is_moved else FEATURES[feature])
    right = idiom(new)
    slip, body = _with_slip(right, new) if has_slip else ("no slip", right)
    story = [f"{idiom.__name__}: {slip}"]

    chance = rng.random()
    if is_moved and feature == "pool":
        body = [OnPool(new.pool(), new.register(), body)]
    elif is_moved and chance < 0.3:
        body = [If("rare", [InPlugin(body)])]
        story.append("in a plug-in that only rare jobs load")
    elif is_moved:
        body = [InPlugin(body)]
        story.append("in a plug-in")
    elif chance < 1 / 6 and feature is None and language != "files":
        body = _from_second_compile(body, right, new)
        story.append("from a thread's second compile on")
    elif chance > 5 / 6 and not _thread_locals(program):
        body = [OnHelper(body)]
        story.append("on a helper thread")
    for pool in program.pools.values():
        start = "at load" if pool.starts_at_load else "on first use"
        story.append(f"on {pool.workers} workers started {start}")

    program.parts = [body]
    program.story = (f"[{feature}] " if feature else "") + ", ".join(story)
    return program


def add_decoy(program: Program, rng: Random) -> Block:
    """Puts a correct idiom first or last, so that not all shared state is to blame."""
    decoy = rng.choice(IDIOMS)(Builder(program, rng))
    program.parts.insert(rng.choice([0, len(program.parts)]), decoy)
    return decoy


def _thread_locals(program: Program) -> list[str]:
    return [name for name, cell in program.cells.items() if cell.home == "thread"]


def _with_slip(right: Block, new: Builder) -> tuple[str, Block]:
    """Each kind of slip is as likely as any other, however many places it could be made in."""
    program, rng = new.program, new.rng
    if private := _thread_locals(program):
        program.cells[private[0]] = replace(program.cells[private[0]], home=new.home())
        return "not thread-local", right
    if not (choices := list(slips(right, program))):
        return "no slip", right
    name = rng.choice(sorted({slip.name for slip in choices}))
    wrong = rng.choice([slip.block for slip in choices if slip.name == name])
    placings: list[tuple[str, Block]] = [
        (f"{name}, in every job", wrong),
        (f"{name}, in rare jobs", [If("rare", wrong, right)]),
        (f"{name}, in common jobs", [If("rare", right, wrong)]),
    ]
    return rng.choice(placings)


def _from_second_compile(body: Block, right: Block, new: Builder) -> Block:
    """A thread's first compile does the same work with no locks, on cells of its own."""

    @cache
    def private(cell: str) -> str:
        return new.cell(new.program.cells[cell].first_value, home="thread")

    def copy(block: Block) -> Block:
        copied: list[Statement] = []
        for statement in block:
            if isinstance(statement, Hold):
                copied += copy(statement.body)
            elif isinstance(statement, If):
                copied.append(If(statement.value, copy(statement.body), copy(statement.otherwise)))
            elif isinstance(statement, OnCell):
                copied.append(replace(statement, cell=private(statement.cell)))
            else:
                copied.append(statement)
        return copied

    is_used, a = new.cell(home="thread"), new.register()
    return [Load(a, is_used), Store(is_used, "1"), If(a, body, copy(right))]
