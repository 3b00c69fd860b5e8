"""``ptxstress replay``"""

from typing import Any

import click

from ptxstress.cli import options

other_llvm = click.option("--llvm", metavar="SPEC", help="Use this toolchain, not the bundle's.")


@click.command("replay", short_help="Repeat a finding, on its own toolchain or on another.")
@click.argument("bundle")
@click.option(
    "--times",
    type=int,
    metavar="N",
    help="Repeat so often (default: until it is back, or should have been by its rate).",
)
@other_llvm
@options.json
def command(bundle: str, times: int | None, llvm: str | None, **values: Any) -> None:
    """Repeat a finding, on its own toolchain or on another.

    A bundle with a schedule repeats exactly. On another build its schedules are searched anew,
    which tells a fix from luck. This loads the library or function that BUNDLE names.

    Exits with 1 if the failure came back, with 3 if it did not but that shows little, else 0.

    \b
    Example:
      ptxstress replay ptxstress-out/0001/unknown-prototype --llvm build/lib/libLLVM.so
    """
    from ptxstress.api.replay import replay
    from ptxstress.bundles.reader import protect
    from ptxstress.cli.output import perform
    from ptxstress.reports.text_replay import render_replay

    reports = options.take_reports(values)
    protect(bundle, list(reports.values()))
    perform(
        lambda shown: replay(bundle, times=times, llvm=llvm, progress=shown), render_replay, reports
    )
