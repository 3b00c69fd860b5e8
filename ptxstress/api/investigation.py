"""Takes one job from its spec to its result: the body of ``run``, ``locate`` and ``compare``."""

import platform
import time
from collections import Counter
from dataclasses import replace

from ptxstress.api.advice import advise
from ptxstress.api.job import Interrupted, Job, NothingUsable, open_runner
from ptxstress.api.verdict import Facts, decide, shortfall
from ptxstress.bundles.bundle import pack
from ptxstress.bundles.store import BundleStore
from ptxstress.compilers.registry import with_defaults
from ptxstress.locate.search import Located, locate
from ptxstress.model.errors import PtxstressError, ToolchainError
from ptxstress.model.progress import Progress, silent
from ptxstress.model.results import Finding, Result
from ptxstress.model.settings import MODES
from ptxstress.model.shared_state import Audit
from ptxstress.model.toolchain import Toolchain
from ptxstress.ptx import summary
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials import findings
from ptxstress.trials.baseline_warnings import baseline_warnings
from ptxstress.trials.controls import Controls
from ptxstress.trials.diagnosis import diagnose
from ptxstress.trials.findings import Case
from ptxstress.trials.plan import Plan, modes_for
from ptxstress.trials.preflight import preflight
from ptxstress.trials.runner import Runner
from ptxstress.trials.survey import Survey, run_modes
from ptxstress.trials.tally import Example
from ptxstress.worker import machine

_LOCK_DOES_NOT_HELP = {"leak", "flaky", "unrepeatable", "despite-lock"}


def investigate(job: Job, progress: Progress = silent, *, stress: bool = True) -> Result:
    """Return the job's result; one that could not run has an ``error`` and no verdict.

    Without ``stress`` only the audit runs. Ctrl-C raises Interrupted with the partial result.
    """
    investigation = _Investigation(job, progress, stress)
    try:
        try:
            investigation.measure()
        except PtxstressError as error:
            return investigation.abandon(error)
        return investigation.conclude(interrupted=False)
    except KeyboardInterrupt:
        raise Interrupted(investigation.conclude(interrupted=True)) from None


