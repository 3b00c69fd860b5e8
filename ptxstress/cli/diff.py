"""``ptxstress diff``"""

from typing import Any

import click

from ptxstress.cli import options


@click.command("diff", short_help="Classify and show how two outputs differ.")
@click.argument("old", metavar="A.ptx")
@click.argument("new", metavar="B.ptx")
@options.validator
@options.json
def command(old: str, new: str, validators: tuple[str, ...], **values: Any) -> None:
    """Classify and show how two outputs differ.

    Exits with 0 if B is identical to A, renumbered or reordered, and with 1 if it is different
    or invalid.
    """
    from ptxstress.api.ptx_files import diff
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_ptx import render_difference

    reports = options.take_reports(values)
    perform(lambda _: diff(old, new, validators=validators), render_difference, reports)
