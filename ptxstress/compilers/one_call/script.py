"""A compile as a list of native calls: how one is written, and how it is run."""

import ctypes
import mmap
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ptxstress.compilers.clock import Emit, EmitClock

LIBC = ctypes.CDLL(None)
POINTER, INT, BOOL = -1, 0xFFFFFFFF, 0xFF
"""Masks for the bits of a register that hold a value of each type. The other bits may be junk."""

_OPERANDS = 10
_END = -1
_TICKET = 1 << 20
"""Splits the shared counter in two. The bits below this one count the calls in flight (there are at
most 1,024 threads), and the rest count all entries and exits, like ``EmitClock``'s tickets. One
atomic add therefore updates both.
"""
free = ctypes.PYFUNCTYPE(None, c_void_p)(("free", LIBC))


class Slot(NamedTuple):
    """A script's 64-bit variable. Each run has its own copy. All but constants start at 0."""

    number: int

    @property
    def address(self) -> "Slot":
        return Slot(-self.number)


Operand = Slot | int | bytes
Failure = Callable[[Any], Exception]
"""Builds the exception of a failed run from the run's slots, which are indexed by their numbers."""


class Unfit(Exception):
    """A compile cannot be written as a script, and is left to Python."""


@dataclass
class _Step:
    function: int
    operands: list[int]
    result: int
    tested: int = 0
    mask: int = 0
    if_clear: "_Step | None" = None
    if_set: "_Step | None" = None
    """The next step if slot ``tested`` & ``mask`` is zero, or is not. None falls through."""


class Shared:
    """The overlap counter and the mutex that a compiler's scripts share. ``with`` locks it."""

    def __init__(self) -> None:
        self._words = (c_int64 * 16)()  # zeros are an unlocked pthread_mutex_t, on Linux
        self.counter = ctypes.addressof(self._words)
        self.mutex = self.counter + 64  # on a cache line of its own

    def __enter__(self) -> None:
        LIBC.pthread_mutex_lock(c_void_p(self.mutex))

    def __exit__(self, *error: object) -> None:
        LIBC.pthread_mutex_unlock(c_void_p(self.mutex))


