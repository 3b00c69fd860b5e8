"""``ptxstress run``"""

from typing import Any

import click

from ptxstress.cli import options


@click.command("run", short_help="Stress one toolchain and give a verdict.")
@options.paths
@options.llvm
@options.stress()
@options.dot
def command(paths: tuple[str, ...], llvm: str, **values: Any) -> None:
    """Stress one toolchain and give a verdict.

    Compiles each .ll and .bc file under PATH, and a few built-in probes, serially and across
    threads and processes. Every output is checked against the module's serial baseline.

    \b
    Example:
      ptxstress run --llvm 9 --threads 16 corpus/
    """
    from ptxstress.api.run import run
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_result import render

    reports, settings = options.take_reports(values), options.to_settings(values)
    perform(lambda shown: run(paths, llvm=llvm, settings=settings, progress=shown), render, reports)
