"""The script of an LLVM compile. It makes the calls of ``LlvmCompiler``, in the same order."""

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from ptxstress.compilers.base import Conditions
from ptxstress.compilers.capi import ASSEMBLY, DEFAULT_MODEL, RETURN_STATUS, CApi
from ptxstress.compilers.llvm import (
    DEFAULT_TRIPLE,
    INLINE_THRESHOLDS,
    LlvmCompiler,
    bad_pipeline,
    no_target,
    not_nvptx,
    standard_level,
    unemittable,
    unparsable,
    unverifiable,
)
from ptxstress.compilers.one_call.script import BOOL, INT, LIBC, POINTER, Failure, Script, Slot


class _Writer(ABC):
    def __init__(self, compiler: LlvmCompiler, script: Script) -> None:
        self.compiler, self.script = compiler, script
        self.message = script.slot()
        self.target = compiler.cpu.encode(), compiler.options.features.encode(), compiler.opt

    def write(self, conditions: Conditions, is_bitcode: bool) -> None:
        script = self.script
        if conditions.lock == "compile":
            script.hold_lock()
        module = self.parse(is_bitcode)
        self.verify(module)
        machine = self.new_machine(self._nvptx_triple(module))
        if conditions.lock == "emit":
            script.hold_lock()
        script.start_clock()
        if passes := self.compiler.options.passes or conditions.passes:
            self.optimise(module, machine, passes)
        if not conditions.abandon:
            self.emit(module, machine)

    def _nvptx_triple(self, module: Slot) -> Slot:
        script, triple = self.script, self.get_triple(module)
        with script.when(script.call(LIBC.strncmp, triple, b"nvptx", 5), INT):
            with (
                script.when(script.call(LIBC.strcspn, triple, b"-"), POINTER),
                script.when(script.call(LIBC.strncmp, triple, b"unknown-", 8), INT),
                script.when(script.call(LIBC.strcmp, triple, b"unknown"), INT),
            ):
                copy = script.call(LIBC.strdup, triple, into=script.output)
                script.fail(lambda slots: not_nvptx(_text(slots[copy.number])))
            self.set_triple(module, DEFAULT_TRIPLE.encode())
        return self.get_triple(module)

    def failure(self, error: Callable[[str], Exception]) -> Failure:
        """A Failure that passes LLVM's error message to ``error``."""
        return lambda slots: error(self.take_message(slots[self.message.number]))

    @abstractmethod
    def take_message(self, message: int) -> str: ...

    @abstractmethod
    def parse(self, is_bitcode: bool) -> Slot: ...

    @abstractmethod
    def verify(self, module: Slot) -> None: ...

    @abstractmethod
    def get_triple(self, module: Slot) -> Slot: ...

    @abstractmethod
    def set_triple(self, module: Slot, triple: bytes) -> None: ...

    @abstractmethod
    def new_machine(self, triple: Slot) -> Slot: ...

    @abstractmethod
    def optimise(self, module: Slot, machine: Slot, passes: str) -> None: ...

    @abstractmethod
    def emit(self, module: Slot, machine: Slot) -> None: ...


class CApiWriter(_Writer):
    def __init__(self, compiler: LlvmCompiler, script: Script, api: CApi) -> None:
        super().__init__(compiler, script)
        self.api = api

    def take_message(self, message: int) -> str:
        return self.api.take_message(message)

    def parse(self, is_bitcode: bool) -> Slot:
        api, script, module = self.api, self.script, self.script.slot()
        context = script.call(api.ContextCreate)
        script.defer(api.ContextDispose, context)
        copy = api.CreateMemoryBufferWithMemoryRangeCopy
        buffer = script.call(copy, script.input, script.size, b"module")
        results = module.address, self.message.address
        failed = script.call(api.ParseIRInContext, context, buffer, *results)
        script.fail_if(failed, INT, self.failure(unparsable))
        script.defer(api.DisposeModule, module)
        return module

    def verify(self, module: Slot) -> None:
        api, script = self.api, self.script
        with script.when(script.call(api.VerifyModule, module, RETURN_STATUS, 0), INT):
            script.call(api.VerifyModule, module, RETURN_STATUS, self.message.address)
            script.fail(self.failure(unverifiable))

    def get_triple(self, module: Slot) -> Slot:
        return self.script.call(self.api.GetTarget, module)

    def set_triple(self, module: Slot, triple: bytes) -> None:
        self.script.call(self.api.SetTarget, module, triple)

    def new_machine(self, triple: Slot) -> Slot:
        api, script, target = self.api, self.script, self.script.slot()
        failed = script.call(api.GetTargetFromTriple, triple, target.address, self.message.address)
        script.fail_if(failed, INT, self.failure(no_target))
        models = DEFAULT_MODEL, DEFAULT_MODEL
        machine = script.call(api.CreateTargetMachine, target, triple, *self.target, *models)
        script.defer(api.DisposeTargetMachine, machine)
        return machine

    def optimise(self, module: Slot, machine: Slot, passes: str) -> None:
        api, script = self.api, self.script
        if error := api.optimise(module, machine, passes, script.call, script.call):
            script.fail_if(
                error,
                POINTER,
                lambda slots: bad_pipeline(passes, api.take_error(slots[error.number])),
            )

    def emit(self, module: Slot, machine: Slot) -> None:
        api, script, buffer = self.api, self.script, self.script.slot()
        emit, results = api.TargetMachineEmitToMemoryBuffer, (self.message.address, buffer.address)
        failed = script.call(emit, machine, module, ASSEMBLY, *results)
        script.fail_if(failed, INT, self.failure(unemittable))
        script.defer(api.DisposeMemoryBuffer, buffer)
        script.copy_output(
            script.call(api.GetBufferStart, buffer), script.call(api.GetBufferSize, buffer)
        )


