"""Whether a program is racy, by trying every interleaving of two compiles in the interpreter.

Each pair of five jobs, two of them rare, starts from a cold process and from each state of a serial
run. A program is racy if some interleaving deadlocks, crashes, or spoils an output of those two
compiles or of the next four.

The parts of a program are tried one at a time. That loses nothing: they share no state and hold no
lock at their ends, so what one part does cannot depend on how another was interleaved.
"""

from collections.abc import Hashable, Iterator, Sequence
from enum import StrEnum
from itertools import combinations_with_replacement, product
from random import Random

from benchmarks.faultgen.instructions import UndefinedError
from benchmarks.faultgen.machine import STALE_READ, Compile, CrashError, Machine, Memory
from benchmarks.faultgen.statements import JOBS, Block, Job, OnCell, Program, Wait, walk

_PAIRED_JOBS = [job for job in JOBS if job.key in (1, 2, 5, 7, 10)]
_LATER_JOBS = [job for job in JOBS if job.key in (3, 7)]
_SERIAL_RUNS, _CROWDED_RUNS = 10, 150


class Truth(StrEnum):
    RACY = "racy"
    HEALTHY = "healthy"
    UNFIT = "unfit"
    """No fair test: it is wrong even serially, or it takes more than two compiles, a spurious
    wake-up or undefined behaviour to break it."""


def truth_of(program: Program) -> Truth:
    if not (searches := _searches(program)):
        return Truth.UNFIT
    if any(search.two_compiles_break() for search in searches):
        return Truth.RACY
    if any(search.met_undefined or search.a_crowd_breaks() for search in searches):
        return Truth.UNFIT
    for part in program.parts:
        if any(isinstance(statement, Wait) for statement in walk(part)):
            search = _Search(program, part, wakes_spuriously=True)
            if search.two_compiles_break() or search.met_undefined:
                return Truth.UNFIT
    return Truth.HEALTHY


def is_racy(program: Program) -> bool:
    """Quicker than ``truth_of``, since it does not tell the healthy from the unfit."""
    return any(search.two_compiles_break() for search in _searches(program))


def _searches(program: Program) -> "list[_Search]":
    """One for each part, or none at all if the program is wrong even serially."""
    try:
        searches = [_Search(program, part) for part in program.parts]
        return searches if all(search.is_serially_right() for search in searches) else []
    except (UndefinedError, CrashError, _StuckError):
        return []


class _StuckError(Exception):
    """No compile can move."""


class _Search:
    """Looks for ways to break one part of a program."""

    def __init__(self, program: Program, part: Block, *, wakes_spuriously: bool = False) -> None:
        self._machine = Machine(program, part, wakes_spuriously=wakes_spuriously)
        self._rng = Random(0)
        self._baselines = {job: self._alone({}, 0, job)[1].output for job in JOBS}
        self._threads_differ = any(
            isinstance(statement, OnCell) and program.cells[statement.cell].home == "thread"
            for statement in walk(part)
        )
        self.met_undefined = False

    def is_serially_right(self) -> bool:
        orders = [JOBS, *(self._rng.choices(JOBS, k=30) for _ in range(_SERIAL_RUNS))]
        return all(self._stays_right({}, order) for order in orders)

    def two_compiles_break(self) -> bool:
        starts = list(self._starts())
        pairs = (
            product(_PAIRED_JOBS, repeat=2)
            if self._threads_differ
            else combinations_with_replacement(_PAIRED_JOBS, 2)
        )
        try:
            return any(self._pair_breaks(pair, starts) for pair in pairs)
        except (CrashError, _StuckError):
            return True

    def a_crowd_breaks(self) -> bool:
        """Samples the interleavings of more compiles, which are too many to try."""
        try:
            return not all(self._crowd_stays_right() for _ in range(_CROWDED_RUNS))
        except (UndefinedError, CrashError, _StuckError):
            return True

    def _starts(self) -> Iterator[Memory]:
        memory: Memory = {}
        for n, job in enumerate(JOBS):
            yield memory
            memory, _ = self._alone(memory, n % 2, job)

    def _pair_breaks(self, jobs: Sequence[Job], starts: list[Memory]) -> bool:
        machine = self._machine
        pair = tuple(machine.start(thread, job) for thread, job in enumerate(jobs))
        todo = [(memory, pair) for memory in starts]
        seen: set[Hashable] = set()
        while todo:
            memory, pair = todo.pop()
            if (state := (frozenset(memory.items()), pair)) in seen:
                continue
            seen.add(state)
            try:
                if running := [c for c in pair if not machine.is_done(c)]:
                    steps = [step for c in running for step in machine.steps(memory, c)]
                    if not steps:
                        return True
                    todo += [(m, (pair[0], c) if c.thread else (c, pair[1])) for m, c in steps]
                elif not all(map(self._is_right, pair)):
                    return True
                elif (end := frozenset(memory.items())) not in seen:
                    seen.add(end)
                    self.met_undefined |= STALE_READ in memory
                    if not self._stays_right(memory, [*jobs, *_LATER_JOBS]):
                        return True
            except UndefinedError:
                self.met_undefined = True
        return False

    def _crowd_stays_right(self) -> bool:
        machine, rng = self._machine, self._rng
        kinds = rng.choice([JOBS, _PAIRED_JOBS, _PAIRED_JOBS[2:]])
        queue = rng.choices(kinds, k=rng.choice([5, 5, 5, 20]))
        running = {n: machine.start(n, queue.pop()) for n in range(rng.choice([3, 5]))}
        threads, chance_of_switch = list(running), rng.choice([1, 0.4, 0.15])
        memory: Memory = {}
        while threads:
            if rng.random() < chance_of_switch:
                rng.shuffle(threads)
            for thread in threads:
                if machine.is_done(compile_ := running[thread]):
                    if not self._is_right(compile_):
                        return False
                    if queue:
                        running[thread] = machine.start(thread, queue.pop())
                    else:
                        threads.remove(thread)
                    break
                if steps := machine.steps(memory, compile_):
                    memory, running[thread] = rng.choice(steps)
                    break
            else:
                raise _StuckError
        return STALE_READ not in memory

    def _alone(self, memory: Memory, thread: int, job: Job) -> tuple[Memory, Compile]:
        compile_ = self._machine.start(thread, job)
        while not self._machine.is_done(compile_):
            if not (steps := self._machine.steps(memory, compile_)):
                raise _StuckError
            memory, compile_ = steps[job.key % len(steps)]
        return memory, compile_

    def _stays_right(self, memory: Memory, jobs: Sequence[Job]) -> bool:
        for n, job in enumerate(jobs):
            memory, compile_ = self._alone(memory, n % 2, job)
            if not self._is_right(compile_):
                return False
        return True

    def _is_right(self, compile_: Compile) -> bool:
        return compile_.output == self._baselines[compile_.job]
