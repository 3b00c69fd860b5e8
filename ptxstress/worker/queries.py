"""Short tasks that ask a toolchain one thing."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ptxstress.compilers.base import Conditions, Rejected
from ptxstress.compilers.llvm import LlvmCompiler
from ptxstress.compilers.registry import back_end, load
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import Module
from ptxstress.model.settings import DEFAULT_CPU, CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.native.mappings import code_files
from ptxstress.worker.forks import can_fork, has_other_threads, withheld_mappings
from ptxstress.worker.protocol import Channel

_EMPTY_FUNCTION = {
    "ir": b'target triple = "nvptx64-nvidia-cuda"\ndefine void @f() {\n  ret void\n}\n',
    "cuda": b"__global__ void f() {}\n",
}


class Identity(NamedTuple):
    toolchain: Toolchain
    """The toolchain, completed with what was learnt by loading it."""
    cpu: str
    ptx: bytes | None
    loaded: set[Path]
    """The native libraries that were loaded by setting the toolchain up and compiling with it."""
    keeps_threads: bool


def _loaded() -> set[Path]:
    """The files with code that this process has mapped; empty if /proc cannot be read."""
    try:
        return {Path(file.path) for file in code_files(os.getpid())}
    except OSError:
        return set()


@dataclass(frozen=True)
class Identify:
    """Reply with the toolchain's Identity, after it compiled ``module`` or an empty function.

    The user's own compiler is never given the empty function, since it may accept only its modules.
    """

    toolchain: Toolchain
    options: CompileOptions
    module: Module | None = None

    def perform(self, channel: Channel) -> None:
        before, withheld = _loaded(), withheld_mappings()
        compiler = load(self._with_default_cpu(), self.options)
        compiler.initialise()
        survives_fork = can_fork(self.toolchain) and withheld_mappings() <= withheld
        toolchain = replace(compiler.identify(), survives_fork=survives_fork)
        can, ptx = compiler.abilities, None
        if self.module is not None:
            salt = os.urandom(8).hex() if self.module.salted else None
            with suppress(Rejected):
                ptx = compiler.compile(self.module.data, Conditions(salt=salt))
        elif not can.is_users_code:
            try:
                ptx = compiler.compile(_EMPTY_FUNCTION[can.takes])
            except Rejected as error:
                raise ToolchainError(f"refuses even an empty function: {error}") from None
        loaded = _loaded() - before
        channel.send(Identity(toolchain, compiler.cpu, ptx, loaded, has_other_threads()))

    def _with_default_cpu(self) -> Toolchain:
        cpus = back_end(self.toolchain).default_cpus
        if self.options.cpu or len(cpus) == 1:
            return self.toolchain
        for cpu in cpus:
            with suppress(ToolchainError, Rejected):
                compiler = load(self.toolchain, CompileOptions(cpu))
                compiler.initialise()
                compiler.compile(_EMPTY_FUNCTION[compiler.abilities.takes])
                return replace(self.toolchain, default_cpu=None if cpu == DEFAULT_CPU else cpu)
        return self.toolchain  # the caller meets the same error, and reports it


@dataclass(frozen=True)
class TimeOwnLock:
    """Time a stock compiler's own lock. Reply with an OwnLock, or None if it cannot be timed."""

    toolchain: Toolchain
    options: CompileOptions
    module: Module

    def perform(self, channel: Channel) -> None:
        from ptxstress.compilers.lifting.stopwatch import timed

        compiler = load(self.toolchain, self.options, own_lock=True)
        compiler.initialise()
        try:
            compiler.compile(self.module.data)
            channel.send(
                timed(str(compiler.abilities.own_lock), lambda: compiler.compile(self.module.data))
            )
        except Rejected:
            channel.send(None)


@dataclass(frozen=True)
class ListOptions:
    """Reply with LLVM's own list of its command-line options."""

    toolchain: Toolchain

    def perform(self, channel: Channel) -> None:
        compiler = load(self.toolchain, CompileOptions())
        assert isinstance(compiler, LlvmCompiler)
        compiler.initialise()
        ours, theirs = os.pipe()
        if not os.fork():  # LLVM prints the list and exits
            os.dup2(theirs, 1)
            compiler.set_options(("-help-list-hidden",))
            os._exit(0)
        os.close(theirs)
        with os.fdopen(ours, errors="replace") as listing:
            channel.send(listing.read())


@dataclass(frozen=True)
class Disassemble:
    """Reply with the text of each module, or with None for one that does not parse."""

    toolchain: Toolchain
    modules: tuple[bytes, ...]

    def perform(self, channel: Channel) -> None:
        compiler = load(self.toolchain, CompileOptions())
        assert isinstance(compiler, LlvmCompiler)
        for module in self.modules:
            try:
                channel.send(compiler.to_text(module))
            except Rejected:
                channel.send(None)
