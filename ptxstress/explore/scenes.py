"""Chooses the compiles around a schedule's pair.

The *warm-up* comes before, and brings the process to the state in which the conflict was recorded.
The *follow-ups* come after, and show any damage that the pair has left behind.
"""

import itertools
import random
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from ptxstress.explore.frontier import Candidate
from ptxstress.explore.pairing import Pair
from ptxstress.explore.samples import Sample, cold_touches, distinct
from ptxstress.explore.states import States
from ptxstress.model.schedule import USED_THREADS, Compile, Published, Schedule, WarmUp, both_orders
from ptxstress.sensors.accesses import SMALLEST_ADDRESS, Kind, Run, Site
from ptxstress.sensors.native.lane import joined
from ptxstress.sensors.native.session import Session

_QUICK_SECONDS = 0.2
"""A warm-up that takes no longer is not worth shortening."""
_TRIFLING_SECONDS = 0.05
_MOST_READERS = 4
_MOST_PUT_OFF = 4
_MOST_FOLLOWING = 100
_MODULES_PAIRED = 8
_MOST_CROWDS = 4
_MOST_JOBS_BETWEEN = 100
_MOST_PUBLISHED = 1000
"""Schedules that start alike pool their published memory, which saves reruns. But each partner may
add its own, and the agent can only watch so much, so a pool of this size stops growing."""


