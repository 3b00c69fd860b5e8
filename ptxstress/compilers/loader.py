"""Which library the dynamic loader has taken a function from."""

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
