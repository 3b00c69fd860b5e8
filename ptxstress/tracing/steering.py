"""The requests that steer a traced thread, beyond those that only look at one."""

import ctypes
from ctypes import c_long, c_uint64

from ptxstress.native.ptrace import GETSIGINFO, PEEKUSER, POKEUSER, SETREGS, Registers, request

SYS_MPROTECT = 10
SYSCALL_LENGTH = 2
WORD = 2**64

_SYS_TGKILL = 234
_DEBUG_REGISTERS = 848  # offsetof(struct user, u_debugreg)

_libc = ctypes.CDLL(None)
_libc.syscall.argtypes = [c_long] * 4


def set_registers(thread: int, values: Registers) -> None:
    request(SETREGS, thread, 0, ctypes.addressof(values))


def fault_address(thread: int) -> int:
    """The address behind the SIGSEGV at which the thread is stopped."""
    info = (c_uint64 * 16)()
    request(GETSIGINFO, thread, 0, ctypes.addressof(info))
    return int(info[2])


def debug_register(thread: int, number: int) -> int:
    return request(PEEKUSER, thread, _DEBUG_REGISTERS + 8 * number)


def set_debug_register(thread: int, number: int, value: int) -> None:
    request(POKEUSER, thread, _DEBUG_REGISTERS + 8 * number, value)


def signal_thread(process: int, thread: int, signal: int) -> None:
    """Send a signal to one thread. The caller does not hold the GIL when it arrives."""
    _libc.syscall(_SYS_TGKILL, process, thread, signal)
