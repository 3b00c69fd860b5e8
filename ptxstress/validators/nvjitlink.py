"""The ``nvjitlink`` validator: NVIDIA's JIT as a library, which needs no GPU."""

import ctypes

from ptxstress.model.diagnostics import Diagnostic
from ptxstress.validators import jit_support, ptxas_log
from ptxstress.validators.ptxas_log import Attempt

_NAME, _TITLE = "nvjitlink", "nvJitLink"
_INPUT_PTX = 2
_UNKNOWN_ARCHITECTURE = "is not defined for option 'gpu-name'"


def check(text: str) -> list[Diagnostic]:
    """The JIT's errors and warnings, or one note if it is missing or too old for ``text``."""
    return jit_support.check_with_library(_NAME, _TITLE, _judge, text)


def _judge(library: ctypes.CDLL, code: str) -> list[Diagnostic]:
    if not jit_support.starts_as_ptx(code):
        return ptxas_log.missing_header(_NAME)
    architectures = jit_support.architectures(code)
    for architecture in architectures:
        options = [f"-arch={architecture}", "-no-cache"]
        attempt = _assemble(library, code, [*options, "-O0"])
        if _UNKNOWN_ARCHITECTURE in attempt.log:
            continue
        # Unoptimised code is quicker to get, but may overrun a limit that a real load would keep.
        if attempt.failed_after_parsing:
            attempt = _assemble(library, code, options)
        return ptxas_log.diagnostics(_NAME, _TITLE, attempt, code)
    raise ptxas_log.no_architecture(_TITLE, architectures[0])


def _assemble(library: ctypes.CDLL, code: str, options: list[str]) -> Attempt:
    """Add the code to a link that is never completed, so that it may call external functions."""
    link = ctypes.c_void_p()
    data = jit_support.encode(code)
    status = library.nvJitLinkCreate(
        ctypes.byref(link), len(options), jit_support.c_strings(options)
    )
    if not link:
        return Attempt(False, f"nvJitLinkCreate returned {status}")
    try:
        status = status or library.nvJitLinkAddData(
            link, _INPUT_PTX, data, ctypes.c_size_t(len(data) + 1), b"input"
        )
        logs = (
            jit_support.fetch_text(library[f"{get}Size"], library[get], link)
            for get in ("nvJitLinkGetErrorLog", "nvJitLinkGetInfoLog")
        )
        return Attempt(status == 0, "\n".join(logs))
    finally:
        library.nvJitLinkDestroy(ctypes.byref(link))
