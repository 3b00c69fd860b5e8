"""``ptxstress validate``"""

import click

from ptxstress.cli.options import Command
from ptxstress.model.options import Chosen


@click.command("validate", cls=Command, short_help="Check PTX files, whoever made them.")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
def command(chosen: Chosen, paths: tuple[str, ...]) -> None:
    """Check PTX files, whoever made them.

    By default with symbols, calls and a real JIT: the driver where a GPU is present, else
    nvJitLink. Exits with 0 if all are valid, else with 1.
    """
    from ptxstress.api.ptx_files import validate
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_ptx import render_validation

    perform(
        chosen,
        lambda shown: validate(paths, validators=chosen.items("validator"), progress=shown),
        render_validation,
    )
