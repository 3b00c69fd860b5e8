"""`ptxstress capture`: save the IR that a Numba or Triton program compiles."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import click


@click.command("capture", context_settings={"allow_interspersed_args": False})
@click.option(
    "--to",
    "folder",
    required=True,
    metavar="DIR",
    type=click.Path(path_type=Path, readable=False),
    help="The folder for the IR; created if missing.",
)
@click.argument("program", nargs=-1, type=click.UNPROCESSED, metavar="-- COMMAND...")
def command(folder: Path, program: tuple[str, ...]) -> None:
    """Save the IR that a Numba or Triton program compiles.

    Runs COMMAND, and writes a .ll or .llir file for each distinct kernel that it or its
    subprocesses compile, ready for `ptxstress run DIR`. Its output and exit code pass through.

    \b
    Example:
      ptxstress capture --to kernels -- python app.py
    """
    from ptxstress.capture.session import capture

    result = capture(program, folder)
    if result.why_empty:
        summary = f"captured nothing: {result.why_empty}."
    else:
        count = len(result.saved)
        known = f" ({len(result.already_there)} already there)" if result.already_there else ""
        summary = f"saved {count} kernel{'' if count == 1 else 's'} in {str(folder)!r}{known}."
    with suppress(OSError):  # A closed pipe must not change the exit code.
        click.echo(f"ptxstress: {summary}", err=True)
    _end_as(result.returncode)


def _end_as(returncode: int) -> NoReturn:
    """End as the program did, so that a shell sees the same exit code or signal."""
    if returncode >= 0:
        sys.exit(returncode)
    import resource

    # A core of this process would overwrite the program's.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if -returncode != signal.SIGKILL:
        signal.signal(-returncode, signal.SIG_DFL)
    os.kill(os.getpid(), -returncode)
    sys.exit(128 - returncode)
