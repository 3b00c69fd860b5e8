"""What the dynamic loader has loaded, and where."""

import ctypes
import os
from ctypes import c_char_p, c_void_p
from pathlib import Path
from typing import Any


class _Info(ctypes.Structure):
    _fields_ = (("file", c_char_p), ("base", c_void_p), ("name", c_char_p), ("start", c_void_p))


def home(function: Any) -> Path:
    """The library that holds the code of a ctypes function."""
    info = _Info()
    ctypes.CDLL(None).dladdr(ctypes.cast(function, c_void_p), ctypes.byref(info))
    return Path(os.fsdecode(info.file)).resolve()


def mapped_code(pid: int) -> set[Path]:
    """The files that a process has mapped as executable; empty if /proc cannot be read."""
    try:
        lines = Path(f"/proc/{pid}/maps").read_bytes().splitlines()
    except OSError:
        return set()
    rows = (line.split(maxsplit=5) for line in lines)
    return {Path(os.fsdecode(r[5])) for r in rows if b"x" in r[1] and r[-1].startswith(b"/")}
