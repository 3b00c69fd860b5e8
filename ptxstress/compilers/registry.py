"""Which back end drives which kind of toolchain."""

from ptxstress.compilers.base import Compiler
from ptxstress.compilers.function import UserFunction
from ptxstress.compilers.libllvm import LibLlvm
from ptxstress.compilers.llvmlite import Llvmlite
from ptxstress.compilers.nvvm import Nvvm
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain

_BACK_ENDS: dict[str | None, type[LibLlvm | Llvmlite | Nvvm | UserFunction]] = {
    "libllvm": LibLlvm,
    "llvmlite": Llvmlite,
    "nvvm": Nvvm,
    "function": UserFunction,
}


def load(toolchain: Toolchain, options: CompileOptions, *, own_lock: bool = False) -> Compiler:
    """Load the toolchain into this process; the caller then calls ``initialise``.

    llvmlite's global lock is lifted unless ``own_lock`` is set.
    """
    compiler = _BACK_ENDS[toolchain.kind](toolchain, options)
    if isinstance(compiler, Llvmlite) and not own_lock:
        compiler.lift_lock()
    return compiler
