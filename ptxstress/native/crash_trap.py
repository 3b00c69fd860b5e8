"""Freezes a process group at a crash, so that its parent can look at the stacks.

The trap costs nothing until a crash. Its signal handler is machine code, because a crash may come
inside malloc or with no stack left, where neither Python nor the C library can run.
"""

import ctypes
import faulthandler
import mmap
import signal
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_int, c_size_t, c_uint64, c_void_p
from typing import NamedTuple

from ptxstress.native import ptrace
from ptxstress.native.unwinder import Read

SIGNALS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGABRT)

_HANDLER = (
    "52 57 b8ba000000 0f05 50"  # push the context, the signal and gettid()
    "bf{descriptor} 4889e6 ba18000000 b801000000 0f05"  # write(descriptor, those three, 24)
    "39d0 7401 f4"  # if that failed, die at once, on a privileged instruction
    "31ff be13000000 b83e000000 0f05"  # kill(0, SIGSTOP)
    "b822000000 0f05 ebf7"  # pause(), for ever
)
_RECORD = struct.Struct("3Q")
_SA_SIGINFO, _SA_ONSTACK, _SS_DISABLE = 0x4, 0x08000000, 2
_SPARE_STACK = 64 << 10  # the kernel's signal frame takes 12 KiB with the widest registers
_SAVED_AT = 40  # offsetof(ucontext_t, uc_mcontext)
_SAVED = "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip"

_libc = ctypes.CDLL(None)
_armed: list[mmap.mmap] = []


class _Action(ctypes.Structure):
    _fields_ = (
        ("handler", c_void_p),
        ("mask", c_uint64 * 16),
        ("flags", c_int),
        ("restorer", c_void_p),
    )


class _Stack(ctypes.Structure):
    _fields_ = (("start", c_void_p), ("flags", c_int), ("size", c_size_t))


class Crash(NamedTuple):
    """The record that the signal handler writes. ``context`` is the address of its ucontext_t."""

    thread: int
    signal: int
    context: int

    def registers(self, read: Read) -> bytes:
        """The thread's registers at the fault, in ptrace's layout."""
        names = _SAVED.split()
        saved = memoryview(read(self.context + _SAVED_AT, 8 * len(names))).cast("Q")
        return bytes(ptrace.Registers(**dict(zip(names, saved, strict=False))))


def arm(descriptor: int) -> None:
    """Make this process and its forks report a crash to the pipe ``descriptor``, and then stop.

    Where the machine forbids executable memory, a crash simply ends the process.
    """
    if not ptrace.IS_SUPPORTED:
        return
    try:
        page = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE, prot=7)  # read, write, execute
    except OSError:
        return
    page.write(bytes.fromhex(_HANDLER.format(descriptor=struct.pack("i", descriptor).hex())))
    _armed.append(page)
    prints_tracebacks = faulthandler.disable()  # type: ignore[func-returns-value]
    for number in SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL or prints_tracebacks:  # spare a sanitiser's
            set_handler(number, _address(page))
    if prints_tracebacks:
        faulthandler.enable()  # it passes each signal on to us


def set_handler(number: int, code: int) -> None:
    """Handle a signal with the machine code at this address, during which all signals wait."""
    action = _Action(code, flags=_SA_SIGINFO | _SA_ONSTACK)
    _libc.sigfillset(action.mask)
    _libc.sigaction(number, ctypes.byref(action), None)


@contextmanager
def spare_stack() -> Iterator[None]:
    """Give this thread an alternate signal stack, so that the handler can run after an overflow."""
    if not _armed:
        yield
        return
    before = _Stack(flags=_SS_DISABLE)
    with mmap.mmap(-1, _SPARE_STACK, mmap.MAP_PRIVATE) as memory:
        stack = _Stack(_address(memory), 0, _SPARE_STACK)
        _libc.sigaltstack(ctypes.byref(stack), ctypes.byref(before))
        try:
            yield
        finally:
            _libc.sigaltstack(ctypes.byref(before), None)


def parse(written: bytes) -> list[Crash]:
    """The crashes in the bytes that were read from the pipe, the earliest first."""
    return list(map(Crash._make, _RECORD.iter_unpack(written)))


def _address(memory: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))
