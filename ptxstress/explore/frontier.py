"""Turns the cuts of a run into further schedules, and skips those whose case has been tried.

Each cut has *goals*, which are the cases of conflict that it would test. A schedule is *called for*
if one of its goals is new. The others are *spare*, and are left to the cross-check.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

from ptxstress.explore import newcomers, reorderings
from ptxstress.explore.apart import Apart
from ptxstress.explore.cases import Cases
from ptxstress.explore.combining import (
    PREEMPTIONS,
    UNLOCKED,
    Earlier,
    is_undone,
    leaves_a_file_half_done,
)
from ptxstress.explore.conflicts import Conflict, Cut
from ptxstress.explore.guards import Guards, raisings
from ptxstress.explore.pairing import Pair
from ptxstress.explore.sections import Lockset
from ptxstress.model.schedule import Schedule, Variable, WarmUp, both_orders
from ptxstress.sensors.accesses import READ, Access, Kind, Site

_MOST_PREEMPTIONS = 4
"""A third or fourth preemption is only added to reach code that fewer cannot, such as a retry."""
_NEIGHBOURS = 2
LONGEST_RING = 16
_MOST_HITS = 16
_NO_VALUE = 1 << 63


@dataclass(frozen=True, eq=False)
class Candidate:
    """A schedule to run, with the conflicts that it tests."""

    schedule: Schedule
    states: frozenset[Hashable] = frozenset()
    bare_states: frozenset[Hashable] = frozenset()
    """Those of ``states`` on which the compiles conflict with no lock in common."""
    siblings: Sequence[Cut] = field(default=(), repr=False)
    """The cuts of the same thread's turn in the parent run. The last preemption is at ``cut``."""
    cut: Cut | None = field(default=None, repr=False)
    lineage: tuple[Earlier, ...] = ()
    is_called_for: bool = True
    apart: Apart = field(default_factory=Apart)
    is_a_guess: bool = False
    """No recording says that it can be run as it stands, so it raises no doubt if it cannot."""
    may_hide_damage: bool = False
    """It may leave damage in state that is not recorded, such as a thread's own storage. So its
    follow-ups are never skipped, and if it is on used threads, each follows on both."""
    is_a_recast: bool = False
    """It is a schedule that has passed, with other modules in it or after it; see ``surprises``."""
    recast_job: int = 0
    """For a recast that has not run yet: the job, 1 or 2, that has another module."""
    followers: tuple[int, ...] = ()
    """For a recast: the modules to compile after the pair, besides its own two."""
    omits_accesses: bool = False
    """Only its PTX matters, and its conflicts call for nothing more. It is recorded if it fails."""
    has_a_newcomer: bool = False
    """Its second thread compiles twice, and the second of those is to be preempted."""
    is_blind: bool = False
    """It rests on no conflict, and no further schedule follows from it; see ``blind``."""
    expected: frozenset[Site] = frozenset()
    """For a run with no preemption: the instructions that the survey expects to conflict."""
    is_for_locks: bool = True
    """For a run with no preemption: it may also show conflicts on locks, not just on ``states``."""
    pair: Pair | None = field(default=None, repr=False)
    """For a pair's first run, with no preemption."""
    misses: int = 0
    """How many of its runs have ended without reaching all of its preemptions."""
    private: tuple[Variable, ...] = ()
    """The variables that had private copies in the run that its preemptions come from."""

    @property
    def is_at_its_own_cut(self) -> bool:
        """Whether ``cut`` comes from a run of these modules, with these numbers of hits."""
        is_moved = (
            self.cut and self.lineage and self.cut.preemption != self.schedule.preemptions[-1]
        )
        return not (is_moved or (self.is_a_recast and not self.followers))

    def moved_to(self, cut: Cut) -> "Candidate":
        """The same schedule, with its last preemption at another cut."""
        preemptions = (*self.schedule.preemptions[:-1], cut.preemption)
        return replace(self, schedule=replace(self.schedule, preemptions=preemptions), cut=cut)


def in_sequence(pair: Pair, warm_up: WarmUp) -> Iterator[Candidate]:
    """A pair's first runs, which have no preemption."""
    for schedule in both_orders(pair.sample.compile, pair.partner, warm_up):
        yield Candidate(
            schedule,
            pair.states,
            pair.bare_states,
            apart=Apart(is_everywhere=pair.is_apart),
            expected=pair.expected if schedule.first == pair.sample.compile else frozenset(),
            is_for_locks=pair.is_for_locks,
            pair=pair,
        )