class _Investigation:
    def __init__(self, job: Job, progress: Progress, stress: bool) -> None:
        assert job.settings.seed is not None
        self._job, self._progress, self._stress = job, progress, stress
        self._survey = Survey()
        self._store = BundleStore(job.settings.out)
        self._runner: Runner | None = None
        self._located = Located(Audit())
        self._result = Result(
            Toolchain(job.spec),
            job.settings,
            job.settings.seed,
            machine.cores(),
            None,
            modules=job.unreadable,
            machine=platform.node(),
        )

    def measure(self) -> None:
        settings = self._job.settings
        toolchain = resolve(self._job.spec, self._progress)
        started = time.monotonic()  # a download does not count against --time
        self._note_toolchain(toolchain)
        modes = modes_for(toolchain, settings) if self._stress else []
        toolchain = preflight(toolchain, settings.compile_options)
        self._note_toolchain(toolchain)
        with open_runner(self._job, toolchain, self._progress) as (runner, statuses):
            self._runner, self._result = runner, replace(self._result, modules=statuses)
            runner.on_fault = self._save_first_occurrence
            sizes = [len(subject.baseline) for subject in runner.subjects]
            plan = Plan.make(settings, self._result.seed, self._result.cores, sizes, started)
            run_modes(runner, plan, modes, self._survey)
            if settings.audit or not self._stress:
                self._located = locate(runner, plan.audit_seconds(alone=not self._stress))
            Controls(runner, plan, self._survey, forced=bool(self._located.races)).run()

    def _note_toolchain(self, toolchain: Toolchain) -> None:
        settings = with_defaults(self._job.settings, toolchain)
        self._result = replace(self._result, toolchain=toolchain, settings=settings)

    def _save_first_occurrence(self, example: Example) -> None:
        """Leave a bundle at once, in case the run never gets to its end."""
        assert self._runner
        seen = example.observation
        if seen.failed and seen.kind not in self._store:
            finding = Finding(seen.kind, "error", findings.words(seen.kind), 1)
            case = Case(finding, seen, example.trial, example.job)
            self._store.save(seen.kind, pack(self._runner, case))

    def abandon(self, error: PtxstressError) -> Result:
        """The result of a job that could not go on, with whatever it had measured."""
        message, result = str(error), self.conclude(interrupted=False)
        if isinstance(error, NothingUsable):
            result = replace(result, modules=error.statuses)
        if isinstance(error, ToolchainError) and result.toolchain.kind is not None:
            message = f"{self._job.spec}: {message}"
        return replace(
            result,
            verdict=None,
            safe_threads=None,
            error=message,
            advice=(),
            evidence=(),
            recommendation=None,
        )

    def conclude(self, interrupted: bool) -> Result:
        runner, survey, located = self._runner, self._survey, self._located
        if runner is None:
            verdict, doubts = decide(Facts(interrupted=interrupted))
            return replace(self._result, verdict=verdict, advice=doubts, interrupted=interrupted)
        diagnoses = diagnose(survey)
        cases = [findings.of_diagnosis(runner.subjects, diagnosis) for diagnosis in diagnoses]
        graph = None
        if located.audit.status in ("complete", "partial") or any(
            case.needs_overlap for case in cases
        ):
            from ptxstress.prose.causes import explain  # networkx is slow to import

            cases, graph = explain(runner.subjects, cases, located)
        traced = self._traced_failures(runner, cases)
        cases += traced
        if drift := findings.of_drift(runner.subjects, survey.of(*MODES), survey.of("serial")):
            cases.append(drift)
        cases += map(Case, baseline_warnings(runner.subjects))
        cases.sort(key=lambda c: (c.finding.severity != "error", c.finding.kind != "state-leak"))
        facts = self._facts(runner, interrupted)
        causes = frozenset(diagnosis.cause for diagnosis in diagnoses)
        facts = replace(facts, causes=causes, failed_traced=bool(traced))
        verdict, doubts = decide(facts)
        tested = survey.threads_tested() if self._stress else 2
        if verdict == "no-race-found" and self._stress:
            doubts += shortfall(tested, max(self._job.settings.levels))
        found = self._with_bundles(runner, cases)
        result = replace(
            self._result,
            verdict=verdict,
            safe_threads={"lock-needed": 1, "no-race-found": tested}.get(verdict),
            modes=survey.mode_results(),
            findings=found,
            audit=located.audit,
            shared_state=located.shared_state,
            advice=(*doubts, *filter(None, [self._store.problem])),
            lock_helps=_lock_helps(facts),
            validators=tuple(runner.checker.used),
            timeline=survey.timeline([subject.module.path for subject in runner.subjects]),
            graph=graph,
            interrupted=interrupted,
        )
        return advise(result)

    def _traced_failures(self, runner: Runner, cases: list[Case]) -> list[Case]:
        """A case for the first failure that only tracing saw and that proved no race."""
        known = {case.observation.kind for case in cases if case.observation}
        for seen in self._located.unexplained:
            if seen.kind not in known:
                summary = f"{findings.words(seen.kind)} while tracing"
                return [Case(findings.of_observation(runner.subjects, seen, summary))]
        return []

    def _facts(self, runner: Runner, interrupted: bool) -> Facts:
        overlapped, audit = self._survey.of("threads").overlapped, self._located.audit
        calls = (summary.has_indirect_call(subject.ptx) for subject in runner.subjects)
        return Facts(
            forced=bool(self._located.races),
            interrupted=interrupted,
            overlapped=overlapped.total(),
            never_overlapped=tuple(
                subject.module.path
                for module, subject in enumerate(runner.subjects)
                if not overlapped[module]
            ),
            probes_missed=self._job.settings.probes and not any(calls),
            stressed=self._stress,
            search_gap=None if audit.status == "complete" else audit.reason or audit.status,
        )

    def _with_bundles(self, runner: Runner, cases: list[Case]) -> tuple[Finding, ...]:
        seen: Counter[str] = Counter()
        names, found = set(), []
        for case in cases:
            path, kind = None, case.finding.kind
            if case.observation is not None:
                seen[kind] += 1
                names.add(name := kind if seen[kind] == 1 else f"{kind}-{seen[kind]}")
                path = self._store.save(name, pack(runner, case))
            found.append(replace(case.finding, bundle=path))
        self._store.keep_only(names)
        return tuple(found)


def _lock_helps(facts: Facts) -> bool | None:
    if facts.causes & _LOCK_DOES_NOT_HELP:
        return False
    return True if facts.forced or "race" in facts.causes else None
