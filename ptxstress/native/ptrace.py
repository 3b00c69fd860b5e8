"""Linux's ptrace, for x86-64."""

import ctypes
import os
import sys
from ctypes import c_long, c_uint64

IS_SUPPORTED = sys.platform == "linux" and os.uname().machine == "x86_64"

TRACEME, PEEKUSER, POKEUSER, CONT, SINGLESTEP, DETACH, SYSCALL = 0, 3, 6, 7, 9, 17, 24
GETREGS, SETREGS, SETOPTIONS, GETEVENTMSG, GETSIGINFO = 12, 13, 0x4200, 0x4201, 0x4202
SEIZE, INTERRUPT = 0x4206, 0x4207
O_TRACESYSGOOD, O_TRACEFORK, O_TRACEVFORK, O_TRACECLONE = 0x1, 0x2, 0x4, 0x8
O_TRACEEXEC, O_TRACEEXIT, O_EXITKILL = 0x10, 0x40, 0x100000
EVENT_EXEC, EVENT_EXIT = 4, 6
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


def event_message(thread: int) -> int:
    """At an event: the id of the new thread or process, or the status with which one exits."""
    message = c_uint64()
    request(GETEVENTMSG, thread, 0, ctypes.addressof(message))
    return message.value
