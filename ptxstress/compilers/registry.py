"""Which back end drives which kind of toolchain."""

import ctypes
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from typing import TypeVar

from ptxstress.compilers.base import Compiler
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import Module
from ptxstress.model.settings import DEFAULT_OPT, CompileOptions, Settings
from ptxstress.model.toolchain import Abilities, Toolchain

_BACK_ENDS: dict[str | None, tuple[str, str]] = {
    "libllvm": ("libllvm", "LibLlvm"),
    "llvmlite": ("llvmlite", "Llvmlite"),
    "nvvm": ("nvvm", "Nvvm"),
    "nvrtc": ("nvrtc", "Nvrtc"),
    "triton": ("triton", "Triton"),
    "function": ("function", "UserFunction"),
    "pipeline": ("pipeline", "WholePipeline"),
    "native": ("native_function", "NativeFunction"),
    "program": ("program", "Program"),
}
"""Each back end's module and class. They are imported on demand, so that workers start sooner."""


def back_end(toolchain: Toolchain) -> type[Compiler]:
    """The class that drives a resolved toolchain."""
    module, name = _BACK_ENDS[toolchain.kind]
    found: type[Compiler] = getattr(import_module(f"{__package__}.{module}"), name)
    return found


def abilities(toolchain: Toolchain) -> Abilities:
    """What the toolchain's back end can do. Asking loads nothing."""
    return back_end(toolchain).abilities if toolchain.kind else Abilities()


def abilities_of(spec: str) -> Abilities:
    """What the back end of a ``--llvm`` spec can do. Asking downloads nothing, and never fails."""
    from ptxstress.toolchains.resolve import kind_of

    return abilities(Toolchain(spec, kind_of(spec)))


S = TypeVar("S", Settings, CompileOptions)


def with_defaults(settings: S, toolchain: Toolchain, modules: Iterable[Module]) -> S:
    """``settings`` with the toolchain's defaults filled in for an unset ``cpu`` or ``opt``.

    ``cpu`` stays unset if a module names its own target, since a setting would override that.
    """
    named = (back_end(toolchain).names_its_target(module.data) for module in modules)
    if abilities(toolchain).takes_target and not any(named):
        settings = replace(settings, cpu=toolchain.cpu_for(settings.cpu))
    if abilities(toolchain).has_stages and settings.opt is None:
        settings = replace(settings, opt=DEFAULT_OPT)
    return settings


def load(
    toolchain: Toolchain, options: CompileOptions, *, own_lock: bool = False, one_call: bool = False
) -> Compiler:
    """Load the toolchain into this process; the caller then calls ``initialise``.

    llvmlite's global lock is lifted unless ``own_lock`` is set. ``one_call`` makes stress faster.
    It does not suit tracing, which would see the script's own writes to memory.
    """
    try:
        if toolchain.cxx_runtime:
            ctypes.CDLL(toolchain.cxx_runtime, ctypes.RTLD_GLOBAL)
        compiler = back_end(toolchain)(toolchain, options)
    except (OSError, AttributeError) as error:  # how ctypes reports a missing library or function
        raise ToolchainError(f"cannot be loaded: {error}") from None
    compiler.prepare(own_lock=own_lock, one_call=one_call and not own_lock)
    if options.lift and compiler.abilities.is_users_code:
        from ptxstress.compilers.lifting import lift

        lift(options.lift, toolchain.lifted)
    return compiler
