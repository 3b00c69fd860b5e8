"""A JIT's whole pipeline, on the kernels that a captured script compiles explicitly.

Kernels are live objects, so the script is run again to make them. Its compile calls are intercepted
and given the results that ``capture`` recorded, so the JIT itself has still compiled nothing. The
script is stopped after the last of those calls.
"""

import os
import sys
import threading
import traceback
import types
from collections.abc import Callable
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from ptxstress.compilers.base import Rejected
from ptxstress.compilers.function import UserFunction, describe
from ptxstress.injected.calls import Call, Interceptor
from ptxstress.injected.imports import Watcher
from ptxstress.inputs import pipelines
from ptxstress.model.errors import InputError, ToolchainError
from ptxstress.model.pipeline import Script
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Abilities, Toolchain


class WholePipeline(UserFunction):
    """Its input is not IR, but the key that names one of the script's compile calls."""

    abilities = Abilities(takes="calls", is_users_code=True, is_python=True)
    reproducer = "pipeline.py"

    @classmethod
    def reproducer_values(cls, toolchain: Toolchain, options: CompileOptions) -> dict[str, object]:
        return {"root": "."}

    def _load(self) -> Callable[[bytes], object]:
        kernels = Kernels(Path(str(self.toolchain.library)))
        self.release = kernels.release
        return kernels.compile


class _Enough(BaseException):
    """Ends a script that has made all of its calls."""


class Kernels:
    def __init__(self, manifest: Path) -> None:
        self._calls: dict[bytes, Call] = {}
        self._lacking: dict[bytes, str] = {}
        self._modules = [sys.modules["__main__"]]
        self._importing: set[str] = set()
        """The modules that compile as they are imported. Each script must import them afresh."""
        interceptor = Interceptor(Watcher(), self._answer)
        try:
            pipeline = pipelines.read(manifest)[0]
        except InputError as error:
            raise ToolchainError(str(error)) from None
        named = pipeline.named_calls()
        for self._script in pipeline.scripts:
            interceptor.forget_kernels()
            self._made: dict[str, Call] = {}
            self._modules += filter(None, (sys.modules.pop(name, None) for name in self._importing))
            problem = f"run again, {self._script.file} {self._run(self._script)}"
            for name, (script, key) in named.items():
                if script is self._script and (call := self._made.get(key)):
                    self._calls[name.encode()], call.key = call, name
                elif script is self._script:
                    self._lacking[name.encode()] = problem
        if not self._calls:
            raise ToolchainError(
                f"{next(iter(self._lacking.values()), 'it notes no compile')}. Install ptxstress "
                "beside the script's packages and capture again, or choose a back end with --llvm"
            )

    @property
    def release(self) -> str:
        return ", ".join(sorted({_release(call) for call in self._calls.values()}))

    def compile(self, key: bytes) -> str:
        if key not in self._calls:
            raise Rejected(self._lacking.get(key, "the script makes no such call"))
        return self._calls[key].compile()

    def _run(self, script: Script) -> str:
        """Run the script. Returns the reason to give for any recorded call that it did not make."""
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        main.__file__, main.__package__ = script.file, (script.module or "").rpartition(".")[0]
        self._modules.append(main)
        sys.argv[:] = script.file, *script.arguments
        sys.path.insert(
            0, script.folder if script.module else str(Path(script.file).resolve().parent)
        )
        try:
            os.chdir(script.folder)
            self._code = compile(Path(script.file).read_bytes(), script.file, "exec")
            exec(self._code, vars(main))
        except (_Enough, SystemExit):
            pass
        except Exception as error:
            return f"raised {describe(error)}"
        return "no longer makes that compile"

    def _answer(self, call: Call) -> object:
        noted = self._script.calls
        self._made.setdefault(call.key, call)
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_code is self._code:
                break
            if frame.f_code.co_name == "<module>":
                self._importing.add(frame.f_globals.get("__name__", ""))
        # A call that capture did not see may be of a kernel that has been edited since.
        texts = noted.get(call.key, next(iter(noted.values()))).texts
        result = call.jit.stand_in(call.arguments, texts)
        is_last = noted.keys() <= self._made.keys()
        if is_last and threading.current_thread() is threading.main_thread():
            raise _Enough
        return result


def _release(call: Call) -> str:
    """The name and version of the JIT behind a call, such as ``numba-cuda 0.30.4``."""
    entry_point = getattr(call.entry_point, "__wrapped__", call.entry_point)
    folders = Path(entry_point.__code__.co_filename).parts
    name = next((each for each in folders[::-1] if each.startswith("numba_cuda")), None)
    if name is None:
        return f"{call.jit.name} {sys.modules[call.jit.name.lower()].__version__}"
    try:
        return f"{name.replace('_', '-')} {version(name)}"
    except PackageNotFoundError:
        return name
