"""What forced schedules show: whether a failure is a race, its cure, and each state's class."""

from ptxstress.judgement.statistics import FAILING_REPEATS
from ptxstress.judgement.weighing import Weighing, weigh
from ptxstress.model.evidence import StateEvidence, Suspect
from ptxstress.model.settings import LOCK_SCOPES, LockScope
from ptxstress.model.shared_state import StateClass

_MOST_REPEATS = 4 * FAILING_REPEATS
"""A schedule is deterministic, so it fails every time unless it corrupts memory. If it fails in
only half of its runs, this many repeats still give FAILING_REPEATS failures 99 times in 100."""


def weigh_suspect(suspect: Suspect) -> Weighing:
    """Whether the schedule's preemptions cause its failure."""
    repeats = suspect.repeats
    can_repeat = repeats.total < (_MOST_REPEATS if repeats.faults else FAILING_REPEATS)
    return weigh({suspect.fault}, repeats, suspect.control, can_repeat=can_repeat)


def least_cure(suspect: Suspect) -> LockScope | None:
    return next((scope for scope in LOCK_SCOPES if suspect.cures.get(scope)), None)


def class_of(state: StateEvidence) -> StateClass:
    """Classify shared state. It gets a harmless class only once all of its schedules have run."""
    if state.is_racy:
        return "racy"
    if state.untried:
        return "open"
    if state.has_data_race:
        return "unsynchronised"
    if state.is_lock and not state.has_plain_writes:
        return "lock"
    return "guarded" if state.has_plain_writes else "atomic"
