"""Walks the stack of a stopped thread, by the tables that C++ exceptions use."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ptxstress.native import debugger
from ptxstress.native.mappings import Mapped

Read = Callable[[int, int], bytes]
"""``read(address, size)``. At unmapped memory it returns fewer bytes, or raises OSError."""


class Call(NamedTuple):
    """One frame of a stack."""

    address: int
    """Where the frame will continue. This is a return address, unless it was ``interrupted``."""
    interrupted: bool
    """It is the innermost frame, or a signal handler runs on top of it."""
    path: str | None
    """None for generated code."""
    offset: int
    """The call or the interrupted instruction, as an offset for ``symbols.Library``."""


class Unwinder:
    """Unwinds the stacks of one process and its forks, until they load another library."""

    def __init__(self, files: Iterable[Mapped]) -> None:
        self._program = debugger.new_program()
        for file in files:  # debug information would only make each walk 30 times as slow
            debugger.load(self._program, file.path, file.span, debug=False)
        self._program.add_memory_segment(0, 1 << 63, self._read_memory)
        self._read: Read = lambda address, size: b""

    def calls(self, registers: bytes, read: Read) -> list[Call]:
        """The thread's frames, the innermost first, from ``bytes(ptrace.registers(thread))``.

        The walk stops where ``read`` fails, so a copy of the stack's top gives only the inner
        frames.
        """
        import drgn

        self._read = read
        layout = self._program.struct_type("pt_regs", len(registers), ())
        thread = drgn.Object.from_bytes_(self._program, layout, registers)
        calls = []
        for frame in self._program.stack_trace(thread):
            try:
                calls.append(self._call(frame.pc, frame.interrupted))
            except LookupError:  # the outermost frame has no return address
                break
        return calls

    def _call(self, address: int, interrupted: bool) -> Call:
        instruction = address if interrupted else max(address - 1, 0)
        try:
            module = self._program.module(instruction)
        except LookupError:
            return Call(address, interrupted, None, instruction)
        return Call(address, interrupted, module.name, instruction - (module.loaded_file_bias or 0))

    def _read_memory(self, address: int, size: int, offset: int, physical: bool) -> bytes:
        try:
            data = self._read(address, size)
        except OSError:
            data = b""
        if len(data) < size:
            import drgn

            raise drgn.FaultError("cannot be read", address)
        return data


def window(start: int, data: bytes) -> Read:
    """A ``read`` that knows only a copy of the memory at ``start``."""
    return lambda address, size: data[address - start :][:size] if address >= start else b""
