"""Tries one hazard, and words the outcome as a row of the table."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from ptxstress.bundles.bundle import Case, pack
from ptxstress.bundles.store import BundleStore
from ptxstress.hazards.base import CannotTry, Hazard, HazardInputs
from ptxstress.hazards.search import HazardSearch, Proof
from ptxstress.judgement.hazards import HazardAnswer, HazardEvidence, answer, failures
from ptxstress.model.errors import ToolchainError
from ptxstress.model.faults import MACHINE_KINDS, Fault, Runs
from ptxstress.model.hazard_results import HazardResult
from ptxstress.model.trial import Trial
from ptxstress.model.words import count, join
from ptxstress.prose.findings import of_observation, rate, words
from ptxstress.trials.runner import Runner
from ptxstress.trials.tally import Tally

LEAST_PATIENCE = 1.0
"""The least timeout. It is short, as a hang only counts if it repeats and the control passes."""
_NAMED = 3
_REPLAY_PATIENCE = 3
"""A bundle's timeout is this many times longer, as a replay has no control to rule out slowness."""


def measure(hazard: Hazard, inputs: HazardInputs, store: BundleStore) -> HazardResult:
    """Try a hazard and return its row. If the hazard is found, save a bundle in ``store``."""
    try:
        experiment = hazard.design(inputs)
        search = HazardSearch(inputs.runner, experiment, hazard.name)
        search.run()
    except (CannotTry, ToolchainError) as error:
        return HazardResult(name=hazard.name, status="not-applicable", reason=str(error))
    evidence = search.evidence()
    risky, control, found = evidence.risky, evidence.control, answer(evidence)
    row = HazardResult(
        name=hazard.name,
        status="not-applicable",
        failures=risky.showing(failures(risky)),
        trials=risky.total,
        control_failures=control.showing(failures(control)),
        control_trials=control.total,
    )
    if found in ("found", "only-drift"):
        assert search.proof
        case = _case(hazard.name, inputs.runner, evidence, search.proof, search.risky)
        path = _save(inputs.runner, case, store)
        return replace(
            row,
            status="found",
            failures=case.finding.count,
            bundle=path,
            advice=hazard.if_found if found == "found" else hazard.if_drift,
            finding=replace(case.finding, bundle=path),
        )
    if found != "not-found":
        reason = _reason(inputs.runner, found, evidence) or experiment.if_clean
        return replace(row, reason=reason, inconclusive=True)
    advice = hazard.if_not_found
    if control.faults or risky.faults:
        drift = "drifts either way" if control.faults else "drifts, for no proven reason"
        advice = f"{advice.removesuffix('.')}; the output {drift}."
    return replace(row, status="not-found", advice=advice)


def _reason(runner: Runner, found: HazardAnswer, evidence: HazardEvidence) -> str | None:
    """Explain why the trials could neither find the hazard nor rule it out."""
    risky, control = evidence.risky, evidence.control
    match found:
        case "machine":
            kinds = {fault.kind for fault in (*risky.faults, *control.faults)}
            return f"{words(min(kinds & set(MACHINE_KINDS)))}, which says nothing of the compiler"
        case "masked":
            return (
                "the control fails without the hazard, which would mask it: "
                f"{_told(runner, control)}; `ptxstress run` says why"
            )
        case "too-rare":
            return f"too rare to put down to the hazard: {_told(runner, risky)}"
        case "ended-early":
            return "the trials ended early"
        case "little-overlap":
            overlapped = count(evidence.overlapped or 0, "compile")
            return f"only {overlapped} overlapped; give it more --threads"
    return None


def _told(runner: Runner, runs: Runs) -> str:
    """Describe the failures of these runs, and name their modules."""
    modules = sorted({fault.module for fault in failures(runs) if fault.module is not None})
    paths = [runner.subjects[module].module.path for module in modules]
    return _counted(runs, failures(runs)) + (f", with {join(paths, _NAMED)}" if paths else "")


def _kinds(runs: Runs, faults: Collection[Fault]) -> Counter[str]:
    """For each kind among ``faults``, how many runs showed it."""
    kinds = sorted({fault.kind for fault in faults})
    return +Counter({k: runs.showing([f for f in faults if f.kind == k]) for k in kinds})


def _counted(runs: Runs, faults: Collection[Fault]) -> str:
    """``a crash in 5 and a hang in 1 of 8 processes``."""
    parts = [f"{words(kind)} in {number:,}" for kind, number in _kinds(runs, faults).most_common()]
    return f"{join(parts)} of {count(runs.total, 'process')}"


def _case(name: str, runner: Runner, evidence: HazardEvidence, proof: Proof, risky: Tally) -> Case:
    faults, repeats = proof.faults, proof.repeats
    source = repeats if repeats.as_runs().showing(faults) else risky
    kinds = _kinds(source.as_runs(), faults)
    # Of two kinds that are as common, a hang is the slower to replay and the less telling.
    kind = max(kinds, key=lambda kind: (kinds[kind], kind != "hung"))
    examples = (e for e in source.examples.values() if e.observation.fault in faults)
    example = next(example for example in examples if example.observation.kind == kind)
    finding = of_observation(runner, example.observation, _counted(evidence.risky, faults))
    notes = (*finding.notes, *_circumstances(evidence.control, proof.trial))
    finding = replace(finding, kind=name, count=evidence.risky.showing(faults), notes=notes)
    trial = replace(proof.trial, count=proof.trial.round_length * repeats.runs)
    seen = rate(repeats, example) if source is repeats else (1, repeats.runs + 1)
    return Case(finding, example.observation, trial, 0, *seen)


def _circumstances(control: Runs, trial: Trial) -> Iterator[str]:
    first = trial.round(0)[0]
    if first.llvm_options:
        yield f"an earlier compile set {join(first.llvm_options)}"
    if first.stall:
        yield f"one thread was held {count(first.stall, 'instruction')} into the initialisers"
    if failures(control):
        yield f"the control fails too, but not like this: {_counted(control, failures(control))}"


def _save(runner: Runner, case: Case, store: BundleStore) -> str | None:
    assert case.trial
    patience = max(runner.patience(step.module) for step in case.trial.round(0))
    timeout = runner.timeout or round(_REPLAY_PATIENCE * patience)
    return store.save(case.finding.kind, replace(pack(runner, case), timeout=timeout))
