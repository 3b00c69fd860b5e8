"""The top of one backtrace. The bundle, the JSON and the HTML have them all."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ptxstress.model.backtraces import Backtrace, frame_text, runs
from ptxstress.model.words import count
from ptxstress.reports.terminal import safe

_SHOWN = 6
_LEAD = "  stack:  "


def backtrace_lines(backtraces: Sequence[Backtrace]) -> list[str]:
    """Of the first thread, which after a crash is the one that faulted."""
    if not backtraces:
        return []
    frames = runs(backtraces[0])
    # How the C library gets from free() to a signal says less than who called it.
    while len(frames) > 2 and all(frame.library.startswith("libc.") for frame, _ in frames[:2]):
        del frames[0]
    lines = [
        frame_text(
            replace(frame, location=frame.location and short_location(frame.location)), times
        )
        for frame, times in frames[:_SHOWN]
    ]
    left = ((len(frames) - _SHOWN, "more frame"), (len(backtraces) - 1, "other thread"))
    if rest := [count(number, noun) for number, noun in left if number > 0]:
        lines.append(f"… and {' and '.join(rest)}")
    return [(" " * len(_LEAD) if n else _LEAD) + safe(line) for n, line in enumerate(lines)]


def short_location(location: str) -> str:
    """``file:line``, from the current folder if the file is under it."""
    with suppress(ValueError, OSError):
        return str(Path(location).relative_to(Path.cwd()))
    return location
