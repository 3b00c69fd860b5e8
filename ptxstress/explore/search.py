"""The stages of a search, and the further searches that test a cure.

The pairs that the survey calls for come first, and then those that need a program's first thread
held up or the clock moved on. If nothing fails, the cross-check follows. Each stage hands its
schedules to the ``loop``.
"""

import itertools
import math
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

from ptxstress.explore import blind, crowds, expiries, first_thread, heirs
from ptxstress.explore.durations import Pace, end_in
from ptxstress.explore.findings import Findings, Goal
from ptxstress.explore.frontier import Candidate
from ptxstress.explore.loop import Loop
from ptxstress.explore.pairing import Pair, pairs
from ptxstress.explore.spare import SAMPLE_SECONDS
from ptxstress.explore.survey import Survey
from ptxstress.model.schedule import MOST_UNDER_WAY, Schedule, WarmUp, both_orders
from ptxstress.model.settings import LockScope
from ptxstress.sensors.errors import OutOfTime, Untraceable
from ptxstress.sensors.native.lane import Conditions
from ptxstress.sensors.native.session import Session


class Search:
    def __init__(
        self,
        session: Session,
        survey: Survey,
        findings: Findings,
        goal: Goal | None,
        pace: Pace,
        threads: int,
    ) -> None:
        """``threads`` is the size of a crowd."""
        self._session, self._survey, self._found, self._goal = session, survey, findings, goal
        self._pace, self._threads = pace, min(threads, MOST_UNDER_WAY)
        self._loop = Loop(session, survey, findings, goal, pace, self._is_cured_by_a_warm_up)
        self._chosen: list[Pair] = []

    def plan(self, further: Sequence[Pair]) -> None:
        """Choose the pairs, add the ``further`` ones, and count the schedules that they need."""
        can_repeat = not self._session.is_program
        everything = pairs(self._loop.samples, self._loop.cases, can_repeat)
        everything += heirs.pairs(self._loop.samples, everything, can_repeat)
        if self._session.is_paired:
            files = {touch.state for sample in self._loop.samples for touch in sample.touches}
            further = [pair for pair in further if not files.isdisjoint(pair.states)]
        everything += further
        self._chosen = [pair for pair in everything if self._loop.is_wanted(pair.states)]
        for pair in self._chosen:
            self._found.plan(pair.states, pair.bare_states, self._loop.scenes.warm_ups_of(pair))
        self._found.is_planned = True

    def run(self) -> None:
        warm_ups = self._loop.explore_pairs(self._chosen)
        if self._session.is_paired:
            self._found.has_tried_processes = not (self._found.doubts or self._loop.is_over())
            return
        if self._session.first_thread_waits and not (self._pace.is_slow or self._loop.is_over()):
            self._loop.explore(first_thread.candidates(self._session, self._loop.conditions))
        self._let_time_pass()
        if self._loop.keeps_spare():
            self._cross_check(warm_ups)
        elif self._goal and blind.has_named(self._session, self._goal.variables):
            self._preempt_blindly()
        elif self._goal:
            self._force_crowds(self._loop.scenes.warm_and_cold)
        if self._loop.has_had_enough() and self._found.tried < self._found.planned:
            self._found.doubts.append(self._why_cut_short())
        elif not self._goal:
            self._test_the_narrow_lock()

    def _let_time_pass(self) -> None:
        """Search the compiles around each expiry, in which all conflicts count as new."""
        if self._session.is_program or self._pace.is_slow or self._loop.is_over():
            return
        loop = self._loop
        for candidates in expiries.candidates(
            self._session, loop.samples, loop.scenes, self._found
        ):
            loop.explore_afresh(candidates)

    def _why_cut_short(self) -> Untraceable:
        if self._found.proofs and self._pace.ends_at_a_race:
            return Untraceable("--first-race ended it")
        if self._pace.is_hurried:
            return OutOfTime()
        return OutOfTime("the rest would take long, and needs --time")

    def _cross_check(self, warm_ups: list[WarmUp]) -> None:
        """Run spare schedules, among them those of pairs that were not chosen; see ``spare``."""
        loop, kinds = self._loop, set(map(bool, warm_ups))
        warm_ups += [each for each in loop.scenes.warm_and_cold if bool(each) not in kinds]
        for warm_up, (first, second) in itertools.product(warm_ups, loop.scenes.quick_pairs):
            loop.add(Candidate(Schedule(first, second, warm_up), is_called_for=False))
        loop.try_until_a_race(loop.spare.batches(self._session.runner.crowding, self._end()))
        if self._session.libraries.python.codes and not self._found.proofs:
            self._preempt_blindly()
        self._force_crowds(loop.scenes.warm_and_cold)

    def _force_crowds(self, warm_ups: Sequence[WarmUp]) -> None:
        if self._threads > 2 and not (self._pace.is_slow or self._found.proofs):
            loop, end = self._loop, self._end_in(crowds.SECONDS)
            groups = loop.scenes.crowds(self._threads, warm_ups)
            loop.try_until_a_race(loop.crowds.batches(groups, loop.conditions, end))

    def _preempt_blindly(self) -> None:
        loop, end = self._loop, self._end_in(blind.SECONDS)
        groups = loop.scenes.warm_and_cold_pairs()
        loop.try_until_a_race(blind.batches(self._session, loop.conditions, groups, end))

    def _end_in(self, seconds: float) -> float:
        return end_in(self._session.runner, seconds, self._end() - SAMPLE_SECONDS)

    def _end(self) -> float:
        enough_at = self._pace.enough_at if self._loop.may_be_cut_short else math.inf
        return min(self._session.deadline, enough_at)

    def _is_cured_by_a_warm_up(self, one: Schedule, states: Collection[Hashable]) -> bool:
        """Whether the schedule's modules, expiries and crowds show no race after a warm-up."""
        again = self._of_a_cure(Goal(), self._loop.conditions)
        warm_up = self._loop.scenes.weakest_warm_up(one, states)
        again._loop.explore(map(Candidate, both_orders(one.first, one.second, warm_up)))
        again._let_time_pass()
        again._force_crowds([warm_up])
        is_cured = not (again._found.failures or again._found.doubts)
        crowd = replace(one, warm_up=warm_up)
        return is_cured and (not one.crowd or self._loop.blame.passes(crowd, Conditions()))

    def _test_the_narrow_lock(self) -> None:
        """Search again with the lock around emitting held, if that has cured every proof.

        The other schedules on the racy state were dropped, and one of those may use it outside the
        lock. The new search is not limited to that state, since such a schedule may also need a
        preemption elsewhere, for example to make a parser find its own buffer taken.
        """
        proofs = self._found.proofs
        if not (proofs and all(proof.suspect.cures.get("emit") for proof in proofs)):
            return
        goal = Goal(until=self._pace.enough_at, is_cross_checked=True)
        again = self._of_a_cure(goal, Conditions(lock="emit"))
        again._chosen = self._chosen
        again._loop.take_scenes_of(self._loop)
        again.run()
        for doubt in again._found.doubts:
            self._found.doubt(f"with a lock around emitting, {doubt}")
        if again._found.proofs:
            broken = again._found.proofs[0].broken
            cures: dict[LockScope, bool] = {"first-use": False} if broken.schedule.warm_up else {}
            cures |= {"emit": False, "compile": self._loop.blame.is_cured_by("compile", broken)}
            proofs[:] = [each.with_cures(cures) for each in proofs]
        elif again._found.failures:
            self._found.doubt("with a lock around emitting, a compile failed for no proven reason")
        elif again._loop.is_over():
            self._found.doubts.append(self._why_cut_short())

    def _of_a_cure(self, goal: Goal, conditions: Conditions) -> "Search":
        """A search with findings of its own, which ends at its first race."""
        findings = Findings(varying=self._found.varying)
        pace = Pace(self._pace.is_slow)
        again = Search(self._session, self._survey, findings, goal, pace, self._threads)
        again._loop.conditions = conditions
        return again
