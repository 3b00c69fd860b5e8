"""Any release of llvmlite, with its global lock lifted unless a trial asks for it."""

import ctypes
import importlib
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

from ptxstress.compilers.base import Conditions
from ptxstress.compilers.llvm import (
    DEFAULT_TRIPLE,
    INLINE_THRESHOLDS,
    NO_NVPTX,
    Handle,
    LlvmCompiler,
    first_line,
    no_target,
    standard_level,
    unemittable,
    unparsable,
)
from ptxstress.compilers.one_call.llvm import LlvmliteWriter
from ptxstress.compilers.one_call.script import Script, Unfit
from ptxstress.injected.python_locks import CannotLift, lift
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import is_bitcode
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain

_OLDEST_KNOWN, _NEWEST_KNOWN = (0, 31), (0, 50)
"""The releases against whose signatures the scripts are tested."""

_LOCK = "llvmlite.binding.ffi.lib._lock"


class Llvmlite(LlvmCompiler):
    abilities = replace(LlvmCompiler.abilities, own_lock=_LOCK)
    reproducer = "llvmlite.py"

    def __init__(self, toolchain: Toolchain, options: CompileOptions) -> None:
        super().__init__(toolchain, options)
        self._package = _import_package(_root(toolchain))
        self.release = getattr(self._package, "__version__", None)
        self._library = ctypes.CDLL(str(toolchain.library))
        self._has_pass_builder = hasattr(self._library, "LLVMPY_CreatePassBuilder")
        self._keeps_lock = False
        self._binding: Any = None
        self._import_lock = threading.Lock()

    @classmethod
    def reproducer_values(cls, toolchain: Toolchain, options: CompileOptions) -> dict[str, object]:
        return super().reproducer_values(toolchain, options) | {"root": str(_root(toolchain))}

    def prepare(self, *, own_lock: bool, one_call: bool) -> None:
        """Import llvmlite's Python binding only if needed: scripts call the library directly."""
        self._keeps_lock = own_lock
        super().prepare(own_lock=own_lock, one_call=one_call)
        if not self._scripts or not all(self._scripts.values()):
            self._import_binding()

    @property
    def _llvm(self) -> Any:
        return self._binding or self._import_binding()

    def _import_binding(self) -> Any:
        with self._import_lock:
            if self._binding is None:
                with _importing():
                    binding = importlib.import_module("llvmlite.binding")
                runs = "RunNewModulePassManager" if self._has_pass_builder else "RunPassManager"
                for name in (runs, "TargetMachineEmitToMemory"):
                    self._time(getattr(binding.ffi.lib, f"LLVMPY_{name}"))
                if not self._keeps_lock:
                    with suppress(CannotLift):  # measured overlap shows whether it worked
                        lift(_LOCK)
                self._binding = binding
        return self._binding

    def _time(self, wrapper: Any) -> None:
        """Time a native call inside llvmlite's lock, so that waiting does not count as overlap."""
        native = wrapper._cfn

        def timed(*arguments: object) -> object:
            with self.clock:
                return native(*arguments)

        timed.argtypes = native.argtypes  # type: ignore[attr-defined]
        wrapper._cfn = timed

    def _write_script(self, script: Script, conditions: Conditions, is_bitcode: bool) -> None:
        is_opaque = getattr(self._package, "opaque_pointers_enabled", False)
        writer = LlvmliteWriter(self, script, self._function, is_opaque, self._has_pass_builder)
        try:
            writer.write(conditions, is_bitcode)
        except AttributeError:  # a release that lacks one of the functions
            raise Unfit from None

    def _function(self, name: str) -> Any:
        """The native function ``LLVMPY_<name>``, for use in a script.

        For an untested release it gets the argument types that the binding declares, so that a
        script which would pass too few arguments raises Unfit.
        """
        function = self._library[f"LLVMPY_{name}"]
        numbers = tuple(map(int, re.findall(r"[0-9]+", self.release or "")[:2]))
        if not _OLDEST_KNOWN <= numbers <= _NEWEST_KNOWN:
            function.argtypes = getattr(self._llvm.ffi.lib, f"LLVMPY_{name}").argtypes or ()
        return function

    def initialisers(self) -> list[Callable[[], object]]:
        parts = ("TargetInfos", "Targets", "TargetMCs", "AsmPrinters")
        return [self._library[f"LLVMPY_InitializeAll{part}"] for part in parts]

    def identify(self) -> Toolchain:
        try:
            self._llvm.Target.from_triple(DEFAULT_TRIPLE)
        except RuntimeError:
            raise ToolchainError(NO_NVPTX) from None
        return super().identify()

    def llvm_version(self) -> str | None:
        return ".".join(map(str, self._llvm.llvm_version_info))

    def set_options(self, options: tuple[str, ...]) -> None:
        for option in options:
            self._library.LLVMPY_SetCommandLine(b"ptxstress", option.encode())

    def new_context(self) -> Handle:
        return self._llvm.create_context()

    def dispose_context(self, context: Handle) -> None:
        context.close()

    def new_machine(self, triple: str = DEFAULT_TRIPLE) -> Handle:
        try:
            target = self._llvm.Target.from_triple(triple)
        except RuntimeError as error:
            raise no_target(str(error)) from None
        return target.create_target_machine(
            cpu=self.cpu, features=self.options.features, opt=self.opt, codemodel="default"
        )

    def dispose_machine(self, machine: Handle) -> None:
        machine.close()

    def parse(self, ir: bytes, context: Handle) -> Handle:
        try:
            if is_bitcode(ir):
                return self._llvm.parse_bitcode(ir, context)
            return self._llvm.parse_assembly(ir.decode(errors="replace"), context)
        except RuntimeError as error:
            raise unparsable(str(error).partition("\n")[2]) from None
        except UnicodeDecodeError as error:
            raise unparsable(error.object.decode(errors="replace")) from None

    def dispose_module(self, module: Handle) -> None:
        module.close()

    def verify(self, module: Handle) -> str | None:
        try:
            module.verify()
        except RuntimeError as error:
            return str(error)
        return None

    def get_triple(self, module: Handle) -> str:
        return str(module.triple)

    def set_triple(self, module: Handle, triple: str) -> None:
        module.triple = triple

    def print(self, module: Handle) -> str:
        return str(module)

    def optimise(self, module: Handle, machine: Handle, passes: str) -> None:
        level = standard_level(passes, "llvmlite")
        with machine.target_data as layout:
            module.data_layout = str(layout)
        llvm = self._llvm
        if self._has_pass_builder:
            with (
                llvm.create_pipeline_tuning_options(speed_level=level) as tuning,
                llvm.create_pass_builder(machine, tuning) as builder,
                builder.getModulePassManager() as manager,
            ):
                manager.run(module, builder)
            return
        with llvm.PassManagerBuilder() as builder, llvm.ModulePassManager() as manager:
            builder.opt_level = level
            if level in INLINE_THRESHOLDS:
                builder.inlining_threshold = INLINE_THRESHOLDS[level]
            machine.add_analysis_passes(manager)
            builder.populate(manager)
            manager.run(module)

    def emit(self, module: Handle, machine: Handle) -> bytes:
        # emit_assembly would decode the output, which a race can leave invalid as UTF-8.
        try:
            return bytes(machine._emit_to_memory(module, use_object=False))
        except RuntimeError as error:
            raise unemittable(str(error)) from None


def _root(toolchain: Toolchain) -> Path:
    return Path(str(toolchain.library)).parents[2]


def _import_package(root: Path) -> Any:
    """Import ``llvmlite`` from the folder ``root``, and nothing else from there."""
    spec = PathFinder.find_spec("llvmlite", [str(root)])
    if spec is None or spec.loader is None:
        raise ToolchainError(f"{root} holds no llvmlite package")
    # Old releases try pkg_resources, which is slow to import, and do without it.
    sys.modules.setdefault("pkg_resources", None)  # type: ignore[arg-type]
    with _importing():
        sys.modules["llvmlite"] = package = module_from_spec(spec)
        spec.loader.exec_module(package)
    return package


@contextmanager
def _importing() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        raise ToolchainError(f"cannot be imported: {first_line(str(error))}") from None
