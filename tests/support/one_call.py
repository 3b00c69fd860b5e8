"""Tasks that compile through one native call."""

import ctypes
import re
from dataclasses import dataclass

from ptxstress.compilers.base import Rejected
from ptxstress.compilers.registry import load
from ptxstress.model.errors import ToolchainError
from ptxstress.model.settings import CompileOptions


@dataclass(frozen=True)
class BothPaths:
    """Replies with one list of answers for each path: the output or error, and if it was timed."""

    toolchain: object
    options: object
    cases: list

    def perform(self, channel):
        compiler = load(self.toolchain, self.options)
        compiler.initialise()
        channel.send([_answer(compiler, *case) for case in self.cases])
        compiler.prepare(own_lock=False, one_call=True)
        compiler._compile = None  # so that falling back on it cannot pass
        channel.send([_answer(compiler, *case) for case in self.cases])


@dataclass(frozen=True)
class CompileOnce:
    """Compiles in a callback from the library's function ``outer``."""

    toolchain: object

    def perform(self, channel):
        compiler = load(self.toolchain, CompileOptions(), one_call=True)
        callback = ctypes.CFUNCTYPE(None)(lambda: compiler.compile(b""))
        ctypes.CDLL(self.toolchain.library).outer(callback)


def _answer(compiler, data, conditions):
    try:
        answer = re.sub(rb"// callseq \d+", b"", compiler.compile(data, conditions))
    except Rejected as error:
        answer = f"rejected: {error}"
    except ToolchainError as error:
        return f"error: {error}", None
    return answer, compiler.clock.take() is not None
