"""What a process compiles before a schedule's two compiles, and after them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ptxstress.explore.frontier import Candidate
from ptxstress.explore.pairing import Pair
from ptxstress.explore.states import States
from ptxstress.explore.survey import Sample
from ptxstress.model.schedule import Compile, Schedule, Variable
from ptxstress.sensors.accesses import Kind, Site
from ptxstress.sensors.native.lane import Lane
from ptxstress.sensors.native.layout import State
from ptxstress.sensors.native.session import Session

_QUICK_SECONDS = 0.2
"""A warm-up that takes no longer is not worth shortening."""
_MOST_READERS = 4

WarmUp = tuple[Compile, ...]


class Scenes:
    def __init__(self, session: Session, samples: Sequence[Sample], states: States) -> None:
        self._session, self._samples, self._states = session, samples, states
        self._seconds: dict[int, float] = {}
        self._sites: defaultdict[int, set[Site]] = defaultdict(set)
        for sample in samples:
            module = sample.compile.module
            self._seconds[module] = min(sample.seconds, self._seconds.get(module, sample.seconds))
            self._sites[module].update(touch.site for touch in sample.touches)
        self._milestones = _milestones(samples)
        self._warm_ups: dict[WarmUp, WarmUp] = {}

    def is_quick(self, compiles: Sequence[Compile]) -> bool:
        return sum(self._seconds[each.module] for each in compiles) <= _QUICK_SECONDS

    def are_quick(self, schedule: Schedule) -> bool:
        return self.is_quick([schedule.first, schedule.second])

    def group(self, pairs: Sequence[Pair]) -> Iterator[tuple[WarmUp, list[Pair]]]:
        """Each warm-up with the pairs to run after it. The empty one comes last."""
        by_sample: defaultdict[int, list[Pair]] = defaultdict(list)
        for pair in pairs:
            by_sample[id(pair.sample)].append(pair)
        cold: list[Pair] = []
        for its in by_sample.values():
            if not its[0].sample.position:
                cold += its
                continue
            warm_up = self._warm_up(its)
            yield self._warm_ups.setdefault(warm_up, warm_up), its
        yield (), cold

    def _warm_up(self, pairs: Sequence[Pair]) -> WarmUp:
        """All that came before the sample, unless a part of it is seen to do as well."""
        sample = pairs[0].sample
        whole = tuple(sample.history[: sample.position])
        if self.is_quick(whole):
            return whole
        modules = {sample.compile.module, *(pair.partner.module for pair in pairs)}
        firsts = {each.module: n for n, each in reversed(list(enumerate(whole)))}
        needed = {0, 1, *self._milestones[id(sample.history)], *(firsts.get(m, 0) for m in modules)}
        short = tuple(each for n, each in enumerate(whole) if n in needed)
        if short == whole:
            return whole
        wanted = {touch.site for touch in sample.touches if touch.changes and touch.state}
        [run] = self._session.perform([partial(Lane.record, warm_up=short, one=sample.compile)])
        made = {access.site for access in run.accesses if access.kind != Kind.READ}
        return short if wanted <= made and not pairs[0].is_periodic else whole

    def with_follow_ups(self, candidate: Candidate) -> Schedule:
        """Damage may show late. So after the two compiles come the modules that read the state in
        other ways, one that the process has not met, and the two once more."""
        schedule = candidate.schedule
        if not schedule.preemptions:
            return schedule
        own = schedule.first.module, schedule.second.module
        covered, others = self._sites[own[0]] | self._sites[own[1]], list[int]()
        near = candidate.states.union(*(related for _, related in candidate.lineage))
        readers = [entry for state in near for entry in self._states.known[state].readers.items()]
        for site, module in sorted(readers, key=lambda entry: self._seconds.get(entry[1], 0)):
            is_wanted = site not in covered and site in self._sites[module]
            if is_wanted and len(others) < _MOST_READERS and self.is_quick([Compile(module)]):
                others.append(module)
                covered = covered | self._sites[module]
        met = {*own, *others, *(each.module for each in schedule.warm_up)}
        new = next((module for module in self._seconds if module not in met), None)
        others += [new] if new is not None and self.is_quick([Compile(new)]) else []
        return replace(schedule, afterwards=tuple(dict.fromkeys([*others, *own])))

    def variable(self, state: State) -> Variable | None:
        sizes = self._session.libraries.sizes
        return Variable(state.place, sizes.get(state.place, 8)) if state.place else None


def _milestones(samples: Sequence[Sample]) -> defaultdict[int, list[int]]:
    """For each history, the positions of the compiles that change something in a new way."""
    found: defaultdict[int, list[int]] = defaultdict(list)
    sites: defaultdict[int, set[Site]] = defaultdict(set)
    for sample in samples:
        changing = {touch.site for touch in sample.touches if touch.changes}
        if not changing <= sites[id(sample.history)]:
            sites[id(sample.history)] |= changing
            found[id(sample.history)].append(sample.position)
    return found
