"""The loop: run each pair in sequence, then force every schedule that a run calls for."""

import logging
import random
import time
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ptxstress.explore import conflicts
from ptxstress.explore.blame import Blame, Breakage, rank
from ptxstress.explore.cases import Cases
from ptxstress.explore.frontier import Candidate, Frontier
from ptxstress.explore.pairing import Pair, pairs
from ptxstress.explore.scenes import Scenes
from ptxstress.explore.sections import Lockset, locksets
from ptxstress.explore.states import States
from ptxstress.explore.survey import Survey
from ptxstress.judgement.schedules import weigh_suspect
from ptxstress.model.evidence import Suspect
from ptxstress.model.schedule import Compile, Published, Schedule
from ptxstress.sensors.accesses import Kind, Run
from ptxstress.sensors.errors import Untraceable
from ptxstress.sensors.native import wire
from ptxstress.sensors.native.lane import Conditions, Lane, Talk, joined
from ptxstress.sensors.native.layout import State
from ptxstress.sensors.native.session import Session, Task
from ptxstress.trials.classifier import Observation

SPARE_SECONDS = 2.0
"""What a search that has found nothing spends on schedules that the criterion does not call for."""
_MOST_SPARE = 20_000
_MORE_TRIES = 8
"""The schedules to spend on an invalid output, once a lesser failure has shown the race."""
_MOST_IN_A_KNOWN_RACE = 10
"""So many schedules may fail only because they preempt inside a proved race. The rest would too."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Proof:
    broken: Breakage
    suspect: Suspect
    states: Sequence[Hashable]


@dataclass
class Findings:
    """All that a search has learnt so far."""

    states: States = field(default_factory=States)
    proofs: list[Proof] = field(default_factory=list)
    planned: int = 0
    tried: int = 0
    doubts: list[Untraceable] = field(default_factory=list)
    """What keeps the search from speaking for any module."""
    failures: dict[tuple[int, str], Observation] = field(default_factory=dict)
    held_gil: bool = False

    def note(self, failures: Sequence[Observation]) -> None:
        for failure in failures:
            self.failures.setdefault((failure.module, failure.kind), failure)

    def doubt(self, reason: str) -> None:
        if reason not in map(str, self.doubts):
            self.doubts.append(Untraceable(reason))


@dataclass(frozen=True)
class Goal:
    """Narrows a search to one kind of failure on one piece of state, and ends it at the first."""

    kind: str
    state: Hashable | None
    module: int | None = None

    def is_met_by(self, seen: Observation) -> bool:
        return seen.kind == self.kind and self.module in (None, seen.module, *seen.in_flight)


class Search:
    def __init__(
        self, session: Session, survey: Survey, findings: Findings, goal: Goal | None = None
    ) -> None:
        self._session, self._survey, self._found, self._goal = session, survey, findings, goal
        self._states, self._cases = findings.states, Cases(survey.samples)
        self._scenes = Scenes(session, survey.samples, findings.states)
        self._frontier, self._blame = Frontier(self._cases), Blame(session, asks_alone=not goal)
        self._conditions = Conditions()
        self._queue: deque[tuple[Candidate, bool]] = deque()
        """Each with whether the criterion calls for it."""
        self._spare: defaultdict[tuple[Compile, ...], list[Candidate]] = defaultdict(list)
        self._seen: set[Hashable] = set()
        self._published: dict[Hashable, tuple[Published, ...]] = {}
        """What each pair is known to publish, which spares its later schedules a first run."""
        self._in_a_known_race = 0
        self._spare_until: float | None = None

    def run(self) -> None:
        """The warm processes go first, so a race that is left for a cold one is one in first use."""
        chosen = pairs(self._survey.samples, self._cases)
        if self._goal and self._goal.state:
            chosen = [pair for pair in chosen if self._is_wanted(pair.states)]
        for pair in chosen:
            self._plan(pair.states, pair.bare_states)
        for warm_up, its in self._scenes.group(chosen):
            for pair in its:
                self._begin(pair, warm_up)
            self._drain()
            if self._is_over():
                return
        if not self._found.proofs and not self._goal:
            self._run_spare()
        for seen in self._blame.unswitched:
            path = self._session.runner.subjects[seen.module].module.path
            self._found.doubt(f"{path} fails ({seen.kind}) even with no thread switch")

    def _is_wanted(self, states: frozenset[Hashable]) -> bool:
        wanted = self._goal.state if self._goal else None
        return wanted is None or any(isinstance(s, State) and s.place == wanted for s in states)

    def _is_over(self) -> bool:
        if self._in_a_known_race > _MOST_IN_A_KNOWN_RACE:
            self._found.doubt("the race that was found breaks the other schedules too")
            return True
        is_late = self._spare_until is not None and time.monotonic() > self._spare_until
        return is_late or bool(self._goal and self._found.proofs)

    def _plan(self, states: frozenset[Hashable], bare: frozenset[Hashable]) -> None:
        self._found.planned += 1
        self._states.plan(states, bare)

    def _tick(self, states: frozenset[Hashable], bare: frozenset[Hashable]) -> None:
        self._found.tried += 1
        self._states.tick(states, bare)

    def _begin(self, pair: Pair, warm_up: tuple[Compile, ...]) -> None:
        own = pair.sample.compile
        for first, second in ((own, pair.partner), (pair.partner, own)):
            self._add(
                Candidate(Schedule(first, second, warm_up), pair.states, pair.bare_states), True
            )
        self._found.planned -= 1
        self._states.plan_less(pair.states, pair.bare_states)

    def _add(self, candidate: Candidate, is_called_for: bool) -> None:
        schedule = candidate.schedule
        key = (
            id(schedule.warm_up),
            schedule.first,
            schedule.second,
            schedule.preemptions,
            schedule.rounds,
        )
        if is_called_for and (key, True) not in self._seen:
            self._seen |= {(key, True), key}
            self._plan(candidate.states, candidate.bare_states)
            self._queue.append((candidate, True))
        elif key not in self._seen and len(self._seen) < _MOST_SPARE:
            self._seen.add(key)
            self._spare[schedule.warm_up].append(candidate)

    def _run_spare(self) -> None:
        """The reductions are arguments, and this is their cross-check: a sample of what they left
        out, from each process in turn."""
        end, rng = time.monotonic() + SPARE_SECONDS, random.Random(0)
        self._session.deadline += SPARE_SECONDS
        scenes = [warm_up for warm_up in self._spare if self._scenes.is_quick(warm_up)]
        for left, warm_up in zip(range(len(scenes), 0, -1), scenes, strict=True):
            share = time.monotonic() + (end - time.monotonic()) / left
            while (spare := self._spare[warm_up]) and time.monotonic() < share:
                rng.shuffle(spare)
                self._queue += [
                    (each, False) for each in spare if self._scenes.are_quick(each.schedule)
                ]
                spare.clear()
                self._drain(share)
                if self._found.proofs:
                    return

    def _drain(self, spare_until: float = 0.0) -> None:
        """Run the queue, and all that its runs call for. A failure waits until the lanes are idle."""
        while self._queue and not self._is_over():
            failed: list[tuple[Candidate, bool, Run]] = []
            for candidate, counts, run in self._session.perform(self._tasks(failed, spare_until)):
                if run.failures:
                    failed.append((candidate, counts, run))
                else:
                    self._take(candidate, counts, run)
            for candidate, counts, run in failed:
                self._take_failure(candidate, counts, run)

    def _tasks(
        self, failed: Sequence[object], spare_until: float
    ) -> Iterator[Task[tuple[Candidate, bool, Run]]]:
        while self._queue and not failed:
            candidate, counts = self._queue.popleft()
            self._session.runner.progress(
                "forcing schedules", self._found.tried, self._found.planned
            )
            if candidate.states and self._frontier.settled >= candidate.states and candidate.cut:
                self._found.planned -= counts
                self._states.plan_less(
                    *(candidate.states, candidate.bare_states) if counts else ((), ())
                )
            elif counts or time.monotonic() < spare_until:
                yield partial(self._force, candidate, counts)

    def _force(
        self, candidate: Candidate, counts: bool, lane: Lane
    ) -> Talk[tuple[Candidate, bool, Run]]:
        schedule = self._scenes.with_follow_ups(candidate)
        pair = id(schedule.warm_up), schedule.first, schedule.second
        schedule = replace(schedule, published=self._published.get(pair, ()))
        conditions = replace(self._conditions, is_thorough=not schedule.rounds)
        start = time.monotonic()
        schedule, run = yield from lane.force(schedule, conditions)
        self._published[pair] = joined([*self._published.get(pair, ()), *schedule.published])
        log.debug(
            "%s after %d, %d preemptions, %d rounds: %d accesses, %.3f s",
            (
                *schedule.first,
                *schedule.second,
                [self._session.names.state(s)[-30:] for s in list(candidate.states)[:2]],
                candidate.cut and candidate.cut.conflicts[0].manner,
                counts,
            ),
            *(len(schedule.warm_up), len(schedule.preemptions), schedule.rounds),
            *(len(run.accesses), time.monotonic() - start),
        )
        return replace(candidate, schedule=schedule), counts, run

    def _take(self, candidate: Candidate, counts: bool, run: Run) -> None:
        """A run with no failure that its preemptions could have caused."""
        schedule = candidate.schedule
        held = self._note(candidate, run)
        if run.stalled:
            self._found.doubt("a thread stood still, but was not seen to wait for anything")
        elif run.preemptions < (1 if schedule.rounds else len(schedule.preemptions)):
            log.info("missed %s", schedule)
            if counts:
                self._found.doubt("a compile does not make the same accesses each time")
        else:
            if counts:
                self._tick(candidate.states, candidate.bare_states)
            if not schedule.rounds:
                for child, is_new in self._frontier.extend(candidate, conflicts.cuts(run.accesses, held)):
                    if self._is_wanted(child.states):
                        self._add(child, is_new)

    def _note(self, candidate: Candidate, run: Run) -> list[Lockset]:
        schedule = candidate.schedule
        modules = schedule.first.module, schedule.second.module
        self._found.held_gil |= run.held_gil
        self._survey.outside |= run.outside
        self._states.note(run.accesses, held := locksets(run.accesses), modules)
        return held

    def _take_failure(self, candidate: Candidate, counts: bool, run: Run) -> None:
        if any(seen.outcome == "hung" for seen in run.failures) and not run.deadlock:
            for lane in self._session.lanes:
                lane.is_hurried = True
        self._found.note(self._blame.significant(run.failures))
        failures = self._blame.unexcused(candidate.schedule, run)
        if self._goal:
            failures = list(filter(self._goal.is_met_by, failures))
        if not failures or not candidate.cut or self._is_over():
            self._take(candidate, counts, run)
        elif self._frontier.settled >= candidate.states or self._is_in_a_known_race(run):
            self._take_known(candidate, counts)
        else:
            self._note(candidate, run)
            broken = Breakage(candidate, run, min(failures, key=rank), self._conditions)
            self._prove(broken, counts)

    def _is_in_a_known_race(self, run: Run) -> bool:
        """Whether the two compiles' accesses to state that is known to be racy are interleaved."""
        private = {each.place for each in self._conditions.private}
        racy = {
            s for s in self._frontier.settled if isinstance(s, State) and s.place not in private
        }
        turns = [0]
        for access in run.accesses:
            if access.state in racy and access.kind != Kind.PREEMPTED and access.job != turns[-1]:
                turns.append(access.job)
        return len(turns) > 2 + (not run.has_died)

    def _take_known(self, candidate: Candidate, counts: bool) -> None:
        """A failure that a proved race explains. Where that race can be taken out, run it again."""
        if self._frontier.settled >= candidate.states:
            if counts:
                self._tick(candidate.states, candidate.bare_states)
        else:
            self._in_a_known_race += 1
            self._found.doubt("the race that was found breaks other schedules too")

    def _prove(self, broken: Breakage, counts: bool) -> None:
        candidate, blame = broken.candidate, self._blame
        if self._conditions.private and blame.passes(broken.schedule, self._conditions):
            self._queue.appendleft((candidate, counts))  # it ran before the known race was out
            return
        suspect = blame.investigate(broken)
        answer = weigh_suspect(suspect).answer
        if answer != "real":
            path = self._session.runner.subjects[broken.observation.module].module.path
            if suspect.repeats.faults and answer == "too-rare":
                self._found.doubt(f"{path} fails in one schedule, but too seldom to tell")
            elif counts:
                self._tick(candidate.states, candidate.bare_states)
            return
        if counts:
            self._tick(candidate.states, candidate.bare_states)
        proof = Proof(broken, suspect, candidate.cut.states[:1] if candidate.cut else ())
        self._found.proofs.append(proof)  # in case the time runs out over the details
        if self._goal:
            return
        states = blame.culprits(broken)
        is_new = not self._frontier.settled & set(states)
        self._frontier.settled.update(states)
        self._found.proofs[-1] = proof = replace(proof, states=states)
        if better := is_new and self._better_evidence(proof):
            self._found.proofs[-1] = proof = better
        cures = blame.cures(proof.broken)
        if not broken.schedule.warm_up and not any(
            p.broken.schedule.warm_up for p in self._found.proofs
        ):
            cures = {"first-use": not self._found.doubts, **cures}
        suspect = replace(proof.suspect, cures=cures)
        self._found.proofs[-1] = Proof(blame.explained(proof.broken), suspect, states)
        self._take_out(proof)

    def _better_evidence(self, proof: Proof) -> Proof | None:
        """An invalid output tells more than a different one. It is sought at the nearby cuts."""
        candidate = proof.broken.candidate
        if proof.broken.observation.outcome not in ("different", "rejected"):
            return None
        nearby = [cut for cut in candidate.siblings if set(cut.states) & set(proof.states)]
        for cut in nearby[:_MORE_TRIES]:
            preemptions = (*candidate.schedule.preemptions[:-1], cut.preemption)
            other = replace(
                candidate, schedule=replace(candidate.schedule, preemptions=preemptions), cut=cut
            )
            [run] = self._session.force([other.schedule], self._conditions)
            for seen in self._blame.unexcused(other.schedule, run):
                if seen.outcome == "invalid":
                    broken = Breakage(other, run, seen, self._conditions)
                    if weigh_suspect(suspect := self._blame.investigate(broken)).answer == "real":
                        return Proof(broken, suspect, proof.states)
        return None

    def _take_out(self, proof: Proof) -> None:
        """Go on with each compile's own copy of the racy variables, if that mends the schedule."""
        variables = (
            self._scenes.variable(s) for s in proof.states if isinstance(s, State) and not s.is_heap
        )
        private = tuple(dict.fromkeys([*self._conditions.private, *filter(None, variables)]))
        conditions = replace(self._conditions, private=private)
        is_possible = conditions != self._conditions and len(private) <= wire.MOST_PRIVATE
        if (
            is_possible
            and not proof.broken.is_slow
            and self._blame.passes(proof.broken.schedule, conditions)
        ):
            self._conditions = conditions
