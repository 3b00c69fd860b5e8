"""A task that compiles the same cases through Python, and through one native call."""

import re
from dataclasses import dataclass

from ptxstress.compilers.base import Rejected
from ptxstress.compilers.registry import load
from ptxstress.model.errors import ToolchainError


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


def _answer(compiler, data, conditions):
    try:
        answer = re.sub(rb"// callseq \d+", b"", compiler.compile(data, conditions))
    except Rejected as error:
        answer = f"rejected: {error}"
    except ToolchainError as error:
        return f"error: {error}", None
    return answer, compiler.clock.take() is not None
