"""``ptxstress validate``"""

import click

from ptxstress.cli.options import Command
from ptxstress.model.options import Chosen, gates


@click.command("validate", cls=Command, short_help="Check PTX files, whoever made them.")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
def command(chosen: Chosen, paths: tuple[str, ...]) -> None:
    """Check PTX files, whoever made them.

    By default with symbols, calls and a real JIT: the driver where a GPU is present, else
    nvJitLink, or the toolkit's ptxas for a file that is too new for those. Exits with 1 if any
    file is invalid, else with 0.
    """
    from ptxstress.api.ptx_files import validate
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_ptx import render_validation

    perform(
        chosen,
        lambda shown: validate(
            paths,
            validators=chosen.items("validator"),
            progress=shown,
            whole_program=chosen.values.get("whole-program", False),
            fail_on=[name for name in chosen.items("fail-on") if name in gates("validate")],
        ),
        render_validation,
    )
