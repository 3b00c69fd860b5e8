"""``ptxstress hazards``"""

from dataclasses import replace

import click

from ptxstress.cli.options import Command
from ptxstress.model.hazard_results import HAZARD_THREADS
from ptxstress.model.options import Chosen


@click.command("hazards", cls=Command, short_help="Measure what a build may share or reuse.")
def command(chosen: Chosen) -> None:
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

    settings = chosen.settings
    if "threads" not in chosen.values:
        settings = replace(settings, threads=HAZARD_THREADS)
    llvm, only = chosen.items("llvm") or chosen.compiler, chosen.items("only")
    perform(
        chosen,
        lambda shown: measure_hazards(
            chosen.paths, llvm=llvm, only=only, settings=settings, progress=shown
        ),
        render,
    )
