"""Loads the agent into this process, which is then traced for good, and sends it requests."""

import ctypes
import itertools
import mmap
import os
from collections.abc import Iterable, Sequence
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_uint8, c_uint64, c_void_p
from pathlib import Path

from ptxstress.sensors.errors import MachineUnfit
from ptxstress.sensors.native import images, wire
from ptxstress.sensors.native.images import Image
from ptxstress.sensors.native.protocol import Phase
from ptxstress.sensors.native.wire import PageFlag, Request

_REFUSALS = {
    1: "the address space is limited, as by ulimit -v or vm.overcommit_memory=2",
    2: "memory may not be both written and executed, or the address space is limited",
    3: "no shared memory can be had for its report",
}
_ROLES = PageFlag.RUNTIME | PageFlag.PYTHON | PageFlag.LOADER | PageFlag.UNSEEN
_FLAGS = {
    "compiler": PageFlag(0),
    "runtime": PageFlag.RUNTIME,
    "python": PageFlag.PYTHON | PageFlag.UNSEEN,
    "loader": PageFlag.LOADER | PageFlag.UNSEEN,
}
_MOST_MAPPED_MEANWHILE = 32 << 20


class Adopter:
    """Tells the agent the role of each library in this process (see ``images``)."""

    def __init__(self, unwatched: Sequence[str]) -> None:
        """``unwatched`` has the file names of the libraries whose accesses are to be ignored."""
        self._unwatched = unwatched
        self._library = library = ctypes.CDLL(str(wire.LIBRARY))
        library.ptxstress_request.argtypes = [c_uint64] * 5
        library.ptxstress_request.restype = c_int64
        library.ptxstress_paint.argtypes = [c_uint64, c_uint64, c_uint8, c_uint8]
        library.ptxstress_redirect.argtypes = [c_uint64, c_void_p]
        library.ptxstress_shift_clocks.argtypes = [c_int64]
        library.ptxstress_stand_in.restype = c_char_p
        library.ptxstress_report.restype = c_void_p
        self._libc = ctypes.CDLL("libc.so.6")

    def report(self) -> wire.Report:
        return wire.Report.from_address(self._library.ptxstress_report())

    def _paint(self, span: range, flags: PageFlag, clear: int = 0) -> None:
        self._library.ptxstress_paint(span.start, len(span), flags, clear)

    def _request(self, request: Request, *arguments: int) -> int:
        result: int = self._library.ptxstress_request(request, *(*arguments, 0, 0, 0, 0)[:4])
        return result

    def _adopt(self, found: Sequence[Image]) -> None:
        """Tell the agent whose code and data each image holds, and which functions it replaces."""
        ours = ctypes.cast(self._library.ptxstress_enter, c_void_p).value or 0
        for image in found:
            if ours in image.span:
                self._paint(image.span, PageFlag.UNSEEN)
            else:
                role = "python" if Path(image.path).name in self._unwatched else image.role
                self._paint(image.span, _FLAGS[role], clear=_ROLES)
        runtimes = [ctypes.CDLL(i.path, os.RTLD_NOLOAD) for i in found if i.role == "runtime"]
        for number in itertools.count():
            if not (name := self._library.ptxstress_stand_in(number)):
                break
            # libc comes last, since a stand-in calls the last function redirected to it.
            # `pythonapi` would also find a preloaded library's locks, which must still run.
            libraries = [ctypes.pythonapi] if name.startswith(b"Py") else [*runtimes, self._libc]
            for library in libraries:
                if function := getattr(library, name.decode(), None):
                    self._library.ptxstress_redirect(number, ctypes.cast(function, c_void_p))

    def adopt_libraries(self, compilers: Iterable[str]) -> list[Image]:
        """Tell the agent of the libraries that the compiler has loaded. Returns all images."""
        found = images.loaded(compilers)
        self._adopt(found)
        self.translate_anew()
        return found

    def translate_anew(self) -> None:
        """Discard all translated code, whose checks may rest on outdated roles or objects."""
        self._request(Request.FORGET)


