"""Makes threads overlap in a library's initialisers, on any number of cores and under any load.

The initialisers take microseconds, so threads that merely start together seldom overlap in them.
Here thread 0 single-steps through them with the processor's trap flag. After a chosen number of
instructions it is paused, as the scheduler might have paused it, and the other threads start.
"""

import ctypes
import mmap
import os
import platform
import select
import signal
import sys
from collections.abc import Callable, Sequence
from ctypes import c_int, c_int64, c_short, c_void_p
from dataclasses import dataclass

from ptxstress.model.errors import ToolchainError
from ptxstress.native import crash_trap
from ptxstress.worker.protocol import Channel

_HOLD_MILLISECONDS = 50
"""The longest pause of thread 0. It expires if thread 0 holds a lock that the others need."""
_STATE_OFFSET = 128

# void call_stepping(void (*function)(void))
_CALL_STEPPING = bytes.fromhex(
    "9c 810c2400010000 9d"  # pushf; or dword [rsp], TRAP; popf
    "50 ffd7 58"  # push rax; call rdi; pop rax
    "9c 812424fffeffff 9d"  # pushf; and dword [rsp], ~TRAP; popf
    "c3"  # ret
)
# The SIGTRAP handler. It cannot be Python, since it may interrupt malloc.
_ON_TRAP = bytes.fromhex(
    "48ff0d62000000 7530"  # dec qword [left]; jnz to the ret
    "81a2b0000000fffeffff"  # and dword [rdx + the saved flags], ~TRAP
    "b803000000 8b3d53000000 0f05"  # close([release])
    "b807000000 488d3d4d000000 be01000000 8b153e000000 0f05"  # poll(&done, 1, [milliseconds])
    "c3"  # ret
)


class _State(ctypes.Structure):
    """What the handler reads. The last three fields are a ``struct pollfd``."""

    _fields_ = (
        ("left", c_int64),
        ("release", c_int),
        ("milliseconds", c_int),
        ("done", c_int),
        ("events", c_short),
        ("returned_events", c_short),
    )


class StartingGun:
    """Starts the threads once. It never restores SIGTRAP, so use it only in a throwaway process."""

    def __init__(self, functions: Sequence[Callable[[], object]], stall: int) -> None:
        """``functions`` are ctypes functions; thread 0 is paused after ``stall`` instructions."""
        if sys.platform != "linux" or platform.machine() != "x86_64" or sys.maxsize < 2**32:
            raise ToolchainError("a thread can be held in the initialisers only on x86-64 Linux")
        self._functions = functions
        try:
            everything = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
            self._page = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE, everything)
        except OSError as error:
            raise ToolchainError(f"this system gives no executable memory: {error}") from None
        self._page.write(_CALL_STEPPING + _ON_TRAP)
        self._state = state = _State.from_buffer(self._page, _STATE_OFFSET)
        self._released, state.release = os.pipe()
        state.done, self._done = os.pipe()
        state.left, state.milliseconds, state.events = stall, _HOLD_MILLISECONDS, select.POLLIN
        code = ctypes.addressof(state) - _STATE_OFFSET
        self._call_stepping = ctypes.CFUNCTYPE(None, c_void_p)(code)
        crash_trap.set_handler(signal.SIGTRAP, code + len(_CALL_STEPPING))

    @property
    def pending(self) -> bool:
        """Whether thread 0 has yet to be paused."""
        return bool(self._state.left > 0)

    def wait_and_call(self, thread: int) -> None:
        """Call the functions in order. Each thread calls this once, with its number."""
        if thread:
            os.read(self._released, 1)
            for function in self._functions:
                function()
            os.write(self._done, b".")
            return
        stalls = self.pending
        for function in self._functions:
            if self.pending:
                self._call_stepping(function)
            else:
                function()
        if self.pending or not stalls:  # else the handler has released the others
            os.close(self._state.release)


@dataclass(frozen=True)
class CheckGun:
    """A task that checks that the trap flag can pause a thread. An emulator may ignore the flag."""

    def perform(self, channel: Channel) -> None:
        gun = StartingGun([ctypes.CDLL(None).getpid], stall=1)
        gun.wait_and_call(0)
        if gun.pending:
            raise ToolchainError("this machine ignores the processor's trap flag")