class Script:
    """Builds a script call by call, like a function's body. ``defer`` adds clean-up calls."""

    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._initial = [0]
        self._strings: list[bytes] = []
        self._steps: list[_Step] = []
        self._exit: list[_Step] = []
        self._failures: list[tuple[Slot, Failure]] = []
        self.input, self.size = self.slot(), self.slot()
        self.output, self.output_size = self.slot(), self.slot()
        self._start, self._end = self.slot(2), self.slot(2)
        self._entered, self._left = self.slot(), self.slot()
        self._exit.append(self._nothing())

    def slot(self, words: int = 1) -> Slot:
        self._initial += [0] * words
        return Slot(len(self._initial) - words)

    def call(self, function: Any, *operands: Operand, into: Slot | None = None) -> Slot:
        """Add a call of a ctypes function. Returns the slot of its result."""
        self._steps.append(self._step(function, operands, into))
        return Slot(self._steps[-1].result)

    def defer(self, function: Any, *operands: Operand, into: Slot | None = None) -> None:
        """Add a call that runs on exit. Deferred calls run in reverse order."""
        self._exit.insert(0, self._step(function, operands, into))

    @contextmanager
    def when(self, slot: Slot, mask: int, *, is_set: bool = True) -> Iterator[None]:
        """Run the block's calls only if ``slot & mask`` is non-zero (zero, if not ``is_set``)."""
        test, after = self._nothing(), self._nothing()
        test.tested, test.mask = slot.number, mask
        test.if_clear, test.if_set = (after, None) if is_set else (None, after)
        self._steps.append(test)
        yield
        self._steps.append(after)

    def fail(self, failure: Failure) -> None:
        """Add an early exit, which runs the calls deferred so far and then raises ``failure``."""
        mark = self.slot()
        self.call(None, mark.address, 1)
        self._steps[-1].if_clear = self._exit[0]
        self._failures.append((mark, failure))

    def fail_if(self, slot: Slot, mask: int, failure: Failure, *, is_set: bool = True) -> None:
        with self.when(slot, mask, is_set=is_set):
            self.fail(failure)

    def hold_lock(self) -> None:
        self.call(LIBC.pthread_mutex_lock, self._shared.mutex)
        self.defer(LIBC.pthread_mutex_unlock, self._shared.mutex)

    def start_clock(self) -> None:
        """Start timing. The clock stops on exit, before the calls that were deferred earlier."""
        self.call(LIBC.clock_gettime, time.CLOCK_MONOTONIC, self._start.address)
        self.call(None, self._shared.counter, _TICKET + 1, into=self._entered)
        self.defer(LIBC.clock_gettime, time.CLOCK_MONOTONIC, self._end.address)
        self.defer(None, self._shared.counter, _TICKET - 1, into=self._left)

    def copy_output(self, start: Slot, size: Slot) -> None:
        """Copy these bytes to ``output``, which must hold malloc's memory, as each run frees it."""
        self.call(None, self.output_size.address, size)
        with self.when(size, POINTER):
            self.call(LIBC.malloc, size, into=self.output)
            self.fail_if(self.output, POINTER, lambda slots: MemoryError(), is_set=False)
            self.call(LIBC.memcpy, self.output, start, size)

    def _step(self, function: Any, operands: tuple[Operand, ...], into: Slot | None) -> _Step:
        """Make a step. With no function it is an atomic add, whose result is the old value."""
        if len(getattr(function, "argtypes", None) or ()) > len(operands):
            raise Unfit
        address = 0 if function is None else ctypes.cast(function, c_void_p).value or 0
        return _Step(address, list(map(self._operand, operands)), (into or self.slot()).number)

    def _nothing(self) -> _Step:
        spare = self.slot()
        return self._step(None, (spare.address, 0), spare)

    def _operand(self, operand: Operand) -> int:
        if isinstance(operand, Slot):
            return operand.number
        if isinstance(operand, bytes):
            self._strings.append(operand)
            operand = _address(operand)
        self._initial.append(operand)
        return len(self._initial) - 1

    def finish(self, clock: EmitClock) -> Callable[[bytes], bytes]:
        """The function that runs the script on an input, from any number of threads."""
        steps = self._steps + self._exit
        places = {id(step): place for place, step in enumerate(steps)}
        words = []
        for place, step in enumerate(steps):
            below = place + 1 if place + 1 < len(steps) else _END
            ways = (places[id(way)] if way else below for way in (step.if_clear, step.if_set))
            operands = step.operands + [0] * (_OPERANDS - len(step.operands))
            words += [step.function, *operands, step.result, step.tested, step.mask, *ways]
        code, frame = (c_int64 * len(words))(*words), c_int64 * len(self._initial)
        initial, interpret = frame(*self._initial), interpreter()
        assert interpret is not None

        def run(data: bytes) -> bytes:
            slots = frame.from_buffer_copy(initial)
            slots[self.input.number], slots[self.size.number] = _address(data), len(data)
            interpret(code, slots)
            if slots[self._left.number]:
                clock.note(self._timing(slots))
            output = slots[self.output.number]
            try:
                for mark, failure in self._failures:
                    if slots[mark.number]:
                        raise failure(slots)
                return ctypes.string_at(output, slots[self.output_size.number])
            finally:
                free(output)

        return run

    def _timing(self, slots: Any) -> Emit:
        start, end = (slots[n] + slots[n + 1] * 1e-9 for (n,) in (self._start, self._end))
        entered, others = divmod(slots[self._entered.number], _TICKET)
        left = slots[self._left.number] // _TICKET
        return Emit(start, end, others > 0 or left != entered + 1, others + 1)


def _address(data: bytes) -> int:
    return c_void_p.from_buffer(c_char_p(data)).value or 0


@cache
def interpreter() -> Callable[[Any, Any], None] | None:
    """The machine code that runs scripts. None without x86-64 Linux and executable memory."""
    if sys.platform != "linux" or os.uname().machine != "x86_64" or sys.maxsize < 2**32:
        return None
    code = bytes.fromhex(Path(__file__).with_name("interpreter.hex").read_text())
    page = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE)
    page.write(code)
    start = ctypes.addressof(c_int.from_buffer(page))
    if LIBC.mprotect(c_void_p(start), c_size_t(len(page)), mmap.PROT_READ | mmap.PROT_EXEC):
        return None
    function = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)(start)
    function.page = page  # type: ignore[attr-defined]
    return function
