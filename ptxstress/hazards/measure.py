"""Tries one hazard, and makes the outcome a row of the table."""

from dataclasses import replace

from ptxstress.bundles.bundle import Case, pack
from ptxstress.bundles.store import BundleStore
from ptxstress.findings.examples import of_observation, rate
from ptxstress.hazards.base import CannotTry, Hazard, HazardInputs
from ptxstress.hazards.search import HazardSearch, Proof
from ptxstress.judgement.hazards import HazardEvidence, answer, failures
from ptxstress.model.errors import ToolchainError
from ptxstress.model.hazard_results import HazardResult
from ptxstress.prose import hazards as prose
from ptxstress.trials.runner import Runner
from ptxstress.trials.tally import Tally

_LEAST_PATIENCE = 1.0
"""The least timeout of a hazard with a control, where a hang must repeat and the control pass."""
_REPLAY_PATIENCE = 3
"""A bundle's timeout is this many times longer, as a replay has no control to rule out slowness."""


def measure(hazard: Hazard, inputs: HazardInputs, store: BundleStore) -> HazardResult:
    """Try a hazard and return its row. If the hazard is found, save a bundle in ``store``."""
    try:
        experiment = hazard.design(inputs)
        experiment = replace(experiment, if_clean=_untested(inputs.runner) or experiment.if_clean)
        runner = inputs.runner.on(inputs.runner.subjects)
        if experiment.control:
            runner.least_patience = _LEAST_PATIENCE
        search = HazardSearch(runner, experiment, hazard.name)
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
        case = _case(hazard.name, runner, evidence, search.proof, search.risky)
        path = _save(runner, case, store)
        return replace(
            row,
            status="found",
            failures=case.finding.count,
            bundle=path,
            advice=hazard.if_found if found == "found" else hazard.if_drift,
            finding=replace(case.finding, bundle=path),
        )
    if found != "not-found":
        paths = [subject.module.path for subject in inputs.runner.subjects]
        reason = prose.reason(paths, found, evidence) or experiment.if_clean
        return replace(row, reason=reason, inconclusive=True)
    advice = hazard.if_not_found
    if control.faults or risky.faults:
        drift = "drifts either way" if control.faults else "drifts, for no proven reason"
        advice = f"{advice.removesuffix('.')}; the output {drift}."
    return replace(row, status="not-found", advice=advice)


def _untested(runner: Runner) -> str | None:
    """Why no trial reaches the compiler, if that is so."""
    if runner.ignores_input:
        return "the function gives the same PTX for different inputs, so nothing was tested"
    if cache := runner.files.full:
        return f"the cache in {cache} answered the compiles; to empty it, pass it to --cache-dir"
    return None


def _case(name: str, runner: Runner, evidence: HazardEvidence, proof: Proof, risky: Tally) -> Case:
    faults, repeats = proof.faults, proof.repeats
    source = repeats if repeats.as_runs().showing(faults) else risky
    kinds = prose.by_kind(source.as_runs(), faults)
    # Of two kinds that are as common, a hang is the slower to replay and the less telling.
    kind = max(kinds, key=lambda kind: (kinds[kind], kind != "hung"))
    examples = (e for e in source.examples.values() if e.observation.fault in faults)
    example = next(example for example in examples if example.observation.kind == kind)
    finding = of_observation(runner, example.observation, prose.counted(evidence.risky, faults))
    notes = (*finding.notes, *prose.circumstances(evidence.control, proof.trial))
    finding = replace(finding, kind=name, count=evidence.risky.showing(faults), notes=notes)
    trial = replace(proof.trial, count=proof.trial.round_length * repeats.runs)
    seen = rate(repeats, example) if source is repeats else (1, repeats.runs + 1)
    return Case(finding, example.observation, trial, 0, *seen)


def _save(runner: Runner, case: Case, store: BundleStore) -> str | None:
    assert case.trial
    patience = max(runner.patience(step.module) for step in case.trial.round(0))
    timeout = runner.timeout or round(_REPLAY_PATIENCE * patience)
    return store.save(case.finding.kind, replace(pack(runner, case), timeout=timeout))
