"""``ptxstress reduce``"""

from typing import Any

import click

from ptxstress.cli import options
from ptxstress.cli.replay import other_llvm


@click.command("reduce", short_help="Shrink the module that shows a finding.")
@click.argument("bundle")
@click.option(
    "-o", "--output", required=True, metavar="FILE", help="Where the IR goes; '-' for stdout."
)
@other_llvm
@click.option("--time", type=float, metavar="SECONDS", help="Stop then, with the best so far.")
@options.json
def command(bundle: str, output: str, llvm: str | None, time: float | None, **values: Any) -> None:
    """Shrink the module that shows a finding.

    Cuts functions, instructions and metadata while the module compiles alone to valid PTX and
    still fails in the same way. Ctrl-C writes the best so far. This loads the library or function
    that BUNDLE names.

    Exits with 3, and writes nothing, if the failure does not come back.

    \b
    Example:
      ptxstress reduce ptxstress-out/0001/unknown-prototype -o reduced.ll
    """
    from ptxstress.api.reduce import reduce
    from ptxstress.bundles.reader import protect
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_replay import render_reduction

    reports = {"ir": output, **options.take_reports(values)}
    protect(bundle, list(reports.values()))
    perform(
        lambda shown: reduce(bundle, llvm=llvm, time=time, progress=shown),
        lambda reduction: render_reduction(reduction, output),
        reports,
    )
