"""Linux's ptrace, for x86-64."""

import ctypes
import os
import sys
from ctypes import c_long, c_uint64

IS_SUPPORTED = sys.platform == "linux" and os.uname().machine == "x86_64"

CONT, GETREGS, SETREGS, DETACH, SYSCALL = 7, 12, 13, 17, 24
GETEVENTMSG, SEIZE, INTERRUPT, LISTEN = 0x4201, 0x4206, 0x4207, 0x4208
O_TRACESYSGOOD, O_TRACEFORK, O_TRACEVFORK, O_TRACECLONE = 0x1, 0x2, 0x4, 0x8
O_TRACEEXEC, O_TRACEEXIT, O_TRACESECCOMP, O_EXITKILL = 0x10, 0x40, 0x80, 0x100000
EVENT_FORK, EVENT_VFORK, EVENT_CLONE, EVENT_EXEC = 1, 2, 3, 4
EVENT_EXIT, EVENT_SECCOMP, EVENT_STOP = 6, 7, 128
SYSTEM_CALL_STOP = 0x85
WALL = 0x40000000

_REGISTER_NAMES = (
    "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs eflags rsp ss "
    "fs_base gs_base ds es fs gs"
)

_libc = ctypes.CDLL(None, use_errno=True)
_libc.ptrace.restype = c_long
_libc.ptrace.argtypes = [c_long] * 4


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
    request(GETREGS, thread, 0, ctypes.addressof(values))
    return values


def set_registers(thread: int, values: Registers) -> None:
    request(SETREGS, thread, 0, ctypes.addressof(values))


def event_message(thread: int) -> int:
    """At an event: the id of the new thread or process, or the status with which one exits."""
    message = c_uint64()
    request(GETEVENTMSG, thread, 0, ctypes.addressof(message))
    return message.value
