"""Reads what the agent has left in the memory that it shares with the parent."""

import ctypes
import mmap
import os
import struct
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, get_args

from ptxstress.files import calls
from ptxstress.model.schedule import Published
from ptxstress.sensors.accesses import READ, Access, FileOperation, Hold, Kind, Outside
from ptxstress.sensors.errors import MachineUnfit
from ptxstress.sensors.files.operations import WITH_DESCRIPTORS
from ptxstress.sensors.native import wire
from ptxstress.sensors.native.images import Image, Role
from ptxstress.sensors.native.layout import Layout
from ptxstress.sensors.python import journal

_KINDS = {int(kind): kind for kind in Kind}
_OUTSIDE: tuple[Outside, ...] = get_args(Outside)
_OPERATIONS: tuple[FileOperation, ...] = get_args(FileOperation)
_PASSED_ON = wire.ONLY_COUNTS, wire.IS_TRY, wire.IS_AFTER_WAIT, wire.FOLLOWS_UNSEEN
_FLAGS = [tuple(bool(n & flag) for flag in _PASSED_ON) for n in range(256)]
"""For each value of an event's flags, the last fields of its accesses."""
_RAW_EVENT = struct.Struct(f"{wire.EVENT.size}s")
_EVENTS_KEPT = 100_000
_REGISTER_BYTES, _RSP = 27 * 8, 19
_SYS_MEMFD_CREATE, _MFD_CLOEXEC = 319, 1


class Stopped(NamedTuple):
    """One thread of a process that has crashed, hung or deadlocked."""

    job: int
    registers: bytes
    stack_pointer: int
    stack: bytes
    held: tuple[int, ...]
    awaited: int
    python_frames: tuple[int, ...]


class Report:
    def __init__(self, known: journal.Known, has_keeper: bool) -> None:
        # Pythons that are built for an old C library, as conda-forge's are, lack os.memfd_create.
        libc = ctypes.CDLL(None, use_errno=True)
        self.descriptor: int = libc.syscall(_SYS_MEMFD_CREATE, b"ptxstress-report", _MFD_CLOEXEC)
        if self.descriptor < 0:
            raise MachineUnfit(f"the system refused the tracer: {os.strerror(ctypes.get_errno())}")
        os.ftruncate(self.descriptor, wire.FILE_NAMES_AT + wire.JOURNAL_BYTES)
        self._memory = mmap.mmap(self.descriptor, wire.JOURNAL_AT)
        self.journal = journal.Journal(self.descriptor, wire.JOURNAL_AT, known)
        self.head = wire.Report.from_buffer(self._memory)
        self._paths = journal.Journal(self.descriptor, wire.FILE_NAMES_AT, known)
        self.head.has_keeper = has_keeper
        for number in calls.WITH_PATHS:
            self.head.file_calls[number] = wire.TAKES_A_PATH
        for number in (*WITH_DESCRIPTORS, *calls.CHANGING_A_DESCRIPTOR):
            self.head.file_calls[number] = wire.TAKES_A_DESCRIPTOR
        self._resolved: dict[bytes, str] = {}
        self._guard_count = 0

    def close(self) -> None:
        os.close(self.descriptor)

    def catch_up(self) -> None:
        self.journal.catch_up()
        self._paths.catch_up()

    def libraries(self) -> Iterator[Image]:
        """The files that the dynamic loader has mapped, which include ``ld.so.cache``."""
        for library in self.head.libraries[: self.head.library_count]:
            if (path := library.path) not in self._resolved:
                self._resolved[path] = str(Path(os.fsdecode(path)).resolve())
            span = range(library.start, library.start + library.size)
            role: Role = "runtime" if library.flags & wire.PageFlag.RUNTIME else "compiler"
            yield Image(self._resolved[path], library.base, span, role)

    def reached(self) -> list[Published]:
        return [Published(*entry) for entry in self.head.reached[: self.head.reached_count]]

    def outside(self) -> frozenset[Outside]:
        return frozenset(what for n, what in enumerate(_OUTSIDE) if self.head.outside >> n & 1)

    def threads(self) -> list[Stopped]:
        """The threads of a process that the agent has ended. The one that ran last comes first."""
        return [
            Stopped(
                each.job,
                bytes(each.registers).ljust(_REGISTER_BYTES, b"\0"),
                each.registers[_RSP],
                ctypes.string_at(ctypes.addressof(each) + wire.Stack.contents.offset, each.size),
                tuple(each.held[: each.held_count]),
                each.awaited,
                tuple(each.python_frames[: each.python_frame_count]),
            )
            for each in self.head.stacks[: self.head.stack_count]
        ]

    def accesses(self, layout: Layout) -> tuple[list[Access], tuple[Hold, ...]]:
        """Decode the run's events into accesses and lock holds. Most recur, so they are cached."""
        start, size = ctypes.sizeof(wire.Report), wire.EVENT.size
        events = self._memory[start : start + self.head.event_count * size]
        found: list[Access] = []
        holds, known, guards = [], layout.events, layout.libraries.guards
        if len(known) > _EVENTS_KEPT or len(guards) != self._guard_count:
            known.clear()
        self._guard_count = len(guards)
        for (event,) in _RAW_EVENT.iter_unpack(events):
            if (accesses := known.get(event)) is None:
                accesses, held_for, can_be_kept = _accesses_of(event, layout)
                # A lock that was never released has no valid time.
                if 0 < held_for <= self.head.length:
                    holds.append(Hold(accesses[-1], held_for / self.head.length))
                if len(guards) != self._guard_count:  # reads of the new guard decode differently
                    known.clear()
                    self._guard_count = len(guards)
                elif can_be_kept:
                    known[event] = accesses
            found += accesses
        return found, tuple(holds)


