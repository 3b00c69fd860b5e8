"""Trace and stress a whole program."""

import os
import shlex
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ptxstress.api.investigation import Investigation, despite_names
from ptxstress.api.job import NothingUsable, with_seed
from ptxstress.api.lifting import without_each_lock
from ptxstress.compilers.builds import of_program
from ptxstress.findings.examples import of_extra_files, of_thread_counts
from ptxstress.inputs.files import check_output_folder
from ptxstress.inputs.veil import Veil
from ptxstress.model.errors import UsageError
from ptxstress.model.job import Interrupted, Job
from ptxstress.model.options import OPTIONS
from ptxstress.model.progress import Progress, silent
from ptxstress.model.results import Finding, Result
from ptxstress.model.settings import Settings
from ptxstress.programs.gather import IMPOSSIBLE, gather
from ptxstress.programs.runner import open_program
from ptxstress.stress.plan import Plan
from ptxstress.stress.record import Record
from ptxstress.worker import machine
from ptxstress.worker.time_limit import last_moment, time_limit


def run_program(
    command: Sequence[str | os.PathLike[str]],
    *,
    runs: int | None = None,
    settings: Settings | None = None,
    progress: Progress = silent,
) -> Result:
    """Run ``command`` with one thread and then with many, trace it, and judge its PTX.

    ``{threads}`` and ``{out}`` are replaced in each argument. A program that cannot start, fails
    with one thread or writes no PTX gives a result with an ``error`` and no verdict.
    """
    if isinstance(command, str) or not command:
        raise UsageError(
            "give the program and its arguments one by one, as in: exec -- ./app {out}"
        )
    OPTIONS["runs"].check(runs)
    settings = replace(with_seed(settings or Settings()), compiles=runs, probes=False)
    check_output_folder(settings.out)
    arguments = [os.fspath(argument) for argument in command]

    def investigate(job: Job) -> Result:
        investigation, warnings = Investigation(job), list[Finding]()

        def measure() -> None:
            started, folder = time.monotonic(), str(Path.cwd())
            investigation.note_toolchain(
                toolchain := replace(of_program(arguments[0]), spec=job.spec)
            )
            with ExitStack() as cleanup:
                with time_limit(last_moment(started, job.settings.time)):
                    opening = open_program(toolchain, arguments, folder, job.settings, progress)
                    runner = cleanup.enter_context(opening)
                if not runner.subjects:
                    raise NothingUsable(tuple(runner.statuses))
                runner.is_only_for_threads = job.is_only_for_threads
                record = Record(runner, job.settings.levels[-1], ["serial", "threads"])
                record.baseline_seconds, record.impossible = time.monotonic() - started, IMPOSSIBLE
                investigation.begin(record, tuple(runner.statuses))
                gather(
                    record,
                    runner,
                    Plan(job.settings, machine.cores(), runner.subjects, started),
                    runs,
                )
                warnings.extend(of_extra_files(runner.extra_files))
                if not record.located.follows_order:
                    warnings.extend(of_thread_counts(runner.depending_on_threads))

        result = investigation.conduct(measure)
        return replace(result, findings=(*result.findings, *warnings), timeline=())

    job, veil = Job(shlex.join(arguments), settings, (), ()), Veil.of_commands([arguments])
    try:
        result = despite_names(job, investigate(job), investigate)
        return veil.over(without_each_lock(job, result, investigate), shows_home=True)
    except Interrupted as interrupt:
        raise Interrupted(veil.over(interrupt.partial, shows_home=True)) from None
