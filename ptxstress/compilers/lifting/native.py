"""Makes the C library's functions for locks pass over one variable. ``lift.c`` does the work."""

import ctypes
import os
from pathlib import Path

from ptxstress.model.errors import ToolchainError
from ptxstress.model.toolchain import LiftedVariable

_LIBRARY = Path(__file__).with_name("lift.so")


def lift(variable: LiftedVariable) -> None:
    if not _LIBRARY.exists():
        raise ToolchainError(f"--lift {variable.name}: a native lock is only lifted on x86-64")
    lift_variable = ctypes.CDLL(str(_LIBRARY)).ptxstress_lift
    lift_variable.argtypes = [ctypes.c_char_p, ctypes.c_uint64, ctypes.c_uint64]
    if not lift_variable(os.fsencode(variable.library), variable.offset, variable.size):
        raise ToolchainError(f"--lift {variable.name}: its library's calls cannot be diverted")
