"""`ptxstress capture`: save the kernels that a Numba, Triton or Warp program compiles."""

import os
import shlex
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import click

from ptxstress.model.words import count


@click.command("capture", context_settings={"allow_interspersed_args": False})
@click.option(
    "--to",
    "folder",
    required=True,
    metavar="DIR",
    type=click.Path(path_type=Path, readable=False),
    help="The folder for the kernels; created if missing.",
)
@click.argument("program", nargs=-1, type=click.UNPROCESSED, metavar="-- COMMAND...")
def command(folder: Path, program: tuple[str, ...]) -> None:
    """Save the kernels of a Numba, Triton or Warp program.

    Runs COMMAND, whose output and exit code pass through. If it is a script that compiles its
    kernels explicitly, `ptxstress run DIR` then tests the JIT's whole pipeline on them. The IR of
    each kernel of Numba or Triton is saved too, for a test of a back end alone with --llvm.

    \b
    Example:
      ptxstress capture --to kernels -- python app.py
    """
    from ptxstress.capture.session import capture

    result = capture(program, folder)
    if result.why_empty:
        summary = f"captured nothing: {result.why_empty}."
    else:
        has_ir = result.saved or result.already_there
        saved = count(len(result.saved) if has_ir else result.calls, "kernel")
        known = f" ({len(result.already_there)} already there)" if result.already_there else ""
        summary = f"saved {saved} in {str(folder)!r}{known}."
        if result.calls:
            run = shlex.join(["ptxstress", "run", str(folder)])
            summary += f" For the whole pipeline of {count(result.calls, 'compile')}: {run}"
    if result.has_calls_in_workers:
        summary += (
            "\nSome compiles ran in worker processes, and a run of the whole pipeline leaves those "
            "out. To include them, capture a script that compiles in its own process."
        )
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
