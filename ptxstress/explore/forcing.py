"""Runs one candidate on a lane, and first renumbers its preemptions if they are out of date.

A preemption says "the 796th time that this instruction runs". That number comes from one recorded
run. With another module, or once a racy variable has private copies, the same place may have
another number. So the schedule is run up to that preemption, and the place is looked for again.
"""

import itertools
import logging
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from ptxstress.explore import conflicts
from ptxstress.explore.frontier import Candidate
from ptxstress.explore.scenes import Scenes
from ptxstress.explore.sections import locksets
from ptxstress.model.schedule import Preemption, Schedule
from ptxstress.sensors.accesses import Run
from ptxstress.sensors.native.lane import Conditions, Lane, Talk

log = logging.getLogger(__name__)


class _Places(NamedTuple):
    by_code: dict[Hashable, list[Preemption]]
    """The preemptions that a run offers after its last one, in order, by ``Cut.code``."""
    has_failed: bool


class Forcing:
    def __init__(self, scenes: Scenes) -> None:
        self._scenes = scenes
        self._places: dict[Hashable, _Places] = {}

    def force(
        self, candidate: Candidate, conditions: Conditions, lane: Lane
    ) -> Talk[tuple[Candidate, Run]]:
        """Return the candidate as it was run, and its run. That is empty if a place is gone."""
        one = candidate.schedule
        for depth in _out_of_date(candidate, conditions):
            earlier, steps = candidate.lineage[depth], [*one.preemptions]
            before = replace(one, preemptions=one.preemptions[:depth])
            places = yield from self._places_after(before, conditions, lane)
            if its := places.by_code.get(earlier.code):
                steps[depth] = its[min(earlier.rank, len(its) - 1)]
            elif not places.has_failed:  # a failure must get its chance to show again
                return candidate, Run()
            one = replace(one, preemptions=tuple(steps))
        candidate = replace(candidate, schedule=one, private=conditions.private, recast_job=0)
        return (yield from self._run(candidate, conditions, lane))

    def _places_after(self, one: Schedule, conditions: Conditions, lane: Lane) -> Talk[_Places]:
        how = one.times, one.forerunner, one.preemptions, conditions.private
        key = id(one.warm_up), one.first, one.second, how
        if key not in self._places:
            _, run = yield from self._run(Candidate(one), conditions, lane)
            places = defaultdict(list)
            for cut in conflicts.cuts(run.accesses, locksets(run.accesses)):
                if cut.depth == len(one.preemptions):
                    places[cut.code].append(cut.preemption)
            self._places[key] = _Places(places, bool(run.failures))
        return self._places[key]

    def _run(
        self, candidate: Candidate, conditions: Conditions, lane: Lane
    ) -> Talk[tuple[Candidate, Run]]:
        one, outcomes = self._scenes.complete(candidate)
        is_at_own_memory = any(each.address for each in one.preemptions)
        needs_published_memory = is_at_own_memory or not candidate.omits_accesses
        conditions = replace(
            conditions,
            is_thorough=needs_published_memory and not one.rounds,
            omits_accesses=candidate.omits_accesses,
            known_outcomes=frozenset() if candidate.may_hide_damage else outcomes,
        )
        one, run = yield from lane.force(one, conditions)
        self._scenes.learn(one, run)
        log.debug("%s: %d accesses, %.3f s", _said(candidate), len(run.accesses), run.seconds)
        return replace(candidate, schedule=one), run


def _out_of_date(candidate: Candidate, conditions: Conditions) -> list[int]:
    """The indices of the preemptions to look for again. Neither the second module nor private
    copies change anything before the first preemption, and a first hit stays the first."""
    if not (candidate.recast_job or candidate.private != conditions.private):
        return []
    steps = candidate.schedule.preemptions[: len(candidate.lineage)]
    first = 0 if candidate.recast_job == 1 else 1
    return [n for n, step in enumerate(steps) if n >= first and (step.hit > 1 or step.address)]


def _said(candidate: Candidate) -> str:
    one, states = candidate.schedule, itertools.islice(candidate.states, 1)
    return (
        f"modules {[each.module for each in one.compiles]} after {len(one.warm_up)}, "
        f"{len(one.preemptions)} preemptions, {one.rounds} rounds, on {[*states]}"
    )