def _accesses_of(event: bytes, layout: Layout) -> tuple[list[Access], int, bool]:
    """Decode an event. Returns its accesses, how long a lock was held, and whether to cache it.

    A word is cut into separate locations wherever any access to it begins or ends.
    """
    (
        pc, caller, address, before, after, root, point, hit, repeats,
        thread, _, job, fences, number, flags, size, boundaries, into,
    ) = wire.EVENT.unpack(event)  # fmt: skip
    kind, party, site = _KINDS[number], job or wire.JOBS + thread, layout.site(pc, caller)
    if flags & wire.IS_FILE:
        site = layout.libraries.file_site(site, point, _OPERATIONS[into], address)
    own_address = address - into if flags & wire.IS_OWN else 0
    found, guards = [], layout.libraries.guards
    for offset, length, shift, mask in _parts(number, address % 8, size, boundaries):
        location, state = layout.cell(address + offset, root, length)
        if flags & wire.IS_GUARD:
            guards.add(location)
        elif kind is READ and location in guards:
            if not before & 1:
                break
            kind = Kind.ONCE_PASSED
        is_internal = (site.is_runtime and state.is_runtimes) or state.is_kept_safe
        values = before >> shift & mask, after >> shift & mask
        who, where = (kind, party, thread, job), (location, state, site)
        rest = hit, repeats, own_address, point, length, bool(fences)
        found.append(Access._make((*who, *where, *values, is_internal, *rest, *_FLAGS[flags])))
    held_for = into if kind is Kind.ACQUIRE and not site.operation else 0
    return found, held_for, not (held_for or site.operation)


@cache
def _parts(kind: int, start: int, size: int, boundaries: int) -> list[tuple[int, int, int, int]]:
    """The offset, length, shift and mask of each location that an access covers."""
    if kind > Kind.ATOMIC:
        return [(0, 0, 0, (1 << 64) - 1 if kind == Kind.CONTENTS else 0)]
    cuts = [0, *(n for n in range(1, size) if boundaries >> (start + n) & 1), size]
    return [(low, high - low, 8 * low, (1 << 8 * (high - low)) - 1) for low, high in pairwise(cuts)]
