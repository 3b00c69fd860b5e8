"""Chooses which two modules to compile side by side, and in what kind of process.

The survey recorded each compile on its own. If one wrote a location and another read it, they form
a pair. The first is given the same earlier compiles as when it was recorded, so that it behaves the
same again. Its partner must have been recorded in a similar process, cold or warm, and on a similar
thread, new or used. A pair is only added for a conflict that no earlier pair already has.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ptxstress.explore import twins
from ptxstress.explore.cases import Cases
from ptxstress.explore.paths import Path
from ptxstress.explore.samples import Age, Sample, Touch, distinct
from ptxstress.model.schedule import NEW_THREAD, USED_THREADS, Compile
from ptxstress.sensors.accesses import Site

_PICKS = 3


@dataclass(frozen=True)
class Pair:
    sample: Sample
    partner: Compile
    states: frozenset[Hashable]
    """The states on which the two compiles are expected to conflict."""
    bare_states: frozenset[Hashable]
    """Those of ``states`` that the two access with no lock in common."""
    expected: frozenset[Site] = frozenset()
    """The sample's instructions that are expected to read a value that no lock keeps still."""
    is_periodic: bool = False
    """The compile does something that its module had not done before, such as emptying a full
    cache. The pair is then also run one compile short, so that the partner gets to do that."""
    is_for_locks: bool = False
    """The two are also expected to conflict in their use of locks."""
    is_apart: bool = False
    """The two write the same value somewhere, so other modules cannot stand for them."""
    sites: tuple[frozenset[Site], frozenset[Site]] = frozenset(), frozenset()
    """Where the sample, and where the partner, is expected to conflict on ``states``."""
    meetings: frozenset[frozenset[Site]] = frozenset()
    """If there are any: the pair is not needed once each of these two sites have conflicted."""

    def sites_of(self, one: Compile) -> frozenset[Site]:
        return self.sites[one != self.sample.compile]


class _Habit(NamedTuple):
    """One way in which some modules touch a location."""

    case: Hashable
    site: Site
    writes: bool
    changes: bool
    is_bare: bool
    only_counts: bool
    locks: frozenset[Hashable]


_Modules = dict[tuple[Age, bool], dict[int, int]]
"""For each age of compile and whether its thread was used: the value that each module sees."""


def pairs(samples: Sequence[Sample], cases: Cases, can_repeat: bool = True) -> list[Pair]:
    """Choose the pairs. Those in warm processes come before cold ones, quickest modules first.

    If ``can_repeat`` is false, as for a program's jobs, no module is paired with itself.
    """
    return [*_Pairing(samples, cases, can_repeat).pairs(), *_alike(samples)]


def _alike(samples: Sequence[Sample]) -> Iterator[Pair]:
    """Pairs of different modules that write the same value somewhere, such as one cache key. They
    may find each other's entry, which no other pair of different modules would."""
    cold = {each.compile.module: each for each in samples if each.age == "cold"}
    chosen: defaultdict[tuple[int, ...], set[Hashable]] = defaultdict(set)
    for (_, state, _), groups in twins.groups((module, s.marks) for module, s in cold.items()):
        known = (two for two in chosen if any(set(group) >= set(two) for group in groups))
        chosen[next(known, tuple(groups[0][:2]))].add(state)
    for (module, partner), states in chosen.items():
        yield Pair(cold[module], Compile(partner), frozenset(states), frozenset(), is_apart=True)


