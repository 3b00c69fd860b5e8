"""What NVIDIA's three JITs share: their input, their architectures and their libraries."""

import ctypes
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from ptxstress.model.diagnostics import NOT_CHECKED, Diagnostic
from ptxstress.ptx import summary
from ptxstress.ptx.lexical import code_of
from ptxstress.toolchains import nvidia

_TARGET = re.compile(r"(?:sm|compute)_([0-9]{2,4})([af]?)")
# The oldest architectures that CUDA 12 and CUDA 13 generate code for.
_OLDEST = (50, 75)
_LEADING_LINE_MARKS = re.compile(r"(?:\s*+#\s*+(?:line\s++)?[0-9][^\n]*+)*+")


class NotChecked(Exception):
    """A JIT cannot judge this file. The message is the reason, as a clause."""


def note(validator: str, reason: object) -> list[Diagnostic]:
    """The answer of a JIT that could not judge the file."""
    return [Diagnostic(validator, "note", None, f"not checked: {reason}", NOT_CHECKED)]


def source(text: str) -> str:
    """``text`` as the JITs take it, with every line where it was.

    Comments go, since ptxas refuses an accent even there. So do the preprocessor's line marks
    ahead of ``.version``, which ptxas takes but which hide from nvJitLink that this is PTX.
    """
    code = code_of(text)
    marks = _LEADING_LINE_MARKS.match(code)
    start = marks.end() if marks else 0
    return "\n" * code.count("\n", 0, start) + code[start:]


def starts_as_ptx(code: str) -> bool:
    """Whether a JIT will pass ``code`` on to ptxas, and not turn it away as unknown data."""
    return code.lstrip().startswith(".version") and summary.version(code) is not None


def encode(code: str) -> bytes:
    """``code`` as bytes. What cannot be encoded stays outside ASCII, for the JIT to refuse."""
    return code.encode("utf-8", "surrogatepass")


def target(code: str) -> tuple[int, str] | None:
    """The number and the suffix of the file's architecture: ``(90, "a")`` for ``sm_90a``."""
    match = _TARGET.fullmatch(summary.target(code) or "")
    return match and (int(match[1]), match[2])


def architectures(code: str) -> list[str]:
    """What to assemble for, best first: the file's own target, then newer ones that can run it."""
    # With no readable target any architecture will do, and the JIT says what is wrong.
    number, suffix = target(code) or (_OLDEST[-1], "")
    return [f"sm_{number}{suffix}", *(f"sm_{oldest}" for oldest in _OLDEST if oldest > number)]


def check_with_library(
    validator: str, library: str, judge: Callable[[ctypes.CDLL, str], list[Diagnostic]], text: str
) -> list[Diagnostic]:
    """Ask each installed copy of ``library`` in turn, until one does not raise NotChecked."""
    code = source(text)
    reasons = []
    for path in _copies(library):
        try:
            return judge(_load(path), code)
        except NotChecked as reason:
            reasons.append(str(reason))
        except (OSError, AttributeError) as error:  # how ctypes reports a missing function
            reasons.append(f"lib{library} cannot be used ({error})")
    return note(validator, reasons[0] if reasons else f"lib{library} is not installed")


def c_strings(strings: Sequence[str]) -> ctypes.Array[ctypes.c_char_p]:
    """An array of C strings, for a list of options."""
    return (ctypes.c_char_p * len(strings))(*(string.encode() for string in strings))


def fetch_text(get_size: Callable[..., int], get: Callable[..., int], handle: object) -> str:
    """Read a log or a listing through the usual pair of calls; empty if there is none."""
    size = ctypes.c_size_t()
    if get_size(handle, ctypes.byref(size)) or not size.value:
        return ""
    buffer = ctypes.create_string_buffer(size.value + 1)
    get(handle, buffer)
    return buffer.value.decode(errors="replace")


_copies = cache(nvidia.libraries)


@cache
def _load(path: Path) -> ctypes.CDLL:
    return ctypes.CDLL(str(path))
