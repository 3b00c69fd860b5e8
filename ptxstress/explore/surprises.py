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

from ptxstress.explore.cases import FEW_VALUES, Cases
from ptxstress.explore.frontier import Candidate
from ptxstress.explore.samples import Sample, Touch
from ptxstress.sensors.accesses import ATOMIC, SMALLEST_ADDRESS, WRITE, Access, Kind, Run
from ptxstress.sensors.native.layout import is_placed

_MOST_SURPRISES = 3
"""How many different surprises of one read are followed up."""
_MOST_MODULES = 64
_KEPT_OUT = -1
"""The value of a failed attempt to take a lock."""


class _Sight(NamedTuple):
    read: Hashable
    """See ``Cases.read``."""
    value: int
    changes: bool
    is_lazy: bool
    """It is on state that is set on first use; see ``_set_on_first_use``."""


class _Habits:
    """What a module sees when it is alone. Modules that see the same share one of these."""

    def __init__(self, recordings: frozenset[frozenset[_Sight]]) -> None:
        self._recordings, self._seen = recordings, frozenset[_Sight]().union(*recordings)
        self.values = Counter(each.read for each in self._seen)
        """How many different values each of its reads has seen."""
        reads = ({each.read for each in its} for its in recordings)
        self.always = set(self.values).intersection(*reads)
        """The reads that it makes in any process, new or old."""

    def unexplained(self, sights: set[_Sight]) -> set[_Sight]:
        """The sights beyond those of the one recording that explains the most.

        Any compile may find any lazy variable set or unset, whatever it finds in the others. So a
        sight of one may be explained by another recording than the rest.
        """
        sights = {each for each in sights if 0 < self.values[each.read] <= FEW_VALUES}
        sights -= {each for each in sights & self._seen if each.is_lazy}
        return min((sights - each for each in self._recordings), key=len)


class Surprises:
    def __init__(self, samples: Sequence[Sample], cases: Cases, can_repeat: bool) -> None:
        self._cases, self._can_repeat = cases, can_repeat
        self._followed: defaultdict[tuple[Hashable, bool], set[_Sight]] = defaultdict(set)
        self._tried: defaultdict[_Sight, set[int]] = defaultdict(set)
        """The modules that have had this surprise, or have a schedule that gives it to them."""
        self._lazy = _set_on_first_use(samples, cases)
        recordings: defaultdict[int, set[frozenset[_Sight]]] = defaultdict(set)
        sights_of, habits_of = cache(self._sights), cache(_Habits)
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
                self._tried[sight].add(own.module)
                if self._takes(sight, is_cold=not one.warm_up):
                    new = set(self._readers(sight.read)) - self._tried[sight] - used_up
                    self._tried[sight] |= {m for m in new if sight.read in self._habits[m].always}
                    modules |= new
            for module in sorted(modules):
                yield _recast(parent, job, module)

    def _in(self, run: Run, job: int, module: int) -> set[_Sight]:
        looks = (each for each in run.accesses if each.job == job and _looks(each))
        sights = {self._sight(each) for each in looks if each.state not in self._cases.rising}
        return self._habits[module].unexplained(sights) if module in self._habits else set()

    def _takes(self, sight: _Sight, is_cold: bool) -> bool:
        known = self._followed[sight.read, is_cold]
        if is_new := sight not in known and len(known) < _MOST_SURPRISES:
            known.add(sight)
        return is_new

    def _readers(self, read: Hashable) -> list[int]:
        """The modules that make the read. Of too many, those whose habits differ come first."""
        modules = [module for module, its in self._habits.items() if read in its.values]
        unlike = {self._habits[module]: module for module in modules}
        return list(dict.fromkeys([*unlike.values(), *modules]))[:_MOST_MODULES]

    def _sights(self, touches: frozenset[Touch]) -> frozenset[_Sight]:
        return frozenset(self._sight(each) for each in touches if not each.is_coarse)

    def _sight(self, each: Access | Touch) -> _Sight:
        if isinstance(each, Access) and each.kind is Kind.TRY_FAILED:
            return _Sight(self._cases.read(each.site, None), _KEPT_OUT, False, False)
        value = each.value if isinstance(each, Touch) else each.after
        read = self._cases.read(each.site, each.state)
        return _Sight(read, _comparable(value), each.changes, each.state in self._lazy)


def _set_on_first_use(samples: Sequence[Sample], cases: Cases) -> set[Hashable]:
    """The *lazy* states: each is set once, from zero, by any compile that finds it zero."""
    lazy, others = set[Hashable](), set[Hashable]()
    for touches in {sample.touches for sample in samples}:
        changes = [touch for touch in touches if touch.changes]
        set_up = {touch.location for touch in changes}
        for touch in changes:
            (lazy if touch.is_from_zero else others).add(touch.state)
        others.update(t.state for t in touches if not t.value and t.location not in set_up)
    return set(filter(cases.is_set_once, lazy - others))


def _recast(parent: Candidate, job: int, module: int) -> Candidate:
    """The candidate with another module in one job. That one publishes other memory."""
    two = [parent.schedule.first, parent.schedule.second]
    two[job - 1] = two[job - 1]._replace(module=module)
    one = replace(parent.schedule, first=two[0], second=two[1], published=())
    return replace(
        parent, schedule=one, is_a_guess=True, is_a_recast=True, omits_accesses=True, misses=0
    )


def _looks(access: Access) -> bool:
    is_a_read = access.kind <= ATOMIC and access.kind is not WRITE and not access.only_counts
    return (is_a_read or access.kind is Kind.TRY_FAILED) and not access.is_internal


def _comparable(value: int) -> int:
    """Addresses vary, so they all count as one value, except for those of code and globals."""
    return value if is_placed(value) else min(value, SMALLEST_ADDRESS)
