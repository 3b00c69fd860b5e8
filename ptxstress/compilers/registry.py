"""Which back end drives which kind of toolchain."""

from dataclasses import replace
from typing import TypeVar

from ptxstress.compilers.base import Compiler
from ptxstress.compilers.function import UserFunction
from ptxstress.compilers.libllvm import LibLlvm
from ptxstress.compilers.llvmlite import Llvmlite
from ptxstress.compilers.native_function import NativeFunction
from ptxstress.compilers.nvrtc import Nvrtc
from ptxstress.compilers.nvvm import Nvvm
from ptxstress.compilers.program import Program
from ptxstress.compilers.triton import Triton
from ptxstress.model.settings import DEFAULT_CPU, DEFAULT_OPT, CompileOptions, Settings
from ptxstress.model.toolchain import Abilities, Toolchain

_BACK_ENDS: dict[str | None, type[Compiler]] = {
    "libllvm": LibLlvm,
    "llvmlite": Llvmlite,
    "nvvm": Nvvm,
    "function": UserFunction,
    "native": NativeFunction,
    "program": Program,
    "triton": Triton,
    "nvrtc": Nvrtc,
}


def back_end(toolchain: Toolchain) -> type[Compiler]:
    """The class that drives a resolved toolchain."""
    return _BACK_ENDS[toolchain.kind]


def abilities(toolchain: Toolchain) -> Abilities:
    """What the toolchain's back end can do. Asking loads nothing."""
    return back_end(toolchain).abilities if toolchain.kind else Abilities()


def abilities_of(spec: str) -> Abilities:
    """What the back end of a ``--llvm`` spec can do. Asking downloads nothing, and never fails."""
    from ptxstress.toolchains.resolve import kind_of

    return abilities(Toolchain(spec, kind_of(spec)))


S = TypeVar("S", Settings, CompileOptions)


def with_defaults(settings: S, toolchain: Toolchain) -> S:
    """``settings`` with the defaults that the toolchain gives to those left open."""
    if abilities(toolchain).takes_target:
        settings = replace(settings, cpu=settings.cpu or toolchain.default_cpu or DEFAULT_CPU)
    if abilities(toolchain).has_stages and settings.opt is None:
        settings = replace(settings, opt=DEFAULT_OPT)
    return settings


def load(
    toolchain: Toolchain, options: CompileOptions, *, own_lock: bool = False, one_call: bool = False
) -> Compiler:
    """Load the toolchain into this process; the caller then calls ``initialise``.

    llvmlite's global lock is lifted unless ``own_lock`` is set. ``one_call`` is for stress, where
    speed counts; it stores to memory of its own in each compile, which a trace would see.
    """
    compiler = back_end(toolchain)(toolchain, options)
    if isinstance(compiler, Llvmlite) and not own_lock:
        compiler.lift_lock()
    if one_call and not own_lock:
        compiler.use_one_call()
    return compiler
