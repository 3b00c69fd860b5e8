"""The user's whole program, which ``exec`` starts and no worker loads."""

from ptxstress.compilers.base import Compiler, Conditions
from ptxstress.model.errors import ToolchainError
from ptxstress.model.toolchain import Abilities


class Program(Compiler):
    abilities = Abilities(is_users_code=True, is_program=True)

    def _compile(self, ir: bytes, conditions: Conditions) -> bytes:
        raise ToolchainError("a program takes no modules; run it with `ptxstress exec`")
