"""The comment at the end of a captured module that holds the options which libNVVM was given."""

import re
from collections.abc import Sequence

_OPENING = "; libNVVM options:"
_COMMENT = re.compile(rb"^%s (.*)" % _OPENING.encode(), re.MULTILINE)
_PLAIN = re.compile(r"-[a-z][a-z-]*(=\w+)?")
"""A module may be a stranger's, so it gets no option that names a file or reaches LLVM itself."""


def as_comment(flags: Sequence[str]) -> str:
    return f"{_OPENING} {' '.join(flags)}\n" if flags else ""


def read(module: bytes) -> list[str]:
    found = _COMMENT.search(module)
    flags = found[1].decode(errors="replace").split() if found else []
    return list(filter(_PLAIN.fullmatch, flags))
