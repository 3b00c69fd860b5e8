"""Short tasks that ask a toolchain one thing."""

import os
from dataclasses import dataclass, replace

from ptxstress.compilers.base import Rejected
from ptxstress.compilers.llvm import LlvmCompiler
from ptxstress.compilers.registry import abilities, load
from ptxstress.model.errors import ToolchainError
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.worker.protocol import Channel

_TINY_MODULE = b'target triple = "nvptx64-nvidia-cuda"\ndefine void @f() {\n  ret void\n}\n'


@dataclass(frozen=True)
class Identify:
    """Reply with the toolchain and what loading it shows, then with the PTX of an empty function.

    A user's function is only imported, since it need not take any module but the user's.
    """

    toolchain: Toolchain
    options: CompileOptions

    def perform(self, channel: Channel) -> None:
        compiler = load(self.toolchain, self.options)
        compiler.initialise()
        channel.send(
            replace(
                self.toolchain,
                llvm_version=compiler.llvm_version(),
                release=compiler.release,
                ran=compiler.running_library(),
            )
        )
        try:
            channel.send(
                None if abilities(self.toolchain).is_users_code else compiler.compile(_TINY_MODULE)
            )
        except Rejected as error:
            raise ToolchainError(f"refuses even an empty function: {error}") from None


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
