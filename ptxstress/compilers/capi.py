"""The functions of LLVM's C API that a compile needs, with their ctypes signatures."""

import ctypes
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path
from typing import Any

from ptxstress.compilers.llvm import INLINE_THRESHOLDS, Handle, standard_level
from ptxstress.compilers.loader import home
from ptxstress.model.errors import ToolchainError
from ptxstress.toolchains import advice

RETURN_STATUS = 2
ASSEMBLY = 0
DEFAULT_MODEL = 0

_REF = c_void_p
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    # name: (result, *arguments)
    "ContextCreate": (_REF,),
    "ContextDispose": (None, _REF),
    "CreateMemoryBufferWithMemoryRangeCopy": (_REF, c_char_p, c_size_t, c_char_p),
    "CreatePassBuilderOptions": (_REF,),
    "CreatePassManager": (_REF,),
    "CreateTargetDataLayout": (_REF, _REF),
    "CreateTargetMachine": (_REF, _REF, c_char_p, c_char_p, c_char_p, c_int, c_int, c_int),
    "AddAnalysisPasses": (None, _REF, _REF),
    "DisposeErrorMessage": (None, _REF),
    "DisposeMemoryBuffer": (None, _REF),
    "DisposeMessage": (None, _REF),
    "DisposeModule": (None, _REF),
    "DisposePassBuilderOptions": (None, _REF),
    "DisposePassManager": (None, _REF),
    "DisposeTargetData": (None, _REF),
    "DisposeTargetMachine": (None, _REF),
    "GetBufferSize": (c_size_t, _REF),
    "GetBufferStart": (_REF, _REF),
    "GetErrorMessage": (_REF, _REF),
    "GetTarget": (c_char_p, _REF),
    "GetTargetFromTriple": (c_int, c_char_p, _REF, _REF),
    "GetVersion": (None, _REF, _REF, _REF),
    "InitializeNVPTXAsmPrinter": (None,),
    "InitializeNVPTXTarget": (None,),
    "InitializeNVPTXTargetInfo": (None,),
    "InitializeNVPTXTargetMC": (None,),
    "ModuleCreateWithNameInContext": (_REF, c_char_p, _REF),
    "ParseCommandLineOptions": (None, c_int, _REF, c_char_p),
    "ParseIRInContext": (c_int, _REF, _REF, _REF, _REF),
    "PassManagerBuilderCreate": (_REF,),
    "PassManagerBuilderDispose": (None, _REF),
    "PassManagerBuilderPopulateModulePassManager": (None, _REF, _REF),
    "PassManagerBuilderSetOptLevel": (None, _REF, c_uint),
    "PassManagerBuilderUseInlinerWithThreshold": (None, _REF, c_uint),
    "PrintModuleToString": (_REF, _REF),
    "RunPassManager": (c_int, _REF, _REF),
    "RunPasses": (_REF, _REF, c_char_p, _REF, _REF),
    "SetModuleDataLayout": (None, _REF, _REF),
    "SetTarget": (None, _REF, c_char_p),
    "TargetMachineEmitToMemoryBuffer": (c_int, _REF, _REF, c_int, _REF, _REF),
    "VerifyModule": (c_int, _REF, c_int, _REF),
    "WriteBitcodeToMemoryBuffer": (_REF, _REF),
}
_NOT_IN_A_COMPILE = frozenset({
    "DisposeErrorMessage", "DisposeMessage", "GetErrorMessage", "GetVersion",
    "ModuleCreateWithNameInContext", "ParseCommandLineOptions", "PrintModuleToString",
    "WriteBitcodeToMemoryBuffer",
    "InitializeNVPTXAsmPrinter", "InitializeNVPTXTarget", "InitializeNVPTXTargetInfo",
    "InitializeNVPTXTargetMC",
})  # fmt: skip

Call = Callable[..., Any]
"""``call(function, *arguments)`` makes a native call at once, or adds it to a script."""


class CApi:
    """``api.ContextCreate`` is ``LLVMContextCreate``, in the library or one that it depends on."""

    def __init__(self, path: str) -> None:
        self._library = ctypes.CDLL(path)

    def has(self, name: str) -> bool:
        return hasattr(self._library, f"LLVM{name}")

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if not self.has(name):
            raise ToolchainError(f"does not offer LLVM{name} of LLVM's C API; {advice.FUNCTION}")
        function = ctypes.CFUNCTYPE(*_SIGNATURES[name])((f"LLVM{name}", self._library))
        setattr(self, name, function)
        return function

    def homes(self) -> dict[str, Path]:
        """For each function that a compile calls, the library that defines it."""
        names = filter(self.has, _SIGNATURES.keys() - _NOT_IN_A_COMPILE)
        return {name: home(getattr(self, name)) for name in names}

    def optimise(self, module: Handle, machine: Handle, passes: str, call: Call, run: Call) -> Any:
        """Run the pipeline ``passes``. Returns its ``LLVMErrorRef``, or None if it cannot fail.

        The call that runs the passes is made with ``run``, and all the others with ``call``.
        """
        layout = call(self.CreateTargetDataLayout, machine)
        call(self.SetModuleDataLayout, module, layout)
        call(self.DisposeTargetData, layout)
        if self.has("RunPasses"):
            options = call(self.CreatePassBuilderOptions)
            error = run(self.RunPasses, module, passes.encode(), machine, options)
            call(self.DisposePassBuilderOptions, options)
            return error
        level = standard_level(passes, "this LLVM's C API")
        manager, builder = call(self.CreatePassManager), call(self.PassManagerBuilderCreate)
        call(self.AddAnalysisPasses, machine, manager)
        call(self.PassManagerBuilderSetOptLevel, builder, level)
        if level in INLINE_THRESHOLDS:
            call(self.PassManagerBuilderUseInlinerWithThreshold, builder, INLINE_THRESHOLDS[level])
        call(self.PassManagerBuilderPopulateModulePassManager, builder, manager)
        run(self.RunPassManager, manager, module)
        call(self.PassManagerBuilderDispose, builder)
        call(self.DisposePassManager, manager)
        return None

    def take_message(self, message: c_void_p | int) -> str:
        """Read a string that LLVM allocated, and free it."""
        if not message:
            return ""
        text = ctypes.string_at(message).decode(errors="replace")
        self.DisposeMessage(message)
        return text

    def take_error(self, error: int) -> str:
        """Read the message of an ``LLVMErrorRef``, and free both."""
        message = self.GetErrorMessage(error)
        text = ctypes.string_at(message).decode(errors="replace")
        self.DisposeErrorMessage(message)
        return text

    def take_buffer(self, buffer: c_void_p | int) -> bytes:
        """Read a memory buffer, and free it."""
        data = ctypes.string_at(self.GetBufferStart(buffer), self.GetBufferSize(buffer))
        self.DisposeMemoryBuffer(buffer)
        return data
