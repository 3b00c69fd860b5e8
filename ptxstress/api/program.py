"""Trace and stress a whole program."""

import os
import shlex
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from ptxstress.api.investigation import Investigation, with_follow_ups
from ptxstress.api.job import NothingUsable, with_seed
from ptxstress.compilers.builds import of_program
from ptxstress.findings.examples import of_extra_files, of_thread_counts
from ptxstress.inputs.files import check_output_folder
from ptxstress.inputs.veil import Veil
from ptxstress.model.errors import UsageError
from ptxstress.model.job import Interrupted, Job
from ptxstress.model.options import OPTIONS
from ptxstress.model.progress import Progress, silent
from ptxstress.model.results import Result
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
    job, veil = Job(shlex.join(arguments), settings, (), ()), Veil.of_commands([arguments])
    try:
        result = with_follow_ups(job, partial(_investigate, arguments=arguments, progress=progress))
    except Interrupted as interrupt:
        raise Interrupted(veil.over(interrupt.partial, shows_home=True)) from None
    return veil.over(result, shows_home=True)


def _investigate(job: Job, arguments: list[str], progress: Progress) -> Result:
    investigation, settings = Investigation(job), job.settings

    def measure() -> None:
        started, folder = time.monotonic(), str(Path.cwd())
        toolchain = replace(of_program(arguments[0]), spec=job.spec)
        investigation.note_toolchain(toolchain)
        with ExitStack() as cleanup:
            with time_limit(last_moment(started, settings.time)):
                opening = open_program(toolchain, arguments, folder, settings, progress)
                runner = cleanup.enter_context(opening)
            if not runner.subjects:
                raise NothingUsable(tuple(runner.statuses))
            runner.is_only_for_threads = job.is_only_for_threads
            record = Record(runner, settings.levels[-1], ["serial", "threads"])
            record.baseline_seconds, record.impossible = time.monotonic() - started, IMPOSSIBLE
            investigation.begin(record, tuple(runner.statuses))
            plan = Plan(settings, machine.cores(), runner.subjects, started)
            gather(record, runner, plan, settings.compiles)
            investigation.warnings += of_extra_files(runner.extra_files)
            if not record.located.follows_order:
                investigation.warnings += of_thread_counts(runner, runner.depending_on_threads)

    return replace(investigation.conduct(measure), timeline=())
