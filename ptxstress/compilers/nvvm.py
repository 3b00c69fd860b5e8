"""NVIDIA's libNVVM, the compiler behind Numba and NVRTC."""

import ctypes
import re
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from dataclasses import replace

from ptxstress.compilers.base import NVIDIA_CPUS, Compiler, Conditions, Rejected, refuse_options
from ptxstress.compilers.llvm import DEFAULT_TRIPLE
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import is_bitcode
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Abilities, Toolchain
from ptxstress.toolchains.c_calls import fetch

_LAYOUT = (
    b"e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128"
    b"-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
)
_OUT_OF_MEMORY = 1
_INVALID_OPTION = 7
_SPARE_METADATA = 999_999_999


class Nvvm(Compiler):
    abilities = Abilities(takes_target=True)
    reproducer = "nvvm.c"
    default_cpus = NVIDIA_CPUS

    def __init__(self, toolchain: Toolchain, options: CompileOptions) -> None:
        super().__init__(toolchain, options)
        refuse_options(options, ("features", "passes"), "libNVVM has no such setting")
        if options.opt not in (None, 0, 3):
            raise ToolchainError(f"--opt {options.opt} cannot be honoured: libNVVM takes 0 or 3")
        try:
            self._nvvm = ctypes.CDLL(str(toolchain.library))
            self._nvvm.nvvmGetErrorString.restype = c_char_p
        except (OSError, AttributeError) as error:
            raise ToolchainError(f"cannot be loaded: {error}") from None
        flags = _flags(replace(options, cpu=self.cpu))
        self._flags = (c_char_p * len(flags))(*map(str.encode, flags))
        versions = [c_int() for _ in range(4)]
        self._nvvm.nvvmIRVersion(*map(byref, versions))
        self._ir_version = b", ".join(b"i32 %d" % version.value for version in versions)

    @classmethod
    def reproducer_values(cls, toolchain: Toolchain, options: CompileOptions) -> dict[str, object]:
        return {"flags": _flags(options), "triple": DEFAULT_TRIPLE, "layout": _LAYOUT.decode()}

    def _compile(self, ir: bytes, conditions: Conditions) -> bytes:
        with self.holding(bool(conditions.lock)):
            return self._run_program(ir)

    def _run_program(self, ir: bytes) -> bytes:
        nvvm, program = self._nvvm, c_void_p()
        ir = ir if is_bitcode(ir) else self._with_headers(ir)
        self._check(nvvm.nvvmCreateProgram(byref(program)), program)
        try:
            added = nvvm.nvvmAddModuleToProgram(program, ir, c_size_t(len(ir)), b"module")
            self._check(added, program)
            with self.clock:
                status = nvvm.nvvmCompileProgram(program, len(self._flags), self._flags)
            self._check(status, program)
            return fetch(self._nvvm, "nvvmGetCompiledResult", program)
        finally:
            nvvm.nvvmDestroyProgram(byref(program))

    def _with_headers(self, ir: bytes) -> bytes:
        """Add what libNVVM demands and LLVM does not, without moving any line."""
        if not re.search(rb"^\s*target\s+triple", ir, re.MULTILINE):
            ir = b'target triple = "nvptx64-nvidia-cuda" ' + ir
        if not re.search(rb"^\s*target\s+datalayout", ir, re.MULTILINE):
            ir = b'target datalayout = "%s" ' % _LAYOUT + ir
        if b"!nvvmir.version" not in ir:
            node = b"!%d" % _SPARE_METADATA
            ir += b"\n!nvvmir.version = !{%s}\n%s = !{%s}\n" % (node, node, self._ir_version)
        return ir

    def _check(self, status: int, program: c_void_p) -> None:
        if not status:
            return
        if status == _OUT_OF_MEMORY:
            raise MemoryError
        log = fetch(
            self._nvvm, "nvvmGetProgramLog", program
        ).strip() or self._nvvm.nvvmGetErrorString(status)
        reason = log.decode(errors="replace").partition("\n")[0]
        if status == _INVALID_OPTION:
            raise ToolchainError(f"a setting cannot be honoured: {reason}")
        raise Rejected(f"refused by libNVVM: {reason}")


def _flags(options: CompileOptions) -> list[str]:
    architecture = str(options.cpu).replace("sm_", "compute_")
    level = [] if options.opt is None else [f"-opt={options.opt}"]
    return [f"-arch={architecture}", *options.llvm_options, *level]
