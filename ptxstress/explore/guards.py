"""Finds the conflicts that one preemption cannot reverse, because a guard turns the other away.

Suppose that A raises a flag, and then reads a table that B clears unless it sees that flag. A
preemption before A's read shows nothing, since B sees the flag and leaves the table alone. But B
could have checked the flag just before A raised it. So such a conflict is tried again as a second
preemption, after each first one that lets a compile past a check. A is also preempted just before
it raises the flag, since it may already rely on the table by then.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import dropwhile
from typing import Generic, TypeVar

from ptxstress.explore.conflicts import Conflict, Cut
from ptxstress.sensors.accesses import Access, Kind, Site

T = TypeVar("T")


class Guards(Generic[T]):
    """Holds back schedules until it is known that their conflict is guarded."""

    def __init__(self) -> None:
        self._met: set[tuple[Site, Site]] = set()
        self._missed: set[tuple[Site, Site]] = set()
        """The conflicts whose second access did come after a preemption, and those where not."""
        self._held: defaultdict[tuple[Site, Site], dict[Hashable, Callable[[], T]]]
        self._held = defaultdict(dict)
        self._released: set[Hashable] = set()

    def learn(self, cut: Cut, accesses: Sequence[Access]) -> list[Conflict]:
        """Note which of the cut's conflicts were met in a run that was preempted only there.
        Returns those that no run has met."""
        later = dropwhile(lambda access: access.kind is not Kind.PREEMPTED, accesses)
        made = {access.site for access in later if access.job != cut.access.job}
        for sites in _sites(cut.conflicts):
            (self._met if sites[1] in made else self._missed).add(sites)
            if sites in self._met:
                self._held.pop(sites, None)
        return [each for each in cut.conflicts if _sites([each]) - self._met]

    def hold(self, conflicts: Iterable[Conflict], goal: Hashable, make: Callable[[], T]) -> None:
        """Keep a way to ``make`` a schedule that is needed if one of these conflicts is guarded."""
        for sites in _sites(conflicts):
            if sites not in self._met:
                self._held[sites].setdefault(goal, make)

    def release(self) -> Iterator[T]:
        """Yield the schedules for the conflicts that were tried, and have never been met."""
        for sites in [each for each in self._held if each in self._missed]:
            for goal, make in self._held.pop(sites).items():
                if goal not in self._released:
                    self._released.add(goal)
                    yield make()


def raisings(cuts: Sequence[Cut], before: Cut) -> list[int]:
    """For each flag, the index of the last earlier cut at which it is raised. A flag is any state
    that one compile changes, and that the other later finds as it was before."""
    last = {
        first.state: number
        for number, cut in enumerate(cuts)
        if cut.index < before.index
        for first, second in (each[:2] for each in cut.conflicts if each.is_ordinary)
        if first.changes and second.kind is not Kind.WRITE and second.before == first.before
    }
    return sorted(set(last.values()))


def _sites(conflicts: Iterable[Conflict]) -> set[tuple[Site, Site]]:
    """A set-up is left out, since whichever compile comes first does it, and nothing guards it."""
    return {
        (each.first.site, each.second.site)
        for each in conflicts
        if each.manner != "waiting" and each.is_ordinary
    }
