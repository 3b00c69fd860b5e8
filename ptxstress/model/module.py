"""The unit of input: one LLVM IR module."""

from dataclasses import dataclass, field
from typing import Literal

_BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


def is_bitcode(data: bytes) -> bool:
    """Whether ``data`` starts as LLVM bitcode does, bare or wrapped."""
    return data.startswith(_BITCODE_MAGIC)


@dataclass(frozen=True)
class Module:
    """IR that is ready for a compiler."""

    path: str
    """The name in reports, unique to its file: the path as the user gave it."""
    data: bytes = field(repr=False)
    """Bitcode, or text in UTF-8 with LF line ends."""
    probe: bool = False
    passes: str | None = None
    """A pipeline to run on it where the user gave none. A run may hold a module both ways."""


@dataclass(frozen=True)
class ModuleStatus:
    """Whether a module took part in a run, and if not, why."""

    path: str
    probe: bool
    status: Literal["used", "excluded"]
    reason: str | None = None
