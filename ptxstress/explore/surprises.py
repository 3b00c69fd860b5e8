"""Repeats a schedule with other modules, if a compile in it saw what it never sees alone.

Suppose that a schedule lets a compile read a table that is only half filled, and the PTX is right
all the same. That may only mean that this module has no use for the missing entry. So the other
modules that make the same read each take its place. Failing to get a lock is such a *surprise* too.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ptxstress.explore.frontier import Candidate
from ptxstress.explore.samples import Sample, Touch, distinct
from ptxstress.model.schedule import Schedule
from ptxstress.sensors.accesses import ATOMIC, SMALLEST_ADDRESS, WRITE, Access, Kind, Run, Site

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
    """All addresses count as one value, since they differ from run to run."""
    changes: bool


class Surprises:
    def __init__(self, samples: Sequence[Sample], can_repeat: bool) -> None:
        self._can_repeat = can_repeat
        self._alone: defaultdict[int, set[frozenset[_Sight]]] = defaultdict(set)
        """For each module, what it saw in each of its recordings."""
        self._usual: defaultdict[_Read, dict[int, set[_Sight]]] = defaultdict(dict)
        """For each read, what each module that makes it has seen there alone."""
        self._followed: defaultdict[tuple[_Read, bool], set[_Sight]] = defaultdict(set)
        self._survivors: defaultdict[_Sight, set[int]] = defaultdict(set)
        """The modules that have had this surprise and still gave the right PTX."""
        for sample in distinct(samples):
            module = sample.compile.module
            sights = frozenset(_sight(each) for each in sample.touches if not each.is_coarse)
            self._alone[module].add(sights)
            for each in sights:
                self._usual[each.read].setdefault(module, set()).add(each)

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
        """What the compile saw, beyond the one of its recordings that explains the most."""
        sights = {_sight(each) for each in run.accesses if each.job == job and _looks(each)}
        usual = ((each, self._usual.get(each.read, {}).get(module, ())) for each in sights)
        sights = {each for each, its in usual if 0 < len(its) <= _FEW_VALUES}
        return min((sights - each for each in self._alone[module]), key=len, default=set())

    def _takes(self, sight: _Sight, is_cold: bool) -> bool:
        known = self._followed[sight.read, is_cold]
        if is_new := sight not in known and len(known) < _MOST_SURPRISES:
            known.add(sight)
        return is_new

    def _readers(self, read: _Read) -> list[int]:
        """The modules that make the read. Of too many, those whose recordings differ come first."""
        modules = sorted(self._usual[read])
        unlike = {frozenset(self._alone[module]): module for module in modules}
        return list(dict.fromkeys([*unlike.values(), *modules]))[:_MOST_MODULES]


def _with(one: Schedule, job: int, module: int) -> Schedule:
    """The schedule with another module in one job. That one publishes other memory."""
    if job == 1:
        return replace(one, first=one.first._replace(module=module), published=())
    return replace(one, second=one.second._replace(module=module), published=())


def _looks(access: Access) -> bool:
    is_a_read = access.kind <= ATOMIC and access.kind is not WRITE and not access.only_counts
    return (is_a_read or access.kind is Kind.TRY_FAILED) and not access.is_internal


def _sight(each: Access | Touch) -> _Sight:
    if isinstance(each, Touch):
        return _Sight((each.site, each.state), min(each.value, SMALLEST_ADDRESS), each.changes)
    if each.kind is Kind.TRY_FAILED:
        return _Sight((each.site, None), -1, False)
    return _Sight((each.site, each.state), min(each.after, SMALLEST_ADDRESS), each.changes)
