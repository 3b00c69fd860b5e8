"""Any release of llvmlite, with its global lock lifted unless a trial asks for it."""

import importlib
import sys
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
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
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import is_bitcode
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain


class _NoLock(nullcontext[None]):
    """Stands in for llvmlite's RLock, which releases use directly or through ``with``."""

    def acquire(self) -> None:
        pass

    def release(self) -> None:
        pass


class Llvmlite(LlvmCompiler):
    abilities = replace(LlvmCompiler.abilities, has_own_lock=True)
    reproducer = "llvmlite.py"

    def __init__(self, toolchain: Toolchain, options: CompileOptions) -> None:
        super().__init__(toolchain, options)
        self._llvm = _import_binding(_root(toolchain))
        self._lib = self._llvm.ffi.lib
        self.release = getattr(sys.modules["llvmlite"], "__version__", None)
        runs = "RunNewModulePassManager" if self._has_pass_builder else "RunPassManager"
        for name in (runs, "TargetMachineEmitToMemory"):
            self._time(getattr(self._lib, f"LLVMPY_{name}"))

    @classmethod
    def reproducer_values(cls, toolchain: Toolchain, options: CompileOptions) -> dict[str, object]:
        return super().reproducer_values(toolchain, options) | {"root": str(_root(toolchain))}

    @property
    def _has_pass_builder(self) -> bool:
        return hasattr(self._llvm, "create_pass_builder")

    def lift_lock(self) -> None:
        """Let calls into LLVM overlap. Only measured overlap shows that this took effect."""
        lock = self._lib._lock
        if hasattr(lock, "_lock"):
            # Every wrapped function holds the outer object, so replacing that would do nothing.
            lock._lock = _NoLock()
        else:
            self._lib._lock = _NoLock()
            for function in self._lib._fntab.values():
                function._lock = self._lib._lock

    def _time(self, wrapper: Any) -> None:
        """Put the clock inside llvmlite's lock, where waiting for it cannot pass for overlap."""
        native = wrapper._cfn

        def timed(*arguments: object) -> object:
            with self.clock:
                return native(*arguments)

        timed.__wrapped__ = native  # type: ignore[attr-defined]
        wrapper._cfn = timed

    def _write_script(self, script: Script, conditions: Conditions, is_bitcode: bool) -> None:
        try:
            LlvmliteWriter(self, script, self._llvm).write(conditions, is_bitcode)
        except AttributeError:  # a release that lacks one of the functions
            raise Unfit from None

    def initialisers(self) -> list[Callable[[], object]]:
        parts = ("TargetInfos", "Targets", "TargetMCs", "AsmPrinters")
        return [getattr(self._lib, f"LLVMPY_InitializeAll{part}")._cfn for part in parts]

    def initialise(self) -> None:
        super().initialise()
        try:
            self._llvm.Target.from_triple(DEFAULT_TRIPLE)
        except RuntimeError:
            raise ToolchainError(NO_NVPTX) from None

    def llvm_version(self) -> str | None:
        return ".".join(map(str, self._llvm.llvm_version_info))

    def set_options(self, options: tuple[str, ...]) -> None:
        for option in options:
            self._llvm.set_option("ptxstress", option)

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


def _import_binding(root: Path) -> Any:
    """Import ``llvmlite.binding`` from the folder ``root``, and nothing else from there."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    spec = PathFinder.find_spec("llvmlite", [str(root)])
    if spec is None or spec.loader is None:
        raise ToolchainError(f"{root} holds no llvmlite package")
    # Old releases try pkg_resources, which is slow to import, and do without it.
    sys.modules.setdefault("pkg_resources", None)  # type: ignore[arg-type]
    try:
        with warnings.catch_warnings(action="ignore"):
            sys.modules["llvmlite"] = package = module_from_spec(spec)
            spec.loader.exec_module(package)
            return importlib.import_module("llvmlite.binding")
    except Exception as error:
        raise ToolchainError(f"cannot be imported: {first_line(str(error))}") from None
