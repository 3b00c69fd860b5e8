"""``ptxstress exec``"""

import click

from ptxstress.cli.options import Command
from ptxstress.model.options import Chosen


@click.command(
    "exec",
    cls=Command,
    short_help="Find the race in a whole program, unchanged.",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("program", nargs=-1, type=click.UNPROCESSED, metavar="-- COMMAND...")
def command(chosen: Chosen, program: tuple[str, ...]) -> None:
    """Find the race in a whole program, unchanged.

    Runs COMMAND with one thread for the baseline. With many threads, it then forces schedules on
    the program's jobs, and runs it again and again. Each .ptx file that it writes is validated, and
    compared with the baseline's. A script or a build tool may stand in front of the program.

    {threads} and {out} are replaced in each argument, with no shell. They are also in the
    environment, as PTXSTRESS_THREADS and PTXSTRESS_OUT. Each run finds {out} empty, and all
    other files as you have them now. They are left as they are.

    \b
    Example:
      ptxstress exec -- ./renderer -j {threads} --dump-ptx {out} scene.xml
    """
    from ptxstress.api.program import run_program
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_result import render

    runs, settings = chosen.values.get("runs"), chosen.settings
    perform(
        chosen,
        lambda shown: run_program(program, runs=runs, settings=settings, progress=shown),
        render,
        program,
    )
