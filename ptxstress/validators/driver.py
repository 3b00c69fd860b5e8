"""The ``driver`` validator: the JIT inside the CUDA driver, which needs a GPU."""

import ctypes
import os
from dataclasses import dataclass
from functools import cache

from ptxstress.model.diagnostics import Diagnostic
from ptxstress.validators import jit_support, ptxas_log
from ptxstress.validators.jit_support import NotChecked
from ptxstress.validators.ptxas_log import Attempt

_NAME, _TITLE = "driver", "the driver"
_LIBRARY = "libcuda.so.1"
_LOG_BYTES = 1 << 18

# From cuda.h.
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76
_INFO_LOG, _INFO_LOG_SIZE, _ERROR_LOG, _ERROR_LOG_SIZE, _OPTIMIZATION_LEVEL = 3, 4, 5, 6, 7
_INPUT_PTX = 1


@dataclass(frozen=True)
class _Gpu:
    cuda: ctypes.CDLL
    context: ctypes.c_void_p
    capability: int
    """As in the name of its architecture: 86 for sm_86."""

    def runs(self, number: int, suffix: str) -> bool:
        if suffix == "a":
            return number == self.capability
        same_family = number // 10 == self.capability // 10
        return number <= self.capability and (suffix != "f" or same_family)


def has_gpu() -> bool:
    """Whether there is a driver, and a GPU that gives it a context."""
    return isinstance(_first_gpu(), _Gpu)


def check(text: str) -> list[Diagnostic]:
    """The JIT's errors and warnings, or one note if no GPU here can take ``text``."""
    gpu = _first_gpu()
    if isinstance(gpu, str):
        return jit_support.note(_NAME, gpu)
    try:
        return _judge(gpu, jit_support.source(text))
    except NotChecked as reason:
        return jit_support.note(_NAME, reason)


def _judge(gpu: _Gpu, code: str) -> list[Diagnostic]:
    if not jit_support.starts_as_ptx(code):
        return ptxas_log.missing_header(_NAME)
    target = jit_support.target(code)
    if target and not gpu.runs(*target):
        raise NotChecked(
            "the file is for sm_{}{}, and the GPU is sm_{}".format(*target, gpu.capability)
        )
    _call(gpu.cuda, "cuCtxSetCurrent", gpu.context)
    attempt = _assemble(gpu.cuda, code, {_OPTIMIZATION_LEVEL: 0})
    if attempt.failed_after_parsing:
        attempt = _assemble(gpu.cuda, code, {})
    return ptxas_log.diagnostics(_NAME, _TITLE, attempt, code)


def _assemble(cuda: ctypes.CDLL, code: str, settings: dict[int, int]) -> Attempt:
    """Add the code to a link that is never completed, so that it may call external functions."""
    errors, info = (ctypes.create_string_buffer(_LOG_BYTES) for _ in range(2))
    settings = settings | {
        _ERROR_LOG: ctypes.addressof(errors),
        _ERROR_LOG_SIZE: _LOG_BYTES - 1,
        _INFO_LOG: ctypes.addressof(info),
        _INFO_LOG_SIZE: _LOG_BYTES - 1,
    }
    # The driver writes into `values` for as long as the link lives.
    keys = (ctypes.c_int * len(settings))(*settings)
    values = (ctypes.c_void_p * len(settings))(*settings.values())
    link = ctypes.c_void_p()
    _call(cuda, "cuLinkCreate_v2", len(settings), keys, values, ctypes.byref(link))
    try:
        data = jit_support.encode(code)
        size = ctypes.c_size_t(len(data) + 1)
        status = cuda.cuLinkAddData_v2(link, _INPUT_PTX, data, size, b"input", 0, None, None)
    finally:
        cuda.cuLinkDestroy(link)
    log = b"\n".join((errors.value, info.value)).decode(errors="replace")
    return Attempt(status == 0, f"{_error_name(cuda, status)}\n{log}")


@cache
def _first_gpu() -> _Gpu | str:
    """The first visible GPU, or why there is none. Its context lasts as long as the process."""
    # Keep thousands of throw-away modules out of the user's JIT cache.
    os.environ.setdefault("CUDA_CACHE_DISABLE", "1")
    try:
        cuda = ctypes.CDLL(_LIBRARY)
    except OSError:
        return "no CUDA driver is installed"
    device, major, minor = (ctypes.c_int() for _ in range(3))
    context = ctypes.c_void_p()
    try:
        _call(cuda, "cuInit", 0)
        _call(cuda, "cuDeviceGet", ctypes.byref(device), 0)
        _call(cuda, "cuDeviceGetAttribute", ctypes.byref(major), _CAPABILITY_MAJOR, device)
        _call(cuda, "cuDeviceGetAttribute", ctypes.byref(minor), _CAPABILITY_MINOR, device)
        _call(cuda, "cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    except (NotChecked, AttributeError) as reason:
        return f"no GPU can be used ({reason})"
    return _Gpu(cuda, context, 10 * major.value + minor.value)


def _call(cuda: ctypes.CDLL, function: str, *arguments: object) -> None:
    if status := cuda[function](*arguments):
        raise NotChecked(f"{function} returned {_error_name(cuda, status)}")


def _error_name(cuda: ctypes.CDLL, status: int) -> str:
    name = ctypes.c_char_p()
    cuda.cuGetErrorName(status, ctypes.byref(name))
    return name.value.decode() if name.value else f"error {status}"
