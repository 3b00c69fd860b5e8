"""NVIDIA's libNVVM, the compiler behind Numba and NVRTC."""

import ctypes
import re
from ctypes import byref, c_int, c_size_t, c_void_p
from functools import cache

from ptxstress.compilers.base import NVIDIA_CPUS, Compiler, Conditions, Rejected, refuse_options
from ptxstress.compilers.llvm import DEFAULT_TRIPLE, first_line
from ptxstress.ir import nvvm_flags
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import is_bitcode
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Abilities, Toolchain
from ptxstress.toolchains import nvidia
from ptxstress.toolchains.c_calls import fetch, fetch_all, release, strings, why_it_failed

_LAYOUT = (
    b"e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128"
    b"-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
)
_INVALID_OPTION = 7
_INPUT_LTO_IR = 3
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
        self._nvvm = ctypes.CDLL(str(toolchain.library))
        self._flags = cache(lambda ir: _flags(options, self.cpu, ir))
        versions = [c_int() for _ in range(4)]
        self._nvvm.nvvmIRVersion(*map(byref, versions))
        self._ir_version = b", ".join(b"i32 %d" % version.value for version in versions)

    @classmethod
    def reproducer_values(cls, toolchain: Toolchain, options: CompileOptions) -> dict[str, object]:
        flags = _flags(options, toolchain.cpu_for(options.cpu), b"")
        return {"flags": flags, "triple": DEFAULT_TRIPLE, "layout": _LAYOUT.decode()}

    @staticmethod
    def names_its_target(ir: bytes) -> bool:
        return any(flag.startswith("-arch=") for flag in nvvm_flags.read(ir))

    def _compile(self, ir: bytes, conditions: Conditions) -> bytes:
        with self.holding(bool(conditions.lock)):
            return self._run_program(ir)

    def _run_program(self, ir: bytes) -> bytes:
        nvvm, program, flags = self._nvvm, c_void_p(), self._flags(ir)
        ir = ir if is_bitcode(ir) else self._with_headers(ir)
        self._check(nvvm.nvvmCreateProgram(byref(program)), program)
        try:
            added = nvvm.nvvmAddModuleToProgram(program, ir, c_size_t(len(ir)), b"module")
            self._check(added, program)
            with self.clock:
                status = nvvm.nvvmCompileProgram(program, len(flags), strings(flags))
            self._check(status, program)
            if "-gen-lto" in flags:
                return _linked(fetch_all(nvvm, "nvvmGetCompiledResult", program), flags)
            return fetch(self._nvvm, "nvvmGetCompiledResult", program)
        finally:
            nvvm.nvvmDestroyProgram(byref(program))

    def _with_headers(self, ir: bytes) -> bytes:
        """Add the triple, layout and IR version that libNVVM demands, keeping the line numbers."""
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
        reason = why_it_failed(self._nvvm, "nvvm", status, program).partition("\n")[0]
        if status == _INVALID_OPTION:
            raise ToolchainError(f"a setting cannot be honoured: {reason}")
        raise Rejected(f"refused by libNVVM: {reason}")


def _flags(options: CompileOptions, cpu: str, ir: bytes) -> list[str]:
    """libNVVM's flags: those that a captured module records, overridden by the user's settings."""
    architecture = f"-arch={cpu.replace('sm_', 'compute_')}"
    level = [] if options.opt is None else [f"-opt={options.opt}"]
    given = [architecture] * bool(options.cpu) + [*options.llvm_options, *level]
    defaults = {flag.partition("=")[0]: flag for flag in (architecture, *nvvm_flags.read(ir))}
    names = {flag.partition("=")[0] for flag in given}
    return [flag for name, flag in defaults.items() if name not in names] + given


@cache
def _linker() -> ctypes.CDLL:
    try:
        return max(
            (ctypes.CDLL(str(path)) for path in nvidia.libraries("nvJitLink")),
            key=lambda library: release(library, "nvJitLinkVersion"),
        )
    except (OSError, ValueError, AttributeError):
        raise Rejected("has the option -gen-lto, which takes nvJitLink to get PTX") from None


def _linked(lto_ir: bytes, flags: list[str]) -> bytes:
    """Turn the LTO IR that ``-gen-lto`` gives into PTX with nvJitLink, as Numba does."""
    linker, link = _linker(), c_void_p()
    architecture = next(flag for flag in flags if flag.startswith("-arch="))
    options = [architecture.replace("compute_", "sm_"), "-lto", "-ptx", "-no-cache"]
    try:
        status = (
            linker.nvJitLinkCreate(byref(link), len(options), strings(options))
            or linker.nvJitLinkAddData(
                link, _INPUT_LTO_IR, lto_ir, c_size_t(len(lto_ir)), b"module"
            )
            or linker.nvJitLinkComplete(link)
        )
        if status:
            log = fetch(linker, "nvJitLinkGetErrorLog", link).decode(errors="replace")
            raise Rejected(f"refused by nvJitLink: {first_line(log) or status}")
        return fetch(linker, "nvJitLinkGetLinkedPtx", link)
    finally:
        if link:
            linker.nvJitLinkDestroy(byref(link))
