"""A lane is one traced worker, which records compiles and forces schedules one at a time.

The search has a lane for each core. So that one thread can drive them all, each method that talks
to the worker is a generator: it yields a message, and is resumed with the answers.
"""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any, Literal, TypeVar

from ptxstress.model.schedule import Compile, Published, Schedule, Variable
from ptxstress.sensors.accesses import Run
from ptxstress.sensors.errors import TooBusy
from ptxstress.sensors.native import wire
from ptxstress.sensors.native.layout import Layout
from ptxstress.sensors.native.link import Link
from ptxstress.sensors.native.protocol import Phase

T = TypeVar("T")
Talk = Generator[tuple[Link, object], list[Any], T]
Take = Callable[[Compile, Run], None]

SLOWDOWN, PYTHONS_SLOWDOWN = 20, 200
"""How many times slower than its baseline a traced compile may be, in setting its time limit."""
LOAD = 10
"""On a busy machine, wall-clock time may be this many times the processor time."""
_MOST_RERUNS = 6

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Conditions:
    """Options for a forced run, such as a lock to test as a cure, or a known race to take out."""

    lock: Literal["emit", "compile"] | None = None
    private: tuple[Variable, ...] = ()
    """Each compile gets its own copy of these."""
    is_thorough: bool = False
    """If one compile turns out to reach the other's memory, run again with that memory watched."""
    known_outcomes: frozenset[int] = frozenset()
    """Hashes of shared memory after earlier runs that passed. If this run ends with one of them,
    its follow-up compiles would pass too, and are skipped."""
    watched: frozenset[int] = frozenset()
    """Reads of these locations count as ``unmatched`` too, though neither compile writes there."""
    unwinds: bool = False
    """A crash, a hang or a deadlock gets its backtraces."""
    halts: bool = False
    """The run ends at its last preemption, for the stack that the thread has there."""
    lists_points: bool = False
    """The run's accesses include the first passes of each of Python's switch points."""
    omits_accesses: bool = False
    """Only the outputs are wanted. The run is quicker, since its accesses are not recorded."""


class Lane(ABC):
    is_hurried = False
    """Use a short time limit, because one hang has already been waited out in full."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def record(
        self, warm_up: tuple[Compile, ...], one: Compile, written: Iterable[int] = ()
    ) -> Talk[Run]:
        """Record a compile's accesses to the locations that it writes or ``written`` lists."""

    @abstractmethod
    def record_history(
        self, compiles: Iterable[Compile], take: Take, written: Iterable[int] = ()
    ) -> Talk[None]:
        """Record compiles in turn in one process, passing each run to ``take``. Stop if it dies.
        Reads are recorded once the process has written there, or if ``written`` lists them."""

    @abstractmethod
    def attempt(self, schedule: Schedule, conditions: Conditions) -> Talk[Run | list[Published]]:
        """Run a schedule once. If the conditions are thorough and one compile has reached unwatched
        memory of the other's, return that memory instead of the run."""

    def force(self, schedule: Schedule, conditions: Conditions) -> Talk[tuple[Schedule, Run]]:
        """Run a schedule, and repeat it while it finds more published memory to watch. Returns the
        schedule with that memory added, and the last run."""
        start = monotonic()
        for reruns in range(_MOST_RERUNS + 1):
            has_gaps = reruns == _MOST_RERUNS
            how = replace(conditions, is_thorough=False) if has_gaps else conditions
            try:
                found = yield from self.attempt(schedule, how)
            except TooBusy:
                if schedule.is_of_two:
                    raise
                log.debug("a schedule was too busy to record")
                found = Run(stalled=True)  # pairs of compiles can still be searched
            if isinstance(found, Run):
                break
            schedule = replace(schedule, published=joined([*schedule.published, *found]))
        assert isinstance(found, Run)
        has_gaps &= found.has_gaps
        return schedule, replace(found, seconds=monotonic() - start, has_gaps=has_gaps)


def side_by_side(
    layout: Layout, schedule: Schedule, conditions: Conditions, seconds: float
) -> Phase:
    """The phase that runs a schedule's compiles, with the addresses of one worker."""
    address, variable = layout.address, schedule.variable
    steps = [
        (
            address(each.instruction),
            address(each.caller),
            address(variable.place) if variable and not each.instruction else each.address,
            variable.size if variable else 0,
            each.hit,
            wire.MOMENTS.index(each.moment),
        )
        for each in schedule.preemptions
    ]
    return Phase(
        schedule.compiles,
        seconds,
        is_recorded=True,
        steps=steps,
        rounds=schedule.rounds,
        times=schedule.times,
        forerunner=schedule.forerunner,
        seed=schedule.seed,
        published=schedule.published,
        private=[(address(each.place), each.size, 0) for each in conditions.private],
        written=() if conditions.omits_accesses else layout.words(conditions.watched),
        lock=conditions.lock,
        is_thorough=conditions.is_thorough,
        halts=conditions.halts,
        lists_points=conditions.lists_points,
        omits_accesses=conditions.omits_accesses,
        known_outcomes=conditions.known_outcomes,
    )


def joined(entries: Iterable[Published]) -> tuple[Published, ...]:
    """The entries sorted, with adjacent ranges of stacks and mappings merged."""
    found: list[Published] = []
    for entry in sorted(set(entries)):
        last = found[-1] if found else None
        if last and not (last.ordinal or entry.ordinal) and entry.address <= sum(last[:2]):
            size = max(last.size, entry.address + entry.size - last.address)
            found[-1] = last._replace(size=size)
        else:
            found.append(entry)
    return tuple(found)
