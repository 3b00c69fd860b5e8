"""Where a thread was when its process crashed or hung."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

_FOREIGN_HEADER = re.compile(r"^/usr/(include|lib)|(^|/)include/(c\+\+|llvm[^/]*)/")


@dataclass(frozen=True)
class Frame:
    function: str
    library: str
    location: str | None = None
    """``file:line``, where there is debug information."""

    @property
    def is_from_a_foreign_header(self) -> bool:
        """Whether the line is in a system or LLVM header that was compiled into other code."""
        return bool(_FOREIGN_HEADER.search(self.location or ""))


Backtrace = tuple[Frame, ...]
"""The innermost frame first."""


class Traceback(NamedTuple):
    """The traceback of the exception that a Python function raised."""

    frames: Backtrace
    text: str
    """As Python would print it, with the exceptions that led to it."""


def is_users_line(location: str | None) -> bool:
    return bool(location) and not _FOREIGN_HEADER.search(location or "")


def runs(backtrace: Backtrace) -> list[tuple[Frame, int]]:
    """Each frame with the number of times that it comes in a row, as in a recursion."""
    return [(frame, len(list(same))) for frame, same in groupby(backtrace)]


def frame_text(frame: Frame, times: int = 1) -> str:
    """``emit at jit.cpp:12``, ``malloc in libc.so.6``, ``walk in libjit.so (×60)``."""
    place = f"at {frame.location}" if frame.location else f"in {frame.library}"
    return f"{frame.function} {place}" + (f" (×{times})" if times > 1 else "")


def as_text(backtraces: Sequence[Backtrace]) -> str:
    """Every frame of every thread, as text to be saved in a file."""
    return "\n".join(
        f"thread {number}\n" + "".join(f"  {frame_text(*run)}\n" for run in runs(backtrace))
        for number, backtrace in enumerate(backtraces, 1)
    )