class _Pairing:
    def __init__(self, samples: Sequence[Sample], cases: Cases, can_repeat: bool) -> None:
        self._samples, self._cases, self._can_repeat = samples, cases, can_repeat
        self._habits: defaultdict[Hashable, dict[_Habit, _Modules]] = defaultdict(dict)
        self._most: dict[Site, tuple[int, int]] = {}
        """For each instruction, its most hits in one compile, and that compile's module."""
        self._writers_locks: defaultdict[Hashable, set[frozenset[Hashable]]] = defaultdict(set)
        """For each location, the sets of locks under which it is written outside set-ups."""
        self._taken: set[Hashable] = set()
        self._counted_on: defaultdict[Site, set[Hashable]] = defaultdict(set)
        """For each instruction, the goals that were taken because a partner would run it."""
        self._reopened: set[Site] = set()
        self._picks: Counter[Hashable] = Counter()
        self._spent: defaultdict[tuple[Age, bool], set[Touch]] = defaultdict(set)
        """The touches that are exhausted for every module, by age and kind of thread."""
        known: dict[Touch, _Modules] = {}
        for sample in distinct(self._samples):
            module, kind = sample.compile.module, (sample.age, sample.is_on_used_thread)
            for touch in sample.touches:
                if (modules := known.get(touch)) is None:
                    habits = self._habits[touch.location]
                    modules = known[touch] = habits.setdefault(self._habit(touch), {})
                    if touch.writes and not touch.is_coarse:
                        self._writers_locks[touch.location].add(touch.locks)
                modules.setdefault(kind, {}).setdefault(module, touch.value)
            for site, hits in sample.hits.items():
                if hits > self._most.get(site, (0, 0))[0]:
                    self._most[site] = hits, module

    def _habit(self, touch: Touch) -> _Habit:
        case = self._cases.of(touch.site, touch.state, touch.value, touch.is_coarse)
        return _Habit(
            case,
            touch.site,
            touch.writes,
            touch.changes,
            touch.is_bare,
            touch.only_counts,
            touch.locks,
        )

    def pairs(self) -> Iterator[Pair]:
        sites: defaultdict[int, set[Site]] = defaultdict(set)
        for cold in (sample for sample in self._samples if sample.age == "cold"):
            sites[cold.compile.module].update(touch.site for touch in cold.touches)
        when_warm: dict[int, set[Site]] = {}
        busiest = {module for _, module in self._most.values()}
        for sample in sorted(distinct(self._samples), key=lambda sample: sample.age == "cold"):
            own, known = {touch.site for touch in sample.touches}, sites[sample.compile.module]
            new = {t.site for t in sample.touches if t.changes or sample.age == "repeat"} - known
            usual = when_warm.setdefault(sample.compile.module, set(own))
            if sample.age == "repeat" and sample.is_on_used_thread:  # a set-up may come round again
                new |= {touch.site for touch in sample.touches if touch.changes} - usual
            usual |= own
            if is_periodic := bool(new):
                self._reopen(new)
            known |= own
            chosen: dict[Compile, list[tuple[Touch, _Habit]]] = {}
            compiled = {each.module for each in sample.history[: sample.position]}
            left = sample.touches - self._spent[sample.age, sample.is_on_used_thread]
            if sample.compile.module in busiest:
                left |= {touch for touch in sample.touches if self._has_most(sample, touch)}
            for touch in sorted(left, key=_in_a_fixed_order):
                if self._is_exhausted(sample, touch):
                    continue
                for habit, modules in self._habits[touch.location].items():
                    if may_conflict(touch, habit):
                        self._choose(sample, compiled, touch, habit, modules, chosen)
            for partner, conflicts in chosen.items():
                yield Pair(
                    sample,
                    partner,
                    frozenset(touch.state for touch, _ in conflicts if touch.state),
                    frozenset(t.state for t, habit in conflicts if share_no_lock(t, habit)),
                    frozenset(
                        t.site for t, habit in conflicts if habit.writes and self._is_own_case(t)
                    ),
                    is_periodic,
                    not all(touch.state for touch, _ in conflicts),
                    sites=(
                        frozenset(touch.site for touch, _ in conflicts if touch.state),
                        frozenset(habit.site for touch, habit in conflicts if touch.state),
                    ),
                )

    def _reopen(self, sites: set[Site]) -> None:
        """Reopen the goals that relied on a partner running these sites, since it has turned out
        that only some compiles of a module run them."""
        for site in sites - self._reopened:
            self._taken -= self._counted_on.pop(site, set())
        self._reopened |= sites

    def _is_exhausted(self, sample: Sample, touch: Touch) -> bool:
        """Whether enough similar compiles have already looked for partners for this access. Several
        are allowed to, since the partners that fit depend on what the process has compiled."""
        module = sample.compile.module
        if self._has_most(sample, touch):
            return False
        own = module if self._is_own_case(touch) else None
        how = self._habit(touch), self._cases.path(touch.state, touch.path)
        key = touch.location, how, sample.age, sample.is_on_used_thread, own
        self._picks[key] += 1
        if (is_exhausted := self._picks[key] > _PICKS) and own is None:
            self._spent[sample.age, sample.is_on_used_thread].add(touch)
        return is_exhausted

    def _has_most(self, sample: Sample, touch: Touch) -> bool:
        most = sample.hits.get(touch.site), sample.compile.module
        is_its_own = self._cases.instruction(touch.site, touch.state) == touch.site.instruction
        return (
            is_its_own
            and self._most.get(touch.site) == most
            and not (touch.only_counts or touch.is_coarse)
        )

    def _is_own_case(self, touch: Touch) -> bool:
        if touch.writes or touch.is_coarse:
            return False
        writers = self._writers_locks[touch.location]
        is_open = touch.is_bare or any(map(touch.locks.isdisjoint, writers))
        return self._cases.is_tried_in_every_module(touch.state, is_open, touch.path)

    def _choose(
        self,
        sample: Sample,
        compiled: set[int],
        touch: Touch,
        habit: _Habit,
        modules: _Modules,
        chosen: dict[Compile, list[tuple[Touch, _Habit]]],
    ) -> None:
        module, own = sample.compile.module, self._habit(touch)
        is_own_case, has_most = self._is_own_case(touch), self._has_most(sample, touch)
        kind = (
            frozenset([own.case, habit.case]),
            module if is_own_case else None,
            share_no_lock(touch, habit),  # one instruction may run under different locks
        )
        path = self._cases.path(touch.state, touch.path)
        is_plain = not (touch.is_coarse or touch.site.operation)
        element = self._cases.admit_element(kind[0], touch.state) if is_plain else None
        for is_same in (False, True)[: 1 + self._can_repeat]:
            # A count holds no key, so for one module's read it does not matter who has counted.
            who = None if is_own_case and habit.only_counts else is_same
            goals: set[Hashable] = {
                (kind, who, path == Path()),  # a cache miss and a hit are different goals
                *([(own.case, path, habit.case, is_same)] if path != Path() else []),
                *([(kind[0], element)] if element and not is_same else []),
                *([(own.case, habit.case)] if has_most else []),
            }
            if goals <= self._taken:
                continue
            found = [
                (partner, value)
                for partner, value in _available(sample, compiled, modules, self._can_repeat)
                if (partner.module == module) == is_same
                and (touch.changes or habit.changes or value != touch.value)
            ]
            if found:
                busiest = self._most.get(habit.site, (0, None))[1] if has_most else None
                partner, _ = min(
                    found,
                    key=lambda one: (
                        one[0].module != busiest,
                        one[1] == touch.value and habit.writes,
                        one[0] not in chosen,
                    ),
                )
                chosen.setdefault(partner, []).append((touch, habit))
                self._taken |= goals
                self._counted_on[habit.site] |= goals


