"""Is this failure real? The one test, for stress, forced schedules, hazards and leaks alike.

A failure that has been seen is only a suspect. The work that showed it is then *repeated* in new
processes, and done again as a *control* that lacks only the supposed cause: on one thread, under a
lock, in sequence, without the hazard. The cause is real if the suspect comes back in the repeats,
never comes in the control, and chance is ruled out. The sighting that raised the suspicion is no
part of that evidence, since out of many modules and schedules some look guilty by luck.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from ptxstress.judgement.statistics import (
    FAILING_REPEATS,
    MOST_CONTROL_RUNS,
    SIGNIFICANT,
    clean_needed,
)
from ptxstress.model.faults import DRIFT_KIND, MACHINE_KINDS, Fault, Runs

_HANGING_REPEATS = 2
"""Each hang costs a whole timeout, and control runs cost little."""


@dataclass(frozen=True)
class Weighing:
    answer: Literal["real", "in-control", "too-rare", "needs-repeats", "needs-controls"]
    """``in-control``: every suspect also occurs without the supposed cause. ``too-rare``: the
    repeats have ended with too few failures for any control to rule out chance."""
    faults: frozenset[Fault] = frozenset()
    """The faults that the answer is about."""
    more: int = 0
    """The control runs that are still needed."""


def weigh(
    suspects: Collection[Fault],
    repeats: Runs,
    control: Runs,
    *,
    can_repeat: bool = True,
    excused: Collection[Fault] = (),
) -> Weighing:
    """Decide whether the cause is real, or which further runs are needed to tell.

    ``excused`` are faults that were seen elsewhere without the supposed cause. Once ``can_repeat``
    is false, no more repeats are asked for.
    """
    innocent = {*control.faults, *excused}
    groups = _groups(suspects, repeats, innocent)
    if not groups:
        return Weighing("in-control")
    needed = {
        faults: clean_needed(repeats.showing(faults), repeats.total, level)
        for faults, level in groups.items()
    }
    clean = min(control.total, MOST_CONTROL_RUNS)
    if real := [faults for faults in needed if needed[faults] <= clean]:
        return Weighing("real", frozenset().union(*real))
    best = min(needed, key=needed.__getitem__)
    hangs = any(fault.kind == "hung" and fault in repeats.faults for fault in best)
    is_frequent = repeats.showing(best) >= (_HANGING_REPEATS if hangs else FAILING_REPEATS)
    if needed[best] <= MOST_CONTROL_RUNS and (is_frequent or not can_repeat):
        return Weighing("needs-controls", best, needed[best] - control.total)
    return Weighing("needs-repeats" if can_repeat else "too-rare", frozenset().union(*needed))


def _groups(
    suspects: Collection[Fault], repeats: Runs, innocent: set[Fault]
) -> dict[frozenset[Fault], float]:
    """The sets of faults to test, each with its level of significance.

    One race can crash, hang or corrupt any module, so the kinds of fault that the control never
    showed are tested together. But if the control showed a kind in module A, it may have missed it
    in module B by luck. Each module is then tested alone, at a share of the level (Bonferroni).
    """
    known = {fault.kind for fault in innocent} | set(MACHINE_KINDS)
    open_ = {fault for fault in suspects if fault.kind not in MACHINE_KINDS} - innocent
    alone = {fault for fault in open_ if fault.kind in known or fault.kind == DRIFT_KIND}
    rivals = Counter(fault.kind for fault in {*suspects, *innocent})
    groups = {frozenset({f}): SIGNIFICANT / rivals[f.kind] for f in sorted(alone, key=str)}
    if pooled := open_ - alone:
        pooled |= {fault for fault in repeats.faults if fault.kind not in {*known, DRIFT_KIND}}
        groups = {frozenset(pooled): SIGNIFICANT, **groups}
    return groups


def varies_alone(alone: Runs, module: int) -> bool:
    """Whether a module's valid output changes even where it is the first in its process."""
    return Fault("different", module) in alone.faults
