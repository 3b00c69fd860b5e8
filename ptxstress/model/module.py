"""The unit of input: one module."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeVar

_BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


def is_bitcode(data: bytes) -> bool:
    """Whether ``data`` starts as LLVM bitcode does, bare or wrapped."""
    return data.startswith(_BITCODE_MAGIC)


@dataclass(frozen=True)
class Module:
    """An input that is ready for a compiler."""

    path: str
    """The name in reports, unique to its file: the path as the user gave it."""
    data: bytes = field(repr=False)
    """Bitcode, or text in UTF-8 with LF line ends."""
    probe: bool = False
    passes: str | None = None
    """The optimiser pipeline to use if the user gave none. A run may also test the file without."""
    salted: bool = False
    """A unique comment is added to the module for each compile, so that no cache can answer."""
    is_ir: bool = True
    """False for CUDA source, and for a file that goes to a function as it is."""
    captured: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """For a script's compile call, each PTX that it gave under ``capture``."""

    @property
    def key(self) -> tuple[str, str | None]:
        """Identifies the module within its run, where two modules may share a path."""
        return self.path, self.passes


@dataclass(frozen=True)
class Threaded:
    """How much testing a module received in ``threads`` mode."""

    compiles: int = 0
    overlapped: int = 0
    """Counts a compile only if no cache answered it and its output could be compared."""
    processes: int = 0


@dataclass(frozen=True)
class ModuleStatus:
    """Whether a module took part in a run, and if not, why."""

    path: str
    probe: bool
    status: Literal["used", "excluded"]
    reason: str | None = None
    threaded: Threaded = Threaded()
    traced: bool = False
    """Every access of its compiles was seen, and every schedule on them tried."""


class _MayBeAProbe(Protocol):
    @property
    def probe(self) -> bool: ...


_Some = TypeVar("_Some", bound=_MayBeAProbe)


def own_or_probes(modules: Sequence[_Some]) -> list[_Some]:
    """The user's modules. Where there is none, the built-in probes take their place."""
    return [module for module in modules if not module.probe] or list(modules)
