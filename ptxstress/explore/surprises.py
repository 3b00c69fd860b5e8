"""Repeats a schedule with other modules, if a compile in it saw what it never sees alone.

Suppose that a schedule lets a compile read a table that is only half filled, and the PTX is right
all the same. That may only mean that this module has no use for the missing entry. So the other
modules that make the same read each take its place. Failing to get a lock is such a *surprise* too.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ptxstress.explore.frontier import Candidate
from ptxstress.explore.samples import Sample, Touch
from ptxstress.model.schedule import Schedule
from ptxstress.sensors.accesses import ATOMIC, SMALLEST_ADDRESS, WRITE, Access, Kind, Run, Site
from ptxstress.sensors.native.layout import is_placed

_FEW_VALUES = 8
"""If a module sees more values than this alone, they are counts or names, and none surprises it."""
_MOST_SURPRISES = 3
"""How many different surprises of one read are followed up."""
_MOST_MODULES = 64

_Read = tuple[Site, Hashable]
"""An instruction, with its state. For an attempt to take a lock, the state is None."""


class _Sight(NamedTuple):
    read: _Read
    value: int
    changes: bool


class _Habits:
    """What a module sees when it is alone. Modules that see the same share one of these."""

    def __init__(self, recordings: frozenset[frozenset[_Sight]]) -> None:
        self._recordings = recordings
        self.values = Counter(each.read for each in frozenset[_Sight]().union(*recordings))
        """How many different values each of its reads has seen."""

    def unexplained(self, sights: set[_Sight]) -> set[_Sight]:
        """The sights beyond those of the one recording that explains the most."""
        sights = {each for each in sights if 0 < self.values[each.read] <= _FEW_VALUES}
        return min((sights - each for each in self._recordings), key=len)


class Surprises:
    def __init__(self, samples: Sequence[Sample], can_repeat: bool) -> None:
        self._can_repeat = can_repeat
        self._followed: defaultdict[tuple[_Read, bool], set[_Sight]] = defaultdict(set)
        self._survivors: defaultdict[_Sight, set[int]] = defaultdict(set)
        """The modules that have had this surprise and still gave the right PTX."""
        recordings: defaultdict[int, set[frozenset[_Sight]]] = defaultdict(set)
        sights_of, habits_of = cache(_sights), cache(_Habits)
        for sample in samples:
            recordings[sample.compile.module].add(sights_of(sample.touches))
        self._habits = {module: habits_of(frozenset(its)) for module, its in recordings.items()}

    def follow(self, parent: Candidate, run: Run) -> Iterator[Candidate]:
        """Yield the schedules that the surprises in this run of ``parent`` call for."""
        one = parent.schedule
        if not (parent.cut and parent.is_called_for) or one.rounds or one.times > 1:
            return
        compiles = (one.first, one.second, *one.warm_up)
        used_up = set() if self._can_repeat else {each.module for each in compiles}
        for job, own in enumerate(compiles[:2], 1):
            modules: set[int] = set()
            for sight in self._in(run, job, own.module):
                self._survivors[sight].add(own.module)
                if self._takes(sight, is_cold=not one.warm_up):
                    modules.update(set(self._readers(sight.read)) - self._survivors[sight])
            for module in sorted(modules - used_up):
                recast = _with(one, job, module)
                yield replace(parent, schedule=recast, is_a_guess=True, is_a_recast=True, misses=0)

    def _in(self, run: Run, job: int, module: int) -> set[_Sight]:
        sights = {_sight(each) for each in run.accesses if each.job == job and _looks(each)}
        return self._habits[module].unexplained(sights) if module in self._habits else set()

    def _takes(self, sight: _Sight, is_cold: bool) -> bool:
        known = self._followed[sight.read, is_cold]
        if is_new := sight not in known and len(known) < _MOST_SURPRISES:
            known.add(sight)
        return is_new

    def _readers(self, read: _Read) -> list[int]:
        """The modules that make the read. Of too many, those whose habits differ come first."""
        modules = [module for module, its in self._habits.items() if read in its.values]
        unlike = {self._habits[module]: module for module in modules}
        return list(dict.fromkeys([*unlike.values(), *modules]))[:_MOST_MODULES]


def _with(one: Schedule, job: int, module: int) -> Schedule:
    """The schedule with another module in one job. That one publishes other memory."""
    if job == 1:
        return replace(one, first=one.first._replace(module=module), published=())
    return replace(one, second=one.second._replace(module=module), published=())


def _looks(access: Access) -> bool:
    is_a_read = access.kind <= ATOMIC and access.kind is not WRITE and not access.only_counts
    return (is_a_read or access.kind is Kind.TRY_FAILED) and not access.is_internal


def _sights(touches: frozenset[Touch]) -> frozenset[_Sight]:
    return frozenset(_sight(each) for each in touches if not each.is_coarse)


def _sight(each: Access | Touch) -> _Sight:
    if isinstance(each, Touch):
        return _Sight((each.site, each.state), _comparable(each.value), each.changes)
    if each.kind is Kind.TRY_FAILED:
        return _Sight((each.site, None), -1, False)
    return _Sight((each.site, each.state), _comparable(each.after), each.changes)


def _comparable(value: int) -> int:
    """Addresses vary, so they all count as one value, except for those of code and globals."""
    return value if is_placed(value) else min(value, SMALLEST_ADDRESS)
