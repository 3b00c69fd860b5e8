"""``ptxstress diff``"""

import click

from ptxstress.cli.options import Command
from ptxstress.model.options import Chosen


@click.command("diff", cls=Command, short_help="Classify and show how two outputs differ.")
@click.argument("old", metavar="A.ptx")
@click.argument("new", metavar="B.ptx")
def command(chosen: Chosen, old: str, new: str) -> None:
    """Classify and show how two outputs differ.

    Exits with 0 if B is identical to A, renumbered or reordered, and with 1 if it is different
    or invalid.
    """
    from ptxstress.api.ptx_files import diff
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_ptx import render_difference

    validators, patterns = chosen.items("validator"), chosen.items("ignore-names")
    perform(
        chosen,
        lambda _: diff(old, new, validators=validators, ignore_names=patterns),
        render_difference,
    )
