"""The judgement: from evidence to the trials that are still needed, and the conclusion so far."""

from collections.abc import Collection, Iterator

from ptxstress.judgement.causes import Causes
from ptxstress.judgement.coverage import Coverage
from ptxstress.judgement.schedules import least_cure, weigh_suspect
from ptxstress.model.conclusion import Cause, Conclusion, Diagnosis, Doubt
from ptxstress.model.evidence import Condition, Evidence, Setup
from ptxstress.model.faults import MACHINE_KINDS
from ptxstress.model.results import Verdict
from ptxstress.model.settings import LockScope, Mode
from ptxstress.model.shared_state import Basis

_LOCK_DOES_NOT_HELP: tuple[Cause, ...] = ("leak", "flaky", "unrepeatable", "despite-lock")
_MAY_BE_A_RACE: tuple[Cause, ...] = ("race", "too-rare", "not-repeated", "despite-lock")
_ONE_CORE = 1.15
"""Threads that take turns keep one core busy, and a little more while they hand over."""


def judge(evidence: Evidence) -> Conclusion:
    both = (Causes(evidence, in_process=False), Causes(evidence, in_process=True))
    diagnoses = tuple(diagnosis for causes in both for diagnosis in causes.diagnoses)
    needs = [need for causes in both for need in causes.needs]
    causes = {diagnosis.cause for diagnosis in diagnoses}
    races = [s for s in evidence.trace.suspects if weigh_suspect(s).answer == "real"]
    failed_cures = {scope for race in races for scope, works in race.cures.items() if not works}
    cures = [*map(least_cure, races)]
    stressed = [diagnosis.lock_scope for diagnosis in diagnoses if diagnosis.cause == "race"]
    # Stress can try no lock on a program, so it adds nothing to what the search has tried.
    cures += filter(None, stressed) if cures and evidence.abilities.is_program else stressed
    # A complete search has been repeated under the narrow lock, if that has cured every race.
    is_emit_enough = evidence.trace.is_whole and set(stressed) <= {"emit"}
    is_emit_enough &= all(race.cures.get("emit") for race in races)
    scope, refuted = _covering(cures, is_emit_enough), _refuted(evidence, diagnoses)
    coverage = Coverage(evidence)
    doubts: tuple[Doubt, ...] = ()
    verdict: Verdict
    if "leak" in causes:
        verdict = "state-leak"
    elif cures:
        verdict = "lock-needed"
    else:
        doubts = tuple(_doubts(evidence, diagnoses, coverage))
        verdict = "inconclusive" if doubts else "no-race-found"
        if causes <= {"nondeterministic"}:  # after any other failure, more stress cannot help
            needs += [need for need in coverage.needs() if evidence.can_run(need.condition)]
    # The search only covers every case for two threads, and its crowds are a sample.
    tested = min(coverage.peak, evidence.threads) if evidence.is_stressed else 2
    tested = max(tested, 2 * bool(coverage.traced))
    optimiser, unoptimised = coverage.optimiser()
    is_beyond_a_lock = "machine" in cures or "compile" in failed_cures | refuted
    is_beyond_a_lock |= not causes.isdisjoint(_LOCK_DOES_NOT_HELP)
    is_cured = bool(cures) and all(cures) and scope not in refuted
    scope = "compile" if scope in refuted else scope
    is_searched = evidence.trace.is_whole
    is_held_back = evidence.trace.holds_gil or (coverage.busy_cores < _ONE_CORE and not is_searched)
    # A race that only stress has found may be on a file, in a way that no schedule has tried.
    are_processes_tried = evidence.trace.has_tried_processes and bool(races or not stressed)
    return Conclusion(
        verdict=verdict,
        needs=tuple(needs),
        diagnoses=diagnoses,
        doubts=doubts,
        basis=_basis(evidence, coverage),
        bound=coverage.bound() if verdict == "no-race-found" else None,
        safe_threads={"lock-needed": 1, "no-race-found": tested}.get(verdict),
        lock_scope=scope if verdict == "lock-needed" else None,
        lock_helps=False if is_beyond_a_lock else is_cured or None,
        threaded=coverage.threaded,
        traced=coverage.traced,
        optimiser=optimiser,
        unoptimised=unoptimised,
        are_processes_tried=are_processes_tried
        or not (evidence.writes_files or evidence.writes_real_files),
        erring=_erring(evidence, diagnoses, failed_cures),
        python_callers_only=evidence.abilities.is_python and is_held_back,
        busy_cores=coverage.busy_cores,
    )


def _doubts(
    evidence: Evidence, diagnoses: Collection[Diagnosis], coverage: Coverage
) -> Iterator[Doubt]:
    """Yield the reasons for ``inconclusive``. An unexplained failure hides those of coverage."""
    if evidence.has_overrun and not (evidence.modules or evidence.is_interrupted):
        yield Doubt("overrun")
        return
    if evidence.is_interrupted or not evidence.modules:
        yield Doubt("interrupted")
        return
    causes = [diagnosis.cause for diagnosis in diagnoses if diagnosis.cause != "nondeterministic"]
    traced = {fault.kind in MACHINE_KINDS for fault in evidence.trace.failures}
    yield from map(Doubt, dict.fromkeys([*causes, "machine"] if True in traced else causes))
    if False in traced and not causes:
        yield Doubt("failed-traced")
    if not (causes or traced):
        yield from [*coverage.doubts()] or [Doubt("overrun")] * evidence.has_overrun


def _refuted(evidence: Evidence, diagnoses: Collection[Diagnosis]) -> set[LockScope]:
    """The cures under which stress has failed, even if too seldom to be sure of the cause."""
    faults = {f for each in diagnoses if each.cause in _MAY_BE_A_RACE for f in each.faults}
    same: dict[Setup, LockScope] = {"first-use": "first-use", "emit": "emit", "compile": "compile"}
    same["locked"] = "emit" if evidence.abilities.has_stages else "compile"
    return {
        scope
        for setup, scope in same.items()
        for _, sample in evidence.samples(setup)
        if any(each.fault in faults for each in sample.failures)
    }


def _erring(
    evidence: Evidence, diagnoses: Collection[Diagnosis], failed_cures: Collection[LockScope]
) -> frozenset[Mode]:
    """The modes that have failed under stress, or under whose lock a forced schedule has."""
    noise = {f for each in diagnoses if each.cause == "nondeterministic" for f in each.faults}
    failed = {
        condition
        for module in evidence.modules
        for condition, sample in module.samples.items()
        if any(each.fault not in noise for each in sample.failures)
    }
    failed.update(map(Condition, failed_cures))
    return frozenset(filter(None, (condition.mode(evidence.abilities) for condition in failed)))


def _basis(evidence: Evidence, coverage: Coverage) -> Basis | None:
    status = evidence.trace.status
    if evidence.trace.is_whole and coverage.traced == coverage.threaded.keys():
        return "traced"
    if status in ("complete", "partial"):
        return "partly-traced"
    return "stress-only" if evidence.is_stressed else None


def _covering(cures: Collection[LockScope | None], is_emit_enough: bool) -> LockScope | None:
    """The least restrictive cure that covers all races.

    A race in first use may lie outside optimising and emitting. So two different cures need the
    lock around the whole compile, unless the narrow one was shown to be enough for both.
    """
    if "machine" in cures or None in cures:
        return "machine" if "machine" in cures else None
    if len(set(cures)) == 1:
        return next(iter(cures))
    return "emit" if is_emit_enough else "compile"
