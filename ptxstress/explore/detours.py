"""Tries other modules on code that only runs in a schedule, and so was recorded for no module.

Suppose that a compile uses a spare buffer when it finds a lock taken. No recording of one compile
shows that *detour*, and one schedule only shows it for two modules. So the compile is paired with
the modules that use the same buffer, and a few other modules are sent down the detour too.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ptxstress.explore.frontier import LONGEST_RING, Candidate
from ptxstress.explore.samples import Sample, all_touches, distinct
from ptxstress.model.schedule import USED_THREADS, Schedule, both_orders
from ptxstress.sensors.accesses import ATOMIC, READ, Access, Kind, Run, Site

_STAND_INS = 6
_CONTENDED = (Kind.TRY_FAILED, Kind.WAIT)


class _Way(NamedTuple):
    """How some modules access a state."""

    site: Site
    writes: bool
    is_bare: bool
    is_repeat: bool
    """They do so when the process has compiled them before."""


class Detours:
    def __init__(self, samples: Sequence[Sample], can_repeat: bool) -> None:
        touches, self._can_repeat = all_touches(samples), can_repeat
        changed = {touch.location for touch in touches if touch.changes and touch.is_ordinary}
        self.watched = frozenset(each for each in changed if isinstance(each, int))
        """The locations that some module changes, and that every process has."""
        self._known = {(touch.site, touch.state) for touch in touches}
        self._taken: set[Hashable] = set()
        self._users: defaultdict[Hashable, dict[_Way, set[int]]] = defaultdict(dict)
        uses: defaultdict[int, set[Hashable]] = defaultdict(set)
        for sample in distinct(samples):
            for touch in (each for each in sample.touches if each.is_ordinary):
                way = _Way(touch.site, touch.writes, touch.is_bare, sample.age == "repeat")
                self._users[touch.state].setdefault(way, set()).add(sample.compile.module)
                uses[sample.compile.module].add((touch.site, touch.state, touch.changes))
        self._stand_ins = _least_alike(uses)

    def follow(self, parent: Candidate, run: Run) -> Iterator[Candidate]:
        """Yield the schedules that the detours in this run of ``parent`` call for."""
        found = [each for each in (*run.accesses, *run.unmatched) if self._is_on_a_detour(each)]
        for access in found:
            if access.kind not in _CONTENDED:
                yield from self._with_partners(parent, access)
        schedule = parent.schedule
        goals = {(each.site, each.state, not schedule.warm_up) for each in found} - self._taken
        if goals and len(schedule.preemptions) == 1 and not schedule.rounds:
            self._taken |= goals
            is_shared = any(each.state in self._users or each.kind in _CONTENDED for each in found)
            others = self._with_stand_ins(schedule) if is_shared else ()
            for each in (self._going_on(schedule), *others):
                yield replace(parent, schedule=each, is_called_for=True, is_a_guess=True)

    def _is_on_a_detour(self, access: Access) -> bool:
        if access.kind in _CONTENDED:
            return bool(access.job)
        is_data = access.kind <= ATOMIC or access.kind is Kind.UNMATCHED
        is_new = is_data and (access.site, access.state) not in self._known
        return is_new and bool(access.job) and not access.is_internal

    def _with_partners(self, parent: Candidate, access: Access) -> Iterator[Candidate]:
        """One module stands for all that access the state in the same way after this warm-up. It
        is preempted at the same instructions as in the parent, to bring the detour about again."""
        schedule = parent.schedule
        causes = frozenset(each.instruction for each in schedule.preemptions)
        own, other = (schedule.first, schedule.second)[:: 1 if access.job == 1 else -1]
        writes = access.kind is not READ if access.kind <= ATOMIC else bool(access.hit)
        compiled = {each.module for each in schedule.warm_up}
        used_up = compiled if self._can_repeat else {*compiled, own.module}
        for way, modules in self._users.get(access.state, {}).items():
            goal = access.site, access.state, way.site, not schedule.warm_up
            if goal in self._taken or not (writes or way.writes):
                continue
            if fitting := modules & compiled if way.is_repeat else modules - used_up:
                self._taken.add(goal)
                if other.module not in fitting:
                    new, states = other._replace(module=min(fitting)), frozenset([access.state])
                    bare = states if way.is_bare else frozenset()
                    for pair in both_orders(own, new, schedule.warm_up):
                        yield Candidate(pair, states, bare, apart_at=causes, is_a_guess=True)

    def _going_on(self, one: Schedule) -> Schedule:
        """The schedule on threads that compile more afterwards, since a detour may leave something
        in a thread's own storage. A program's second thread takes the next jobs."""
        if not self._can_repeat:
            return replace(one, times=LONGEST_RING)
        if one.first.thread:
            return one
        first, second = USED_THREADS
        return replace(
            one, first=one.first._replace(thread=first), second=one.second._replace(thread=second)
        )

    def _with_stand_ins(self, one: Schedule) -> Iterator[Schedule]:
        """The same preemption with another module as the first, as the second, and as both."""
        used_up = {each.module for each in (*one.warm_up, one.first, one.second)}
        for module in self._stand_ins:
            first, second = one.first._replace(module=module), one.second._replace(module=module)
            if self._can_repeat or module not in used_up:
                yield from (replace(one, first=first), replace(one, second=second))
            if self._can_repeat:
                yield replace(one, first=first, second=second)


def _least_alike(uses: dict[int, set[Hashable]]) -> list[int]:
    """A few modules, each of which differs the most from those before it in what it accesses."""
    modules = {frozenset(its): module for module, its in reversed(uses.items())}
    distances, chosen = {its: len(its) for its in modules}, list[int]()
    while distances and len(chosen) < _STAND_INS:
        farthest = max(distances, key=lambda its: (distances[its], -modules[its]))
        chosen.append(modules[farthest])
        del distances[farthest]
        distances = {its: min(n, len(its ^ farthest)) for its, n in distances.items()}
    return chosen
