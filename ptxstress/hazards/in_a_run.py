"""Tries ``fork-after-use`` in an ordinary run, since that run may advise using processes."""

from dataclasses import replace

from ptxstress.bundles.store import BundleStore
from ptxstress.hazards import fork_after_use
from ptxstress.hazards.measure import measure
from ptxstress.hazards.registry import inputs_for
from ptxstress.model.results import Finding
from ptxstress.model.settings import Settings
from ptxstress.trials.runner import Runner


def warnings_of_forks(runner: Runner, settings: Settings) -> list[Finding]:
    """If the compiler keeps threads, test it in a fork, which lacks them, and warn if it fails."""
    if not runner.toolchain.keeps_threads:
        return []
    hazard, summary = fork_after_use.HAZARD, "the compiler keeps threads, which a fork would lack"
    if settings.time or settings.compiles or settings.modes:
        note = f"this run was limited; to try it, run ptxstress hazards --only {hazard.name}"
        return [Finding(hazard.name, "warning", summary, 0, notes=(note,))]
    inputs = inputs_for(runner, hazard, settings)
    row = measure(hazard, inputs, BundleStore(settings.out))
    if row.reason:
        note = f"a trial of that decided nothing: {row.reason}"
        return [Finding(hazard.name, "warning", summary, 0, notes=(note,))]
    if row.finding is None or row.finding.severity != "error":
        return []
    summary = f"{summary}: a child that compiled after its parent gave {row.finding.summary}"
    notes = (*row.finding.notes, hazard.if_found)
    return [replace(row.finding, severity="warning", summary=summary, notes=notes)]
