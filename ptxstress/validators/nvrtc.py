"""The ``nvrtc`` validator: PTX checked as inline assembly, since NVRTC takes only CUDA C++.

The assembly closes the kernel that holds it, states the file's code at module scope, and opens
another kernel for the compiler to close. NVRTC writes a header of its own in place of the file's.
"""

import ctypes
import re
from dataclasses import replace

from ptxstress.model.diagnostics import Diagnostic
from ptxstress.ptx import summary
from ptxstress.validators import jit_support, ptxas_log
from ptxstress.validators.jit_support import NotChecked
from ptxstress.validators.ptxas_log import Attempt

_NAME, _TITLE = "nvrtc", "NVRTC"
_INVALID_OPTION = 5
_OPENING = "ret; } // the file starts on the next line\n"
_CLOSING = "\n.visible .entry ptxstress_tail_() {"
_HEADER = re.compile(
    r"\s*+\.version\s*+\d+\.\d+\s*+\.target\s++(?P<target>\w++(?:\s*+,\s*+\w++)*+)"
    r"(?:\s*+\.address_size\s++(?P<bits>32|64)\b)?"
)
_WITHDRAWN = re.compile(r"from PTX ISA version (\d+)\.(\d+)")
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": '\\n"\n"', "\r": "\\r", "?": "\\?"})


def check(text: str) -> list[Diagnostic]:
    """The JIT's errors and warnings, or one note if it is missing or cannot take ``text``."""
    return jit_support.check_with_library(_NAME, "nvrtc", _judge, text)


def _judge(library: ctypes.CDLL, code: str) -> list[Diagnostic]:
    header, version = _HEADER.match(code), summary.version(code)
    if header is None or version is None or jit_support.target(code) is None:
        return ptxas_log.missing_header(_NAME)
    if header["bits"] == "32" or "texmode_independent" in header["target"]:
        raise NotChecked("NVRTC takes only 64-bit addresses and the unified texture mode")
    body = "\n" * header[0].count("\n") + code[header.end() :]
    attempt, generated = _compile_for_any(library, body, jit_support.architectures(code))
    known = summary.version(generated)
    if known and version > known:
        raise ptxas_log.too_old(_TITLE, version, known)
    found = ptxas_log.diagnostics(_NAME, _TITLE, attempt, code)
    for diagnostic in found:
        withdrawn = diagnostic.severity == "error" and _WITHDRAWN.search(diagnostic.message)
        if withdrawn and version < (int(withdrawn[1]), int(withdrawn[2])):
            raise NotChecked(f"NVRTC cannot keep the file's .version ({diagnostic.message})")
    offset = generated.partition(_OPENING)[0].count("\n") + 1
    last = code.rstrip().count("\n") + 1
    return [replace(d, line=d.line and max(1, min(d.line - offset, last))) for d in found]


def _compile_for_any(
    library: ctypes.CDLL, body: str, architectures: list[str]
) -> tuple[Attempt, str]:
    assembly = (_OPENING + body + _CLOSING).translate(_ESCAPES)
    source = f'extern "C" __global__ void ptxstress_head_() {{ asm volatile("{assembly}"); }}\n'
    for architecture in architectures:
        # With a virtual architecture (compute_NN) ptxas would not run at all.
        options = [f"-arch={architecture}", "-rdc=true"]
        status, attempt, generated = _compile(library, source, [*options, "-Xptxas=-O0"])
        if status == _INVALID_OPTION:
            continue
        if attempt.failed_after_parsing:
            _, attempt, generated = _compile(library, source, options)
        return attempt, generated
    raise ptxas_log.no_architecture(_TITLE, architectures[0])


def _compile(library: ctypes.CDLL, source: str, options: list[str]) -> tuple[int, Attempt, str]:
    """NVRTC's status, its answer, and the PTX that it gave to ptxas."""
    program = ctypes.c_void_p()
    if status := library.nvrtcCreateProgram(
        ctypes.byref(program), jit_support.encode(source), b"input.cu", 0, None, None
    ):
        raise NotChecked(f"nvrtcCreateProgram returned {status}")
    try:
        status = library.nvrtcCompileProgram(program, len(options), jit_support.c_strings(options))
        log, generated = (
            jit_support.fetch_text(library[f"{get}Size"], library[get], program)
            for get in ("nvrtcGetProgramLog", "nvrtcGetPTX")
        )
        return status, Attempt(status == 0, log), generated
    finally:
        library.nvrtcDestroyProgram(ctypes.byref(program))
