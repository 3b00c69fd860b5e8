"""``ptxstress reduce``"""

import click

from ptxstress.cli.options import Command
from ptxstress.model.options import Chosen


@click.command("reduce", cls=Command, short_help="Shrink the module that shows a finding.")
@click.argument("bundle")
@click.option(
    "-o", "--output", required=True, metavar="FILE", help="Where the IR goes; '-' for stdout."
)
def command(chosen: Chosen, bundle: str, output: str) -> None:
    """Shrink the module that shows a finding.

    Cuts functions, instructions and metadata while the module compiles alone to valid PTX and
    still fails in the same way. Ctrl-C writes the best so far. Someone else's bundle runs only a
    stock compiler or the one that you name, unless you pass --trust.

    Exits with 3, and writes nothing, if the failure does not come back.

    \b
    Example:
      ptxstress reduce ptxstress-out/0001/unknown-prototype -o reduced.ll
    """
    from ptxstress.api.reduce import reduce
    from ptxstress.bundles.reader import protect
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_replay import render_reduction

    protect(bundle, [output, *chosen.reports.values()])
    time, trust = chosen.values.get("time"), chosen.values.get("trust", False)
    perform(
        chosen,
        lambda shown: reduce(bundle, llvm=chosen.llvm, time=time, trust=trust, progress=shown),
        lambda reduction: render_reduction(reduction, output),
        ir=output,
    )
