"""``ptxstress locate``"""

import click

from ptxstress.cli.options import Command
from ptxstress.model.options import Chosen


@click.command("locate", cls=Command, short_help="Name the shared state and force the race.")
def command(chosen: Chosen) -> None:
    """Name the shared state and force the race.

    Records the shared memory that each compile reads and writes, and then forces two compiles
    into every order that could change what one of them reads. It works on a stock binary, on Linux
    x86-64, and needs no luck and no second core.

    \b
    Example:
      ptxstress locate --llvm 9
    """
    from ptxstress.api.run import find_shared_state
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_result import render

    paths, llvm, settings = chosen.paths, chosen.llvm, chosen.settings
    perform(
        chosen,
        lambda shown: find_shared_state(paths, llvm=llvm, settings=settings, progress=shown),
        render,
    )
