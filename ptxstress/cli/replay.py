"""``ptxstress replay``"""

import click

from ptxstress.cli.options import Command
from ptxstress.model.options import Chosen


@click.command(
    "replay", cls=Command, short_help="Repeat a finding, on its own toolchain or on another."
)
@click.argument("bundle")
@click.option(
    "--times",
    type=int,
    metavar="N",
    help="Repeat so often (default: until it is back, or should have been by its rate).",
)
def command(chosen: Chosen, bundle: str, times: int | None) -> None:
    """Repeat a finding, on its own toolchain or on another.

    A bundle with a schedule repeats exactly. On another build its schedules are searched anew,
    which tells a fix from luck. Someone else's bundle runs only a stock compiler or
    the one that you name, unless you pass --trust.

    Exits with 1 if the failure came back, with 3 if it did not but that shows little, else 0.

    \b
    Example:
      ptxstress replay ptxstress-out/0001/unknown-prototype --llvm build/lib/libLLVM.so
    """
    from ptxstress.api.replay import replay
    from ptxstress.bundles.reader import protect
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_replay import render_replay

    protect(bundle, list(chosen.reports.values()))
    llvm, trust = chosen.llvm, chosen.values.get("trust", False)
    perform(
        chosen,
        lambda shown: replay(bundle, times=times, llvm=llvm, trust=trust, progress=shown),
        render_replay,
    )
