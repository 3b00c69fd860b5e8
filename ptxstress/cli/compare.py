"""``ptxstress compare``"""

import click

from ptxstress.cli.options import Command
from ptxstress.model.options import Chosen


@click.command("compare", cls=Command, short_help="Stress several toolchains, as one table.")
def command(chosen: Chosen) -> None:
    """Stress several toolchains, as one table, with a lock policy.

    \b
    Example:
      ptxstress compare --llvm 9,14,22 --threads 2,16 --policy lock.h corpus/
    """
    from ptxstress.api.compare import compare
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_comparison import render

    if chosen.llvm is None:
        raise click.MissingParameter(param_hint="'--llvm'", param_type="option")
    perform(
        chosen,
        lambda shown: compare(
            chosen.paths,
            llvm=chosen.items("llvm"),
            settings=chosen.settings,
            cpus=chosen.items("cpu"),
            opts=chosen.items("opt"),
            scheduler=chosen.values.get("scheduler"),
            progress=shown,
        ),
        render,
    )
