"""Writes and reads the comment that records a captured module's libNVVM options."""

import re
from collections.abc import Sequence

_OPENING = "; libNVVM options:"
_COMMENT = re.compile(rb"^%s (.*)" % _OPENING.encode(), re.MULTILINE)
_PLAIN = re.compile(r"-[a-z][a-z-]*(=\w+)?")
"""The options accepted. Modules may be untrusted, so none may name a file or be passed to LLVM."""


def as_comment(flags: Sequence[str]) -> str:
    return f"{_OPENING} {' '.join(flags)}\n" if flags else ""


def read(module: bytes) -> list[str]:
    found = _COMMENT.search(module)
    flags = found[1].decode(errors="replace").split() if found else []
    return list(filter(_PLAIN.fullmatch, flags))
