"""The search's main loop.

Each pair of compiles is first run one after the other. The conflicts in that recording give
schedules with one preemption, and their recordings give schedules with two. The loop ends when no
run calls for a new schedule. A run that fails is handed to ``blame``.
"""

import itertools
import logging
import random
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ptxstress.explore import conflicts, crowd_blame
from ptxstress.explore.agenda import Agenda
from ptxstress.explore.blame import Blame, Breakage, rank
from ptxstress.explore.cases import Cases
from ptxstress.explore.crowds import Crowds
from ptxstress.explore.detours import Detours
from ptxstress.explore.durations import Pace
from ptxstress.explore.findings import Findings, Goal, Proof
from ptxstress.explore.forcing import Forcing
from ptxstress.explore.frontier import Candidate, Frontier, in_sequence
from ptxstress.explore.pairing import Pair
from ptxstress.explore.samples import on_files
from ptxstress.explore.scenes import Scenes
from ptxstress.explore.sections import Lockset, locksets
from ptxstress.explore.spare import Spare
from ptxstress.explore.surprises import Surprises
from ptxstress.explore.survey import STOOD_STILL, Survey
from ptxstress.judgement.caching import NO_CACHE
from ptxstress.judgement.schedules import weigh_suspect
from ptxstress.model.schedule import Schedule, WarmUp
from ptxstress.sensors.accesses import Kind, Run, Site
from ptxstress.sensors.native.lane import Conditions, Lane, Talk
from ptxstress.sensors.native.session import Session, Task

_MOST_MISSES = 2
"""A run that waits for a child process is not exactly repeatable, and may miss a preemption."""
_MOST_IN_A_KNOWN_RACE = 10
"""After so many schedules have failed only because they preempt inside a proved race, the search
ends, since the rest would fail too."""

log = logging.getLogger(__name__)


