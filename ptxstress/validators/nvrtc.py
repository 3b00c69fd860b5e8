"""The ``nvrtc`` validator: PTX checked as inline assembly, since NVRTC takes only CUDA C++.

The assembly closes the kernel that holds it, states the file's code at module scope, and opens
another kernel for the compiler to close. NVRTC writes a header of its own in place of the file's.
"""

import ctypes
import re
from functools import cache
from pathlib import Path

from ptxstress.model.diagnostics import Diagnostic
from ptxstress.ptx import summary
from ptxstress.ptx.lexical import code_of
from ptxstress.toolchains import c_calls, nvidia
from ptxstress.validators import jit
from ptxstress.validators.jit_log import JitLog, NotChecked, too_old

_OPENING = "ret; } // the file starts on the next line\n"
_CLOSING = "\n.visible .entry ptxstress_tail_() {"
_HEADER = re.compile(
    r"\s*+\.version\s*+\d+\.\d+\s*+\.target\s++(?P<target>\w++(?:\s*+,\s*+\w++)*+)"
    r"(?:\s*+\.address_size\s++(?P<bits>32|64)\b)?"
)
_WITHDRAWN = re.compile(r"from PTX ISA version (\d+)\.(\d+)")
_LINE = re.compile(r"(?<=, line )\d+(?=; )|(?<=encountered on line )\d+")
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": '\\n"\n"', "\r": "\\r", "?": "\\?"})


class Nvrtc:
    """One copy of the library."""

    def __init__(self, path: Path) -> None:
        self._library = nvidia.load_nvrtc(path)
        self.release = c_calls.release(self._library, "nvrtcVersion")
        self.title = "NVRTC {}.{}".format(*self.release)

    def assemble(self, text: str, architecture: str, *, optimise: bool) -> JitLog:
        assembly = (_OPENING + _without_header(text) + _CLOSING).translate(_ESCAPES)
        source = f'extern "C" __global__ void ptxstress_head_() {{ asm volatile("{assembly}"); }}\n'
        # With a virtual architecture (compute_NN) ptxas would not run at all.
        options = [f"-arch={architecture}", *([] if optimise else ["-Xptxas=-O0"])]
        options += nvidia.without_a_cache(self.release)
        log, generated = self._compile(source, options)
        if log.lacks_a_definition:  # ptxas stopped before checking resource limits
            rest, _ = self._compile(source, [*options, "-Xptxas=-ewp"])
            log = JitLog(False, f"{log.text}\n{rest.text}")
        self._raise_if_version_differs(summary.version(text) or (0, 0), generated, log)
        offset = generated.partition(_OPENING)[0].count("\n") + 1
        last = text.rstrip().count("\n") + 1
        in_file = _LINE.sub(lambda line: str(max(1, min(int(line[0]) - offset, last))), log.text)
        return JitLog(log.accepted, in_file)

    def _raise_if_version_differs(
        self, version: tuple[int, int], generated: str, log: JitLog
    ) -> None:
        if (known := summary.version(generated)) and version > known:
            raise too_old(self.title, version, known)
        for remark in log.remarks:
            withdrawn = remark.is_error and _WITHDRAWN.search(remark.message)
            if withdrawn and version < (int(withdrawn[1]), int(withdrawn[2])):
                raise NotChecked(f"NVRTC cannot keep the file's .version ({remark.message})")

    def _compile(self, source: str, options: list[str]) -> tuple[JitLog, str]:
        """NVRTC's answer, and the PTX that it gave to ptxas."""
        library, program = self._library, ctypes.c_void_p()
        if status := library.nvrtcCreateProgram(
            ctypes.byref(program), jit.encode(source), b"input.cu", 0, None, None
        ):
            return JitLog(False, f"nvrtcCreateProgram returned {status}"), ""
        try:
            status = library.nvrtcCompileProgram(program, len(options), c_calls.strings(options))
            log = c_calls.fetch_text(library, "nvrtcGetProgramLog", program)
            return JitLog(status == 0, log), c_calls.fetch_text(library, "nvrtcGetPTX", program)
        finally:
            library.nvrtcDestroyProgram(ctypes.byref(program))


def check(text: str) -> list[Diagnostic]:
    """The JIT's errors and warnings, or one note if it is missing or cannot take ``text``."""
    if installed().copies and not (_HEADER.match(code_of(jit.source(text))) and jit.target(text)):
        return jit.missing_header("nvrtc")
    return jit.check("nvrtc", installed(), text)


@cache
def installed() -> jit.Installed[Nvrtc]:
    return jit.newest_first(jit.installed("libnvrtc", nvidia.libraries("nvrtc"), Nvrtc))


def _without_header(text: str) -> str:
    """``text`` with spaces for the directives of its header. The comments among them stay."""
    header = _HEADER.match(code_of(text))
    assert header is not None, "check() has seen one"
    if header["bits"] == "32" or "texmode_independent" in header["target"]:
        raise NotChecked("NVRTC takes only 64-bit addresses and the unified texture mode")
    kept = (saved if code.isspace() else " " for code, saved in zip(header[0], text, strict=False))
    return "".join(kept) + text[header.end() :]
