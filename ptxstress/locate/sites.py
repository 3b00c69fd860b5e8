"""Attributes an access to the toolchain's code, also when the C runtime made it."""

import ctypes
import re
from collections.abc import Sequence

from ptxstress.locate.records import Image, Site
from ptxstress.locate.tracee import Tracee
from ptxstress.locate.watch import Touch

_STACK_SEARCHED = 4096
_CALL, _CALL_THROUGH_TABLE = 0xE8, b"\xff\x15"
_STUB = re.compile(rb"(\xf3\x0f\x1e\xfa)?\xf2?\xff\x25")  # [endbr64] [bnd] jmp *entry(%rip)


class Sites:
    """Reads code from this process, where it lies at the same addresses as in a tracee."""

    def __init__(self, libraries: Sequence[Image]) -> None:
        self._code = [span for library in libraries for span in library.code]
        self._lowest = min((span.start for span in self._code), default=0)
        self._highest = max((span.stop for span in self._code), default=0)

    def of(self, tracee: Tracee, touch: Touch) -> Site:
        """In memcpy or a lock function, the nearest return address says on whose behalf."""
        after = touch.registers.rip
        if self._bytes(after - 1, 1):
            return Site(after)
        stack = tracee.read(touch.registers.rsp, _STACK_SEARCHED)
        for word in memoryview(stack[: len(stack) // 8 * 8]).cast("Q"):
            if self._lowest <= word <= self._highest and self._follows_outside_call(word):
                return Site(after, word)
        return Site(after)

    def _follows_outside_call(self, address: int) -> bool:
        """Return addresses of calls within the library are mostly left over from earlier ones."""
        if not (code := self._bytes(address - 6, 6)):
            return False
        if code[1] == _CALL:
            target = address + int.from_bytes(code[2:], "little", signed=True)
            if _STUB.match(self._bytes(target, 8)):
                return True
        return code.startswith(_CALL_THROUGH_TABLE)

    def _bytes(self, start: int, size: int) -> bytes:
        for span in self._code:
            if span.start <= start <= span.stop - size:
                return ctypes.string_at(start, size)
        return b""
