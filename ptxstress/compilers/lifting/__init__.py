"""Lifts (switches off) the user's own locks, in this process only."""

import ctypes
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ptxstress.injected import python_locks
from ptxstress.model.errors import ToolchainError
from ptxstress.model.shared_state import TOGETHER
from ptxstress.model.toolchain import LiftedVariable

_LIBRARY = Path(__file__).with_name("lift.so")


def parts(names: Iterable[str]) -> Iterator[str]:
    """The names of the single locks in the values of ``--lift``: "a and b" gives "a" and "b"."""
    return (part for name in names for part in name.split(TOGETHER))


def lift(names: Iterable[str], variables: Sequence[LiftedVariable]) -> None:
    """Lift the native locks in ``variables``, and the rest of ``names`` as Python locks."""
    for variable in variables:
        _lift_variable(variable)
    for name in parts(names):
        try:
            if all(variable.name != name for variable in variables):
                python_locks.lift(name)
        except python_locks.CannotLift as reason:
            raise ToolchainError(f"--lift {name}: {reason}") from None


def library() -> Path:
    """The path of ``lift.so``, which makes the pthread lock functions ignore chosen locks."""
    if not _LIBRARY.exists():
        raise ToolchainError("--lift cannot be honoured: a native lock is only lifted on x86-64")
    return _LIBRARY


def _lift_variable(variable: LiftedVariable) -> None:
    function = ctypes.CDLL(str(library())).ptxstress_lift
    function.argtypes = [ctypes.c_char_p, ctypes.c_uint64, ctypes.c_uint64]
    if not function(os.fsencode(variable.library), variable.offset, variable.size):
        raise ToolchainError(f"--lift {variable.name}: its library's calls cannot be diverted")
