"""Compares what a compile reads in a schedule with what it reads when nothing interrupts it.

A difference is a *surprise*, and ``surprises`` follows it up. There are six kinds:

- The compile reads a value that its module never reads alone.
- The other compile has changed a count since this one last used it, or has replaced a pointer that
  this one stored. Counts and pointers vary anyway, so their values say nothing.
- The other compile has replaced a number that this one stored, with one that the same instruction
  also reads at other times. An option that is set for a while has two such values.
- In a table that is too long to compare, it reads an entry that the other compile then corrects.
- It reads a value in the other compile's object that the finished object does not have.
- It fails to take a lock.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ptxstress.explore.cases import FEW_VALUES, Cases
from ptxstress.explore.samples import Sample, Touch, distinct
from ptxstress.sensors.accesses import ATOMIC, SMALLEST_ADDRESS, WRITE, Access, Kind, Run, Site
from ptxstress.sensors.native.layout import is_placed

_KEPT_OUT, _CHANGED, _UNFINISHED = -1, -2, -3
"""These stand in for a value, in the surprises that are not about one."""


class Sight(NamedTuple):
    read: Hashable
    """See ``Cases.read``. For an object that another compile has made, it is a ``Use``, and for
    a long table a ``Site``."""
    value: int
    changes: bool = False
    is_lazy: bool = False
    """It is on state that is set on first use; see ``_set_on_first_use``."""
    is_replaced: bool = False
    """The compile had stored a value there, and the other has put this one in its place."""


class _OfAModule:
    """What a module sees when it is alone. Modules that see the same share one of these."""

    def __init__(self, recordings: frozenset[frozenset[Sight]], uses: frozenset[Hashable]) -> None:
        self._recordings, self._seen = recordings, frozenset[Sight]().union(*recordings)
        self.values = Counter(each.read for each in self._seen)
        """How many different values each of its reads has seen."""
        self.reads = {*self.values, *uses}
        self.always = set(self.values).intersection(*({s.read for s in its} for its in recordings))
        """The reads that it makes in any process, new or old."""

    def unexplained(self, sights: set[Sight]) -> set[Sight]:
        """The sights beyond those of the one recording that explains the most.

        Any compile may find any lazy variable set or unset, whatever it finds in the others. So a
        sight of one may be explained by another recording than the rest.
        """
        sights = {each for each in sights if 0 < self.values[each.read] <= FEW_VALUES}
        sights -= {each for each in sights & self._seen if each.is_lazy}
        return min((sights - each for each in self._recordings), key=len)


class Habits:
    def __init__(self, samples: Sequence[Sample], cases: Cases) -> None:
        self._cases, self._lazy = cases, _set_on_first_use(samples, cases)
        self._finished: defaultdict[tuple[Site, int], set[int]] = defaultdict(set)
        """What each site has read at each location of another compile's finished objects."""
        recordings: defaultdict[int, set[frozenset[Sight]]] = defaultdict(set)
        uses: defaultdict[int, set[Hashable]] = defaultdict(set)
        sights_of, habits_of = cache(self._sights), cache(_OfAModule)
        for sample in samples:
            recordings[sample.compile.module].add(sights_of(sample.touches))
            uses[sample.compile.module].update(use for use, _ in sample.inherits)
        for sample in distinct(samples):
            uses[sample.compile.module].update(touch.site for touch in sample.touches)
        self._modules = {
            module: habits_of(frozenset(its), frozenset(uses[module]))
            for module, its in recordings.items()
        }

    def learn(self, run: Run, module: int) -> None:
        """Take note of a run with no preemption, whose second compile is of ``module``."""
        for each in self._of_other_objects(run, 2, module):
            self._finished[each.site, each.location].add(_comparable(each.after))

    def surprises(self, run: Run, job: int, module: int) -> set[Sight]:
        if (its := self._modules.get(module)) is None:
            return set()
        looks = (each for each in run.accesses if each.job == job and _looks(each))
        found = its.unexplained(
            {self._sight(a) for a in looks if a.state not in self._cases.rising}
        )
        for earlier, each, is_replaced in _changed_meanwhile(run.accesses, job):
            read = self._cases.read(each.site, each.state)
            is_a_count = each.state in self._cases.rising or its.values[read] > FEW_VALUES
            was_its_pointer = earlier.changes and earlier.after >= SMALLEST_ADDRESS
            if is_a_count or (was_its_pointer and read in its.values):
                found.add(Sight(read, _CHANGED))
            elif is_replaced and its.values[read] > 1 and each.state not in self._lazy:
                found.add(Sight(read, _comparable(each.before), is_replaced=True))
        for each in _read_too_early(run.accesses, job):
            is_compared = 0 < its.values[self._cases.read(each.site, each.state)] <= FEW_VALUES
            if not (is_compared or each.state in self._cases.rising):
                found.add(Sight(each.site, _UNFINISHED))
        for each in self._of_other_objects(run, job, module):
            usual = self._finished.get((each.site, each.location))
            if usual and _comparable(each.after) not in usual:
                found.add(Sight((each.site.in_the_compiler, each.state), _UNFINISHED))
        return found

    def readers(self, read: Hashable) -> list[int]:
        """The modules that make the read. Those whose habits differ come first."""
        return self._unlike_first([m for m, its in self._modules.items() if read in its.reads])

    def everyone(self) -> list[int]:
        return self._unlike_first(list(self._modules))

    def always_makes(self, module: int, read: Hashable) -> bool:
        return read in self._modules[module].always

    def _unlike_first(self, modules: list[int]) -> list[int]:
        unlike = {self._modules[module]: module for module in modules}
        return list(dict.fromkeys([*unlike.values(), *modules]))

    def _of_other_objects(self, run: Run, job: int, module: int) -> Iterator[Access]:
        """The job's reads for which its module's recordings have no values. A compile's writes to
        its own new object are not recorded there, and so neither are later reads of them."""
        if its := self._modules.get(module):
            for each in (each for each in run.accesses if each.job == job and _looks(each)):
                is_inherited = (each.site.in_the_compiler, each.state) in its.reads
                if is_inherited and self._cases.read(each.site, each.state) not in its.values:
                    yield each

    def _sights(self, touches: frozenset[Touch]) -> frozenset[Sight]:
        return frozenset(self._sight(each) for each in touches if not each.is_coarse)

    def _sight(self, each: Access | Touch) -> Sight:
        if isinstance(each, Access) and each.kind is Kind.TRY_FAILED:
            return Sight(self._cases.read(each.site, None), _KEPT_OUT)
        value = each.value if isinstance(each, Touch) else each.after
        read = self._cases.read(each.site, each.state)
        return Sight(read, _comparable(value), each.changes, each.state in self._lazy)