class Frontier:
    """Remembers the goals that some schedule has already taken."""

    def __init__(self, cases: Cases, can_repeat: bool) -> None:
        self._cases, self._can_repeat = cases, can_repeat
        self._taken: set[Hashable] = set()
        self._taken_going_round: set[Hashable] = set()
        """Kept apart, since such a schedule gets no second preemption and so may show less."""
        self._reached: set[Hashable] = set()
        """The instructions at which some cut has been made."""
        self._met_in_sequence: set[Hashable] = set()
        """The ``_meetings`` that have been tried with a single preemption."""
        self._most_hits: dict[Hashable, int] = {}
        self.guards = Guards[Candidate]()
        self.settled: set[Hashable] = set()
        """State on which a race is proved, and which therefore needs no more schedules."""

    def extend(
        self, parent: Candidate, cuts: Sequence[Cut], with_spare: bool
    ) -> Iterator[Candidate]:
        """Yield the candidates that follow from the cuts in a run of ``parent``."""
        if parent.cut and parent.cut.is_serial and all(cut.depth for cut in cuts):
            return  # it was indeed only the other order
        if parent.has_a_newcomer:
            its = newcomers.cuts(cuts, parent.states)
            yield from (self._at(parent, its, number, {}) for number in range(len(its)))
            return
        turns: defaultdict[tuple[int, int], list[Cut]] = defaultdict(list)
        for cut in cuts:
            if cut.depth < (_MOST_PREEMPTIONS if parent.schedule.times == 1 else 1):
                turns[cut.depth, cut.access.job].append(cut)
        checks = [each for cut in cuts for each in cut.conflicts if is_undone(each)]
        undone = {self._cases.instruction(each.second.site, each.second.state) for each in checks}
        checks.sort(key=lambda each: -each.position)
        checked_at = {each.first.state: each.position for each in checks if each.first.job == 1}
        lost = _lost(parent, cuts)
        for siblings in turns.values():
            for number, cut in enumerate(siblings):
                if (cut.is_serial and cut.depth) or self.settled.issuperset(cut.states):
                    continue
                make = partial(self._at, parent, siblings, number, checked_at)
                if self._takes_a_goal(parent, cut, undone, lost):
                    yield make()
                    continue
                if cut.depth == 1 and (earlier := parent.lineage[0]).checked:
                    self.guards.hold(cut.conflicts, (earlier.case, self._of_cut(cut)), make)
                if with_spare:
                    yield make(is_called_for=False)
            if not siblings[0].depth:
                yield from self._at_every_hit(parent, siblings)
                yield from self._at_set_ups(parent, siblings)

    def round_the_guards(
        self,
        parent: Candidate,
        accesses: Sequence[Access],
        forerunners: Callable[[Schedule], Sequence[int]],
    ) -> Iterator[Candidate]:
        """Follow up a run with one preemption in which the other compile was kept from a conflict,
        by a flag or by a lock that comes and goes; see ``guards`` and ``newcomers``."""
        cut, schedule = parent.cut, parent.schedule
        if not cut or len(schedule.preemptions) != 1 or schedule.rounds or parent.has_a_newcomer:
            return
        guarded, siblings = self.guards.learn(cut, accesses), parent.siblings
        for number in raisings(siblings, cut) if guarded and not parent.is_a_guess else ():
            make = partial(self._at, parent, siblings, number, {})
            for each in guarded:
                self.guards.hold([each], (each.second.site, siblings[number].code), make)
        if taking := newcomers.old_lock(cut, accesses):
            is_same = schedule.first.module == schedule.second.module
            goals = {(taking.site, each, is_same) for each in self._meetings(cut.conflicts)}
            if not goals <= self._taken:
                self._taken |= goals
                twice = replace(schedule, preemptions=(taking.preemption(),), times=2)
                for module in (None, *forerunners(schedule)):
                    one = replace(twice, forerunner=module)
                    yield replace(parent, schedule=one, is_a_guess=True, has_a_newcomer=True)

    def reordering(
        self, parent: Candidate, accesses: Sequence[Access], held: Sequence[Lockset]
    ) -> Iterator[Candidate]:
        """Yield the schedules in which a read overtakes a store; see ``reorderings``."""
        one = parent.schedule
        if one.rounds or one.times > 1 or one.buffers_stores:
            return
        how = one.first.module == one.second.module, not one.warm_up
        for cut in reorderings.cuts(accesses, held):
            goals = {
                ("buffered", cut.access.site, cut.depth, how, each)
                for each in self._meetings(cut.conflicts)
            }
            if not goals <= self._taken:
                self._taken |= goals
                yield replace(self._at(parent, [cut], 0, {}), is_a_guess=True)

    def going_round(self, parent: Candidate, cuts: Sequence[Cut]) -> Iterator[Candidate]:
        """Yield a longer schedule if a conflict that the survey predicted is missing from this run.

        That happens if compiles take the slots of a ring buffer in turn, so that consecutive ones
        never share a slot. In the new schedule the second thread compiles often enough to wrap
        round to the first thread's slot.
        """
        met = {access.site for cut in cuts for each in cut.conflicts for access in each[:2]}
        is_same = parent.schedule.first.module == parent.schedule.second.module
        goals = {("round", site, is_same) for site in parent.expected - met}
        if not goals <= self._taken:
            self._taken |= goals
            longer = replace(parent.schedule, times=LONGEST_RING)
            yield replace(parent, schedule=longer, expected=frozenset(), pair=None)

    def _takes_a_goal(
        self, parent: Candidate, cut: Cut, undone: set[Hashable], lost: frozenset[Site]
    ) -> bool:
        """Mark the cut's goals as taken, and return whether any of them was new."""
        schedule, lineage = parent.schedule, parent.lineage[: cut.depth]
        conflicts = [each for each in cut.conflicts if each.manner != "once"]
        case = self._of_cut(cut) if cut.depth else None
        is_same = schedule.first.module == schedule.second.module
        goals: set[Hashable]
        code = {self._cases.instruction(each.first.site, each.first.state) for each in conflicts}
        is_unreached = not code <= self._reached
        self._reached |= set() if cut.is_serial else code
        if cut.is_serial:  # it must not take the goals of a cut that can show more
            goals = {("serial", self._of_cut(cut), is_same)}
            goals |= {("lost", *each, is_same) for each in product(lost, self._meetings(conflicts))}
        elif cut.depth == PREEMPTIONS and lineage[-1].is_a_late_wake:  # which is no preemption
            combined = (c for c in conflicts if all(e.is_combined_with(c) for e in lineage))
            earlier = tuple(each.case for each in lineage)
            goals = {(earlier, case, self._against(each), is_same) for each in combined}
        elif cut.depth >= PREEMPTIONS:
            goals = (
                {(case, "beyond")} if is_unreached and not conflicts[0].is_the_librarys else set()
            )
            is_half_done = any(leaves_a_file_half_done(each, lineage) for each in conflicts)
            goals |= {(lineage[-1].case, case, "half done", is_same)} if is_half_done else set()
        elif lineage:
            combined = (each for each in conflicts if lineage[-1].is_combined_with(each))
            both = lineage[-1].case, case, cut.is_a_late_wake
            goals = {(both, self._against(each), is_same) for each in combined}
            # A meeting that only a preemption brings about depends on where that one was.
            brought_about = self._meetings(conflicts) - self._met_in_sequence
            goals |= {(lineage[-1].case, meeting) for meeting in brought_about}
        else:
            goals = {goal for each in conflicts for goal in self._goals(schedule, each)}
            goals |= (meetings := self._meetings(conflicts))
            self._met_in_sequence |= meetings
            if undone and self._counters(cut):  # only some partners have an entry to meet
                goals |= {("shares", cut.access.site.instruction, each) for each in undone}
        goals |= parent.apart.goals(schedule, cut, goals)
        goals -= self._taken
        taken = self._taken if schedule.times == 1 else self._taken_going_round
        before = len(taken)
        taken |= goals
        return len(taken) > before

    def _at(
        self,
        parent: Candidate,
        siblings: Sequence[Cut],
        number: int,
        checked_at: Mapping[Hashable, int],
        is_called_for: bool = True,
    ) -> Candidate:
        schedule, cut = parent.schedule, siblings[number]
        near = siblings[max(0, number - _NEIGHBOURS) : number + _NEIGHBOURS + 1]
        this = Earlier(
            self._of_cut(cut),
            cut.code,
            cut.rank,
            frozenset(state for each in near for state in (each.access.state, *each.states)),
            frozenset(each.first.site for each in cut.conflicts),
            frozenset(cut.states).union(*(each.locks for each in cut.conflicts)),
            any(each.manner in UNLOCKED and not each.is_the_librarys for each in cut.conflicts),
            any(each.has_bare_write for each in cut.conflicts),
            all(each.is_the_librarys for each in cut.conflicts),
            cut.is_a_late_wake,
            self._counters(cut),
            frozenset(state for state, index in checked_at.items() if index < cut.index),
            cut.states if cut.moment == "buffered" else (),
        )
        return Candidate(
            replace(schedule, preemptions=(*schedule.preemptions[: cut.depth], cut.preemption)),
            *_states(cut.conflicts),
            siblings,
            cut,
            (*parent.lineage[: cut.depth], this),
            is_called_for,
            parent.apart,
            private=parent.private,
        )

    def _meetings(self, conflicts: Sequence[Conflict]) -> set[Hashable]:
        """The coarsest goals: the two instructions of each ordinary conflict."""
        instruction = self._cases.instruction
        return {
            (instruction(first.site, first.state), instruction(second.site, second.state))
            for first, second in (each[:2] for each in conflicts if each.is_ordinary)
        }

    def _counters(self, cut: Cut) -> frozenset[Hashable]:
        """The counters for which the cut parts a compile's step from its look at the value."""
        ours = [each for each in cut.conflicts if self._cases.is_a_counter(each.first.state)]
        kinds = {each.first.kind for each in ours}
        return frozenset(
            each.first.state
            for each in ours
            if each.second.changes
            if (each.manner == "lost-update" and not each.first.only_counts)
            or kinds == {Kind.WRITE}
            or (kinds == {READ} and each.follows_its_own_write)
        )

    def _of(self, access: Access, is_in_a_set_up: bool) -> Hashable:
        is_coarse = is_in_a_set_up or access.is_internal
        return self._cases.of(access.site, access.state, access.after, is_coarse)

    def _of_cut(self, cut: Cut) -> Hashable:
        """The cut's case when it is one of two preemptions. This is coarser than for a single one:
        it only says which critical section the cut is at, and whether that changes anything."""
        conflict = min(cut.conflicts, key=lambda each: each.position)
        first, is_in_a_set_up = conflict.first, conflict.in_set_ups[0]
        stage = self._cases.stage(first.state, conflict.path)
        if conflict.manner in UNLOCKED:
            return self._of(first, is_in_a_set_up), cut.moment, stage
        if is_in_a_set_up:
            return cut.access.kind, conflict.manner
        changes = any(each.first.changes for each in cut.conflicts)
        code = self._cases.instruction(first.site, first.state)
        clears = any(each.manner == "clearing" for each in cut.conflicts)
        return cut.access.site, code, changes, stage, clears

    def _against(self, conflict: Conflict) -> Hashable:
        second, is_unlocked = conflict.second, conflict.manner in UNLOCKED
        return self._cases.instruction(second.site, second.state) if is_unlocked else None

    def _goals(self, schedule: Schedule, conflict: Conflict) -> Iterator[Hashable]:
        first, second, manner = conflict[:3]
        modules = None, schedule.first.module, schedule.second.module
        one, other = conflict.in_set_ups
        kind = self._of(first, one), self._of(second, other), manner
        yield kind, self._cases.path(first.state, conflict.path), modules[1] == modules[2]
        if modules[1] != modules[2] and conflict.is_ordinary and not first.site.operation:
            yield kind, self._cases.admit_element(kind, first.state)
            if manner == "plain" and first.changes:  # the other sees an old entry, or else none
                yield kind, "replaces", bool(first.before)
        # A program cannot repeat a job, so its every-hit schedule meets the next jobs instead. If
        # only some jobs conflict, each early hit needs a schedule of its own against this one.
        needs_this_partner = not (self._can_repeat or second.site in self._cases.usual_sites)
        if needs_this_partner and not conflict.is_the_librarys and first.hit <= _MOST_HITS:
            yield kind, first.hit
        is_open = manner == "plain"
        for access, path in ((first, conflict.path), (second, None)):
            is_a_read = access.kind == Kind.READ and not access.is_internal
            if is_a_read and self._cases.is_tried_in_every_module(access.state, is_open, path):
                yield kind, access is first, modules[access.job]

    def _at_every_hit(self, parent: Candidate, cuts: list[Cut]) -> Iterator[Candidate]:
        """Yield a schedule that preempts at every hit of an instruction that has several, as in a
        loop. One cut stands for all the hits only if the code treats them alike, and it may not."""
        schedule = parent.schedule
        hits: defaultdict[Hashable, dict[Cut, list[Conflict]]] = defaultdict(dict)
        for cut in cuts:
            for each in cut.conflicts:
                first = each.first
                is_wanted = each.lasts and each.manner != "once" and not first.only_counts
                if is_wanted and first.state not in self.settled:
                    code = self._cases.of(
                        first.site, first.state, _NO_VALUE, each.in_set_ups[0] or first.is_internal
                    )
                    hits[code, cut.moment].setdefault(cut, []).append(each)
        planned: dict[Hashable, tuple[int, list[Cut], list[Conflict]]] = {}
        is_same = schedule.first.module == schedule.second.module
        for code, found in hits.items():
            count = sum(1 + max(each.first.repeats for each in its) for its in found.values())
            conflicts = [each for its in found.values() for each in its]
            kinds = {
                (code, self._cases.instruction(c.second.site, c.second.state), is_same)
                for c in conflicts
            }
            if any(count > self._most_hits.get(kind, 1) for kind in kinds):
                self._most_hits |= {k: max(count, self._most_hits.get(k, 1)) for k in kinds}
                # A set-up runs only once, so further compiles would add nothing.
                rounds = 1 if all(each.in_set_ups[0] for each in conflicts) else count
                key = frozenset((cut.access.site, cut.moment) for cut in found)
                most, _, known = planned.get(key, (0, [], []))
                planned[key] = max(most, rounds), list(found), known + conflicts
        for rounds, found_cuts, conflicts in planned.values():
            yield _repeating(schedule, found_cuts, conflicts, rounds)

    def _at_set_ups(self, parent: Candidate, cuts: list[Cut]) -> Iterator[Candidate]:
        """Yield one schedule that brings both compiles to the start of every set-up together. One
        is enough, since other threads wait for a set-up to end and cannot see it half done."""
        found = {cut: [each for each in cut.conflicts if each.manner == "once"] for cut in cuts}
        found = {cut: conflicts for cut, conflicts in found.items() if conflicts}
        if not (goals := {("set-up", cut.access.site.instruction) for cut in found}) <= self._taken:
            self._taken |= goals
            conflicts = [each for its in found.values() for each in its]
            yield _repeating(parent.schedule, list(found), conflicts, 1)


