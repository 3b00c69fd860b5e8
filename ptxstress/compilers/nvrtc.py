"""NVIDIA's NVRTC, from CUDA C++ to PTX, with its cache off."""

import re
from ctypes import byref, c_void_p
from dataclasses import replace
from pathlib import Path

from ptxstress.compilers.base import NVIDIA_CPUS, Compiler, Conditions, Rejected, refuse_options
from ptxstress.model.errors import ToolchainError
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Abilities, Toolchain
from ptxstress.toolchains.c_calls import fetch, release, strings, why_it_failed
from ptxstress.toolchains.nvidia import load_nvrtc, without_a_cache

_INVALID_OPTION = 5
ORIGIN = re.compile(rb'\A#line 1 "([^"\n]+)"\n')
"""The first line of a source that came from a file. NVRTC looks for headers beside that file."""
_ARCHITECTURE = re.compile(r"--?(arch|gpu-architecture)\b")


class Nvrtc(Compiler):
    abilities = Abilities(takes="cuda", takes_target=True)
    reproducer = "nvrtc.c"
    default_cpus = NVIDIA_CPUS

    def __init__(self, toolchain: Toolchain, options: CompileOptions) -> None:
        super().__init__(toolchain, options)
        why = "NVRTC has no such setting; give its own flags with --llvm-option"
        refuse_options(options, ("features", "opt", "passes"), why)
        for flag in filter(_ARCHITECTURE.match, options.llvm_options):
            raise ToolchainError(f"--llvm-option {flag} cannot be honoured: give it as --cpu")
        self._nvrtc = load_nvrtc(Path(str(toolchain.library)))
        self.release = "{}.{}".format(*release(self._nvrtc, "nvrtcVersion"))
        flags = _flags(replace(toolchain, release=self.release), replace(options, cpu=self.cpu))
        self._flags = strings(flags)

    @classmethod
    def reproducer_values(cls, toolchain: Toolchain, options: CompileOptions) -> dict[str, object]:
        return {"flags": _flags(toolchain, options)}

    def _compile(self, ir: bytes, conditions: Conditions) -> bytes:
        nvrtc, program = self._nvrtc, c_void_p()
        name = origin[1] if (origin := ORIGIN.match(ir)) else b"module.cu"
        with self.holding(bool(conditions.lock)):
            self._check(nvrtc.nvrtcCreateProgram(byref(program), ir, name, 0, None, None), program)
            try:
                with self.clock:
                    status = nvrtc.nvrtcCompileProgram(program, len(self._flags), self._flags)
                self._check(status, program)
                if ptx := fetch(self._nvrtc, "nvrtcGetPTX", program):
                    return ptx
                raise ToolchainError("with these flags NVRTC makes no PTX")
            finally:
                nvrtc.nvrtcDestroyProgram(byref(program))

    def _check(self, status: int, program: c_void_p) -> None:
        if not status:
            return
        lines = why_it_failed(self._nvrtc, "nvrtc", status, program).splitlines()
        reason = next((line for line in lines if re.search(r"\berror\b.*:", line)), lines[0])
        if status == _INVALID_OPTION:
            raise ToolchainError(f"a setting cannot be honoured: {reason}")
        raise Rejected(f"refused by NVRTC: {reason}")


def _flags(toolchain: Toolchain, options: CompileOptions) -> list[str]:
    """NVRTC's flags. With ``compute_XX`` it stops at PTX. CUDA's headers come after the user's."""
    prefix = Path(str(toolchain.library)).parents[1]
    headers = (prefix / "include", prefix.parent / "cuda_runtime" / "include")
    major, minor = map(int, (toolchain.release or "0.0").split("."))
    return [
        f"-arch={str(options.cpu).replace('sm_', 'compute_')}",
        *without_a_cache((major, minor)),
        *options.llvm_options,
        *(f"-I{folder}" for folder in headers if (folder / "cuda_fp16.h").is_file()),
    ]
