"""A system call at which a traced thread is stopped: its arguments, and ways to change them."""

import ctypes
import errno
import os

from ptxstress.native import ptrace

_ARGUMENTS = ("rdi", "rsi", "rdx", "r10", "r8", "r9")
_RED_ZONE, _LONGEST_PATH = 128, 4096
_NO_CALL = (1 << 64) - 1

_buffer = ctypes.create_string_buffer(_LONGEST_PATH)
_ours = (ctypes.c_size_t * 2)(ctypes.addressof(_buffer), _LONGEST_PATH)
_theirs = (ctypes.c_size_t * 2)()
_libc = ctypes.CDLL(None)


class StoppedCall:
    """A ``position`` is the index of one of the call's arguments, from 0."""

    def __init__(self, thread: int) -> None:
        self.thread, self._original = thread, ptrace.registers(thread)
        self.number: int = self._original.orig_rax
        self.needs_its_arguments = True
        """Whether the thread expects its argument registers to be unchanged after the call."""
        self._changed: ptrace.Registers | None = None
        self._free: int = self._original.rsp - _RED_ZONE

    def argument(self, position: int) -> int:
        found: int = getattr(self._original, _ARGUMENTS[position])
        return found

    @property
    def result(self) -> int:
        """The call's return value. On entry to the call, it is -ENOSYS."""
        return ctypes.c_long(self._original.rax).value

    def integer(self, position: int) -> int:
        return ctypes.c_int(self.argument(position)).value

    def string(self, position: int) -> str:
        """The string that an argument points to. It is empty if the pointer is null or invalid."""
        return os.fsdecode(self.read(self.argument(position), _LONGEST_PATH).partition(b"\0")[0])

    def link_to_file(self, position: int) -> str:
        """A path to the file whose descriptor is in this argument, even if it has no name."""
        return f"/proc/{self.thread}/fd/{self.integer(position)}"

    def file(self, position: int) -> str:
        """The real path of the file whose descriptor is in this argument."""
        try:
            return os.readlink(self.link_to_file(position))  # noqa: PTH115
        except FileNotFoundError:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF)) from None

    def folder(self) -> str:
        return os.readlink(f"/proc/{self.thread}/cwd")  # noqa: PTH115 - pathlib is slow

    def read(self, address: int, size: int) -> bytes:
        """Read the thread's memory. The result is cut short at the first unmapped page."""
        _theirs[:] = [address, max(0, size)]
        one = ctypes.c_ulong(1)
        got = _libc.process_vm_readv(self.thread, _ours, one, _theirs, one, None)
        return ctypes.string_at(_buffer, max(0, got))

    def write(self, address: int, data: bytes) -> None:
        """Write the thread's memory. Unlike ``process_vm_writev``, this can grow a stack."""
        memory = os.open(f"/proc/{self.thread}/mem", os.O_WRONLY)
        try:
            os.pwrite(memory, data, address)
        finally:
            os.close(memory)

    def point(self, position: int, data: bytes) -> None:
        """Make an argument point to these bytes, which are put below the thread's stack."""
        self._free = self._free - len(data) & -16
        self.write(self._free, data)
        self.set_argument(position, self._free)

    def set_argument(self, position: int, value: int) -> None:
        self._changed = self._changed or ptrace.Registers.from_buffer_copy(self._original)
        setattr(self._changed, _ARGUMENTS[position], value)

    def answer(self, result: int) -> None:
        """Skip the call, and make it return ``result``."""
        self._changed = ptrace.Registers.from_buffer_copy(self._original)
        self._changed.orig_rax, self._changed.rax = _NO_CALL, result

    def apply(self) -> bool:
        """Set the changed registers. Returns whether the call will run with changed arguments."""
        if self._changed is None:
            return False
        ptrace.set_registers(self.thread, self._changed)
        is_made: bool = self._changed.orig_rax != _NO_CALL
        return is_made

    def finish(self) -> int:
        """Once the call has ended, restore any changed arguments. Returns the call's result."""
        now = ptrace.registers(self.thread)
        if self._changed is not None:
            for name in _ARGUMENTS:
                setattr(now, name, getattr(self._original, name))
            ptrace.set_registers(self.thread, now)
        return ctypes.c_long(now.rax).value
