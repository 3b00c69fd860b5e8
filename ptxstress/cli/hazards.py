"""``ptxstress hazards``"""

from typing import Any

import click

from ptxstress.cli import options
from ptxstress.model.hazard_results import HAZARD_THREADS
from ptxstress.model.settings import HAZARDS


@click.command("hazards", short_help="Measure what a build may share or reuse.")
@options.paths
@click.option(
    "--llvm",
    multiple=True,
    default=("llvmlite",),
    metavar="LIST",
    help="Toolchains as for run, with ranges, as in 9,19..22 (default llvmlite).",
)
@click.option(
    "--only",
    multiple=True,
    metavar="NAME",
    help=f"Try only this hazard; repeatable: {', '.join(HAZARDS)}.",
)
@click.option(
    "--threads",
    type=options.CommaList(click.INT),
    default=str(HAZARD_THREADS),
    metavar="N",
    help=f"Threads that share a context or a target machine (default {HAZARD_THREADS}).",
)
@options.cpu
@options.opt
@options.compiler_flags
@options.validator
@click.option(
    "--timeout",
    type=float,
    metavar="SECONDS",
    help="For one compile (default: 30 times its serial time, at least 1).",
)
@options.seed
@options.no_probes
@click.option(
    "--fail-on",
    multiple=True,
    metavar="NAME",
    help="Exit with 1 if this hazard is found; repeatable.",
)
@options.out
@options.json
def command(
    paths: tuple[str, ...], llvm: tuple[str, ...], only: tuple[str, ...], **values: Any
) -> None:
    """Measure what a build may share or reuse, including faults that no lock cures.

    Each hazard is tried in fresh processes, on the modules under PATH and the built-in probes,
    beside a control that lacks only the hazard.

    \b
    Example:
      ptxstress hazards --llvm 20,22 --fail-on abandoned-module corpus/
    """
    from ptxstress.api.hazards import measure_hazards
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_hazards import render

    reports, settings = options.take_reports(values), options.to_settings(values)
    perform(
        lambda shown: measure_hazards(
            paths, llvm=llvm, only=only, settings=settings, progress=shown
        ),
        render,
        reports,
    )
