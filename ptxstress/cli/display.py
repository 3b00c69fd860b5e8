"""What stderr shows while a job runs: its progress, and the log of ``-v``."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ptxstress.model.progress import Notice, Progress

LINE_SECONDS = 30.0


def _say(line: str) -> None:
    from ptxstress.reports.terminal import safe

    # The bar puts its own sys.stderr in place, which prints above it.
    with suppress(OSError):
        if sys.stderr:
            sys.stderr.write(f"{safe(line)}\n")


@contextmanager
def log() -> Iterator[None]:
    import logging

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            source = record.name.removeprefix("ptxstress.")
            line = f"{record.relativeCreated / 1000:7.2f} s  {source}: {record.getMessage()}"
            _say(line)

    logger, handler = logging.getLogger("ptxstress"), Handler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)


def _in_lines() -> Progress:
    """Where no bar can be drawn, as in a log of CI, a long job says now and then where it is."""
    start = last = time.monotonic()

    def show(step: str, done: float, total: float | None) -> None:
        nonlocal last
        if isinstance(step, Notice):
            _say(step)
        elif (now := time.monotonic()) - last >= LINE_SECONDS:
            last, share = now, f", {done / total:.0%}" if total else ""
            _say(f"after {now - start:.0f} s: {step}{share}")

    return show


@contextmanager
def progress() -> Iterator[Progress]:
    if not (sys.stderr and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        yield _in_lines()
        return
    from rich import progress as bars
    from rich.console import Console

    from ptxstress.reports.terminal import safe

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
    )
    console = Console(stderr=True)
    with bars.Progress(
        *columns, console=console, transient=True, refresh_per_second=5, redirect_stdout=False
    ) as bar:
        task = bar.add_task("starting", total=None)

        def show(step: str, done: float, total: float | None) -> None:
            if isinstance(step, Notice):
                _say(step)
            else:
                bar.update(task, description=safe(step), completed=done, total=total)

        yield show
