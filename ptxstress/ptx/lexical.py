"""PTX below the level of statements: names, numbers, comments and lines."""

import re
from itertools import accumulate

NAME = r"[A-Za-z_$%][A-Za-z0-9_$]*+"
"""A regular expression for one identifier."""

STRING = r'"[^"]*+"'
"""A regular expression for one string. As in ptxas, a backslash escapes nothing."""

NAMES = re.compile(rf"(?<![A-Za-z0-9_$%.]){NAME}")
"""Finds whole identifiers, and neither the ``x`` of ``%tid.x`` nor the tail of ``0f3F800000``."""

PLAIN_NAMES = re.compile(r"[A-Za-z_$](?<![A-Za-z0-9_$%.].)[A-Za-z0-9_$]*+")
"""Like ``NAMES``, but finds only identifiers without a ``%``."""

PREDEFINED = frozenset({"_", "WARP_SZ", "A7"})
"""The names without a ``%`` that ptxas knows with no declaration."""

RESERVED_NAME = re.compile(r"[$%]|function_name|inlined_at|__cuda_sm\w*")
"""ptxas has its own use for these, so a module may become invalid if a symbol is given one."""

_LINE_COMMENT = re.compile(r"//[^\n]*+")
_COMMENT_OR_STRING = re.compile(rf"//[^\n]*+|/\*(?:.*?\*/|(?P<unclosed>.*))|{STRING}", re.DOTALL)
_DEBUG = re.compile(
    r"^[ \t]*\.(?:(?:file|loc)\s.*|section\s+\.debug_\w+\s*\{[^}]*\})", re.MULTILINE
)
_INTEGER = re.compile(
    r"0[xX](?P<x>[0-9a-fA-F]{1,16})|0[bB](?P<b>[01]{1,64})|(?P<o>0[0-7]{0,22})|[1-9][0-9]{0,19}"
)
_BASES = {"x": 16, "b": 2, "o": 8, None: 10}


def code_of(text: str) -> str:
    """``text`` with its comments turned to spaces, so that offsets and line numbers still hold.

    As in ptxas, the text ends at the first NUL. A comment that is never closed stays.
    """
    code = text.partition("\0")[0].replace("\x1a", " ")
    if code.startswith("\ufeff"):
        code = " " + code[1:]
    # Use the simpler pattern if possible: ``re`` finds a fixed prefix several times as fast.
    is_plain = '"' not in code and "/*" not in code
    return (_LINE_COMMENT if is_plain else _COMMENT_OR_STRING).sub(_blank, code)


def _blank(match: re.Match[str]) -> str:
    found = match[0]
    if found.startswith("//"):
        return " " * len(found)
    if found.startswith('"') or match["unclosed"] is not None:
        return found
    return "\n".join(" " * len(line) for line in found.split("\n"))


def tidy(text: str) -> str:
    """``text`` without what saving a file adds: CR before LF, and trailing space or NULs."""
    return text.replace("\r\n", "\n").rstrip(" \t\n\0")


def without_debug_information(text: str) -> str:
    return _DEBUG.sub("", text)


def integer(literal: str) -> int | None:
    """The value of an unsigned integer literal in any of PTX's bases, or None if it is not one."""
    match = _INTEGER.fullmatch(literal.strip().removesuffix("U"))
    if match is None:
        return None
    return int(match[match.lastgroup or 0], _BASES[match.lastgroup])


def stem(name: str) -> str:
    """``name`` without the number at its end."""
    return name.rstrip("0123456789")


class LineIndex:
    """Turns offsets into line numbers, each in constant time."""

    _STEP = 1024

    def __init__(self, text: str) -> None:
        self._text = text
        starts = range(0, len(text), self._STEP)
        counts = (text.count("\n", start, start + self._STEP) for start in starts)
        self._lines = list(accumulate(counts, initial=1))

    def line(self, offset: int) -> int:
        """The number, from 1, of the line that holds ``offset``."""
        block = offset // self._STEP
        return self._lines[block] + self._text.count("\n", block * self._STEP, offset)
