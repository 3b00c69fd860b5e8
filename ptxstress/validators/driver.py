"""The ``driver`` validator: the JIT inside the CUDA driver, which needs a GPU."""

import ctypes
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache

from ptxstress.model.diagnostics import Diagnostic, not_checked
from ptxstress.validators import jit
from ptxstress.validators.jit_log import JitLog, NotChecked

_NAME = "driver"
_LIBRARY = "libcuda.so.1"
_LOG_BYTES = 1 << 18
_LINGER_SECONDS = 2.0

# From cuda.h.
_COMPUTE_MODE, _CAPABILITY_MAJOR, _CAPABILITY_MINOR = 20, 75, 76
_EXCLUSIVE_TO_A_PROCESS = 3
_TARGET, _TARGET_BASES = 9, {"a": 0x10000, "f": 0x20000}
_INFO_LOG, _INFO_LOG_SIZE, _ERROR_LOG, _ERROR_LOG_SIZE, _OPTIMIZATION_LEVEL = 3, 4, 5, 6, 7
_INPUT_PTX = 1
_REFUSES_THE_TARGET = re.compile(
    r"with \.target '\w+' cannot be compiled.*|SM version specified by \.target is higher.*"
)


@dataclass(frozen=True)
class _Gpu:
    cuda: ctypes.CDLL
    device: int
    is_exclusive: bool
    """Whether only one process at a time can have a context on the GPU."""
    capability: int
    """The compute capability, such as 86 for sm_86."""
    _releases: list[threading.Timer] = field(default_factory=list, compare=False)
    title = "the driver"

    def assemble(self, text: str, architecture: str, *, optimise: bool) -> JitLog:
        """JIT-compile ``text`` for this GPU. Only a suffix of ``architecture`` (a, f) is used."""
        cuda = self.cuda
        errors, info = (ctypes.create_string_buffer(_LOG_BYTES) for _ in range(2))
        settings = {
            _ERROR_LOG: ctypes.addressof(errors),
            _ERROR_LOG_SIZE: _LOG_BYTES - 1,
            _INFO_LOG: ctypes.addressof(info),
            _INFO_LOG_SIZE: _LOG_BYTES - 1,
        } | ({} if optimise else {_OPTIMIZATION_LEVEL: 0})
        if base := _TARGET_BASES.get(architecture[-1]):
            settings[_TARGET] = base + self.capability
        # The driver writes into `values` for as long as the link lives.
        keys = (ctypes.c_int * len(settings))(*settings)
        values = (ctypes.c_void_p * len(settings))(*settings.values())
        link, cubin = ctypes.c_void_p(), ctypes.c_void_p()
        _call(cuda, "cuLinkCreate_v2", len(settings), keys, values, ctypes.byref(link))
        try:
            data = jit.encode(text)
            size = ctypes.c_size_t(len(data) + 1)
            status = cuda.cuLinkAddData_v2(link, _INPUT_PTX, data, size, b"input", 0, None, None)
            status = status or cuda.cuLinkComplete(link, ctypes.byref(cubin), ctypes.byref(size))
        finally:
            cuda.cuLinkDestroy(link)
        log = b"\n".join((errors.value, info.value)).decode(errors="replace")
        if refusal := _REFUSES_THE_TARGET.search(log):
            raise NotChecked(f"the driver does not take the target ({refusal[0]})")
        return JitLog(status == 0, f"{_error_name(cuda, status)}\n{log}")

    @contextmanager
    def context(self) -> Iterator[None]:
        """Hold the GPU's primary context. It takes GPU memory, so it is let go soon afterwards. But
        to create it takes far longer than to check a file, so the next file may still use it."""
        context = ctypes.c_void_p()
        _call(self.cuda, "cuDevicePrimaryCtxRetain", ctypes.byref(context), self.device)
        try:
            _call(self.cuda, "cuCtxSetCurrent", context)
            yield
        finally:
            self._release()
            self._releases.append(release := threading.Timer(_LINGER_SECONDS, self._release))
            release.daemon = True
            release.start()

    def _release(self) -> None:
        """Drop the hold on the context that an earlier file has left, if there is one."""
        with suppress(IndexError, AttributeError):  # drivers before CUDA 11 lack the function
            self._releases.pop().cancel()
            self.cuda.cuDevicePrimaryCtxRelease_v2(self.device)


def runs(capability: int, number: int, suffix: str) -> bool:
    """Whether a GPU of ``capability`` takes PTX for the target ``sm_<number><suffix>``."""
    if suffix == "a":
        return number == capability
    return number <= capability and (suffix != "f" or _family(number) == _family(capability))


def _family(capability: int) -> int:
    """The GPU's family. sm_101 is not in that of sm_100 and sm_103: CUDA 13 renames it sm_110."""
    return 11 if capability == 101 else capability // 10


def has_gpu() -> bool:
    """Whether there is a driver, and a GPU."""
    return isinstance(_first_gpu(), _Gpu)


def check(text: str, spares_gpu: bool = False) -> list[Diagnostic]:
    """The JIT's errors and warnings, or one note if no GPU here can take ``text``.

    With ``spares_gpu``, an exclusive GPU is left alone, since the compiler under test may need it.
    """
    gpu = _first_gpu()
    if isinstance(gpu, str):
        return [not_checked(_NAME, gpu)]
    if spares_gpu and gpu.is_exclusive:
        return [not_checked(_NAME, "the GPU takes one process, and your compiler may need it")]
    if not jit.starts_as_ptx(text):
        return jit.missing_header(_NAME)
    if (target := jit.target(text)) and not runs(gpu.capability, *target):
        reason = "the file is for sm_{}{}, and the GPU is sm_{}".format(*target, gpu.capability)
        return [not_checked(_NAME, reason)]
    try:
        with gpu.context():
            return jit.judge(_NAME, gpu, f"sm_{gpu.capability}{target[1] if target else ''}", text)
    except NotChecked as failure:
        return [not_checked(_NAME, failure)]


@cache
def _first_gpu() -> _Gpu | str:
    """The first visible GPU, or why there is none."""
    # Keep thousands of throw-away modules out of the user's JIT cache.
    os.environ.setdefault("CUDA_CACHE_DISABLE", "1")
    try:
        cuda = ctypes.CDLL(_LIBRARY)
    except OSError:
        return "no CUDA driver is installed"
    device, mode, major, minor = (ctypes.c_int() for _ in range(4))
    try:
        _call(cuda, "cuInit", 0)
        _call(cuda, "cuDeviceGet", ctypes.byref(device), 0)
        _call(cuda, "cuDeviceGetAttribute", ctypes.byref(major), _CAPABILITY_MAJOR, device)
        _call(cuda, "cuDeviceGetAttribute", ctypes.byref(minor), _CAPABILITY_MINOR, device)
        cuda.cuDeviceGetAttribute(ctypes.byref(mode), _COMPUTE_MODE, device)
    except (NotChecked, AttributeError) as reason:
        return f"no GPU can be used ({reason})"
    return _Gpu(
        cuda, device.value, mode.value == _EXCLUSIVE_TO_A_PROCESS, 10 * major.value + minor.value
    )


def _call(cuda: ctypes.CDLL, function: str, *arguments: object) -> None:
    if status := cuda[function](*arguments):
        raise NotChecked(f"{function} returned {_error_name(cuda, status)}")


def _error_name(cuda: ctypes.CDLL, status: int) -> str:
    name = ctypes.c_char_p()
    cuda.cuGetErrorName(status, ctypes.byref(name))
    return name.value.decode() if name.value else f"error {status}"
