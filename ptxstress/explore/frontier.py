"""The schedules that are still to run, and which kinds of conflict they stand for."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ptxstress.explore.cases import Cases
from ptxstress.explore.conflicts import Conflict, Cut
from ptxstress.model.schedule import Schedule
from ptxstress.sensors.accesses import Access, Kind, Site

MOST_PREEMPTIONS = 2
_NEIGHBOURS = 2
"""Two preemptions are combined where they bear on the same state, or on state that a compile uses
within so many cuts of the first. Two that are under no lock are always combined."""
_UNLOCKED = frozenset(["plain", "lost-update"])


@dataclass(frozen=True, eq=False)
class Candidate:
    """A schedule, and what it is run for."""

    schedule: Schedule
    states: frozenset[Hashable] = frozenset()
    bare_states: frozenset[Hashable] = frozenset()
    """Of those, the ones on which the compiles conflict with no lock in common."""
    siblings: Sequence[Cut] = field(default=(), repr=False)
    """The cuts of the same turn in the run that called for it. Its last preemption is at ``cut``."""
    cut: Cut | None = field(default=None, repr=False)
    lineage: tuple[tuple[Hashable, frozenset[Hashable]], ...] = ()
    """For each preemption, its case and the state that is used near it."""
    is_called_for: bool = True
    are_alike: bool = False
    """Its two modules leave the same value somewhere, which makes them a case of their own."""


class Frontier:
    """A cut is *called for* if it has a conflict of a kind that no other cut stands for. The other
    cuts are *spare*: they repeat such a conflict at a later hit, or between other modules."""

    def __init__(self, cases: Cases) -> None:
        self._cases = cases
        self._taken: set[Hashable] = set()
        self._most_hits: dict[Hashable, int] = {}
        self.settled: set[Hashable] = set()
        """State on which a race is proved, and which therefore needs no more schedules."""

    def extend(self, parent: Candidate, cuts: Sequence[Cut]) -> Iterator[Candidate]:
        """The candidates that follow from a run of ``parent``."""
        turns: defaultdict[tuple[int, int], list[Cut]] = defaultdict(list)
        for cut in cuts:
            if cut.depth < MOST_PREEMPTIONS:
                turns[cut.depth, cut.access.job].append(cut)
        for siblings in turns.values():
            for number, cut in enumerate(siblings):
                if not cut.is_serial and not self.settled.issuperset(cut.states):
                    near = siblings[max(0, number - _NEIGHBOURS) : number + _NEIGHBOURS + 1]
                    yield self._at(parent, cut, siblings, near)
            if not siblings[0].depth:
                yield from self._at_every_hit(parent, siblings)
                yield from self._at_set_ups(parent, siblings)

    def _at(self, parent: Candidate, cut: Cut, siblings: list[Cut], near: list[Cut]) -> Candidate:
        schedule, lineage = parent.schedule, parent.lineage[: cut.depth]
        conflicts = [each for each in cut.conflicts if each.manner != "once"]
        if lineage:
            conflicts = [
                each for each in conflicts if {each.first.state, each.manner} & lineage[-1][1]
            ]
        before = tuple(case for case, _ in lineage)
        goals = {goal for each in conflicts for goal in self._goals(schedule, before, each)}
        if parent.are_alike and not lineage and not any(each.in_set_ups[0] for each in conflicts):
            goals |= {(goal, schedule.first.module, schedule.second.module) for goal in goals}
        is_called_for = not goals <= self._taken
        self._taken |= goals
        case = self._both(cut.conflicts[0])[0], cut.conflicts[0].manner
        related = frozenset(state for each in near for state in (each.access.state, *each.states))
        if any(each.manner in _UNLOCKED and not each.first.is_internal for each in cut.conflicts):
            related |= _UNLOCKED
        preemptions = (*schedule.preemptions[: cut.depth], cut.preemption)
        return Candidate(
            replace(schedule, preemptions=preemptions),
            *_states(cut.conflicts),
            siblings,
            cut,
            (*lineage, (case, related)),
            is_called_for,
            parent.are_alike,
        )

    def _both(self, conflict: Conflict) -> tuple[Hashable, Hashable]:
        first, second, in_set_ups = conflict.first, conflict.second, conflict.in_set_ups
        return (
            self._cases.of(first.site, first.after, in_set_ups[0] or first.is_internal),
            self._cases.of(second.site, second.after, in_set_ups[1] or second.is_internal),
        )

    def _goals(
        self, schedule: Schedule, before: Hashable, conflict: Conflict
    ) -> Iterator[Hashable]:
        first, second, manner = conflict[:3]
        modules = None, schedule.first.module, schedule.second.module
        earlier, later = self._both(conflict)
        if before:  # the first preemption has been tried against each of the later one's cases
            later = second.site.instruction
        kind = before, earlier, later, manner
        yield kind, modules[1] == modules[2]
        if manner == "plain" and not before:
            for access in (first, second):
                is_bare_read = (
                    access.kind == Kind.READ and conflict.is_bare and not access.is_internal
                )
                if self._cases.is_tried_in_every_module(access.state, is_bare_read):
                    yield kind, access is first, modules[access.job]

    def _at_every_hit(self, parent: Candidate, cuts: list[Cut]) -> Iterator[Candidate]:
        """One cut stands for all hits of an instruction only if the code treats them alike. So where
        there are several, one more schedule preempts at every one of them."""
        schedule = parent.schedule
        hits: defaultdict[tuple[Hashable, str], dict[Cut, list[Conflict]]] = defaultdict(dict)
        for cut in cuts:
            for conflict in cut.conflicts:
                first = conflict.first
                is_wanted = conflict.lasts and conflict.manner != "once" and not first.only_counts
                if is_wanted and first.state not in self.settled:
                    hits[
                        first.site.instruction
                        if conflict.in_set_ups[0] or first.is_internal
                        else first.site,
                        cut.moment,
                    ].setdefault(cut, []).append(conflict)
        planned: dict[Hashable, tuple[int, list[Cut], list[Conflict]]] = {}
        for site, found in hits.items():
            count = sum(1 + max(each.first.repeats for each in its) for its in found.values())
            conflicts = [each for its in found.values() for each in its]
            is_same = schedule.first.module == schedule.second.module
            kinds = {(site, each.second.site.instruction, is_same) for each in conflicts}
            if any(count > self._most_hits.get(kind, 1) for kind in kinds):
                self._most_hits |= {k: max(count, self._most_hits.get(k, 1)) for k in kinds}
                key = frozenset(cut.access.site for cut in found), site[1]
                most, _, known = planned.get(key, (0, [], []))
                planned[key] = max(most, count), list(found), known + conflicts
        for count, found_cuts, conflicts in planned.values():
            yield _repeating(schedule, found_cuts, conflicts, count)

    def _at_set_ups(self, parent: Candidate, cuts: list[Cut]) -> Iterator[Candidate]:
        """Whoever needs what a set-up writes waits for it, so nothing of it can be seen half done.
        One schedule brings both compiles to each set-up together, and stands for all such cuts."""
        found = {cut: [each for each in cut.conflicts if each.manner == "once"] for cut in cuts}
        found = {cut: conflicts for cut, conflicts in found.items() if conflicts}
        if not (goals := {("set-up", cut.access.site.instruction) for cut in found}) <= self._taken:
            self._taken |= goals
            conflicts = [each for its in found.values() for each in its]
            yield _repeating(parent.schedule, list(found), conflicts, 1)


def _repeating(
    schedule: Schedule, cuts: Sequence[Cut], conflicts: Sequence[Conflict], rounds: int
) -> Candidate:
    every = {cut.access.site: replace(cut.preemption, hit=1, address=0) for cut in cuts}
    repeating = replace(schedule, preemptions=tuple(every.values()), rounds=rounds)
    return Candidate(repeating, *_states(conflicts), cut=cuts[-1])


def _states(conflicts: Sequence[Conflict]) -> tuple[frozenset[Hashable], frozenset[Hashable]]:
    bare = (each for each in conflicts if each.manner in _UNLOCKED)
    return frozenset(each.first.state for each in conflicts), frozenset(e.first.state for e in bare)
