"""Logs one compile's accesses to older memory, from inside a process that has one thread.

The pages are closed. Each fault is logged, its page opened, the instruction stepped over with the
trap flag, and the page closed again, all by the handlers in recorder.s: a fifth of what a stop
under ptrace costs. Locks would make most of the faults, so the C library's lock functions are
replaced by ones that only log, which also says under which locks each access ran.

Python's own stores are not logged. Outside libraries and the toolchain's arenas a page has one
owner, so it stays open once the interpreter has stored to it.
"""

import ctypes
import gc
import mmap
import os
import pickle
import select
import signal
import struct
import time
import traceback
from collections.abc import Callable, Collection, Iterator, Sequence
from ctypes import c_int, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from importlib.resources import files
from typing import NoReturn

from ptxstress.tracing import memory, procfs
from ptxstress.tracing.memory import libc
from ptxstress.tracing.records import (
    Ending,
    Layout,
    MachineUnfit,
    OutOfTime,
    Output,
    Untraceable,
)
from ptxstress.tracing.spans import Spans, overlap, pages, union

READ, WRITE, ACQUIRE, SHARE, RELEASE = range(1, 6)
RECORD_WORDS = 24
FIRST_CALLER = 10  # in a record; the two frames before it are the signal's and the instruction's

_CODE = bytes.fromhex(files(__package__).joinpath("recorder.hex").read_text())
# As in recorder.s.
_ON_FAULT, _ON_TRAP, _ACQUIRE, _SHARE, _RELEASE, _SUCCEED, _START_THREAD, _PLANT = range(0, 64, 8)
_STATE, _REGIONS, _INTERPRETER, _SEEN, _SIZE = 0x1000, 0x2000, 0x42000, 0x46000, 0x456000
_OWN_THREADS = "the compiler works on threads of its own"
_REFUSALS: dict[int, tuple[type[Untraceable], str]] = {
    101: (Untraceable, "it touches shared memory too often to be logged in the time allowed"),
    102: (Untraceable, _OWN_THREADS),
    103: (MachineUnfit, "memory cannot be protected"),
}
_STAND_INS = {
    _ACQUIRE: "pthread_mutex_{}lock pthread_rwlock_{}wrlock",
    _SHARE: "pthread_rwlock_{}rdlock",
    _RELEASE: "pthread_mutex_unlock pthread_rwlock_unlock",
    _SUCCEED: "sigaction",  # a compiler's own crash handler must not replace ours
    _START_THREAD: "pthread_create",
}
_JUMP_BYTES = 12
_ACCESSES_A_STORE = 10
_SA_SIGINFO, _SA_NODEFER, _MAP_NORESERVE = 4, 0x40000000, 0x4000
_EVERYTHING = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
_LOOK_SECONDS, _LOOKS_ASLEEP = 0.05, 6
"""A lone thread that sleeps on one futex for so long waits for a thread that the fork left out."""


class _SignalAction(ctypes.Structure):
    _fields_ = (
        ("handler", c_void_p),
        ("mask", c_uint64 * 16),
        ("flags", c_int),
        ("restorer", c_void_p),
    )


@dataclass(frozen=True)
class Log:
    words: Sequence[int]
    ending: Ending
    older: Spans
    """The memory that the compile's thread does not own."""
    own: Spans
    """Its arena and its stack."""

    def records(self, reads: Spans | None = None) -> Iterator[list[int]]:
        """All, or all but the reads that begin outside ``reads``."""
        words = self.words
        addresses = set(words[2::RECORD_WORDS])
        kept = addresses if reads is None else {at for at in addresses if at in reads}
        for start in range(0, len(words), RECORD_WORDS):
            if words[start] != READ or words[start + 2] in kept:
                yield list(words[start : start + RECORD_WORDS])


