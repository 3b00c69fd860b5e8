"""Runs a program and saves the Numba, Triton and Warp kernels that it compiles."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ptxstress.capture.signals import SignalRelay
from ptxstress.capture.spool import Spool
from ptxstress.capture.store import Store
from ptxstress.model.errors import UsageError

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Capture:
    """How the program ended, and what was captured.

    `returncode` is negative for death by a signal. `already_there` holds the kernels that the
    program compiled and an earlier capture had saved. `calls` counts the explicit compiles, whose
    whole pipeline a run can repeat, which it cannot for calls in worker processes.
    `why_empty` is set if nothing at all was captured.
    """

    returncode: int
    saved: tuple[Path, ...]
    already_there: tuple[Path, ...]
    calls: int
    has_calls_in_workers: bool
    why_empty: str | None


def capture(command: Sequence[str], folder: Path) -> Capture:
    """Run `command` on this process's streams, and save each kernel in `folder` as it compiles.

    Raises UsageError if the command cannot start or the folder cannot be written. Trouble with the
    folder that begins midway is raised only once the program has ended.
    """
    if not command:
        raise UsageError("Name the program to run, as in: capture --to DIR -- python app.py")
    store = Store(folder)
    with (
        tempfile.TemporaryDirectory(prefix="ptxstress-", ignore_cleanup_errors=True) as scratch,
        SignalRelay() as relay,
    ):
        spool = Spool(Path(scratch))
        with _start(command, spool.environment(os.environ)) as program:
            while program.returncode is None:
                relay.forward(program)
                with suppress(UsageError):
                    _drain(spool, store)
                with suppress(subprocess.TimeoutExpired):
                    program.wait(_POLL_SECONDS)
        _drain(spool, store)
        calls = store.add_calls(list(spool.take("call")))
        why_empty = None if store.saved or store.already_there or calls else spool.why_empty()
        kernels = tuple(store.saved), tuple(store.already_there)
        return Capture(program.returncode, *kernels, calls, spool.has_calls_in_workers, why_empty)


def _start(command: Sequence[str], environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        cause = "no such command" if isinstance(error, FileNotFoundError) else error.strerror
        raise UsageError(f"Cannot run {command[0]!r}: {cause}.") from error


def _drain(spool: Spool, store: Store) -> None:
    for ending, modules, flags in spool.take("ir"):
        store.add(modules, ending, flags)
