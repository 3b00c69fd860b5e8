"""Finds partners for accesses that are only made in a schedule, and so have no pair.

Suppose that a compile uses a spare buffer when it finds a lock taken. No recording of one compile
shows that *detour*. Once a schedule has shown it, the compile is paired with the modules that use
the same buffer.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from ptxstress.explore.frontier import Candidate
from ptxstress.explore.samples import Sample, Touch, distinct
from ptxstress.model.schedule import Schedule
from ptxstress.sensors.accesses import ATOMIC, READ, Access, Kind, Run, Site


class _Way(NamedTuple):
    """How some modules access a state."""

    site: Site
    writes: bool
    is_bare: bool
    is_repeat: bool
    """They do so when the process has compiled them before."""


class Detours:
    def __init__(self, samples: Sequence[Sample]) -> None:
        touches = set[Touch]().union(*{sample.touches for sample in samples})
        changed = {touch.location for touch in touches if touch.changes and _is_ordinary(touch)}
        self.watched = frozenset(each for each in changed if isinstance(each, int))
        """The locations that some module changes, and that every process has."""
        self._known = {(touch.site, touch.state) for touch in touches}
        self._taken: set[Hashable] = set()
        self._users: defaultdict[Hashable, dict[_Way, set[int]]] = defaultdict(dict)
        for sample in distinct(samples):
            for touch in filter(_is_ordinary, sample.touches):
                way = _Way(touch.site, touch.writes, touch.is_bare, sample.age == "repeat")
                self._users[touch.state].setdefault(way, set()).add(sample.compile.module)

    def follow(self, parent: Candidate, run: Run) -> Iterator[Candidate]:
        """Yield the runs with no preemption that start a search with each new partner."""
        for access in (*run.accesses, *run.unmatched):
            if access.state in self._users and (access.site, access.state) not in self._known:
                is_data = access.kind <= ATOMIC or access.kind is Kind.UNMATCHED
                if is_data and access.job and not access.is_internal:
                    yield from self._with_partners(parent, access)

    def _with_partners(self, parent: Candidate, access: Access) -> Iterator[Candidate]:
        """One module stands for all that access the state in the same way after this warm-up. It
        is preempted on the same states as in the parent, to bring the detour about again."""
        schedule = parent.schedule
        causes = parent.states.union(*(each.own for each in parent.lineage))
        causes = causes if schedule.preemptions else frozenset()
        own, other = (schedule.first, schedule.second)[:: 1 if access.job == 1 else -1]
        writes = access.kind is not READ if access.kind <= ATOMIC else bool(access.hit)
        compiled = {each.module for each in schedule.warm_up}
        for way, modules in self._users[access.state].items():
            goal = access.site, way.site, not schedule.warm_up
            if goal in self._taken or not (writes or way.writes):
                continue
            if fitting := modules & compiled if way.is_repeat else modules - compiled:
                self._taken.add(goal)
                if other.module not in fitting:
                    new, states = other._replace(module=min(fitting)), frozenset([access.state])
                    bare = states if way.is_bare else frozenset()
                    for two in ((own, new), (new, own)):
                        pair = Schedule(*two, schedule.warm_up)
                        yield Candidate(pair, states, bare, apart_on=causes)


def _is_ordinary(touch: Touch) -> bool:
    return bool(touch.state) and not touch.is_coarse
