"""Preempts a compiler in Python at its switch points, whether or not a conflict was seen there.

Python has many ways to share state that no instruction shows. ``map(setattr, ...)`` writes an
attribute, and ``raise`` changes an exception. So a search that has found nothing ends with
schedules that rest on no recorded access: one compile is stopped at a switch point, and another
runs from start to end.
"""

import random
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from time import monotonic

from ptxstress.explore.conflicts import cut_at
from ptxstress.explore.frontier import Candidate
from ptxstress.explore.spare import in_equal_shares, take_a_batch
from ptxstress.model.schedule import Place, Schedule
from ptxstress.sensors.accesses import Kind
from ptxstress.sensors.native.lane import Conditions
from ptxstress.sensors.native.session import Session
from ptxstress.sensors.python.naming import UNSEEN

SECONDS = 5.0
"""The most time for all of them, on an idle machine."""
_PAIRS_A_POINT = 8
"""A point is tried with so many pairs of different modules, and so many of a module with itself."""


def has_named(session: Session, variables: Iterable[Place | None]) -> bool:
    """Whether one of these is the state on which a race that was found in this way is reported."""
    names = session.libraries.python.names
    return any(each and names.get(each.offset) == UNSEEN for each in variables)


def batches(
    session: Session, conditions: Conditions, groups: Sequence[Sequence[Schedule]], end: float
) -> Iterator[list[Candidate]]:
    """Yield the schedules to run before ``end``. The pairs of a group have one warm-up and no
    preemption, and each group gets an equal share of the time."""
    for pairs, share in in_equal_shares(groups, end):
        tries = Counter[Hashable]()
        for one in pairs:
            found = _of_a_pair(session, conditions, one, tries) if monotonic() < share else []
            while found and monotonic() < share:
                yield take_a_batch(found)


def _of_a_pair(
    session: Session, conditions: Conditions, one: Schedule, tries: Counter[Hashable]
) -> list[Candidate]:
    [run] = session.force([one], replace(conditions, lists_points=True))
    cuts = [
        cut_at(point, index)
        for index, point in enumerate(run.accesses)
        if point.kind is Kind.POINT and point.job == 1
    ]
    found = []
    blind = Candidate(one, siblings=cuts, is_called_for=False, may_hide_damage=True, is_blind=True)
    for cut in random.Random(0).sample(cuts, len(cuts)):
        tries[key := (cut.preemption, one.first.module == one.second.module)] += 1
        if tries[key] <= _PAIRS_A_POINT:
            schedule, states = replace(one, preemptions=(cut.preemption,)), frozenset(cut.states)
            found.append(replace(blind, schedule=schedule, states=states, cut=cut))
    return found
