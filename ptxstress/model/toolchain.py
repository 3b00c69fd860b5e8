"""A compiler, found on disk and ready for a worker to load."""

from dataclasses import dataclass
from typing import Literal

ToolchainKind = Literal["llvmlite", "libllvm", "nvvm", "function"]
LLVM_KINDS = ("llvmlite", "libllvm")


@dataclass(frozen=True)
class Toolchain:
    """What a ``--llvm`` spec stands for."""

    spec: str
    kind: ToolchainKind | None = None
    """None only in the result of a spec that could not be resolved."""
    library: str | None = None
    """The absolute path of the native library, or of the source file of a user's function.

    For llvmlite it is ``ROOT/llvmlite/binding/libllvmlite.so``, and a worker imports from ROOT.
    """
    sha256: str | None = None
    llvm_version: str | None = None
    """As the loaded library reports it; None before it is loaded, and when it does not say."""
    release: str | None = None
    """For llvmlite, its own version as the loaded package reports it."""
