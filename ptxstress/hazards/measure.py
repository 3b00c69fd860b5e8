"""Tries one hazard, and words the outcome as a row of the table."""

from collections.abc import Iterator
from dataclasses import replace

from ptxstress.bundles.bundle import pack
from ptxstress.bundles.store import BundleStore
from ptxstress.hazards.base import CannotTry, Experiment, Hazard, Stage
from ptxstress.hazards.inquiry import Inquiry, Proof
from ptxstress.hazards.record import Arm, Fault
from ptxstress.model.errors import ToolchainError
from ptxstress.model.faults import DRIFT_KIND, MACHINE_KINDS
from ptxstress.model.hazard_results import HazardResult
from ptxstress.model.trial import Trial
from ptxstress.model.words import count, join
from ptxstress.trials.findings import Case, of_observation, words
from ptxstress.trials.runner import Runner

_ENOUGH_OVERLAP = 50
_NAMED = 3
_REPLAY_PATIENCE = 3
"""A replay has no control to tell a slow machine from a hang, so it waits this much longer."""


def measure(hazard: Hazard, stage: Stage, store: BundleStore) -> HazardResult:
    """The hazard's row. If it is found, its bundle goes on the store."""
    try:
        experiment = hazard.design(stage)
        inquiry = Inquiry(stage.runner, experiment, hazard.name)
        proof = inquiry.run()
    except (CannotTry, ToolchainError) as error:
        return HazardResult(name=hazard.name, status="not-applicable", reason=str(error))
    risky, control = inquiry.risky, inquiry.control
    row = HazardResult(
        name=hazard.name,
        status="not-applicable",
        failures=risky.showing(risky.failures),
        trials=len(risky.processes),
        control_failures=control.showing(control.failures),
        control_trials=len(control.processes),
    )
    doubt = _doubt(stage.runner, inquiry, experiment)
    # "Only drift" is a claim that nothing worse happens.
    if proof and not (doubt and _is_drift(proof)):
        case = _case(hazard.name, stage.runner, inquiry, proof)
        path = _save(stage.runner, case, store)
        return replace(
            row,
            status="found",
            failures=case.finding.count,
            bundle=path,
            advice=hazard.if_drift if _is_drift(proof) else hazard.if_found,
            finding=replace(case.finding, bundle=path),
        )
    if reason := doubt or experiment.if_clean:
        return replace(row, reason=reason, inconclusive=True)
    advice = hazard.if_not_found
    if control.faults or risky.faults:
        drift = "drifts either way" if control.faults else "drifts, for no proven reason"
        advice = f"{advice.removesuffix('.')}; the output {drift}."
    return replace(row, status="not-found", advice=advice)


def _is_drift(proof: Proof) -> bool:
    return all(fault.kind == DRIFT_KIND for fault in proof.faults)


def _doubt(runner: Runner, inquiry: Inquiry, experiment: Experiment) -> str | None:
    """Why the trials do not show that the hazard causes no failure."""
    risky, control = inquiry.risky, inquiry.control
    if machine := {f for f in risky.faults | control.faults if f.kind in MACHINE_KINDS}:
        return f"{words(min(fault.kind for fault in machine))}, which says nothing of the compiler"
    if control.failures:
        return (
            f"the control fails without the hazard, which would mask it: {_told(runner, control)}; "
            "`ptxstress run` says why"
        )
    if risky.failures:
        return f"too rare to put down to the hazard: {_told(runner, risky)}"
    if not inquiry.searched_all:
        return "the trials ended early"
    is_sharing = experiment.risky.threads > 1 and experiment.risky.share != "nothing"
    if is_sharing and risky.overlapped < _ENOUGH_OVERLAP:
        return f"only {count(risky.overlapped, 'compile')} overlapped; give it more --threads"
    return None


def _told(runner: Runner, arm: Arm) -> str:
    """The failures of an arm, with their modules."""
    paths = _paths(runner, arm.failures)
    return _counted(arm, arm.failures) + (f", with {join(paths, _NAMED)}" if paths else "")


def _paths(runner: Runner, faults: set[Fault]) -> list[str]:
    modules = sorted({fault.module for fault in faults if fault.module is not None})
    return [runner.subjects[module].module.path for module in modules]


def _counted(arm: Arm, faults: set[Fault]) -> str:
    """``a crash in 5 and a hang in 1 of 8 processes``."""
    parts = [f"{words(kind)} in {number:,}" for kind, number in arm.kinds(faults).most_common()]
    return f"{join(parts)} of {count(len(arm.processes), 'process')}"


def _case(name: str, runner: Runner, inquiry: Inquiry, proof: Proof) -> Case:
    faults = set(proof.faults)
    kinds = proof.shown_by.kinds(faults)
    # Of two kinds that are as common, a hang is the slower to replay and the less telling.
    kind = max(kinds, key=lambda kind: (kinds[kind], kind != "hung"))
    example = proof.shown_by.example({fault for fault in faults if fault.kind == kind})
    finding = of_observation(runner.subjects, example.observation, _counted(inquiry.risky, faults))
    notes = (*finding.notes, *_circumstances(inquiry, proof.trial))
    finding = replace(finding, kind=name, count=inquiry.risky.showing(faults), notes=notes)
    repeats = proof.repeats
    trial = replace(proof.trial, count=proof.trial.round_length * len(repeats.processes))
    failures = repeats.failing(kind).total()
    if not failures:  # only the search saw it
        return Case(finding, example.observation, trial, 0, 1, repeats.total + 1)
    return Case(finding, example.observation, trial, 0, failures, repeats.total)


def _circumstances(inquiry: Inquiry, trial: Trial) -> Iterator[str]:
    first, control = trial.round(0)[0], inquiry.control
    if first.llvm_options:
        yield f"an earlier compile set {join(first.llvm_options)}"
    if first.stall:
        yield f"one thread was held {count(first.stall, 'instruction')} into the initialisers"
    if control.failures:
        yield f"the control fails too, but not like this: {_counted(control, control.failures)}"


def _save(runner: Runner, case: Case, store: BundleStore) -> str | None:
    assert case.trial
    patience = max(runner.patience(step.module) for step in case.trial.round(0))
    timeout = runner.timeout or round(_REPLAY_PATIENCE * patience)
    return store.save(case.finding.kind, replace(pack(runner, case), timeout=timeout))
