"""``ptxstress compare``"""

from typing import Any

import click

from ptxstress.cli import options

_cpus = click.option(
    "--cpu",
    "cpus",
    type=options.CommaList(click.STRING),
    metavar="LIST",
    help="Targets, a row for each, as in sm_70,sm_80.",
)
_opts = click.option(
    "--opt",
    "opts",
    type=options.CommaList(click.INT),
    metavar="LIST",
    help="Code generation levels, a row for each, as in 0,3.",
)


@click.command("compare", short_help="Stress several toolchains, as one table.")
@options.paths
@click.option(
    "--llvm",
    required=True,
    multiple=True,
    metavar="LIST",
    help="Toolchains as for run, with ranges, as in 8..11,22,llvmlite.",
)
@options.stress(_cpus, _opts)
@options.report("policy", "Write the lock policy as a .h, .cmake or .py file.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the rows on this Dask cluster.")
def command(
    paths: tuple[str, ...],
    llvm: tuple[str, ...],
    cpus: tuple[str, ...] | None,
    opts: tuple[int, ...] | None,
    scheduler: str | None,
    **values: Any,
) -> None:
    """Stress several toolchains, as one table, with a lock policy.

    \b
    Example:
      ptxstress compare --llvm 9,14,22 --threads 2,16 --policy lock.h corpus/
    """
    from ptxstress.api.compare import compare
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_comparison import render

    reports, settings = options.take_reports(values), options.to_settings(values)
    perform(
        lambda shown: compare(
            paths,
            llvm=llvm,
            settings=settings,
            cpus=cpus or (),
            opts=opts or (),
            scheduler=scheduler,
            progress=shown,
        ),
        render,
        reports,
    )