class Scenes:
    def __init__(self, session: Session, samples: Sequence[Sample], states: States) -> None:
        self._session, self._samples, self._states = session, samples, states
        self._seconds: dict[int, float] = {}
        self._sites: defaultdict[int, set[Site]] = defaultdict(set)
        self._cold = cold_touches(samples)
        for sample in samples:
            module = sample.compile.module
            self._seconds[module] = min(sample.seconds, self._seconds.get(module, sample.seconds))
            self._sites[module].update(touch.site for touch in sample.touches)
        self._quick = [module for module in self._seconds if self.is_quick([Compile(module)])]
        self._resets, self._counts = _resets(samples), _counts(samples)
        self._milestones = _milestones(samples)
        self._warm_ups: dict[WarmUp, WarmUp] = {}
        self._slow_warm_ups: set[int] = set()
        self._published: dict[Hashable, tuple[Published, ...]] = {}
        self._outcomes: defaultdict[Hashable, set[int]] = defaultdict(set)

    def kept(self, warm_up: WarmUp) -> WarmUp:
        """Intern the warm-up, so that its ``id`` can serve as a cheap key."""
        warm_up = self._warm_ups.setdefault(warm_up, warm_up)
        if not self.is_quick(warm_up):
            self._slow_warm_ups.add(id(warm_up))
        return warm_up

    def is_quick(self, compiles: Sequence[Compile]) -> bool:
        return not self._session.runner.exceeds(self._cost(compiles), _QUICK_SECONDS)

    def _cost(self, compiles: Sequence[Compile]) -> float:
        return sum(self._seconds[each.module] for each in compiles)

    def is_cheap(self, one: Schedule) -> bool:
        is_soon_warm = id(one.warm_up) not in self._slow_warm_ups
        return is_soon_warm and self.is_quick([one.first, one.second])

    @cached_property
    def quick_pairs(self) -> list[tuple[Compile, Compile]]:
        """Every pair among a few quick modules, on new threads. The first pairs have every
        module in both places, and the next have each with itself, which a program cannot do."""
        quick = [one for one in map(Compile, self._seconds) if self.is_quick([one, one])]
        some = random.Random(0).sample(quick, min(len(quick), _MODULES_PAIRED))
        distances = [*range(1, len(some))]
        distances[1:1] = [] if self._session.is_program else [0]
        return [two for n in distances for two in zip(some, some[n:] + some[:n], strict=True)]

    @property
    def warm_and_cold(self) -> tuple[WarmUp, WarmUp]:
        """A short warm-up, and none."""
        return self.kept(tuple(self._samples[0].history[:2])), ()

    def warm_and_cold_pairs(self) -> list[list[Schedule]]:
        return [[Schedule(*two, each) for two in self.quick_pairs] for each in self.warm_and_cold]

    def crowds(self, size: int, warm_ups: Sequence[WarmUp]) -> list[list[Schedule]]:
        """Crowds of ``size`` quick modules, in a group for each warm-up.

        One has as many modules as possible. Each of the others has a module that runs code that
        those before it do not, together with the module that is most like it.
        """
        left = {module: self._sites[module] for module in self._quick}
        chosen: list[int] = []
        while any(left.values()) and len(chosen) < _MOST_CROWDS:
            chosen.append(module := max(left, key=lambda m: len(left[m])))
            left = {m: sites - self._sites[module] for m, sites in left.items()}
        groups = []
        for warm_up in map(self.kept, warm_ups if chosen else ()):
            if self._session.is_program:  # whose jobs come once, and in order
                first = max((each.module + 1 for each in warm_up), default=0)
                starts = dict.fromkeys(max(job - 1, first) for job in (0, *chosen))
                crowds = [self._session.modules[start : start + size] for start in starts]
            else:
                crowds = [self._with_its_like(module, size) for module in chosen]
                crowds.append([*itertools.islice(itertools.cycle(self._quick), size)])
            schedules = (
                Schedule(Compile(each[0]), Compile(each[1]), warm_up, crowd=tuple(each[2:]))
                for each in crowds
                if each[2:]
            )
            groups.append([*dict.fromkeys(schedules)])
        return groups

    def _with_its_like(self, module: int, size: int) -> list[int]:
        """Two modules, in an order with no short period. If compiles collide a fixed number of
        places apart, two different modules are then among them, and their damage shows."""
        others = (each for each in self._quick if each != module)
        sites = self._sites[module]
        other = max(others, key=lambda each: len(self._sites[each] & sites), default=module)
        return [module, other, *([other, module] * size)][:size]

    def forerunners(self, one: Schedule) -> list[int]:
        """The quickest module that is not in the pair, if there is one; see ``newcomers``."""
        own = one.first.module, one.second.module
        others = () if self._session.is_program else (m for m in self._seconds if m not in own)
        return [*itertools.islice(others, 1)]

    def weakest_warm_up(self, one: Schedule, states: Collection[Hashable]) -> WarmUp:
        """The one compile that is least likely to cure the schedule's race on these states.

        That is a module whose first compile leaves them alone, if there is one. The schedule's own
        modules come last, since a cache might then answer them.
        """

        def strength(module: int) -> tuple[bool, bool]:
            sets_up = any(t.changes and t.state in states for t in self._cold.get(module, ()))
            return module in (one.first.module, one.second.module), sets_up

        return (Compile(min(self._seconds, key=strength), USED_THREADS[0]),)

    def group(self, pairs: Sequence[Pair]) -> Iterator[tuple[WarmUp, list[Pair]]]:
        """Yield each warm-up with the pairs to run after it. The slow cold pairs go last."""
        by_sample: defaultdict[int, list[Pair]] = defaultdict(list)
        for pair in pairs:
            by_sample[id(pair.sample) if pair.sample.position else 0].append(pair)
        cold = by_sample.pop(0, [])
        for its in by_sample.values():
            warm_up = self._warm_up(its)
            periodic = [pair for pair in its if pair.is_periodic]
            for left_out in self._to_put_off(periodic[0]) if periodic else ():
                if earlier := warm_up[:left_out] + warm_up[left_out + 1 :]:
                    yield self.kept(earlier), periodic
                else:
                    cold += periodic
            yield self.kept(warm_up), its
        yield (), cold

    def rehearsals(self, pairs: Sequence[Pair]) -> Iterator[Candidate]:
        """Cheaper versions of the first pairs, for a slow compiler with no cache.

        A thread's first compile may cost several times as much as a later one. So these pairs are
        first run on two used threads, where they meet most of the same conflicts sooner.
        """
        for pair in pairs:
            warm_up = tuple(pair.sample.history[:2])
            if pair.sample.position == 1 and tuple(one.thread for one in warm_up) == USED_THREADS:
                modules = pair.sample.compile.module, pair.partner.module
                first, second = map(Compile, modules, USED_THREADS)
                for schedule in both_orders(first, second, self.kept(warm_up)):
                    yield Candidate(schedule, pair.states, pair.bare_states)

    def warm_ups_of(self, pair: Pair) -> int:
        """How many warm-ups the pair runs after."""
        return 1 + len(self._to_put_off(pair))

    def _to_put_off(self, pair: Pair) -> list[int]:
        """The positions of the earlier compiles whose place the partner of a periodic pair takes,
        each in a run of its own. One is the last compile. If only some modules advance a count
        that the sample looks at, the last of those is another."""
        sample = pair.sample
        if not (pair.is_periodic and sample.position):
            return []
        found = {sample.position - 1}
        left = {touch.state for touch in sample.touches if not touch.only_counts}
        left &= self._counts[sample.compile.module]
        for position in reversed(range(sample.position)):
            if counts := left & self._counts[sample.history[position].module]:
                found.add(position)
                left -= counts
        return sorted(found)[-_MOST_PUT_OFF:]

    def _warm_up(self, pairs: Sequence[Pair]) -> WarmUp:
        """The compiles that came before the pairs' sample. If they are slow, a subset is tried, and
        is used if the sample still makes the same writes after it."""
        sample = pairs[0].sample
        whole = tuple(sample.history[: sample.position])
        if self.is_quick(whole) or any(each.skip for each in whole):
            return whole
        modules = {sample.compile.module, *(pair.partner.module for pair in pairs)}
        firsts = {each.module: n for n, each in reversed(list(enumerate(whole)))}
        needed = {0, 1, *self._milestones[id(sample.history)], *(firsts.get(m, 0) for m in modules)}
        # The job just before may be the sample's twin; see ``twins``.
        needed |= {len(whole) - 1} if self._session.is_program else set()
        short = tuple(each for n, each in enumerate(whole) if n in needed)
        # A lane extends the whole history from sample to sample, but starts each subset anew.
        if any(pair.is_periodic for pair in pairs) or 2 * self._cost(short) > self._cost(whole):
            return whole
        wanted = {touch.site for touch in sample.touches if touch.changes and touch.state}
        run = self._session.record(short, sample.compile)
        made = {access.site for access in run.accesses if access.kind != Kind.READ}
        return short if wanted <= made else whole

    def after_all_of_its_history(self, candidate: Candidate, run: Run) -> Candidate | None:
        """The candidate with its whole warm-up, if a shortened one has lost a conflict. A module
        may, for example, only read an entry that some other module has made."""
        pair, one = candidate.pair, candidate.schedule
        if not pair or pair.is_periodic or len(one.warm_up) == pair.sample.position:
            return None
        sites = pair.sites_of(one.first)
        is_same = one.first.module == one.second.module
        met = {access.site for access in run.accesses if access.job == 1 or is_same}
        if sites - met <= {touch.site for touch in self._cold.get(one.first.module, ())}:
            return None  # what a module does in a new process needs no history
        whole = self.kept(tuple(pair.sample.history[: pair.sample.position]))
        return replace(candidate, schedule=replace(one, warm_up=whole), pair=None)

    def through_the_jobs_between(self, candidate: Candidate, run: Run) -> Iterator[Candidate]:
        """The candidate with a second thread that works its way up to the partner, if the pair has
        lost a conflict. A program with few threads must do the jobs between the two before it can
        hand out the later one, and those may do what the first was expected to."""
        pair, one = candidate.pair, candidate.schedule
        if pair and self._session.is_program and one.first == pair.sample.compile:
            met = {access.site for access in run.accesses if access.job == 1}
            distance = one.second.module - one.first.module
            if 1 < distance <= _MOST_JOBS_BETWEEN and pair.sites_of(one.first) - met:
                longer = replace(one, second=Compile(one.first.module + 1), times=distance)
                yield Candidate(longer, pair.states, pair.bare_states, is_a_guess=True)

    def complete(self, candidate: Candidate) -> tuple[Schedule, frozenset[int]]:
        """The candidate's schedule, with its follow-ups and the published memory seen so far. Also
        returns the outcomes (hashes of shared state) after which those follow-ups have passed."""
        one = self._with_follow_ups(candidate)
        published = joined([*one.published, *self._published.get(_start_of(one), ())])
        passed = self._outcomes[id(one.warm_up), one.afterwards]
        return replace(one, published=published), frozenset(passed)

    def learn(self, one: Schedule, run: Run) -> None:
        if len(known := self._published.get(_start_of(one), ())) < _MOST_PUBLISHED:
            self._published[_start_of(one)] = joined([*known, *one.published])
        if run.outcome and not run.failures:
            self._outcomes[id(one.warm_up), one.afterwards].add(run.outcome)

    def _with_follow_ups(self, candidate: Candidate) -> Schedule:
        """Add compiles after the pair, since damage may show late: some other modules, and the
        pair's two again. Those that reset the state come last, since they would repair it."""
        schedule = candidate.schedule
        if not schedule.preemptions or self._session.is_program:  # a program runs its other jobs
            return schedule
        own = schedule.first.module, schedule.second.module
        near = candidate.states.union(*(each.near for each in candidate.lineage))
        others = (
            (candidate.followers or self._all_if_trifling)
            if candidate.is_a_recast
            else self._others(schedule, near)
        )
        modules = sorted(dict.fromkeys([*others, *own]), key=lambda m: len(self._resets[m] & near))
        times = len(USED_THREADS) if candidate.may_hide_damage and schedule.second.thread else 1
        modules *= self._rounds(modules) if candidate.followers else 1
        return replace(schedule, afterwards=tuple(m for m in modules for _ in range(times)))

    @cached_property
    def _all_if_trifling(self) -> Sequence[int]:
        """All the modules, if compiling them adds little to a schedule's time."""
        cost = self._cost([*map(Compile, self._seconds)])
        return [] if self._session.runner.exceeds(cost, _TRIFLING_SECONDS) else [*self._seconds]

    def _rounds(self, modules: Sequence[int]) -> int:
        """How often all modules follow, if they are quick. Damage may only show after something
        periodic, such as a check at every 16th compile."""
        compiles, more = [*map(Compile, modules)], range(2, _MOST_FOLLOWING // len(modules) + 1)
        return max((rounds for rounds in more if self.is_quick(compiles * rounds)), default=1)

    def _others(self, schedule: Schedule, near: frozenset[Hashable]) -> list[int]:
        """Modules that read these states in other ways than the pair, one that is new to the
        process, and others up to a few. Where no module is quick, there are none."""
        own = schedule.first.module, schedule.second.module
        covered, others = self._sites[own[0]] | self._sites[own[1]], list[int]()
        known = (self._states.known[state] for state in near if state in self._states.known)
        readers = [entry for each in known for entry in each.readers.items()]
        for site, module in sorted(readers, key=lambda entry: self._seconds.get(entry[1], 0)):
            is_wanted = site not in covered and site in self._sites[module]
            if is_wanted and len(others) < _MOST_READERS and self._quick:
                others.append(module)
                covered = covered | self._sites[module]
        met = {*own, *others, *(each.module for each in schedule.warm_up)}
        new = (module for module in self._quick if module not in met)
        others += itertools.islice(new, 1)
        rest = (module for module in self._quick if module not in (*own, *others))
        return [*others, *itertools.islice(rest, max(0, _MOST_READERS - len(others)))]


def _start_of(one: Schedule) -> Hashable:
    """A key for schedules that start alike and so publish similar memory."""
    return id(one.warm_up), one.first, one.times


def _counts(samples: Sequence[Sample]) -> defaultdict[int, set[Hashable]]:
    """For each module, the numbers that it changes even when it has been compiled before."""
    found: defaultdict[int, set[Hashable]] = defaultdict(set)
    for sample in (each for each in distinct(samples) if each.age == "repeat"):
        changes = (t for t in sample.touches if t.changes and t.is_ordinary)
        found[sample.compile.module].update(t.state for t in changes if t.value < SMALLEST_ADDRESS)
    return found


def _resets(samples: Sequence[Sample]) -> defaultdict[int, set[Hashable]]:
    """For each module, the states that it overwrites without ever reading what others left."""
    written, read = (defaultdict[int, set[Hashable]](set) for _ in range(2))
    for sample in distinct(samples):
        for touch in sample.touches:
            if touch.path and touch.path.own_write == "none":
                is_blind = touch.writes and not touch.is_a_step
                (written if is_blind else read)[sample.compile.module].add(touch.state)
    return defaultdict(set, {module: its - read[module] for module, its in written.items()})


def _milestones(samples: Sequence[Sample]) -> defaultdict[int, list[int]]:
    """For each history, the positions of the compiles that write from a new site."""
    found: defaultdict[int, list[int]] = defaultdict(list)
    sites: defaultdict[int, set[Site]] = defaultdict(set)
    for sample in samples:
        changing = {touch.site for touch in sample.touches if touch.changes}
        if not changing <= sites[id(sample.history)]:
            sites[id(sample.history)] |= changing
            found[id(sample.history)].append(sample.position)
    return found
