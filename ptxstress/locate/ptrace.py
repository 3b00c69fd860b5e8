"""The ptrace requests that the tracer needs, for x86-64 Linux."""

import ctypes
import os
from ctypes import c_long, c_uint64

TRACEME, PEEKUSER, POKEUSER, CONT, SINGLESTEP, SYSCALL = 0, 3, 6, 7, 9, 24
SETOPTIONS = 0x4200
O_TRACESYSGOOD, O_TRACECLONE, O_EXITKILL = 0x1, 0x8, 0x100000
WALL = 0x40000000
SYS_MPROTECT, SYS_FUTEX = 10, 202
SYSCALL_LENGTH = 2
WORD = 2**64

_GETREGS, _SETREGS, _GETSIGINFO = 12, 13, 0x4202
_SYS_TGKILL = 234
_DEBUG_REGISTERS = 848  # offsetof(struct user, u_debugreg)
_REGISTER_NAMES = (
    "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs eflags rsp ss "
    "fs_base gs_base ds es fs gs"
)

_libc = ctypes.CDLL(None, use_errno=True)
_libc.ptrace.restype = _libc.syscall.restype = c_long
_libc.ptrace.argtypes = _libc.syscall.argtypes = [c_long] * 4


class Registers(ctypes.Structure):
    _fields_ = tuple((name, c_uint64) for name in _REGISTER_NAMES.split())


def request(what: int, thread: int, address: int = 0, data: int = 0) -> int:
    """Make a request, or raise OSError."""
    result: int = _libc.ptrace(what, thread, address, data)
    if result == -1 and (error := ctypes.get_errno()):
        raise OSError(error, os.strerror(error))
    return result


def registers(thread: int) -> Registers:
    values = Registers()
    request(_GETREGS, thread, 0, ctypes.addressof(values))
    return values


def set_registers(thread: int, values: Registers) -> None:
    request(_SETREGS, thread, 0, ctypes.addressof(values))


def fault_address(thread: int) -> int:
    """The address behind the SIGSEGV at which the thread is stopped."""
    info = (c_uint64 * 16)()
    request(_GETSIGINFO, thread, 0, ctypes.addressof(info))
    return int(info[2])


def debug_register(thread: int, number: int) -> int:
    return request(PEEKUSER, thread, _DEBUG_REGISTERS + 8 * number)


def set_debug_register(thread: int, number: int, value: int) -> None:
    request(POKEUSER, thread, _DEBUG_REGISTERS + 8 * number, value)


def signal_thread(process: int, thread: int, signal: int) -> None:
    """Send a signal to one thread. The caller does not hold the GIL when it arrives."""
    _libc.syscall(_SYS_TGKILL, process, thread, signal)
