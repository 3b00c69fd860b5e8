"""Finds partners for code that only runs in a schedule, and so has no pair from the survey.

Suppose that a compile uses a spare buffer when it finds a lock taken. No recording of one compile
shows that *detour*. Once a schedule has shown it, the compile is paired with the modules that use
the same buffer.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice

from ptxstress.explore.frontier import Candidate
from ptxstress.explore.samples import Sample, Touch, distinct
from ptxstress.model.schedule import Schedule
from ptxstress.sensors.accesses import ATOMIC, Run, Site

_MOST_PARTNERS = 4


class Detours:
    def __init__(self, samples: Sequence[Sample]) -> None:
        touches = set[Touch]().union(*{sample.touches for sample in samples})
        changed = {touch.location for touch in touches if touch.changes and _is_ordinary(touch)}
        self.watched = frozenset(each for each in changed if isinstance(each, int))
        """The locations that some module changes, and that every process has."""
        self._known = {touch.site for touch in touches}
        self._followed: set[tuple[Site, Hashable]] = set()
        self._users: defaultdict[Hashable, dict[Site, set[int]]] = defaultdict(dict)
        """For each state, the modules that use it at each site."""
        for sample in distinct(samples):
            for touch in filter(_is_ordinary, sample.touches):
                self._users[touch.state].setdefault(touch.site, set()).add(sample.compile.module)

    def follow(self, schedule: Schedule, run: Run) -> Iterator[Candidate]:
        """Yield the runs with no preemption that start a search for each new partner."""
        matched = (each for each in run.accesses if each.site not in self._known)
        for access in (*(each for each in matched if each.kind <= ATOMIC), *run.unmatched):
            key = access.site, access.state
            if access.site in self._known or key in self._followed:
                continue
            if access.job and not access.is_internal:
                self._followed.add(key)
                own, other = (schedule.first, schedule.second)[:: 1 if access.job == 1 else -1]
                for module in islice(self._partners(access.state, other.module), _MOST_PARTNERS):
                    new = other._replace(module=module)
                    for two in ((own, new), (new, own)):
                        pair = Schedule(*two, schedule.warm_up)
                        yield Candidate(pair, frozenset([access.state]), is_apart=True)

    def _partners(self, state: Hashable, present: int) -> Iterator[int]:
        """Modules that use the state in other ways than the one that was present."""
        chosen = {present}
        for modules in sorted(map(sorted, self._users.get(state, {}).values())):
            if chosen.isdisjoint(modules):
                chosen.add(modules[0])
                yield modules[0]


def _is_ordinary(touch: Touch) -> bool:
    return bool(touch.state) and not touch.is_coarse
