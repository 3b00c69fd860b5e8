"""Preempts a compiler in Python at its switch points, whether or not a conflict was seen there.

Python has many ways to share state that no instruction shows. ``map(setattr, ...)`` writes an
attribute, and ``raise`` changes an exception. So a search that has found nothing ends with
schedules that rest on no recorded access: one compile is stopped at a switch point, and another
runs from start to end.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from time import monotonic

from ptxstress.explore.conflicts import Conflict, Cut
from ptxstress.explore.frontier import Candidate
from ptxstress.model.schedule import Compile, Preemption, Schedule, WarmUp
from ptxstress.sensors.accesses import Kind
from ptxstress.sensors.native.lane import Conditions
from ptxstress.sensors.native.session import Session

CONDITIONS = Conditions(lists_points=True)
SECONDS = 5.0
"""The most time for all of them, on an idle machine."""
_PAIRS_A_POINT = 8
_BATCH = 16


def batches(
    session: Session,
    warm_ups: Sequence[WarmUp],
    pairs: Sequence[tuple[Compile, Compile]],
    end: float,
) -> Iterator[list[Candidate]]:
    """Yield the schedules to run before ``end``. Each warm-up gets an equal share of the time."""
    for left, warm_up in zip(range(len(warm_ups), 0, -1), warm_ups, strict=True):
        share, tries = monotonic() + (end - monotonic()) / left, Counter[Preemption]()
        schedules = (Schedule(first, second, warm_up) for first, second in pairs)
        for batch in chain.from_iterable(_of_a_pair(session, one, tries) for one in schedules):
            if monotonic() > share:
                break
            yield batch


def _of_a_pair(
    session: Session, one: Schedule, tries: Counter[Preemption]
) -> Iterator[list[Candidate]]:
    """Yield at least one batch, so that the caller can look at the clock."""
    [run] = session.force([one], CONDITIONS)
    cuts = [
        Cut(index, point, "before", 0, [Conflict(point, point, "plain", index)])
        for index, point in enumerate(run.accesses)
        if point.kind is Kind.POINT and point.job == 1
    ]
    chosen = [cut for cut in cuts if tries[cut.preemption] < _PAIRS_A_POINT]
    tries.update(cut.preemption for cut in chosen)
    random.Random(0).shuffle(chosen)
    for start in range(0, len(chosen) or 1, _BATCH):
        yield [
            Candidate(
                replace(one, preemptions=(cut.preemption,)),
                frozenset(cut.states),
                siblings=cuts,
                cut=cut,
                is_called_for=False,
            )
            for cut in chosen[start : start + _BATCH]
        ]
