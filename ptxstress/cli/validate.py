"""``ptxstress validate``"""

from typing import Any

import click

from ptxstress.cli import options


@click.command("validate", short_help="Check PTX files, whoever made them.")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@options.validator
@options.json
def command(paths: tuple[str, ...], validators: tuple[str, ...], **values: Any) -> None:
    """Check PTX files, whoever made them.

    By default with symbols, calls and a real JIT: the driver where a GPU is present, else
    nvJitLink. Exits with 0 if all are valid, else with 1.
    """
    from ptxstress.api.ptx_files import validate
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_ptx import render_validation

    perform(
        lambda shown: validate(paths, validators=validators, progress=shown),
        render_validation,
        options.take_reports(values),
    )
