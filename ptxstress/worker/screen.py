"""Compiles the candidates of a reduction cheaply, each as the first compile of its process."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from ptxstress.compilers.base import Compiler, Conditions, Rejected
from ptxstress.compilers.registry import load
from ptxstress.files import keeper
from ptxstress.model.module import Module
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.worker.forks import can_fork
from ptxstress.worker.main import leave
from ptxstress.worker.protocol import Channel


@dataclass(frozen=True)
class Screen:
    """Reply with a module's PTX and its compile time, or with nothing if it does not compile."""

    toolchain: Toolchain
    options: CompileOptions
    module: Module

    def perform(self, channel: Channel) -> None:
        compiler = _loaded(self.toolchain, self.options)
        # Compile in a fork. If that is not possible, compile here and exit, to be replaced.
        if can_fork(self.toolchain) and (child := os.fork()):
            os.waitpid(child, 0)
            keeper.ask(keeper.Request.RESTORE)
            return
        try:
            start = time.monotonic()
            with suppress(Rejected):
                channel.send(
                    (
                        compiler.compile(self.module.data, Conditions(passes=self.module.passes)),
                        time.monotonic() - start,
                    )
                )
        finally:
            leave(0)


@cache
def _loaded(toolchain: Toolchain, options: CompileOptions) -> Compiler:
    compiler = load(toolchain, options)
    compiler.initialise()
    keeper.ask(keeper.Request.SAVE)
    return compiler
