"""A progress bar on stderr, where that is a terminal."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ptxstress.model.progress import Progress, silent


@contextmanager
def progress() -> Iterator[Progress]:
    if not (sys.stderr and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        yield silent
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
            bar.update(task, description=safe(step), completed=done, total=total)

        yield show