def _changed_meanwhile(
    accesses: Sequence[Access], job: int
) -> Iterator[tuple[Access, Access, bool]]:
    """Yield each access of the job with its next read there, if the other changes it in between.
    The flag says whether that read misses the value that the job last stored there."""
    latest, changed, stored = dict[int, Access](), set[int](), dict[int, int]()
    for each in (each for each in accesses if each.kind <= ATOMIC):
        if each.job == job:
            if each.location in changed and each.location in latest and _looks(each):
                yield (
                    latest[each.location],
                    each,
                    stored.get(each.location, each.before) != each.before,
                )
            if each.kind is WRITE:
                stored[each.location] = each.after
            elif each.changes:  # a step of a count, which others may step too
                stored.pop(each.location, None)
            latest[each.location] = each
            changed.discard(each.location)
        elif each.changes:
            changed.add(each.location)


def _read_too_early(accesses: Sequence[Access], job: int) -> Iterator[Access]:
    """Yield each read by the job of a value that the other has stored, and goes on to change."""
    stored, reads = set[int](), defaultdict[int, list[Access]](list)
    for each in (each for each in accesses if each.kind <= ATOMIC):
        if each.job != job and each.changes:
            stored.add(each.location)
            yield from reads.pop(each.location, ())
        elif each.job == job and each.location in stored:
            if each.changes:  # the other would then only change this job's value
                stored.discard(each.location)
                reads.pop(each.location, None)
            elif _looks(each):
                reads[each.location].append(each)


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


def _looks(access: Access) -> bool:
    is_a_read = access.kind <= ATOMIC and access.kind is not WRITE and not access.only_counts
    return (is_a_read or access.kind is Kind.TRY_FAILED) and not access.is_internal


def _comparable(value: int) -> int:
    """Addresses vary, so they all count as one value, except for those of code and globals."""
    return value if is_placed(value) else min(value, SMALLEST_ADDRESS)
