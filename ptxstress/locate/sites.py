"""Attributes an access to the toolchain's code, also when the C runtime made it."""

import ctypes
import re
from collections.abc import Sequence
from functools import cache

from ptxstress.locate.records import Image, Site
from ptxstress.locate.tracee import Tracee
from ptxstress.locate.watch import Touch

_STACK_SEARCHED = 4096
_FRAME_WORDS, _FUNCTION_BYTES = 32, 2048  # generous for a lock function
_CALL, _CALL_THROUGH_TABLE = 0xE8, b"\xff\x15"
# [endbr64] [bnd] jmp *entry(%rip)
_STUB = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25(.{4})", re.DOTALL)
_STUB_BYTES = 11


class Sites:
    """Reads code from this process, where it lies at the same addresses as in a tracee."""

    def __init__(self, libraries: Sequence[Image]) -> None:
        self._code = [span for library in libraries for span in library.code]
        self._lowest = min((span.start for span in self._code), default=0)
        self._highest = max((span.stop for span in self._code), default=0)
        self._entry = cache(self._table_entry)

    def of(self, tracee: Tracee, touch: Touch, guess: bool = True) -> Site:
        """In memcpy or a lock function, a return address on the stack says on whose behalf.

        The stack also holds those of finished calls, so a call to this very function is preferred.
        With no such call, as after a tail call, the nearest other is a ``guess``.
        """
        after = touch.registers.rip
        if self._bytes(after - 1, 1):
            return Site(after)
        stack, nearest = tracee.read(touch.registers.rsp, _STACK_SEARCHED), 0
        for depth, word in enumerate(memoryview(stack[: len(stack) // 8 * 8]).cast("Q")):
            if nearest and depth > _FRAME_WORDS:
                break
            if self._lowest <= word <= self._highest and (entry := self._entry(word)):
                if 0 < after - _pointer_at(tracee, entry) <= _FUNCTION_BYTES:
                    return Site(after, word)
                nearest = nearest or word
        return Site(after, nearest if guess else 0)

    def _table_entry(self, address: int) -> int | None:
        """If the address follows a call that leaves the library: where the callee's is kept."""
        if not (code := self._bytes(address - 6, 6)):
            return None
        target = address + int.from_bytes(code[2:], "little", signed=True)
        if code[1] == _CALL and (stub := _STUB.match(self._bytes(target, _STUB_BYTES))):
            return target + stub.end() + int.from_bytes(stub[1], "little", signed=True)
        return target if code.startswith(_CALL_THROUGH_TABLE) else None

    def _bytes(self, start: int, size: int) -> bytes:
        for span in self._code:
            if span.start <= start <= span.stop - size:
                return ctypes.string_at(start, size)
        return b""


def _pointer_at(tracee: Tracee, address: int) -> int:
    """0 where nothing is mapped: a word on the stack may only look like a return address."""
    try:
        return int.from_bytes(tracee.read(address, 8), "little")
    except OSError:
        return 0