class LlvmliteWriter(_Writer):
    """Passes the most arguments that any llvmlite release takes. Older ones ignore the extras."""

    def __init__(
        self,
        compiler: LlvmCompiler,
        script: Script,
        function: Callable[[str], Any],
        has_opaque_pointers: bool,
        has_pass_builder: bool,
    ) -> None:
        super().__init__(compiler, script)
        self.function = function
        self.has_opaque_pointers, self.has_pass_builder = has_opaque_pointers, has_pass_builder

    def call(self, name: str, *operands: Any) -> Slot:
        return self.script.call(self.function(name), *operands)

    def take_message(self, message: int) -> str:
        text = _text(message)
        self.function("DisposeString")(ctypes.c_char_p(message))
        return text

    def parse(self, is_bitcode: bool) -> Slot:
        script = self.script
        context = self.call("ContextCreate", int(self.has_opaque_pointers))
        script.defer(self.function("ContextDispose"), context)
        if is_bitcode:
            source = script.input, script.size
            module = self.call("ParseBitcode", context, *source, self.message.address)
        else:
            module = self.call("ParseAssembly", context, script.input, self.message.address)
        script.fail_if(self.message, POINTER, self.failure(unparsable))
        script.defer(self.function("DisposeModule"), module)
        return module

    def verify(self, module: Slot) -> None:
        failed = self.call("VerifyModule", module, self.message.address)
        self.script.fail_if(failed, BOOL, self.failure(unverifiable))
        self.call("DisposeString", self.message)

    def get_triple(self, module: Slot) -> Slot:
        triple = self.script.slot()
        self.call("GetTarget", module, triple.address)
        return triple

    def set_triple(self, module: Slot, triple: bytes) -> None:
        self.call("SetTarget", module, triple)

    def new_machine(self, triple: Slot) -> Slot:
        target = self.call("GetTargetFromTriple", triple, self.message.address)
        self.script.fail_if(target, POINTER, self.failure(no_target), is_set=False)
        models, print_mc, jit, abi = (b"default", b"default"), 0, 0, b""
        machine = self.call(
            "CreateTargetMachine", target, triple, *self.target, *models, print_mc, jit, abi
        )
        self.script.defer(self.function("DisposeTargetMachine"), machine)
        return machine

    def optimise(self, module: Slot, machine: Slot, passes: str) -> None:
        level, call, text = standard_level(passes, "llvmlite"), self.call, self.script.slot()
        layout = call("CreateTargetMachineData", machine)
        call("CopyStringRepOfTargetData", layout, text.address)
        call("SetDataLayout", module, text)
        call("DisposeString", text)
        call("DisposeTargetData", layout)
        if self.has_pass_builder:
            tuning, size_level = call("CreatePipelineTuningOptions"), 0
            builder = call("CreatePassBuilder", machine, tuning)
            manager = call("buildPerModuleDefaultPipeline", builder, level, size_level)
            call("RunNewModulePassManager", manager, module, builder)
            call("DisposeNewModulePassManger", manager)
            call("DisposePassBuilder", builder)
            call("DisposePipelineTuningOptions", tuning)
            return
        builder, manager = call("PassManagerBuilderCreate"), call("CreatePassManager")
        call("PassManagerBuilderSetOptLevel", builder, level)
        if level in INLINE_THRESHOLDS:
            call("PassManagerBuilderUseInlinerWithThreshold", builder, INLINE_THRESHOLDS[level])
        call("AddAnalysisPasses", machine, manager)
        call("PassManagerBuilderPopulateModulePassManager", builder, manager)
        call("RunPassManager", manager, module)
        call("DisposePassManager", manager)
        call("PassManagerBuilderDispose", builder)

    def emit(self, module: Slot, machine: Slot) -> None:
        as_object = 0
        results = as_object, self.message.address
        buffer = self.call("TargetMachineEmitToMemory", machine, module, *results)
        self.script.fail_if(buffer, POINTER, self.failure(unemittable), is_set=False)
        self.script.defer(self.function("DisposeMemoryBuffer"), buffer)
        self.script.copy_output(
            self.call("GetBufferStart", buffer), self.call("GetBufferSize", buffer)
        )


def _text(address: int) -> str:
    return ctypes.string_at(address).decode(errors="replace") if address else ""
