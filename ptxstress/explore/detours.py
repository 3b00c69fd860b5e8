"""Tries other modules on code that only runs in a schedule, and so was recorded for no module.

Suppose that a compile uses a spare buffer when it finds a lock taken. No recording of one compile
shows that *detour*, and one schedule only shows it for two modules. So the compile is paired with
the modules that use the same buffer, and a few other modules are sent down the detour too.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ptxstress.explore import thread_storage, twins
from ptxstress.explore.apart import Apart
from ptxstress.explore.combining import UNLOCKED
from ptxstress.explore.conflicts import Conflict
from ptxstress.explore.frontier import Candidate
from ptxstress.explore.samples import Sample, all_touches, distinct
from ptxstress.model.schedule import Schedule, both_orders
from ptxstress.sensors.accesses import ATOMIC, READ, Access, Kind, Run, Site

_STAND_INS = 6
_KEPT_OUT = (Kind.TRY_FAILED, Kind.WAIT)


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
        self._copied = thread_storage.copied_states(samples)
        self._taken: set[Hashable] = set()
        self._met: set[Hashable] = set()
        self._kept_out_anyway: set[Site] = set()
        """Where a compile waits with no preemption, as for its own helper."""
        self._users: defaultdict[Hashable, dict[_Way, set[int]]] = defaultdict(dict)
        uses: defaultdict[int, set[Hashable]] = defaultdict(set)
        for sample in distinct(samples):
            for touch in (each for each in sample.touches if each.is_ordinary):
                way = _Way(touch.site, touch.writes, touch.is_bare, sample.age == "repeat")
                self._users[touch.state].setdefault(way, set()).add(sample.compile.module)
                uses[sample.compile.module].add((touch.site, touch.state, touch.changes))
        self._stand_ins = _least_alike(uses)
        marks = {each.compile.module: each.marks for each in samples if each.marks}
        pairs = ((g[0], g[1]) for _, groups in twins.groups(marks.items()) for g in groups)
        self._twins = list(dict.fromkeys(pairs))[:_STAND_INS]

    def follow(self, parent: Candidate, run: Run) -> Iterator[Candidate]:
        """Yield the schedules that the detours in this run of ``parent`` call for."""
        found = [each for each in (*run.accesses, *run.unmatched) if self._is_new(each)]
        one, cut = parent.schedule, parent.cut
        for access in found:
            # A job of a program cannot be its own partner, so other partners fit each job.
            job = None if self._can_repeat else (one.first, one.second)[access.job != 1].module
            key = access.site, access.state, access.kind, id(one.warm_up), job
            if key not in self._met:
                self._met.add(key)
                yield from self._with_partners(parent, access)
        if not one.preemptions:
            self._kept_out_anyway.update(a.site for a in run.accesses if a.kind in _KEPT_OUT)
        if not (cut and len(one.preemptions) == 1) or one.rounds:
            return
        if parent.is_called_for and not self._copied.isdisjoint(cut.states):
            yield self._going_on(parent)
        seconds = [each for each in run.accesses if each.job == 2]
        kept_out_at = next((n + 1 for n, each in enumerate(seconds) if self._is_kept_out(each)), 0)
        if kept_out_at or any(map(_is_on_a_raised_flag, cut.conflicts)):
            # From these states, the second compile may have noticed that the first is under way.
            causes = frozenset([*cut.states, *(each.state for each in seconds[:kept_out_at])])
            if self._takes("going on", causes, one):
                yield self._going_on(parent)
            has_turned = kept_out_at or any(each.job == 2 for each in found)
            if has_turned and self._takes("stand-ins", causes, one):
                yield from self._with_stand_ins(parent, causes)

    def _going_on(self, parent: Candidate) -> Candidate:
        longer = thread_storage.going_on(parent.schedule, self._can_repeat)
        return _guess(replace(parent, schedule=longer))

    def _takes(self, purpose: str, states: frozenset[Hashable], one: Schedule) -> bool:
        new = {(purpose, state, not one.warm_up) for state in states} - self._taken
        self._taken |= new
        return bool(new)

    def _is_kept_out(self, access: Access) -> bool:
        return access.kind in _KEPT_OUT and access.site not in self._kept_out_anyway

    def _is_new(self, access: Access) -> bool:
        is_data = access.kind <= ATOMIC or access.kind is Kind.UNMATCHED
        is_new = is_data and (access.site, access.state) not in self._known
        return is_new and bool(access.job) and not access.is_internal

    def _with_partners(self, parent: Candidate, access: Access) -> Iterator[Candidate]:
        """One module stands for all that access the state in the same way after this warm-up. It
        is preempted at the same places as in the parent, to bring the detour about again."""
        schedule = parent.schedule
        own, other = (schedule.first, schedule.second)[:: 1 if access.job == 1 else -1]
        writes = access.kind is not READ if access.kind <= ATOMIC else bool(access.hit)
        compiled = {each.module for each in schedule.warm_up}
        apart = Apart(like=schedule.preemptions)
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
                        yield _guess(Candidate(pair, states, bare, apart=apart))

    def _with_stand_ins(
        self, parent: Candidate, causes: frozenset[Hashable]
    ) -> Iterator[Candidate]:
        """Try other pairs on these states: a few modules as the first, the second and both, and a
        few twins."""
        one = parent.schedule
        a, b = one.first.module, one.second.module
        others = (two for new in self._stand_ins for two in ((new, b), (a, new), (new, new)))
        done, bare = {each.module for each in one.warm_up}, parent.bare_states & causes
        for first, second in (*others, *self._twins):
            if self._can_repeat or len({first, second} - done) == 2:
                two = one.first._replace(module=first), one.second._replace(module=second)
                pair, apart = Schedule(*two, one.warm_up), Apart(states=causes)
                yield _guess(Candidate(pair, causes, bare, apart=apart))


def _guess(candidate: Candidate) -> Candidate:
    return replace(candidate, is_called_for=True, is_a_guess=True, may_hide_damage=True)


def _is_on_a_raised_flag(conflict: Conflict) -> bool:
    """Whether the second access meets, with no lock, a number that the first will put back."""
    raised = conflict.path.raised if conflict.path else frozenset()
    return conflict.manner in UNLOCKED and conflict.first.state in raised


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
