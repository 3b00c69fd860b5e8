"""Shows the top frames of one backtrace. The bundle, the JSON and the HTML have them all."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ptxstress.model.backtraces import Backtrace, Frame, frame_text, runs
from ptxstress.model.words import count
from ptxstress.reports.terminal import safe

_SHOWN = 6
_LEAD = "  stack:  "


def backtrace_lines(backtraces: Sequence[Backtrace]) -> list[str]:
    """The top frames of the first thread, which after a crash is the one that faulted."""
    if not backtraces:
        return []
    frames = runs(backtraces[0])
    # Skip the C library's inner frames, as from free() to a signal. Its caller matters more.
    while len(frames) > 2 and _is_libc(frames[0][0]) and _is_libc(frames[1][0]):
        del frames[0]
    shown = frames[:_SHOWN]
    lines = [_line(*run) for run in shown]
    own = next((run for run in frames if _has_own_line(run[0])), None)
    if own and own not in shown:  # the top is deep in LLVM, so add a caller with a source line
        shown.append(own)
        lines.append(f"… called from {_line(*own)}")
    left = ((len(frames) - len(shown), "more frame"), (len(backtraces) - 1, "other thread"))
    if rest := [count(number, noun) for number, noun in left if number]:
        lines.append(f"… and {' and '.join(rest)}")
    return [(" " * len(_LEAD) if n else _LEAD) + safe(line) for n, line in enumerate(lines)]


def _is_libc(frame: Frame) -> bool:
    return frame.library.startswith(("libc.", "libc-"))


def _has_own_line(frame: Frame) -> bool:
    return bool(frame.location) and not (frame.is_from_a_foreign_header or _is_libc(frame))


def _line(frame: Frame, times: int) -> str:
    location = frame.location and short_location(frame.location)
    return frame_text(replace(frame, location=location), times)


def short_location(location: str) -> str:
    """``file:line``, relative to the current folder if the file is under it."""
    with suppress(ValueError, OSError):
        return str(Path(location).relative_to(Path.cwd()))
    return location