class Loop:
    def __init__(
        self,
        session: Session,
        survey: Survey,
        findings: Findings,
        goal: Goal | None,
        pace: Pace,
        is_cured_by_a_warm_up: Callable[[Schedule, Collection[Hashable]], bool],
    ) -> None:
        """A paired session has two processes, so it uses only the survey's accesses to files."""
        self._is_cured_by_a_warm_up = is_cured_by_a_warm_up
        self.crowds = Crowds(session)
        self._pace, self.may_be_cut_short = pace, pace.may_be_cut_short and not session.is_paired
        self.samples = on_files(survey.samples) if session.is_paired else survey.samples
        self._session, self._survey, self._found, self._goal = session, survey, findings, goal
        self.cases = Cases(self.samples)
        self.scenes = Scenes(session, self.samples, findings.states)
        self._forcing = Forcing(self.scenes)
        self._frontier = Frontier(self.cases, can_repeat=not session.is_program)
        self._detours = Detours(self.samples, can_repeat=not session.is_program)
        self._surprises = Surprises(self.samples, self.cases, can_repeat=not session.is_program)
        self.blame = Blame(session, findings.varying, findings.doubt)
        self.conditions = Conditions()
        self._queue = Agenda(pace.is_slow)
        self._later: defaultdict[WarmUp, list[Candidate]] | None = None
        """The schedules put off while conflicts with no common lock are tried, by their warm-up."""
        self._with_whole_warm_ups: defaultdict[WarmUp, list[Candidate]] = defaultdict(list)
        """The pairs that must run again, because a shortened warm-up has lost a conflict."""
        self.spare = Spare()
        self._seen: set[Hashable] = set()
        self._met: set[frozenset[Site]] = set()
        """The two sites of each conflict in a run of two compiles with no preemption. A longer
        run does not count, since it is never given a second preemption."""
        self._in_a_known_race = 0

    def take_scenes_of(self, other: "Loop") -> None:
        """Use the warm-ups that another loop has chosen, and what it has learnt of them."""
        self.scenes, self._forcing = other.scenes, other._forcing

    def explore_pairs(self, chosen: Sequence[Pair]) -> list[WarmUp]:
        """Explore the planned pairs, one warm-up after another. Returns those warm-ups."""
        self._frontier.settled.update(s for proof in self._found.proofs for s in proof.states)
        later = defaultdict[WarmUp, list[Candidate]](list)
        self._later = later if self.may_be_cut_short else None
        is_plain = not (self._session.is_program or self._session.is_paired)
        if self._pace.is_slow and is_plain and self._found.cache in (None, NO_CACHE):
            self.explore(self.scenes.rehearsals(chosen))
        warm_ups = []
        for warm_up, its in self.scenes.group(chosen):
            needed = [pair for pair in its if not pair.meetings or pair.meetings - self._met]
            warm_ups += [warm_up] if needed else []
            for pair in needed:
                for candidate in in_sequence(pair, warm_up):
                    self.add(candidate)
            for pair in its:
                self._found.plan(pair.states, pair.bare_states, -1)
            self.explore(())
            if self.is_over():
                break
        self._later = None
        for candidates in later.values():
            for candidate in candidates:
                self._queue.add(candidate)
            self.explore(())
        for warm_up in sorted(self._with_whole_warm_ups, key=len):  # so that a lane extends each
            for candidate in self._with_whole_warm_ups[warm_up]:
                self.add(candidate)
                self._found.plan(candidate.states, candidate.bare_states, -1)
            self.explore(())
        return warm_ups

    def explore_afresh(self, candidates: Iterable[Candidate]) -> None:
        """Explore these candidates as if no kind of conflict had been tried yet."""
        usual, self._frontier = self._frontier, Frontier(self.cases, not self._session.is_program)
        self._frontier.settled = usual.settled
        self.explore(candidates)
        self._frontier = usual

    def is_wanted(self, states: Iterable[Hashable]) -> bool:
        variables = self._goal and self._goal.variables
        return not variables or not variables.isdisjoint(map(self._session.variable_of, states))

    def is_over(self) -> bool:
        if self._goal:
            return bool(self._found.proofs) or time.monotonic() > self._goal.until
        is_met = bool(self._found.proofs and self.has_had_enough())
        return is_met or self._in_a_known_race > _MOST_IN_A_KNOWN_RACE

    def has_had_enough(self) -> bool:
        is_late = time.monotonic() > self._pace.enough_at
        if self._found.proofs:
            return is_late or self._pace.ends_at_a_race
        return is_late and self.may_be_cut_short

    def keeps_spare(self) -> bool:
        is_wanted = not self._goal or self._goal.is_cross_checked
        return is_wanted and not (self._pace.is_slow or self._found.proofs)

    def try_until_a_race(self, batches: Iterable[Sequence[Candidate]]) -> None:
        for batch in batches:
            for candidate in batch:
                self._queue.add(candidate)
            self.explore(())
            if self._found.proofs:
                return

    def add(self, candidate: Candidate) -> None:
        if not self.is_wanted(candidate.states):
            return
        one = candidate.schedule
        how = one.preemptions, one.rounds, one.times, candidate.apart, candidate.may_hide_damage
        key = id(one.warm_up), one.first, one.second, how, one.forerunner, candidate.followers
        mark = key, candidate.is_a_recast  # a recast calls for no more, so it stands for no other
        if candidate.is_called_for and self._seen.isdisjoint([mark, (key, False)]):
            self._seen |= {key, mark}
            self._found.plan(candidate.states, candidate.bare_states)
            self._queue.add(candidate)
        elif key not in self._seen and self.scenes.is_cheap(one):
            self._seen.add(key)
            self.spare.add(candidate)

    def explore(self, candidates: Iterable[Candidate]) -> None:
        """Run these candidates and all that follow from them. Failures wait for idle lanes."""
        for candidate in candidates:
            self.add(candidate)
        while self._has_more() and not self.is_over():
            failed: list[tuple[Candidate, Run]] = []
            for candidate, run in self._session.perform(self._tasks(failed)):
                if run.failures:
                    failed.append((candidate, run))
                else:
                    self._take(candidate, run)
            for candidate, run in failed:
                self._take_failure(candidate, run)

    def _has_more(self) -> bool:
        """Whether a schedule is left. Guarded conflicts only show once the others have run."""
        for candidate in () if self._queue else self._frontier.guards.release():
            self.add(candidate)
        return bool(self._queue)

    def _tasks(self, failed: Sequence[object]) -> Iterator[Task[tuple[Candidate, Run]] | None]:
        found = self._found
        while not (failed or self.is_over()):
            if not self._queue:  # a run that is under way may call for more
                yield None
                continue
            self._session.runner.progress(self._step(), found.tried, found.planned)
            candidate = self._queue.take()
            if self._is_settled(candidate):
                found.plan(candidate.states, candidate.bare_states, -candidate.is_called_for)
            elif self._later is not None and not candidate.bare_states:
                self._later[candidate.schedule.warm_up].append(candidate)
            elif candidate.bare_states or not self.has_had_enough():
                yield partial(self._force, candidate)

    def _step(self) -> str:
        """The progress label. A race that only exists with a lock lifted is not announced."""
        if self._found.proofs and not self._session.runner.is_only_for_threads:
            return "found a race, and looking for others"
        return "forcing schedules"

    def _is_settled(self, candidate: Candidate) -> bool:
        if candidate.schedule.crowd or candidate.schedule.buffers_stores:
            return bool(self._found.proofs)  # it could not tell another race from a known one
        has_no_other_end = bool(candidate.cut) or not candidate.is_for_locks
        return has_no_other_end and self._frontier.settled >= candidate.states

    def _force(self, candidate: Candidate, lane: Lane) -> Talk[tuple[Candidate, Run]]:
        conditions = replace(self._conditions_of(candidate), watched=self._detours.watched)
        return self._forcing.force(candidate, conditions, lane)

    def _conditions_of(self, candidate: Candidate) -> Conditions:
        return replace(self.conditions, lists_points=candidate.is_blind)

    def _note(self, candidate: Candidate, run: Run) -> list[Lockset]:
        one, held = candidate.schedule, locksets(run.accesses)
        modules = one.first.module, one.second.module
        self._found.held_gil |= run.held_gil
        self._survey.outside |= run.outside
        self._found.states.note(run.accesses, held, modules, is_late=bool(one.latest_start))
        return held

    def _tick(self, candidate: Candidate) -> None:
        if candidate.is_called_for:
            self._found.tick(candidate.states, candidate.bare_states)

    def _take(self, candidate: Candidate, run: Run) -> None:
        """Learn from a run that has passed."""
        if candidate.schedule.crowd:
            self.crowds.follow(candidate, run)
            self._tick(candidate)
            return
        schedule, held = candidate.schedule, self._note(candidate, run)
        is_missed = run.preemptions < (1 if schedule.rounds else len(schedule.preemptions))
        is_a_bad_guess = candidate.is_a_guess and (is_missed or run.lacks_a_job)
        if is_a_bad_guess or candidate.is_blind:
            self._tick(candidate)
        elif run.stalled:
            self._found.doubt(STOOD_STILL)
        elif run.lacks_a_job:
            if candidate.is_called_for:
                self._found.doubt("two jobs that share state could not be put side by side")
        elif run.has_gaps:
            self._found.doubt("the compiles share other memory each time that they run")
        elif is_missed:
            self._take_a_miss(candidate)
        else:
            if schedule.is_of_two and not candidate.is_a_recast:
                self._branch(candidate, run, held)
            if run.has_died and not schedule.skip:  # it may have ended before some conflicts
                self._found.doubt(
                    "a compile crashed or hung, and no schedule was shown to cause that"
                )
            else:
                self._tick(candidate)  # counted last, since the time may run out at any moment

    def _take_a_miss(self, candidate: Candidate) -> None:
        log.info("missed a preemption of %s", candidate.schedule)
        if candidate.is_called_for and candidate.misses < _MOST_MISSES:
            self._queue.add(replace(candidate, misses=candidate.misses + 1))
        elif candidate.is_called_for and self.conditions.private:
            self._found.doubt("some schedules only arise through the race that was found")
        elif candidate.is_called_for:
            self._found.doubt("a compile does not make the same accesses each time")

    def _branch(self, parent: Candidate, run: Run, held: Sequence[Lockset]) -> None:
        """Queue the schedules that a run calls for."""
        schedule = parent.schedule
        cuts = [] if schedule.rounds else conflicts.cuts(run.accesses, held)
        # The two cannot swap places if only the first has had the warm-up, or has the earlier time.
        can_swap = not ((self._session.is_paired and schedule.warm_up) or schedule.second.starts_at)
        for cut in () if schedule.preemptions else cuts:
            met = cut.conflicts if schedule.times == 1 else ()
            self._met.update(frozenset([c.first.site, c.second.site]) for c in met)
            cut.is_serial &= can_swap
        is_swept = self.spare.is_sweeping and bool(schedule.preemptions)
        with_spare = self.keeps_spare() and self.scenes.is_cheap(schedule) and not is_swept
        children = [
            *self._frontier.round_the_guards(parent, run.accesses, self.scenes.forerunners),
            *self._frontier.extend(parent, cuts, with_spare),
            *self._frontier.going_round(parent, cuts),
            *self._frontier.reordering(parent, run.accesses, held),
            *self._detours.follow(parent, run),
            *self.scenes.through_the_jobs_between(parent, run),
            *self._surprises.follow(parent, run),
        ]
        if self._pace.is_slow:  # neighbouring cuts behave alike, and time may allow only a few
            random.Random(0).shuffle(children)
        for child in children:
            self.add(child)
        if again := self.scenes.after_all_of_its_history(parent, run):
            self._with_whole_warm_ups[again.schedule.warm_up].append(again)
            self._found.plan(again.states, again.bare_states)

    def _take_failure(self, candidate: Candidate, run: Run) -> None:
        if any(seen.outcome == "hung" for seen in run.failures) and not run.deadlock:
            self._session.hurry()
        self._found.note(self.blame.significant(candidate.schedule, run))
        failures = self.blame.unexcused(candidate.schedule, run)
        failures = list(filter(self._goal.is_met_by, failures)) if self._goal else failures
        if failures and not candidate.is_called_for:  # a spare schedule has turned out to matter
            self._found.plan(candidate.states, candidate.bare_states)
            candidate = replace(candidate, is_called_for=True)
        if not failures:
            self._take(candidate, run)
        elif self._is_settled(candidate):
            self._tick(candidate)
        elif self.is_over():
            self._note(candidate, run)  # the failure is not followed up, so its state stays open
        elif candidate.schedule.crowd:
            self._prove_in_a_crowd(
                Breakage(candidate, run, min(failures, key=rank), self.conditions)
            )
        elif candidate.omits_accesses:
            recorded = partial(self._force, replace(candidate, omits_accesses=False))
            [again] = self._session.perform([recorded])
            self._take_failure(*again)
        elif self.conditions.private and self.blame.passes(candidate.schedule, self.conditions):
            self._queue.add(candidate)  # it ran before a known race's state was made private
        elif self.conditions.private and (real := self.blame.passing_run(candidate.schedule)):
            self._take(replace(candidate, private=()), real)  # only the copies made it fail
        elif not candidate.cut:
            self._take(candidate, run)
        elif self._is_in_a_known_race(run):
            self._in_a_known_race += 1
            self._found.doubt("the race that was found breaks other schedules too")
        else:
            self._note(candidate, run)
            seen = min(failures, key=rank)
            broken = Breakage(candidate, run, seen, self._conditions_of(candidate))
            if not candidate.is_at_its_own_cut:
                broken = self.blame.at_its_own_cut(broken, partial(self._note, candidate))
            self._prove(broken)

    def _prove_in_a_crowd(self, broken: Breakage) -> None:
        if narrow := crowd_blame.narrowed(self._session, self.blame, broken):
            self._note(narrow.candidate, narrow.run)
            self._prove(narrow)
        else:
            self._found.doubt("a schedule with many compiles failed, but not when it was recorded")

    def _is_in_a_known_race(self, run: Run) -> bool:
        """Whether the two compiles' accesses to state that is known to be racy are interleaved."""
        private = {each.place for each in self.conditions.private}
        racy = {s for s in self._frontier.settled if self._session.variable_of(s) not in private}
        jobs = (a.job for a in run.accesses if a.state in racy and a.kind != Kind.PREEMPTED)
        return len(list(itertools.groupby(jobs))) > (1 if run.has_died else 2)

    def _prove(self, broken: Breakage) -> None:
        suspect, found = self.blame.investigate(broken), self._found
        answer = weigh_suspect(suspect).answer
        if answer == "too-rare" and suspect.repeats.faults:
            path = self._session.runner.subjects[broken.observation.module].module.path
            found.doubt(f"{path} fails in one schedule, but too seldom to tell")
            return
        if answer != "real":
            self._take(broken.candidate, broken.run)
            return
        assert broken.candidate.cut
        # The proof is stored after each step, so that it survives if the time runs out.
        is_paired = self._session.is_paired
        suspect = replace(suspect, cures=self.blame.cures(broken)) if is_paired else suspect
        found.proofs.append(Proof(broken, suspect, broken.candidate.cut.states[:1], (), is_paired))
        self._tick(broken.candidate)
        if is_blind := broken.candidate.is_blind:
            found.states.note_a_point(
                broken.candidate.cut.access.site, broken.schedule, *broken.candidate.states
            )
        if self._goal:
            return
        states = self.blame.culprits(broken)
        found.proofs[-1] = replace(found.proofs[-1], states=states)
        if self._frontier.settled.isdisjoint(states):
            broken, suspect = self.blame.better_evidence(broken, states) or (broken, suspect)
        self._frontier.settled.update(states)
        suspect = replace(suspect, cures=self.blame.cures(broken))
        found.proofs[-1] = Proof(
            self.blame.explained(broken), suspect, states, self.blame.stack(broken), is_paired
        )
        one = broken.schedule  # a sample that passes after a warm-up shows nothing about its seed
        is_cold = not (one.warm_up or one.holds_first_thread or one.seed)
        if is_cold and not (is_paired or is_blind) and self._are_warm_processes_clear(states):
            is_cured = self._is_cured_by_a_warm_up(one, states)
            found.proofs[-1] = found.proofs[-1].with_cures({"first-use": is_cured})
        self.conditions = self.blame.without(broken, states)

    def _are_warm_processes_clear(self, states: Iterable[Hashable]) -> bool:
        """Whether the latest proof's states have had all their schedules in warm processes, which
        come first, and have no earlier proof."""
        waiting = [*(self._later or {}).items(), *self._with_whole_warm_ups.items()]
        put_off = (each for warm_up, its in waiting if warm_up for each in its)
        others = [*(each.states for each in self._found.proofs[:-1]), *(c.states for c in put_off)]
        is_cut_short = self._found.doubts or time.monotonic() > self._pace.enough_at
        return not is_cut_short and all(map(frozenset(states).isdisjoint, others))
