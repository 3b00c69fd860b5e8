"""The user's own ``function(ir: bytes) -> str``."""

import importlib
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from pathlib import Path

from ptxstress.compilers.base import Compiler, Conditions, Rejected, refuse_all_options
from ptxstress.model.backtraces import Frame, Traceback
from ptxstress.model.errors import ToolchainError
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Abilities, Toolchain

_SWITCH_SECONDS = 1e-4
"""The GIL's switch interval. With the usual 5 ms, a short function would never be preempted."""


class UserFunction(Compiler):
    """The whole call counts as emitting, both for holding the lock and for measuring overlap."""

    abilities = Abilities(is_users_code=True, is_python=True)
    reproducer = "function.py"

    def __init__(self, toolchain: Toolchain, options: CompileOptions) -> None:
        super().__init__(toolchain, options)
        refuse_all_options(options)
        self._function = self._load()
        sys.setswitchinterval(_SWITCH_SECONDS)

    @classmethod
    def reproducer_values(cls, toolchain: Toolchain, options: CompileOptions) -> dict[str, object]:
        return {"root": import_root(toolchain.library, toolchain.spec.partition(":")[0]) or "."}

    def _load(self) -> Callable[[bytes], object]:
        return _import(self.toolchain)

    def _compile(self, ir: bytes, conditions: Conditions) -> bytes:
        try:
            with self.holding(bool(conditions.lock)), self.clock:
                output = self._function(ir)
        except MemoryError:
            raise
        except BaseException as error:  # sys.exit() in a thread would otherwise lose the compile
            raise _refusal(error) from None
        if isinstance(output, str):
            return output.encode(errors="replace")
        if isinstance(output, bytes):
            return output
        raise Rejected(f"the function returned {type(output).__name__}, not the PTX as a str")


def _import(toolchain: Toolchain) -> Callable[[bytes], object]:
    module_name, _, name = toolchain.spec.partition(":")
    sys.path.insert(0, str(Path.cwd()))
    if root := import_root(toolchain.library, module_name):
        sys.path.append(root)
    try:
        module = importlib.import_module(module_name)
    except BaseException as error:
        raise ToolchainError(f"importing {module_name} failed: {describe(error)}") from None
    try:
        function: object = reduce(getattr, name.split("."), module)
    except AttributeError:
        raise ToolchainError(f"{module_name} has no function {name!r}") from None
    if not callable(function):
        raise ToolchainError(f"{name} is of type {type(function).__name__}, not a function")
    return function


def import_root(source: str | None, module_name: str) -> str | None:
    """The folder to put on ``sys.path`` so that the file ``source`` imports as ``module_name``."""
    if source is None:
        return None
    path = Path(source)
    depth = module_name.count(".") + (path.stem == "__init__")
    return str(path.parents[depth]) if depth < len(path.parents) else None


def _refusal(error: BaseException) -> Rejected:
    with suppress(OSError, ValueError, AttributeError):  # what it printed may say why
        sys.stdout.flush()
    inside = error.__traceback__ and error.__traceback__.tb_next
    frames = [
        Frame(code.co_qualname, Path(code.co_filename).name, f"{code.co_filename}:{line}")
        for code, line in ((frame.f_code, line) for frame, line in traceback.walk_tb(inside))
    ]
    text = "".join(traceback.format_exception(type(error), error, inside))
    return Rejected(describe(error), Traceback(tuple(frames[::-1]), text))


def describe(error: BaseException) -> str:
    return traceback.format_exception_only(error)[-1].strip()
