"""A lane is one traced worker, which records compiles and forces schedules one at a time.

The search has a lane for each core. So that one thread can drive them all, each method that talks
to the worker is a generator: it yields a message, and is resumed with the answers.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any, Literal, TypeVar

from ptxstress.model.schedule import Compile, Published, Schedule, Variable
from ptxstress.sensors.accesses import Run
from ptxstress.sensors.native import wire
from ptxstress.sensors.native.layout import Layout
from ptxstress.sensors.native.link import Link
from ptxstress.sensors.native.protocol import Phase

T = TypeVar("T")
Talk = Generator[tuple[Link, object], list[Any], T]

SLOWDOWN, PYTHONS_SLOWDOWN = 20, 200
"""How many times as long as its baseline a compile may take under the agent without a hang."""
LOAD = 10
"""Processor time may take so many times as long on a busy machine."""
_MOST_RERUNS = 6


@dataclass(frozen=True)
class Conditions:
    """How a run departs from the plain one, to test a cure or to take a known race out."""

    lock: Literal["emit", "compile"] | None = None
    private: tuple[Variable, ...] = ()
    """Each compile gets its own copy of these."""
    is_thorough: bool = False
    """If one compile turns out to reach the other's memory, run again with that memory watched."""
    known_outcomes: frozenset[int] = frozenset()
    """Hashes of shared memory after earlier runs that passed. If this run ends with one of them,
    its follow-up compiles would pass too, and are skipped."""
    unwinds: bool = False
    """A crash, a hang or a deadlock gets its backtraces."""
    halts: bool = False
    """The run ends at its last preemption, for the stack that the thread has there."""


class Lane(ABC):
    is_hurried = False
    """One hang has been waited out in full, so the next need not be."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def record(
        self, warm_up: tuple[Compile, ...], one: Compile, written: Iterable[int] = ()
    ) -> Talk[Run]:
        """One compile's accesses to what it writes, or to the ``written`` locations."""

    @abstractmethod
    def record_history(
        self, compiles: Iterable[Compile], take: Callable[[Compile, Run], None]
    ) -> Talk[None]:
        """Record these one after another in one process, until they end or it dies."""

    @abstractmethod
    def attempt(self, schedule: Schedule, conditions: Conditions) -> Talk[Run | list[Published]]:
        """One run. If it ``is_thorough`` and meets more memory to publish, it returns just that."""

    def force(self, schedule: Schedule, conditions: Conditions) -> Talk[tuple[Schedule, Run]]:
        """Returns the schedule too, with what it was found to publish."""
        start = monotonic()
        for reruns in range(_MOST_RERUNS + 1):
            has_gaps = reruns == _MOST_RERUNS
            how = replace(conditions, is_thorough=False) if has_gaps else conditions
            if isinstance(found := (yield from self.attempt(schedule, how)), Run):
                break
            schedule = replace(schedule, published=joined([*schedule.published, *found]))
        assert isinstance(found, Run)
        has_gaps &= found.has_gaps
        return schedule, replace(found, seconds=monotonic() - start, has_gaps=has_gaps)


def side_by_side(
    layout: Layout, schedule: Schedule, conditions: Conditions, seconds: float
) -> Phase:
    """The schedule's two compiles, with the addresses of one process."""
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
        (schedule.first, schedule.second),
        seconds,
        is_recorded=True,
        steps=steps,
        rounds=schedule.rounds,
        times=schedule.times,
        published=schedule.published,
        private=[(address(each.place), each.size, 0) for each in conditions.private],
        lock=conditions.lock,
        is_thorough=conditions.is_thorough,
        halts=conditions.halts,
        known_outcomes=conditions.known_outcomes,
    )


def joined(entries: Iterable[Published]) -> tuple[Published, ...]:
    """In order, with the neighbouring words of stacks and mappings as one entry."""
    found: list[Published] = []
    for entry in sorted(set(entries)):
        last = found[-1] if found else None
        if last and not (last.ordinal or entry.ordinal) and entry.address <= sum(last[:2]):
            size = max(last.size, entry.address + entry.size - last.address)
            found[-1] = last._replace(size=size)
        else:
            found.append(entry)
    return tuple(found)
