"""Runs a command in a toy's folder, with an empty cache, and ends it if it hangs."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeAlias

import psutil  # type: ignore[import-untyped]

Limit: TypeAlias = Callable[[psutil.Process], bool]
"""Is asked several times a second whether to end the process."""


class Outcome(NamedTuple):
    status: int | None
    """None if the process had to be ended."""
    stdout: bytes
    stderr: bytes


def after(seconds: float) -> Limit:
    deadline = time.monotonic() + seconds
    return lambda _: time.monotonic() > deadline


def when_stuck(*, asleep_seconds: float, cpu_seconds: float) -> Limit:
    """Ends a process that sleeps or spins for good, but not one that a busy machine slows."""
    last_progress, last_used = time.monotonic(), 0.0

    def is_stuck(process: psutil.Process) -> bool:
        nonlocal last_progress, last_used
        used = sum(process.cpu_times()[:2])
        threads = [psutil.Process(thread.id) for thread in process.threads()]
        if used > last_used or any(t.status() != psutil.STATUS_SLEEPING for t in threads):
            last_progress, last_used = time.monotonic(), used
        return bool(used > cpu_seconds or time.monotonic() - last_progress > asleep_seconds)

    return is_stuck


def run(
    command: Sequence[str], folder: Path, limit: Limit, variables: Mapping[str, str] | None = None
) -> Outcome:
    with (
        tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as cache,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        environment = {**os.environ, "XDG_CACHE_HOME": cache, **(variables or {})}
        with subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
        ) as child:
            status = _wait(child, limit)
        stdout.seek(0)
        stderr.seek(0)
        return Outcome(status, stdout.read(), stderr.read())


def _wait(child: subprocess.Popen[bytes], limit: Limit) -> int | None:
    process = psutil.Process(child.pid)
    while True:
        with suppress(subprocess.TimeoutExpired):
            return child.wait(0.25)
        with suppress(psutil.NoSuchProcess):  # One of its threads may end as it is looked at.
            if limit(process):
                break
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            member.kill()
    return None
