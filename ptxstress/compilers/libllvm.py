"""Any shared library that offers LLVM's C API."""

import operator
from collections.abc import Callable
from ctypes import byref, c_char_p, c_uint, c_void_p
from dataclasses import replace
from pathlib import Path

from ptxstress.compilers.base import Conditions
from ptxstress.compilers.bitcode import producer_version
from ptxstress.compilers.capi import ASSEMBLY, DEFAULT_MODEL, RETURN_STATUS, CApi
from ptxstress.compilers.llvm import (
    DEFAULT_TRIPLE,
    NO_NVPTX,
    Handle,
    LlvmCompiler,
    bad_pipeline,
    no_target,
    unemittable,
    unparsable,
)
from ptxstress.compilers.one_call.llvm import CApiWriter
from ptxstress.compilers.one_call.script import Script
from ptxstress.model.errors import ToolchainError
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.toolchains import advice


class LibLlvm(LlvmCompiler):
    reproducer = "llvm.c"

    def __init__(self, toolchain: Toolchain, options: CompileOptions) -> None:
        super().__init__(toolchain, options)
        self._api = CApi(str(toolchain.library))
        if not all(map(self._api.has, ("ContextCreate", "TargetMachineEmitToMemoryBuffer"))):
            way = advice.for_library(Path(str(toolchain.library)))
            raise ToolchainError(f"does not offer LLVM's C API; {way}")
        if not self._api.has("InitializeNVPTXTarget"):
            raise ToolchainError(NO_NVPTX)

    def initialisers(self) -> list[Callable[[], object]]:
        parts = ("TargetInfo", "Target", "TargetMC", "AsmPrinter")
        return [getattr(self._api, f"InitializeNVPTX{part}") for part in parts]

    def identify(self) -> Toolchain:
        homes = self._api.homes()
        if any(home.samefile(str(self.toolchain.library)) for home in homes.values()):
            return super().identify()
        return replace(super().identify(), ran=str(homes["TargetMachineEmitToMemoryBuffer"]))

    def llvm_version(self) -> str | None:
        api = self._api
        if api.has("GetVersion"):
            parts = [c_uint() for _ in range(3)]
            api.GetVersion(*map(byref, parts))
            return ".".join(str(part.value) for part in parts)
        if not api.has("WriteBitcodeToMemoryBuffer"):
            return None
        context = self.new_context()
        module = api.ModuleCreateWithNameInContext(b"", context)
        bitcode = api.take_buffer(api.WriteBitcodeToMemoryBuffer(module))
        self.dispose_module(module)
        self.dispose_context(context)
        return producer_version(bitcode)

    def _write_script(self, script: Script, conditions: Conditions, is_bitcode: bool) -> None:
        CApiWriter(self, script, self._api).write(conditions, is_bitcode)

    def set_options(self, options: tuple[str, ...]) -> None:
        if options:
            words = [b"ptxstress", *map(str.encode, options)]
            self._api.ParseCommandLineOptions(len(words), (c_char_p * len(words))(*words), b"")

    def new_context(self) -> Handle:
        return self._api.ContextCreate()

    def dispose_context(self, context: Handle) -> None:
        self._api.ContextDispose(context)

    def new_machine(self, triple: str = DEFAULT_TRIPLE) -> Handle:
        target, message = c_void_p(), c_void_p()
        if self._api.GetTargetFromTriple(triple.encode(), byref(target), byref(message)):
            raise no_target(self._api.take_message(message))
        strings = (triple.encode(), self.cpu.encode(), self.options.features.encode())
        return self._api.CreateTargetMachine(
            target, *strings, self.opt, DEFAULT_MODEL, DEFAULT_MODEL
        )

    def dispose_machine(self, machine: Handle) -> None:
        self._api.DisposeTargetMachine(machine)

    def parse(self, ir: bytes, context: Handle) -> Handle:
        buffer = self._api.CreateMemoryBufferWithMemoryRangeCopy(ir, len(ir), b"module")
        module, message = c_void_p(), c_void_p()
        if self._api.ParseIRInContext(context, buffer, byref(module), byref(message)):
            raise unparsable(self._api.take_message(message))
        return module

    def dispose_module(self, module: Handle) -> None:
        self._api.DisposeModule(module)

    def verify(self, module: Handle) -> str | None:
        if not self._api.VerifyModule(module, RETURN_STATUS, None):
            return None
        message = c_void_p()
        self._api.VerifyModule(module, RETURN_STATUS, byref(message))
        return self._api.take_message(message)

    def get_triple(self, module: Handle) -> str:
        triple: bytes = self._api.GetTarget(module)
        return triple.decode(errors="replace")

    def set_triple(self, module: Handle, triple: str) -> None:
        self._api.SetTarget(module, triple.encode())

    def print(self, module: Handle) -> str:
        return self._api.take_message(self._api.PrintModuleToString(module))

    def optimise(self, module: Handle, machine: Handle, passes: str) -> None:
        if error := self._api.optimise(module, machine, passes, operator.call, self._timed):
            raise bad_pipeline(passes, self._api.take_error(error))

    def _timed(self, function: Callable[..., object], *arguments: object) -> object:
        with self.clock:
            return function(*arguments)

    def emit(self, module: Handle, machine: Handle) -> bytes:
        buffer, message = c_void_p(), c_void_p()
        emit = self._api.TargetMachineEmitToMemoryBuffer
        if self._timed(emit, machine, module, ASSEMBLY, byref(message), byref(buffer)):
            raise unemittable(self._api.take_message(message))
        return self._api.take_buffer(buffer)
