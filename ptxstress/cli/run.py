"""``ptxstress run``"""

import click

from ptxstress.cli.options import Command
from ptxstress.model.options import Chosen


@click.command("run", cls=Command, short_help="Stress one toolchain and give a verdict.")
def command(chosen: Chosen) -> None:
    """Stress one toolchain and give a verdict.

    Compiles each module under PATH (.ll, .llir and .bc; .cu for nvrtc; any file with --raw),
    and a few built-in probes, serially and across threads and processes. Every output is checked
    against the module's serial baseline.

    \b
    Example:
      ptxstress run --llvm 9 --threads 16 corpus/
    """
    from ptxstress.api.run import run
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_result import render

    paths, llvm, settings = chosen.paths, chosen.llvm, chosen.settings
    perform(chosen, lambda shown: run(paths, llvm=llvm, settings=settings, progress=shown), render)