class Recorder:
    """``arenas`` are those in which the toolchain may have allocated, the caller's among them."""

    def __init__(self, layout: Layout, arenas: Collection[range], most_stores: int) -> None:
        self._layout, self._arenas, self._most_stores = layout, arenas, most_stores
        self._mapping = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE)
        edges = (
            edge
            for image in (*layout.toolchain, *layout.runtime)
            for span in image.data
            for edge in (span[0], span[-1])
        )
        self._planted = (libc.malloc(1), memory.address_of(self._mapping), *edges)

    def run(
        self,
        job: Callable[[], Output],
        patience: float,
        deadline: float,
        reading: Sequence[range] | None = None,
    ) -> Log:
        """Log the job's stores, or else all its accesses to the pages of ``reading``.

        The job has hung once it logs nothing for ``patience`` seconds.
        """
        size = 8 * RECORD_WORDS * self._most_stores * (1 if reading is None else _ACCESSES_A_STORE)
        log = mmap.mmap(-1, size, mmap.MAP_SHARED | _MAP_NORESERVE)
        words = memoryview(log).cast("Q")[RECORD_WORDS:]
        ours, theirs = os.pipe()
        try:
            pid = memory.fork_with_new_arena(
                self._arenas, lambda: self._be_recorded(job, log, reading, theirs)
            )
        finally:
            os.close(theirs)
        with os.fdopen(ours, "rb") as pipe:
            try:
                answered = _wait(pid, ours, words, patience, deadline)
                message = pipe.read() if answered else b""
            finally:
                os.kill(pid, signal.SIGKILL)  # what has begun to exit keeps its status
                status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if status in _REFUSALS:
            refusal, reason = _REFUSALS[status]
            raise refusal(reason)
        try:
            result = pickle.loads(message)
        except (EOFError, pickle.UnpicklingError):
            return Log((), Ending((None,), status if answered else None), Spans(()), Spans(()))
        if isinstance(result, Untraceable):
            raise result
        output, start, stop, older, own = result
        return Log(words[start:stop], Ending((output,)), older, own)

    def _be_recorded(
        self, job: Callable[[], Output], log: mmap.mmap, reading: Sequence[range] | None, pipe: int
    ) -> NoReturn:
        try:
            result: object
            try:
                result = self._record(job, log, reading)
            except Untraceable as error:
                result = error
            except OSError as error:
                result = MachineUnfit(f"the system refused the tracer: {error}")
            with os.fdopen(pipe, "wb") as file:
                pickle.dump(result, file)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def _record(
        self, job: Callable[[], Output], log: mmap.mmap, reading: Sequence[range] | None
    ) -> tuple[Output, int, int, Spans, Spans]:
        gc.disable()
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        handlers = self._installed = _Handlers(self._layout, log)  # never to be unmapped
        interpreter = (span for image in self._layout.interpreter for span in image.data)
        own = memory.own_memory()
        left_out = Spans(union((*own, *handlers.spans, *interpreter)))
        older = [
            memory.Writable(part, protection)
            for span, protection in memory.writable()
            for part in left_out.cut_from(span)
        ]
        if reading is None:
            regions, planted = list(self._for_stores(older)), self._planted
        else:
            closed = Spans(union(map(pages, reading)))
            regions = [
                (overlap(span, part), protection, 0, False)
                for span, protection in older
                for part in closed.meeting(span)
            ]
            planted = tuple(span.start for span, *_ in regions)
        handlers.arm(regions)
        start = handlers.prove_armed(planted)[1]
        output = job()
        # Again, in case the job opened pages. It may have freed those of ``reading``.
        stop = handlers.prove_armed(() if reading else planted)[0]
        return output, start, stop, Spans(span for span, _ in older), Spans(own)

    def _for_stores(self, older: list[memory.Writable]) -> Iterator[tuple[range, int, int, bool]]:
        images = (*self._layout.toolchain, *self._layout.runtime, self._layout.loader)
        parts = [*self._arenas, *(span for image in images for span in image.data)]
        for span, protection in older:
            mixed = Spans(union(filter(None, (overlap(span, part) for part in parts))))
            closed = protection & ~mmap.PROT_WRITE
            yield from ((part, protection, closed, False) for part in mixed)
            yield from ((part, protection, closed, True) for part in mixed.cut_from(span))


