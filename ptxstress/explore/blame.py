"""Follows up a schedule that broke an output: its controls, repeats, cause and cures."""

import logging
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, takewhile
from typing import Literal

from ptxstress.compilers.registry import abilities
from ptxstress.explore import conflicts
from ptxstress.explore.conflicts import Cut
from ptxstress.explore.frontier import Candidate
from ptxstress.explore.sections import Lockset
from ptxstress.explore.varying import Varying
from ptxstress.judgement.schedules import weigh_suspect
from ptxstress.model.backtraces import Backtrace, is_users_line
from ptxstress.model.evidence import Suspect
from ptxstress.model.faults import Fault, Runs
from ptxstress.model.schedule import Schedule
from ptxstress.model.settings import LockScope
from ptxstress.sensors.accesses import Kind, Run
from ptxstress.sensors.native.lane import Conditions
from ptxstress.sensors.native.session import Session
from ptxstress.sensors.native.wire import MOST_PRIVATE
from ptxstress.trials.classifier import Observation

_PREFERENCE = ("invalid", "different", "rejected", "crashed", "hung")
_INDIRECT = ("clearing", "probe", "waiting")
_CURE_RUNS = 2
_MORE_TRIES = 8
"""How many nearby cuts are tried in search of better evidence."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Breakage:
    """A schedule whose run failed, with the failure that makes the best evidence."""

    candidate: Candidate
    run: Run
    observation: Observation
    conditions: Conditions

    @property
    def schedule(self) -> Schedule:
        return self.candidate.schedule

    @property
    def is_slow(self) -> bool:
        """Whether each run of the schedule has to wait for a timeout."""
        return self.observation.outcome == "hung" and not self.run.deadlock


def rank(failure: Observation) -> int:
    """Lower for a failure that makes better evidence."""
    return _PREFERENCE.index(failure.outcome)


class Blame:
    def __init__(self, session: Session, varying: Varying, doubt: Callable[[str], None]) -> None:
        """``doubt`` is told of each failure in a control, which has no preemption."""
        self._session, self._runner = session, session.runner
        self._varying, self._by_a_jump = varying, dict[Schedule, set[Hashable]]()
        self._controls: dict[Schedule, list[list[Fault]]] = {}
        self._doubt = doubt

    def significant(self, schedule: Schedule, run: Run) -> list[Observation]:
        """The run's failures, less those of a module that varies, and those of our own making.

        A compiler may mind that the clock jumps while it is preempted, or that a count was moved.
        Under a lock it meets those and nothing else, so what fails then says nothing of a race."""
        failures = self._varying.significant(self._session, run.failures)
        has_a_jump = schedule.skip or (schedule.preemptions and schedule.second.starts_at)
        if not (failures and has_a_jump):
            return failures
        if schedule not in self._by_a_jump:
            # No mutex keeps two processes apart, so they run one after the other.
            one = replace(schedule, preemptions=()) if self._session.is_paired else schedule
            [locked] = self._session.force([one], Conditions("compile", omits_accesses=True))
            self._by_a_jump[schedule] = {(seen.fault, seen.output) for seen in locked.failures}
        return [f for f in failures if (f.fault, f.output) not in self._by_a_jump[schedule]]

    def unexcused(self, schedule: Schedule, run: Run) -> list[Observation]:
        """The run's failures that its control, which has no preemption, does not also show."""
        if not (failures := self.significant(schedule, run)):
            return []
        excused = {fault for faults in self._control(schedule, 2) for fault in faults}
        return [seen for seen in failures if seen.fault not in excused]

    def _control(self, schedule: Schedule, runs: int) -> list[list[Fault]]:
        """The faults of each of at least ``runs`` controls, which alternate the compiles' order."""
        plain = replace(schedule, preemptions=(), rounds=0, seed=0, published=(), variable=None)
        swapped = replace(plain, first=plain.second, second=plain.first)
        if schedule.rounds > 1 and not self._session.is_program:  # which runs all its jobs anyway
            # The second module is compiled once a round, and that alone may bring out a leak.
            plain = replace(plain, rounds=schedule.rounds, times=max(plain.times, schedule.rounds))
        known, orders = self._controls.setdefault(plain, []), (plain, swapped)
        missing = (orders[n % 2] for n in range(len(known), runs))
        for run in self._session.force(missing, Conditions(omits_accesses=True)):
            for seen in (failures := self.significant(plain, run)):
                path = self._runner.subjects[seen.module].module.path
                self._doubt(f"{path} fails ({seen.kind}) even with no thread switch")
            known.append([seen.fault for seen in failures])
        return known

    def at_its_own_cut(self, broken: Breakage, note: Callable[[Run], list[Lockset]]) -> Breakage:
        """Move the last preemption to the nearest cut of the schedule's own that fails too.

        The cuts that it was derived from may be on other files or entries, and would get the blame.
        Its own show in a run that lacks that preemption. ``note`` learns of the state in a run.
        """
        one, old = broken.schedule, broken.candidate.cut
        assert old
        *earlier, last = one.preemptions
        [run] = self._session.force([replace(one, preemptions=tuple(earlier))], broken.conditions)
        cuts = conflicts.cuts(run.accesses, note(run))
        turn = [c for c in cuts if (c.depth, c.access.job) == (old.depth, old.access.job)]
        near = sorted(turn, key=lambda c: (c.preemption != last, abs(c.index - old.index)))
        own = replace(broken, candidate=replace(broken.candidate, siblings=turn))
        for moved in self._failures_at(own, near):
            if moved.observation.fault == broken.observation.fault:
                note(moved.run)
                return moved
        return broken

    def _failures_at(self, broken: Breakage, cuts: Sequence[Cut]) -> Iterator[Breakage]:
        """Move the last preemption to each of the first few cuts, and yield what then fails."""
        for candidate in map(broken.candidate.moved_to, cuts[:_MORE_TRIES]):
            [run] = self._session.force([candidate.schedule], broken.conditions)
            for seen in self.unexcused(candidate.schedule, run):
                yield Breakage(candidate, run, seen, broken.conditions)

    def investigate(self, broken: Breakage) -> Suspect:
        """Repeat the schedule and its control for as long as the judgement asks for more."""
        schedule, repeats = broken.schedule, list[list[Fault]]()
        while True:
            control = self._control(schedule, 2)
            suspect = Suspect(broken.observation.fault, Runs.of(repeats), Runs.of(control))
            weighing = weigh_suspect(suspect)
            if weighing.answer == "needs-repeats":
                conditions = replace(broken.conditions, omits_accesses=True)
                runs = self._session.force([schedule] * len(self._session.lanes), conditions)
                repeats += [[seen.fault for seen in self.significant(schedule, r)] for r in runs]
            elif weighing.answer == "needs-controls":
                self._control(schedule, len(control) + weighing.more)
            else:
                log.info("%s: %s, by %s", broken.observation.kind, weighing.answer, suspect)
                return suspect

    def passes(self, schedule: Schedule, conditions: Conditions, times: int = 1) -> bool:
        runs = self._session.force([schedule] * times, replace(conditions, omits_accesses=True))
        return all(self._has_passed(schedule, run) for run in runs)

    def passing_run(self, schedule: Schedule) -> Run | None:
        """Run the schedule with no private copies of state. Return the run, or None if it fails."""
        [run] = self._session.force([schedule], Conditions(is_thorough=not schedule.rounds))
        return run if self._has_passed(schedule, run) else None

    def _has_passed(self, schedule: Schedule, run: Run) -> bool:
        return not (run.stalled or self.unexcused(schedule, run))

    def cures(self, broken: Breakage) -> dict[LockScope, bool]:
        """Whether the schedule passes under each lock, narrowest first, until one cures it."""
        if self._session.is_paired:  # the control, with one process after the other, has passed
            return {"machine": True}
        found: dict[LockScope, bool] = {}
        locks: tuple[Literal["emit", "compile"], ...] = ("emit", "compile")
        for lock in locks[not abilities(self._runner.toolchain).has_stages :]:
            found[lock] = self.is_cured_by(lock, broken)
            if found[lock]:
                break
        return found

    def is_cured_by(self, lock: Literal["emit", "compile"], broken: Breakage) -> bool:
        return self.passes(broken.schedule, replace(broken.conditions, lock=lock), _CURE_RUNS)

    def culprits(self, broken: Breakage) -> list[Hashable]:
        """Find the state at fault.

        A preemption at a harmless variable also breaks the output if it falls between two racy
        accesses to another. So the preemption is moved earlier, and then later, until the schedule
        passes. At each edge of that window, a passing and a failing schedule differ only in the
        order of one access, and that access is to blame.
        """
        candidate, deadlock = broken.candidate, broken.run.deadlock
        assert candidate.cut
        if reordered := [state for each in candidate.lineage for state in each.reordered]:
            return reordered
        if deadlock and len(deadlock.locks) > 1:
            return list(deadlock.locks)
        if not candidate.siblings or broken.is_slow:
            return candidate.cut.states[:1]
        cuts, at = candidate.siblings, candidate.siblings.index(candidate.cut)
        first, last = self._edge(broken, cuts, at, -1), self._edge(broken, cuts, at, 1)
        found = [self._at_fault(broken, cuts[last], opens=False)]
        if first and self._opens_the_window(broken, cuts[first - 1], cuts[first], found[0]):
            found.insert(0, self._at_fault(broken, cuts[first - 1], opens=True))
        # If that state is kept safe, the two only met there through a number that both had.
        apart = [each for each in candidate.lineage[:-1] if each.near.isdisjoint(found)]
        is_kept_safe = not any(each.has_bare_write for each in candidate.lineage[-1:])
        counters = [state for each in apart if is_kept_safe for state in each.counters]
        return list(dict.fromkeys([*counters, *found]))

    def _opens_the_window(self, broken: Breakage, cut: Cut, failing: Cut, state: Hashable) -> bool:
        """Whether the access at this passing cut is what makes the next cut fail.

        A check of the racy ``state`` may lie between the two. It has no cut, since in the parent
        run the other compile only came once there was nothing left to do.
        """
        # Python may write several things between two switch points, and any could be at fault.
        if failing.moment != "before" or (cut.access.point and cut.states[1:]):
            return False
        start, end = cut.access.preemption(), failing.access.preemption()
        own = (each for each in broken.run.accesses if each.job == cut.access.job)
        later = dropwhile(lambda each: each.preemption() != start, own)
        between = takewhile(lambda each: each.preemption() != end, later)
        checks = (each.preemption() for each in between if each.state == state)
        if state in cut.states or not (check := next(checks, None)):
            return True
        one = broken.schedule
        moved = replace(one, preemptions=(*one.preemptions[:-1], check))
        return check == start or not self.passes(moved, broken.conditions)

    def _at_fault(self, broken: Breakage, cut: Cut, opens: bool) -> Hashable:
        """Pick the state to blame among a cut's conflicts, of which a critical section has many.

        That is the likeliest one, unless the schedule still fails when each compile has its own
        copy of it, and passes with copies of another.
        """
        likeliest = _likeliest(cut, opens)
        states = [*filter(self._session.private_copy, dict.fromkeys([likeliest, *cut.states]))]
        tried = states if states[1:] and likeliest in states else []
        return next(self.cured_by_copies(broken, tried), likeliest)

    def cured_by_copies(self, broken: Breakage, states: Sequence[Hashable]) -> Iterator[Hashable]:
        """Yield those of the first few states whose private copies make the schedule pass."""
        return (s for s in states[:_MORE_TRIES] if self.without(broken, [s]) != broken.conditions)

    def _edge(self, broken: Breakage, cuts: Sequence[Cut], failing: int, step: int) -> int:
        """The index of a failing cut whose neighbour in the direction ``step`` passes or is absent.
        The search gallops from the cut ``failing``, and then bisects."""

        def fails(number: int) -> bool:
            moved = broken.candidate.moved_to(cuts[number])
            return not self.passes(moved.schedule, broken.conditions)

        passing = failing + step
        while 0 <= passing < len(cuts) and fails(passing):
            failing, passing, step = passing, passing + 2 * step, 2 * step
        passing = min(max(passing, -1), len(cuts))
        while abs(passing - failing) > 1:
            middle = (passing + failing) // 2
            failing, passing = (middle, passing) if fails(middle) else (failing, middle)
        return failing

    def better_evidence(
        self, broken: Breakage, states: Collection[Hashable]
    ) -> tuple[Breakage, Suspect] | None:
        """Try nearby cuts for invalid PTX, which is better evidence than merely different PTX."""
        if broken.observation.outcome not in ("different", "rejected"):
            return None
        nearby = [
            cut for cut in broken.candidate.siblings if not set(cut.states).isdisjoint(states)
        ]
        for other in self._failures_at(broken, nearby):
            is_invalid = other.observation.outcome == "invalid"
            if is_invalid and weigh_suspect(suspect := self.investigate(other)).answer == "real":
                return other, suspect
        return None

    def without(self, broken: Breakage, states: Iterable[Hashable]) -> Conditions:
        """Conditions under which the search can go on as if this race were fixed.

        Each compile gets its own copy of the variables, if that makes the schedule pass.
        """
        copies = filter(None, map(self._session.private_copy, states))
        private = tuple(dict.fromkeys([*broken.conditions.private, *copies]))[:MOST_PRIVATE]
        conditions = replace(broken.conditions, private=private)
        is_worth_trying = conditions != broken.conditions and not broken.is_slow
        return (
            conditions
            if is_worth_trying and self.passes(broken.schedule, conditions)
            else broken.conditions
        )

    def stack(self, broken: Breakage) -> Backtrace:
        """The stack at the last preemption; empty if the access is already in the user's source."""
        assert broken.candidate.cut
        if is_users_line(self._session.names.line(broken.candidate.cut.access.site)):
            return ()
        [run] = self._session.force([broken.schedule], replace(broken.conditions, halts=True))
        return run.halted_at

    def explained(self, broken: Breakage) -> Breakage:
        """Rerun a crash or a hang to add its backtraces, and for a deadlock each thread's locks."""
        if broken.observation.outcome not in ("crashed", "hung"):
            return broken
        [run] = self._session.force([broken.schedule], replace(broken.conditions, unwinds=True))
        seen = broken.observation
        return replace(
            broken, observation=next((f for f in run.failures if f.fault == seen.fault), seen)
        )


def _likeliest(cut: Cut, opens: bool) -> Hashable:
    """The state of a write at the cut that ``opens`` the failing window, or of a read at the cut
    that closes it."""
    its = sorted(cut.conflicts, key=lambda conflict: conflict.manner in _INDIRECT)
    its.sort(key=lambda each: bool(each.first.site.operation) and each.first.only_counts)
    likely = (c.first for c in its if (c.first.changes if opens else c.first.kind == Kind.READ))
    data = min(its, key=lambda each: each.first.kind is Kind.ATOMIC)  # and not the flag for it
    return next(likely, data.first).state
