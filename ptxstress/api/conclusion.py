"""Fills a result from the record and its evidence, and leaves a bundle for each finding."""

from collections import Counter
from dataclasses import replace

from ptxstress.bundles.bundle import Case, pack
from ptxstress.bundles.store import BundleStore
from ptxstress.findings import examples
from ptxstress.findings.baseline_warnings import baseline_warnings
from ptxstress.findings.causes import explain
from ptxstress.judgement.speed import recommend
from ptxstress.judgement.verdict import judge
from ptxstress.model.conclusion import Conclusion
from ptxstress.model.evidence import Evidence
from ptxstress.model.module import Threaded
from ptxstress.model.results import Finding, Result
from ptxstress.prose import advice, doubts, own_locks
from ptxstress.prose.evidence import sentences
from ptxstress.stress.record import Record


def describe(
    start: Result, record: Record | None, evidence: Evidence, store: BundleStore
) -> Result:
    """Complete ``start``, which says what ran. ``record`` is None if the baselines never ended."""
    conclusion = judge(evidence)
    if record is None:
        reasons = doubts.sentences(start, evidence, conclusion)
        return replace(start, verdict=conclusion.verdict, advice=reasons, caveats=reasons)
    cases, graph = _cases(record, conclusion)
    modes, located, runner = record.mode_results(start.cores), record.located, record.runner
    safe = [mode for mode in modes if mode.mode not in conclusion.unsafe]
    result = replace(
        start,
        verdict=conclusion.verdict,
        safe_threads=conclusion.safe_threads,
        modules=tuple(
            replace(
                module,
                threaded=conclusion.threaded.get(module.path, Threaded()),
                traced=module.path in conclusion.traced,
            )
            for module in start.modules
        ),
        modes=modes,
        findings=_with_bundles(record, cases, store),
        audit=located.audit,
        shared_state=located.shared_state,
        unwatched=located.unwatched,
        locks=located.locks,
        recommendation=recommend(conclusion.verdict, safe),
        lock_helps=conclusion.lock_helps,
        validators=tuple(runner.checker.used),
        timeline=record.timeline(),
        graph=graph,
        basis=conclusion.basis,
        lock_scope=conclusion.lock_scope,
        optimiser=conclusion.optimiser,
        python_callers_only=conclusion.python_callers_only
        and conclusion.verdict == "no-race-found",
        jit_checked=all(runner.checker.is_jit_checked(each.remarks) for each in runner.subjects),
        suggested_names=next(filter(None, (case.names for case in cases)), None),
    )
    before = (*advice.before_the_cure(result), *doubts.sentences(result, evidence, conclusion))
    after = (*advice.after_the_cure(result, conclusion), *filter(None, [store.problem]))
    return replace(
        own_locks.without_waiting(result),
        advice=(*before, *advice.cure(result, conclusion), *after),
        caveats=(*before, *after),
        evidence=tuple(sentences(result, evidence, conclusion)),
    )


def with_error(result: Result, message: str) -> Result:
    """``result`` with what it measured, but with ``message`` in place of all that it concluded."""
    result = replace(result, verdict=None, safe_threads=None, basis=None, lock_scope=None)
    return replace(result, error=message, advice=(), caveats=(), evidence=(), recommendation=None)


def _cases(record: Record, conclusion: Conclusion) -> tuple[list[Case], str | None]:
    """Each finding's case, errors first, and the DOT graph that links them to the shared state."""
    located = record.located
    cases = [examples.of_diagnosis(record, diagnosis) for diagnosis in conclusion.diagnoses]
    graph = None
    if located.audit.status in ("complete", "partial") or any(c.needs_overlap for c in cases):
        cases, graph = explain(record.runner, cases, located)
    known = {case.observation.kind for case in cases if case.observation}
    for seen in [seen for seen in located.unexplained if seen.kind not in known][:1]:
        cases.append(Case(examples.while_tracing(record.runner, seen)))
    cases += examples.of_drift(record)
    cases += map(Case, baseline_warnings(record.runner))
    cases.sort(key=lambda c: (c.finding.severity != "error", c.finding.kind != "state-leak"))
    return cases, graph


def _with_bundles(record: Record, cases: list[Case], store: BundleStore) -> tuple[Finding, ...]:
    seen: Counter[str] = Counter()
    names, found = set(), []
    for case in cases:
        path, kind = None, case.finding.kind
        notes = (*case.finding.notes, *filter(None, [case.circumstance]))
        if case.observation is not None:
            seen[kind] += 1
            names.add(name := kind if seen[kind] == 1 else f"{kind}-{seen[kind]}")
            path = store.save(name, pack(record.runner, case))
        found.append(replace(case.finding, bundle=path, notes=notes))
    store.keep_only(names)
    return tuple(found)