class _Handlers:
    """The code of recorder.s, installed in this process for good."""

    def __init__(self, layout: Layout, log: mmap.mmap) -> None:
        self._memory = mmap.mmap(-1, _SIZE, mmap.MAP_PRIVATE, _EVERYTHING)
        self._memory.write(_CODE)
        self._start, self._log = memory.address_of(self._memory), memory.address_of(log)
        self._words = memoryview(log).cast("Q")[RECORD_WORDS:]
        self.spans = (
            range(self._start, self._start + _SIZE),
            pages(range(self._log, self._log + len(log))),
        )
        backtrace = _address(libc.backtrace)
        [runtime] = [span for image in layout.runtime for span in image.code if backtrace in span]
        first, limit = self._log + 8 * RECORD_WORDS, self._log + len(log)
        struct.pack_into("5Q", self._memory, _STATE, first, limit, backtrace, *_ends(runtime))
        code = [struct.pack("2Q", *_ends(s)) for image in layout.interpreter for s in image.code]
        self._fill(_INTERPRETER, _SEEN, code)
        self._plant = ctypes.CFUNCTYPE(None, c_size_t)(self._start + _PLANT)

    def _fill(self, start: int, stop: int, entries: list[bytes]) -> None:
        if len(table := b"".join(entries)) >= stop - start:
            raise Untraceable("the process has too many mappings")
        self._memory[start : start + len(table)] = table

    def arm(self, regions: Sequence[tuple[range, int, int, bool]]) -> None:
        """Each region has its protection when open and closed, and whether a page has one owner."""
        table = [struct.pack("2Q3I4x", *_ends(span), *rest) for span, *rest in regions]
        self._fill(_REGIONS, _INTERPRETER, table)
        for number, entry in ((signal.SIGSEGV, _ON_FAULT), (signal.SIGTRAP, _ON_TRAP)):
            action = _SignalAction(self._start + entry, flags=_SA_SIGINFO | _SA_NODEFER)
            libc.sigaction(int(number), ctypes.byref(action), None)
        for _, address in _STOOD_IN:
            _protect(pages(range(address, address + _JUMP_BYTES)), _EVERYTHING)
        for entry, address in _STOOD_IN:  # with no call between, since a call unlocks the GIL
            jump = b"\x48\xb8%b\xff\xe0" % struct.pack("Q", self._start + entry)  # through rax
            (ctypes.c_char * len(jump)).from_address(address).raw = jump
        for span, _, closed, _ in regions:
            _protect(span, closed)

    def prove_armed(self, places: Sequence[int]) -> tuple[int, int]:
        """Store to each place and find it in the log. Return where those records begin and end."""
        start = self._logged()
        for place in places:
            self._plant(place)
        stop = self._logged()
        if missing := set(places) - set(self._words[start + 2 : stop : RECORD_WORDS]):
            raise Untraceable(f"a store planted at {min(missing):#x} did not show in the trace")
        return start, stop

    def _logged(self) -> int:
        return (memory.word_at(self._start + _STATE) - self._log) // 8 - RECORD_WORDS


def _wait(pid: int, pipe: int, words: Sequence[int], patience: float, deadline: float) -> bool:
    """Wait for the process to answer or die. False if it hangs."""
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    logged, active = 0, procfs.own_time(pid, pid)
    asleep: list[int | None] = []
    while not poll.poll(1000 * _LOOK_SECONDS):
        if time.monotonic() > deadline:
            raise OutOfTime
        before, now = logged, procfs.own_time(pid, pid)
        while logged < len(words) and words[logged]:
            logged += RECORD_WORDS
        if logged > before:
            active, asleep = now, []
        asleep.append(procfs.futex(pid, pid))
        if asleep[-1] and asleep[-_LOOKS_ASLEEP:].count(asleep[-1]) == _LOOKS_ASLEEP:
            raise Untraceable(_OWN_THREADS)
        if now - active > patience:
            return False
    return True


def _protect(span: range, protection: int) -> None:
    if libc.mprotect(span.start, len(span), protection):
        raise MachineUnfit(f"memory cannot be protected: {os.strerror(ctypes.get_errno())}")


def _address(function: object) -> int:
    return ctypes.cast(function, c_void_p).value or 0  # type: ignore[arg-type]


def _ends(span: range) -> tuple[int, int]:
    return span.start, span.stop


_STOOD_IN = {
    (entry, _address(getattr(libc, name)))
    for entry, names in _STAND_INS.items()
    for manner in ("", "try", "timed", "clock")
    for name in names.replace("{}", manner).split()
    if hasattr(libc, name)
}