def _in_a_fixed_order(touch: Touch) -> tuple[object, ...]:
    return touch.site.instruction, touch.site.caller or (), touch.value, str(touch.path)


def share_no_lock(touch: Touch, habit: _Habit | Touch) -> bool:
    have_others = bool(touch.locks and habit.locks) and touch.locks.isdisjoint(habit.locks)
    return touch.is_bare or habit.is_bare or have_others


def may_conflict(touch: Touch, habit: _Habit | Touch) -> bool:
    is_a_sum = touch.only_counts and habit.only_counts and not (touch.is_bare or habit.is_bare)
    return (touch.writes or habit.writes) and not is_a_sum


def other_used_thread(one: Compile) -> int:
    return next(thread for thread in USED_THREADS if thread != one.thread)


def _available(
    sample: Sample, compiled: set[int], modules: _Modules, can_repeat: bool
) -> Iterator[tuple[Compile, int]]:
    """Yield each partner that would run as recorded in the sample's process, with its value.

    A partner on a used thread needs a warm-up that has used one. A program's later job needs none,
    since it takes whichever thread is free.
    """
    own = sample.compile
    other = other_used_thread(own)
    for (age, is_used), values in modules.items():
        if is_used and can_repeat and (own.thread == NEW_THREAD or not sample.position):
            continue
        for module, value in values.items():
            is_repeat = module in compiled
            if age == "cold":
                fits = sample.age == "cold"
            else:
                fits = (age == "repeat") == is_repeat or (age == "repeat" and module == own.module)
            if fits:
                yield Compile(module, other if is_used else NEW_THREAD), value
