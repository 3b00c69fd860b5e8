"""Fills a result from the record and its conclusion, and leaves a bundle for each finding."""

from collections import Counter
from dataclasses import replace

from ptxstress.bundles.bundle import Case, pack
from ptxstress.bundles.store import BundleStore
from ptxstress.compilers.registry import abilities
from ptxstress.judgement.speed import recommend
from ptxstress.model.conclusion import Conclusion
from ptxstress.model.module import Threaded
from ptxstress.model.results import Finding, Result
from ptxstress.prose import advice, doubts, evidence, findings, own_locks
from ptxstress.prose.baseline_warnings import baseline_warnings
from ptxstress.stress.record import Record


def describe(
    start: Result, record: Record | None, conclusion: Conclusion, store: BundleStore
) -> Result:
    """Complete ``start``, which says what ran. ``record`` is None if the baselines never ended."""
    reasons = tuple(doubts.sentence(doubt, start, record) for doubt in conclusion.doubts)
    if record is None:
        return replace(start, verdict=conclusion.verdict, advice=reasons, caveats=reasons)
    cases, graph = _cases(record, conclusion)
    modes, located, runner = record.mode_results(start.cores), record.located, record.runner
    erring = advice.erring_modes(record, conclusion)
    unsafe = set(erring)
    if conclusion.lock_scope == "machine":
        unsafe |= {"locked", "processes"}
    elif not conclusion.are_processes_tried:
        unsafe.add("processes")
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
        recommendation=recommend(conclusion.verdict, [m for m in modes if m.mode not in unsafe]),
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
    before = (*advice.before_the_cure(result), *reasons)
    after = (*advice.after_the_cure(result, conclusion, erring), *filter(None, [store.problem]))
    return replace(
        own_locks.without_waiting(result),
        advice=(*before, *advice.cure(result, conclusion, erring), *after),
        caveats=(*before, *after),
        evidence=tuple(evidence.sentences(result, record, conclusion)),
    )


def _cases(record: Record, conclusion: Conclusion) -> tuple[list[Case], str | None]:
    """Each finding's case, errors first, and the DOT graph that links them to the shared state."""
    subjects, located = record.runner.subjects, record.located
    cases = [findings.of_diagnosis(record, diagnosis) for diagnosis in conclusion.diagnoses]
    graph = None
    if located.audit.status in ("complete", "partial") or any(c.needs_overlap for c in cases):
        from ptxstress.prose.causes import explain

        cases, graph = explain(record.runner, cases, located)
    known = {case.observation.kind for case in cases if case.observation}
    for seen in [seen for seen in located.unexplained if seen.kind not in known][:1]:
        cases.append(Case(findings.while_tracing(record.runner, seen)))
    cases += findings.of_drift(record)
    cases += map(
        Case, baseline_warnings(subjects, abilities(record.runner.toolchain).is_users_code)
    )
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