def _lost(parent: Candidate, cuts: Sequence[Cut]) -> frozenset[Site]:
    """The sites at which the first compile was expected to conflict, but does not in this order.

    Going first, it may have steered the other away, as a hit in a cache saves its entry from being
    evicted. Its first cut is then more than the other order, since it has already made its check.
    """
    expected = parent.pair.sites_of(parent.schedule.first) if parent.pair else frozenset()
    return expected.difference(each.first.site for cut in cuts for each in cut.conflicts)


def _repeating(
    schedule: Schedule, cuts: Sequence[Cut], conflicts: Sequence[Conflict], rounds: int
) -> Candidate:
    every = {cut.access.point or cut.access.site: cut.preemption.at_every_hit() for cut in cuts}
    repeating = replace(schedule, preemptions=tuple(every.values()), rounds=rounds)
    return Candidate(repeating, *_states(conflicts), cut=cuts[-1], omits_accesses=True)


def _states(conflicts: Sequence[Conflict]) -> tuple[frozenset[Hashable], frozenset[Hashable]]:
    bare = (each for each in conflicts if each.manner in (*UNLOCKED, "clearing", "probe"))
    return frozenset(
        filter(None, (s for each in conflicts for s in (each.first.state, each.covers)))
    ), frozenset(e.first.state for e in bare)
