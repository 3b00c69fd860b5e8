"""Says what caused each kind of failure, by comparing the modes with their controls. Pure."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from ptxstress.judgement.statistics import CONVINCING, SIGNIFICANT, chance
from ptxstress.model.faults import MACHINE_KINDS
from ptxstress.model.settings import MODES
from ptxstress.trials.history import History
from ptxstress.trials.survey import Survey
from ptxstress.trials.tally import Tally, merged

Cause = Literal[
    "leak",  # fails after other compiles on one thread, and never first in its process
    "race",  # fails on threads, and neither on one thread nor under the lock
    "nondeterministic",
    "machine",  # memory ran out, or a worker was killed
    "flaky",  # fails even first in its process, though the baseline did not
    "unrepeatable",  # failed on one thread, but no history repeats it
    "despite-lock",
    "between-processes",
    "one-process",  # every compile of some modules failed in one process, and in no other
    "too-rare",  # only on threads, but the controls are too short to tell
]
_ALONE: dict[str, Cause] = {
    "different": "nondeterministic",
    **dict.fromkeys(MACHINE_KINDS, "machine"),
}
"""The cause of a failure that only fresh processes showed, where it is not ``flaky``."""


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause
    kind: str
    counts: Counter[int]
    """The failures of each module that this cause accounts for."""
    tally: Tally
    """Where to take the example and the rate from."""
    history: History | None = None


def is_contaminated(survey: Survey, kind: str) -> bool:
    """Whether this kind of failure also occurs with no overlap, in any module."""
    return bool(_failed_without_overlap(survey, kind))


def _failed_without_overlap(survey: Survey, kind: str) -> set[int]:
    controls = (survey.of("serial"), survey.of("locked"), survey.fresh)
    return {module for control in controls for module in control.failing(kind)}


def cleared(
    failing: Tally, control: Tally, kind: str, modules: Collection[int], one_by_one: bool
) -> set[int]:
    """Those of ``modules`` whose failures the control is long enough to show absent.

    Modules are pooled, unless the failure is known to have another cause somewhere. Pooling would
    then credit the control for each module that it missed by luck.
    """
    predicted = {
        module: failing.faults[module, kind] * control.compiles[module] / failing.compiles[module]
        for module in modules
        if failing.faults[module, kind] and not control.faults[module, kind]
    }
    if not one_by_one:
        return set(predicted) if sum(predicted.values()) >= CONVINCING else set()
    return {
        m
        for m, count in predicted.items()
        if count >= CONVINCING
        and chance(failing.faults[m, kind], failing.compiles[m], control.compiles[m]) < SIGNIFICANT
    }


def outlived(failing: Tally, control: Tally, kind: str) -> bool:
    """Whether one worker of the control got past the point where this failure first came.

    A leak that sets in after a thousand compiles would otherwise pass for a race.
    """
    firsts = (example for (_, each), example in failing.examples.items() if each == kind)
    point = min(example.age + 2 * example.trial.threads for example in firsts)
    return control.longest_life > point


def raced(survey: Survey, kind: str) -> set[int]:
    """The modules in which this kind of failure is shown to need overlapping compiles."""
    threads, serial = survey.of("threads"), survey.of("serial")
    modules = set(threads.failing(kind))
    if kind in (*MACHINE_KINDS, *survey.one_off) or not modules:
        return set()
    if not outlived(threads, serial, kind):
        return set()
    # A death is put down to the oldest compile in flight, so one that dies by itself frames others.
    culprits = _failed_without_overlap(survey, kind)
    modules = {m for m in modules if culprits.isdisjoint(threads.company.get((m, kind), ()))}
    one_by_one = bool(culprits)
    controls = [serial, survey.of("locked"), *([survey.fresh] if kind == "different" else [])]
    return modules.intersection(*(cleared(threads, c, kind, modules, one_by_one) for c in controls))


def leaked(survey: Survey, kind: str) -> bool:
    """Whether this kind of failure is shown to need earlier compiles and nothing else."""
    serial, fresh = survey.of("serial"), survey.fresh
    if history := survey.histories.get(kind):
        module = history.example.observation.module
        odds = chance(history.failures, history.processes, fresh.compiles[module])
        if odds < SIGNIFICANT and not fresh.faults[module, kind]:
            return True
    # Without a sequence that repeats it, only a rate far above the fresh one will do. A module
    # that never passed may differ by process, and then all its failures are one observation.
    modules = set(serial.failing(kind)) - serial.always_failed(kind)
    return bool(cleared(serial, fresh, kind, modules, one_by_one=True))


def diagnose(survey: Survey) -> list[Diagnosis]:
    """Account for every failure in the survey's modes exactly once, and for every other kind."""
    everything, fresh = survey.of(*MODES), survey.fresh
    found = [
        diagnosis
        for kind in everything.failure_kinds()
        for diagnosis in _diagnose_kind(survey, kind, everything)
        if diagnosis.counts
    ]
    for kind in fresh.failure_kinds():
        if not everything.failing(kind):
            found.append(Diagnosis(_ALONE.get(kind, "flaky"), kind, fresh.failing(kind), fresh))
    return found


def _diagnose_kind(survey: Survey, kind: str, everything: Tally) -> Iterator[Diagnosis]:
    left = everything.failing(kind)

    def take(modules: Collection[int]) -> Counter[int]:
        return Counter({module: left.pop(module) for module in list(left) if module in modules})

    def failed_in(tally: Tally) -> bool:
        return not left.keys().isdisjoint(tally.failing(kind))

    if kind in MACHINE_KINDS:
        yield Diagnosis("machine", kind, left, everything)
        return
    if kind == "different":
        yield Diagnosis("nondeterministic", kind, take(survey.nondeterministic()), survey.fresh)
    racing = raced(survey, kind)
    calm = survey.of("serial", "locked", "stock", "processes").failing(kind)
    if racing and not (set(calm) | set(survey.fresh.failing(kind))) & left.keys():
        racing = set(left)  # the rest failed in the same way, and only under threads too
    yield Diagnosis("race", kind, take(racing), survey.of("threads"))

    serial = survey.of("serial")
    locked = merged([survey.of("locked"), survey.of("stock")])
    cause: Cause
    if failed_in(serial) and leaked(survey, kind):
        yield Diagnosis("leak", kind, left, serial, survey.histories.get(kind))
        return
    if failed_in(survey.fresh):
        cause, source = "flaky", survey.fresh
    elif failed_in(serial):
        cause, source = "unrepeatable", serial
    elif failed_in(locked):
        cause, source = "despite-lock", locked
    elif failed_in(survey.of("threads")):
        cause = "one-process" if kind in survey.one_off else "too-rare"
        source = survey.of("threads")
    else:
        cause, source = "between-processes", survey.of("processes")
    yield Diagnosis(cause, kind, left, source)