class Agent(Adopter):
    """The agent of this process. Once it is constructed, all code here runs translated."""

    def __init__(self, report: int, unwatched: Sequence[str]) -> None:
        super().__init__(unwatched)
        older, found = _mappings(), images.loaded()
        if refusal := self._library.ptxstress_start(report):
            raise MachineUnfit(f"the system refused the tracer: {_REFUSALS[refusal]}")
        for span, is_writable, is_stack in older:
            if not is_writable:
                self._paint(span, PageFlag.CONSTANT)
            elif not is_stack:  # the stack holds the environment
                for part in _outside(span, [image.span for image in found]):
                    self._paint(part, PageFlag.UNSEEN)  # so far, only Python has allocated
        for path in unwatched:
            self._library.ptxstress_leave_unwatched(os.fsencode(path))
        self._adopt(found)
        self._move_environment()
        self._library.ptxstress_enter()
        self._hide_newer([*(span for span, *_ in older), *(image.span for image in found)])

    def _hide_newer(self, known: list[range]) -> None:
        """Hide what Python has mapped while the agent was starting. Later mappings go through the
        agent. Its own are far larger, or are not accessed by the compiler."""
        start = ctypes.addressof(ctypes.c_char.from_buffer(self._environment))
        end = start + len(self._environment)
        known += range(start, end + -end % mmap.PAGESIZE), range(wire.SLOTS_AT, wire.LIBRARIES_AT)
        for span, is_writable, is_stack in _mappings():
            for part in _outside(span, known) if is_writable and not is_stack else ():
                if len(part) <= _MOST_MAPPED_MEANWHILE:
                    self._paint(part, PageFlag.UNSEEN)

    def _move_environment(self) -> None:
        """Copy the ``environ`` array to watched memory, as it may be on Python's unwatched heap."""
        environ = c_void_p.in_dll(ctypes.CDLL(None), "environ")
        table = ctypes.cast(environ, ctypes.POINTER(c_size_t))
        size = 8 * (1 + next(n for n in itertools.count() if not table[n]))
        self._environment = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        self._environment.write(ctypes.string_at(environ, size))
        environ.value = ctypes.addressof(ctypes.c_char.from_buffer(self._environment))

    def serve(self, is_alone: bool) -> None:
        """Say whether the calling thread is the only one with work, so that its reads may block."""
        self._request(Request.SERVE, is_alone)

    def shift_clocks(self, nanoseconds: int) -> None:
        """Add this to the time that the process reads from now on."""
        self._library.ptxstress_shift_clocks(nanoseconds)

    def snapshot(self) -> int | None:
        """Fork the process with all its threads, and wait for the copy. Returns None in the copy,
        and the copy's exit code in the original."""
        status = self._request(Request.SNAPSHOT)
        if status < 0:
            raise MachineUnfit(f"the system refused the tracer: {os.strerror(-status)}")
        return None if status == wire.IS_THE_COPY else os.waitstatus_to_exitcode(status)

    def await_job(self, gate: int) -> None:
        """Wait until a phase opens this gate. Gate 0 says that the thread is about to end."""
        self._request(Request.AWAIT_JOB, gate)

    def end_job(self) -> None:
        self._request(Request.END_JOB)

    def run(self, phase: Phase, gates: Sequence[int]) -> None:
        """Run a phase on the threads that wait at these gates, and return when all are done."""
        arrays = []

        def place(rows: Sequence[Sequence[int]]) -> int:
            words = [word for row in rows for word in row]
            arrays.append((c_uint64 * len(words))(*words))
            return ctypes.addressof(arrays[-1])

        plan = wire.Plan(*phase.plan(place, len(gates) == 1))
        opened = (c_int * len(gates))(*gates)
        addresses = ctypes.addressof(plan), ctypes.addressof(opened)
        self._request(Request.RUN_PHASE, *addresses, len(gates))


def _mappings() -> list[tuple[range, bool, bool]]:
    """Each readable mapping, whether it is writable, and whether it is the first thread's stack."""
    found = []
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        addresses, access, _ = line.split(maxsplit=2)
        if access.startswith(b"r"):
            start, stop = (int(address, 16) for address in addresses.split(b"-"))
            found.append((range(start, stop), b"w" in access, line.endswith(b"[stack]")))
    return found


def _outside(span: range, holes: list[range]) -> list[range]:
    parts, start = [], span.start
    for hole in sorted(holes, key=lambda hole: hole.start):
        if hole.start < span.stop and start < hole.stop:
            parts.append(range(start, hole.start))
            start = max(start, hole.stop)
    return list(filter(None, [*parts, range(start, span.stop)]))
