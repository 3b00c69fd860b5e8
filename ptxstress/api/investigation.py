"""Takes one job from its spec to its result: the body of ``run``, ``locate`` and ``compare``."""

import platform
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from ptxstress.api.conclusion import describe, with_error
from ptxstress.api.job import NothingUsable, open_runner, optimised
from ptxstress.api.lifting import without_each_lock
from ptxstress.bundles.bundle import pack
from ptxstress.bundles.store import BundleStore
from ptxstress.compilers.builds import check_unchanged
from ptxstress.compilers.registry import with_defaults
from ptxstress.findings.examples import of_sighting
from ptxstress.hazards.in_a_run import warnings_of_forks
from ptxstress.model.errors import PtxstressError, ToolchainError
from ptxstress.model.evidence import Evidence
from ptxstress.model.job import Interrupted, Job
from ptxstress.model.module import ModuleStatus
from ptxstress.model.progress import Progress, silent
from ptxstress.model.results import Finding, Result
from ptxstress.model.toolchain import Toolchain
from ptxstress.prose import advice
from ptxstress.stress.gather import gather
from ptxstress.stress.plan import Plan, modes_for
from ptxstress.stress.record import Record
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials.preflight import preflight
from ptxstress.trials.tally import Example
from ptxstress.worker import machine
from ptxstress.worker.time_limit import TimeIsUp, last_moment, time_limit


class Investigation:
    """Holds what has been measured, and turns it into a result however the measuring ends."""

    def __init__(self, job: Job) -> None:
        assert job.settings.seed is not None
        self._job = job
        self._record: Record | None = None
        self._has_overrun = False
        self.warnings: list[Finding] = []
        """Findings that the record does not hold."""
        self._store = BundleStore(job.settings.out)
        self._result = Result(
            Toolchain(job.spec),
            job.settings,
            job.settings.seed,
            machine.cores(),
            None,
            modules=job.unreadable,
            machine=platform.node(),
        )

    def conduct(self, measure: Callable[[], None]) -> Result:
        """Call ``measure`` and return the result or its ``error``. Ctrl-C raises Interrupted."""
        try:
            try:
                measure()
                check_unchanged(self._result.toolchain)
            except PtxstressError as error:
                return self._abandon(error)
            except TimeIsUp:
                self._has_overrun = True
            return self._conclude(is_interrupted=False)
        except KeyboardInterrupt:
            raise Interrupted(self._conclude(is_interrupted=True)) from None

    def note_toolchain(self, toolchain: Toolchain) -> None:
        settings = with_defaults(self._job.settings, toolchain, self._job.modules)
        self._result = replace(self._result, toolchain=toolchain, settings=settings)

    def begin(self, record: Record, statuses: tuple[ModuleStatus, ...]) -> None:
        """Make the result from ``record``, and start saving a bundle for each kind of fault."""
        self._record, self._result = record, replace(self._result, modules=statuses)
        self.note_toolchain(record.runner.toolchain)

        def save_first_occurrence(example: Example) -> None:
            """Save a bundle at once, in case the run never finishes."""
            if (seen := example.observation).failed and seen.kind not in self._store:
                self._store.save(seen.kind, pack(record.runner, of_sighting(example)))

        record.runner.on_fault = save_first_occurrence

    def _abandon(self, error: PtxstressError) -> Result:
        """The result of a job that could not go on, with whatever it had measured."""
        message, result = str(error), self._conclude(is_interrupted=False)
        if isinstance(error, NothingUsable):
            result = replace(result, modules=error.statuses)
        if isinstance(error, ToolchainError) and result.toolchain.kind is not None:
            message = f"{self._job.spec}: {message}"
        return with_error(result, message)

    def _conclude(self, is_interrupted: bool) -> Result:
        result, record = replace(self._result, interrupted=is_interrupted), self._record
        evidence = record.evidence(is_interrupted) if record else Evidence()
        evidence = replace(evidence, has_overrun=self._has_overrun)
        result = describe(result, record, evidence, self._store)
        return replace(result, findings=(*result.findings, *self.warnings))


def investigate(job: Job, progress: Progress = silent, *, stress: bool = True) -> Result:
    """Errors are handled as in ``Investigation.conduct``. Without ``stress``, it only searches."""
    return with_follow_ups(job, partial(_investigate, progress=progress, stress=stress))


def with_follow_ups(job: Job, once: Callable[[Job], Result]) -> Result:
    """Run the job, and again with names ignored or locks lifted if its result calls for that."""
    return without_each_lock(job, despite_names(job, once(job), once), once)


def _investigate(job: Job, progress: Progress, stress: bool) -> Result:
    investigation, settings = Investigation(job), job.settings

    def measure() -> None:
        toolchain = resolve(job.spec, progress)
        started = time.monotonic()  # a download does not count against --time
        investigation.note_toolchain(toolchain)
        modes = modes_for(toolchain, settings) if stress else []
        with ExitStack() as cleanup:
            with time_limit(last_moment(started, settings.time)):
                toolchain = preflight(toolchain, settings.compile_options)
                investigation.note_toolchain(toolchain)
                opening = open_runner(job, toolchain, progress, optimised(job, toolchain))
                runner, statuses = cleanup.enter_context(opening)
            runner.is_only_for_threads = job.is_only_for_threads
            has_probes = any(module.probe for module in job.modules)
            record = Record(
                runner, settings.levels[-1], modes, has_probes, time.monotonic() - started
            )
            investigation.begin(record, statuses)
            gather(record, Plan(settings, machine.cores(), runner.subjects, started))
            investigation.warnings += warnings_of_forks(runner, settings) if stress else ()

    return investigation.conduct(measure)


def despite_names(job: Job, result: Result, again: Callable[[Job], Result]) -> Result:
    """If only generated names differ, run the job again with them ignored, and add that verdict."""
    settings = job.settings
    if result.suggested_names is None or settings.ignore_names or settings.time or result.error:
        return result
    try:
        second = again(
            replace(job, settings=replace(settings, ignore_names=(result.suggested_names,)))
        )
    except KeyboardInterrupt as interrupt:
        if isinstance(interrupt, Interrupted):  # the second run may have proved a race by now
            result = advice.with_second_opinion(result, interrupt.partial)
        raise Interrupted(replace(result, interrupted=True)) from None
    return advice.with_second_opinion(result, second)
