"""Reads what the agent has left in the memory that it shares with the parent."""

import ctypes
import mmap
import os
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ptxstress.model.schedule import Published
from ptxstress.sensors.accesses import Access, Kind, Outside
from ptxstress.sensors.native import wire
from ptxstress.sensors.native.images import Image
from ptxstress.sensors.native.layout import Layout

_KINDS = {int(kind): kind for kind in Kind}
_OUTSIDE: tuple[Outside, ...] = ("reads-files", "writes-files", "starts-processes")
_REGISTER_BYTES, _RSP = 27 * 8, 19


class Stopped(NamedTuple):
    """One thread of a process that has crashed, hung or deadlocked."""

    job: int
    registers: bytes
    stack_pointer: int
    stack: bytes
    held: tuple[int, ...]
    awaited: int


class Report:
    def __init__(self) -> None:
        self.descriptor = os.memfd_create("ptxstress-report")
        os.ftruncate(self.descriptor, wire.REPORT_BYTES)
        self._memory = mmap.mmap(self.descriptor, wire.REPORT_BYTES)
        self.head = wire.Report.from_buffer(self._memory)
        self._resolved: dict[bytes, str] = {}

    def close(self) -> None:
        os.close(self.descriptor)

    def libraries(self) -> Iterator[Image]:
        """The files that the loader has mapped, its own cache among them."""
        for library in self.head.libraries[: self.head.library_count]:
            if (path := library.path) not in self._resolved:
                self._resolved[path] = str(Path(os.fsdecode(path)).resolve())
            span = range(library.base, library.base + library.size)
            yield Image(self._resolved[path], library.base, span)

    def reached(self) -> list[Published]:
        return [Published(*entry) for entry in self.head.reached[: self.head.reached_count]]

    def outside(self) -> frozenset[Outside]:
        return frozenset(what for n, what in enumerate(_OUTSIDE) if self.head.outside >> n & 1)

    def threads(self) -> list[Stopped]:
        """The one that ran last comes first."""
        return [
            Stopped(
                each.job,
                bytes(each.registers).ljust(_REGISTER_BYTES, b"\0"),
                each.registers[_RSP],
                ctypes.string_at(ctypes.addressof(each) + wire.Stack.contents.offset, each.size),
                tuple(each.held[: each.held_count]),
                each.awaited,
            )
            for each in self.head.stacks[: self.head.stack_count]
        ]

    def accesses(self, layout: Layout) -> list[Access]:
        """A word is cut into locations wherever one of its accesses begins or ends."""
        start = ctypes.sizeof(wire.Report)
        events = self._memory[start : start + self.head.event_count * wire.EVENT.size]
        found, guards = [], layout.libraries.guards
        for event in wire.EVENT.iter_unpack(events):
            pc, caller, address, before, after, root, hit, repeats = event[:8]
            thread, team, job, number, flags, size, boundaries = event[8:]
            kind, site = _KINDS[number], layout.site(pc, caller)
            own = address if flags & wire.IS_OWN else 0
            parts = _parts(address % 8, size, boundaries) if kind <= Kind.ATOMIC else ((0, 0),)
            for offset, length in parts:
                location, state = layout.cell(address + offset, root, length)
                shift, mask = 8 * offset, (1 << 8 * length) - 1
                if flags & wire.IS_GUARD:
                    guards.add(location)
                elif kind == Kind.READ and location in guards:
                    if not before & 1:
                        break
                    kind = Kind.ONCE_PASSED
                found.append(
                    Access(
                        kind,
                        team << 2 | job,
                        thread,
                        job,
                        location,
                        state,
                        site,
                        before >> shift & mask,
                        after >> shift & mask,
                        hit,
                        repeats,
                        own,
                        bool(flags & wire.ONLY_COUNTS),
                        bool(flags & wire.IS_TRY),
                        bool(flags & wire.IS_FREE),
                        not flags & wire.IS_AFTER_WAIT,
                    )
                )
        return found


@cache
def _parts(start: int, size: int, boundaries: int) -> tuple[tuple[int, int], ...]:
    """The offset and the length of each location that an access covers."""
    cuts = [0, *(n for n in range(1, size) if boundaries >> (start + n) & 1), size]
    return tuple((left, right - left) for left, right in pairwise(cuts))
