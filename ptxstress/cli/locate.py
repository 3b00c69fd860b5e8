"""``ptxstress locate``"""

from typing import Any

import click

from ptxstress.cli import options


@click.command("locate", short_help="Name the shared state and force the race.")
@options.paths
@options.llvm
@options.together(
    options.time,
    options.cpu,
    options.opt,
    options.compiler_flags,
    options.validator,
    options.timeout,
    options.seed,
    options.no_probes,
    options.fail_on,
    options.out,
    options.result_reports,
    options.dot,
)
def command(paths: tuple[str, ...], llvm: str, **values: Any) -> None:
    """Name the shared state and force the race.

    Traces which globals a compile writes, then parks one thread at each access while another
    compiles. It works on a stock binary, on Linux x86-64, and needs no luck and no second core.

    \b
    Example:
      ptxstress locate --llvm 9
    """
    from ptxstress.api.run import find_shared_state
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_result import render

    reports, settings = options.take_reports(values), options.to_settings(values)
    perform(
        lambda shown: find_shared_state(paths, llvm=llvm, settings=settings, progress=shown),
        render,
        reports,
    )
