"""The calling conventions that nvJitLink, NVRTC and libNVVM share."""

import ctypes
from collections.abc import Sequence

_OUT_OF_MEMORY = 1


def strings(items: Sequence[str]) -> ctypes.Array[ctypes.c_char_p]:
    """An array of C strings, for a list of options."""
    return (ctypes.c_char_p * len(items))(*(item.encode() for item in items))


def fetch(library: ctypes.CDLL, getter: str, handle: ctypes.c_void_p) -> bytes:
    """Like ``fetch_all``, but only up to the first NUL: for a log or PTX."""
    return fetch_all(library, getter, handle).partition(b"\0")[0]


def fetch_all(library: ctypes.CDLL, getter: str, handle: ctypes.c_void_p) -> bytes:
    """Call ``<getter>Size`` and then ``getter``, and return the bytes; empty if there are none."""
    size = ctypes.c_size_t()
    if getattr(library, f"{getter}Size")(handle, ctypes.byref(size)) or not size.value:
        return b""
    buffer = ctypes.create_string_buffer(size.value + 1)
    getattr(library, getter)(handle, buffer)
    return buffer.raw[:-1]


def fetch_text(library: ctypes.CDLL, getter: str, handle: ctypes.c_void_p) -> str:
    return fetch(library, getter, handle).decode(errors="replace")


def why_it_failed(library: ctypes.CDLL, prefix: str, status: int, program: ctypes.c_void_p) -> str:
    """The log of an NVRTC or libNVVM program, or else the meaning of the call's ``status``."""
    if status == _OUT_OF_MEMORY:
        raise MemoryError
    meaning = library[f"{prefix}GetErrorString"]
    meaning.restype = ctypes.c_char_p
    log = fetch(library, f"{prefix}GetProgramLog", program).strip() or meaning(status)
    return log.decode(errors="replace")


def release(library: ctypes.CDLL, function: str) -> tuple[int, int]:
    """The major and minor version that ``function`` reports."""
    major, minor = ctypes.c_int(), ctypes.c_int()
    library[function](ctypes.byref(major), ctypes.byref(minor))
    return major.value, minor.value
