"""The LLVM inside the installed Triton, called as Triton's NVIDIA back end calls it."""

import importlib
import re
import sys
import warnings
from pathlib import Path
from typing import Any, NoReturn

from ptxstress.compilers.base import Compiler, Conditions, Rejected, refuse_options
from ptxstress.compilers.llvm import first_line
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import is_bitcode
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Abilities, Toolchain

_WARP_SIZE = 32


class _Call(Exception):
    """Carries the arguments of an intercepted call of ``translate_to_asm``."""


class Triton(Compiler):
    """Triton parses and emits in one call, so the lock and the clock go around all of it.

    The arguments of that call, ``translate_to_asm``, change from release to release, so they are
    learnt by intercepting it in Triton's ``make_ptx``. That function cannot do the compiles itself,
    since it takes only a module with exactly one kernel.
    """

    abilities = Abilities(takes_target=True)
    reproducer = "triton.py"
    default_cpus = ("sm_80", "sm_90", "sm_100")
    """Triton supports nothing older, though its LLVM does."""

    def __init__(self, toolchain: Toolchain, options: CompileOptions) -> None:
        super().__init__(toolchain, options)
        refuse_options(
            options, ("features", "opt", "passes", "llvm_options"), "Triton chooses it itself"
        )
        capability = _capability(self.cpu)
        sys.path.append(_root(toolchain))
        try:
            self.release = importlib.import_module("triton").__version__
        except Exception as error:
            raise ToolchainError(f"cannot be imported: {first_line(str(error))}") from None
        try:
            with warnings.catch_warnings(action="ignore"):
                self._learn_call(capability)
        except Exception as error:
            self._unfit(error)

    def _learn_call(self, capability: int) -> None:
        nvidia = importlib.import_module("triton.backends.nvidia.compiler")
        target = importlib.import_module("triton.backends.compiler").GPUTarget
        back_end = nvidia.CUDABackend(target("cuda", capability, _WARP_SIZE))
        self._translate = nvidia.llvm.translate_to_asm
        # Triton registers the targets in the stage before, under a `call_once`.
        nvidia.llvm.init_targets()

        def catch(text: str, *arguments: Any, **keywords: Any) -> NoReturn:
            raise _Call(arguments, keywords)

        nvidia.llvm.translate_to_asm = catch
        try:
            back_end.make_ptx("", {}, back_end.parse_options({}), capability)
        except _Call as call:
            self._arguments, self._keywords = call.args
        else:
            raise RuntimeError("make_ptx does not call translate_to_asm")
        finally:
            nvidia.llvm.translate_to_asm = self._translate
        # Use the CPU that Triton really passes: for sm_90, that is sm_90a.
        cpus = (word for word in self._arguments if str(word).startswith("sm_"))
        self.cpu = next(cpus, self.cpu)

    def _unfit(self, error: Exception) -> NoReturn:
        cause = f"{type(error).__name__}: {first_line(str(error))}"
        raise ToolchainError(
            f"Triton {self.release} does not make PTX as 3.0 to 3.9 do ({cause});"
            " call it from a function of your own, and pass --llvm module:function"
        ) from None

    @classmethod
    def reproducer_values(cls, toolchain: Toolchain, options: CompileOptions) -> dict[str, object]:
        return {"root": _root(toolchain), "capability": _capability(str(options.cpu))}

    def _compile(self, ir: bytes, conditions: Conditions) -> bytes:
        if is_bitcode(ir):
            raise Rejected("is bitcode, and Triton takes only text")
        text = ir.decode(errors="replace")
        try:
            with self.holding(bool(conditions.lock)), self.clock:
                ptx = self._translate(text, *self._arguments, **self._keywords)
        except UnicodeDecodeError as error:  # a race can leave the output invalid as UTF-8
            return bytes(error.object)
        except (RuntimeError, ValueError) as error:
            raise Rejected(f"refused by Triton: {first_line(str(error))}") from None
        if not isinstance(ptx, str):
            self._unfit(TypeError(f"translate_to_asm returned {type(ptx).__name__}"))
        return ptx.encode()


def _root(toolchain: Toolchain) -> str:
    return str(Path(str(toolchain.library)).parents[2])


def _capability(cpu: str) -> int:
    if found := re.fullmatch(r"(?:sm|compute)_([0-9]+)a?", cpu):
        return int(found[1])
    raise ToolchainError(f"--cpu {cpu} cannot be honoured: Triton takes one such as sm_90")
