"""The keeper of a traced worker. It also describes each call on a file to the agent, and holds the
compiler's child processes at such calls until the agent lets them go on."""

import ctypes
import errno
import hashlib
import mmap
import os
from collections import defaultdict, deque
from enum import IntEnum
from functools import partial
from typing import get_args

from ptxstress.files import calls, redirect
from ptxstress.files.keeper import Keeper
from ptxstress.files.view import View
from ptxstress.native import processes, ptrace
from ptxstress.native.stopped_call import StoppedCall
from ptxstress.native.tracer import BIRTHS
from ptxstress.sensors.accesses import FileOperation, Outside
from ptxstress.sensors.files.families import Families
from ptxstress.sensors.files.history import History
from ptxstress.sensors.files.operations import FCNTL, FLOCK, WITH_DESCRIPTORS, Operation
from ptxstress.sensors.native import wire
from ptxstress.sensors.python.journal import Journal, Known, Name

_EXECUTING = (59, 322)
_WITH_SIX_ARGUMENTS = (275, 326, 327, 328)
"""splice, copy_file_range, preadv2 and pwritev2, whose flags the agent's mark replaces."""
_LASTING, _TO_ITS_LOCK = 1 << 62, 8


class _Request(IntEnum):
    NEXT_OF_CHILD = 3
    STEP_CHILD = 4
    FREE_CHILDREN = 5


class _Answer(IntEnum):
    CHILD_SLEEPS = 0
    CHILD_RUNS = 1
    CHILD_IS_LOCKED_OUT = 2
    FIRST_CALL = 3
    """An answer of ``FIRST_CALL + n`` says that a child is held at system call number n."""


class Watcher(Keeper):
    def __init__(self, view: View, report: int) -> None:
        super().__init__(view)
        head = wire.Report.from_buffer(mmap.mmap(report, ctypes.sizeof(wire.Report)))
        self._head, self._told = head, head.file_call
        os.sched_setaffinity(0, [head.core])
        self._journal = Journal(report, wire.FILE_NAMES_AT, Known())
        self._locations: dict[str, int] = {}
        self._families, self._states = Families(), dict[str, int]()
        self._history = History(self.overlay)
        self._operation = partial(Operation, self.overlay, self._history)
        self._born: set[int] = set()
        self._early: set[int] = set()
        """New threads that stay stopped until their parent's event shows who started them."""
        self._jobs: dict[int, int] = {}
        """For each thread of a watched child process, the compile that it works for."""
        self._sharing: set[int] = set()
        """Children of vfork, which are never held: they block the agent until they call exec."""
        self._locking: set[int] = set()
        self._held: defaultdict[int, deque[tuple[StoppedCall, Operation]]] = defaultdict(deque)
        self._followed: dict[int, tuple[Operation, StoppedCall | None]] = {}
        """By thread, each call under way and the agent's request that waits for it, if any."""

    def seize(self, process: int, options: int = 0) -> None:
        super().seize(process, options)
        self._born.add(process)

    def on_call(self, call: StoppedCall) -> None:
        call.needs_its_arguments = call.argument(5) not in calls.MARKS
        is_marked = call.argument(5) == calls.MARK
        if is_marked and call.number in _WITH_SIX_ARGUMENTS:
            call.set_argument(5, self._told.sixth_argument)
        if call.number in _EXECUTING and call.thread in self._jobs:
            self._note_a_program(call)
        if call.number == calls.REQUEST:
            self._on_request(call)
        elif self.is_stepped(call.thread):
            self._hold(call)
        elif is_marked and (operation := self._operation(call)):
            self._perform(call, operation, None)
        else:
            super().on_call(call)

    def _note_a_program(self, call: StoppedCall) -> None:
        """A file cannot be run while it is open for writing, even if only in a child process that
        has inherited it. No schedule arranges that, so it counts as unwatched."""
        paths = self._operation(call).paths or ()
        if any(found.path in self._history.written for *_, found in paths):
            self._head.outside |= 1 << get_args(Outside).index("runs-its-files")

    def _perform(self, call: StoppedCall, operation: Operation, asker: StoppedCall | None) -> None:
        """Let a call run, and describe it in the report.

        For a held child's call, ``asker`` is the agent's request to run it. The answer waits until
        the call has returned, even for a read, since the agent may write to the file next.
        """
        operation = self._operation(call) if asker else operation  # it has been held
        redirect.redirect(self.overlay, call, operation.paths)
        is_followed = operation.may_write or bool(asker and call.number not in _EXECUTING)
        self._followed[call.thread] = operation, asker
        if not is_followed:
            self.on_return(call, 0)
        self.go_ahead(call, is_followed)

    def on_return(self, call: StoppedCall, result: int) -> None:
        self._end_call(call.thread, result >= 0)

    def _end_call(self, thread: int, has_succeeded: bool) -> None:
        if thread not in self._followed:
            return
        (operation, asker), told = self._followed.pop(thread), self._told
        told.operation, told.count = get_args(FileOperation).index(operation.name), 0
        if operation.private_name and has_succeeded:
            self._families.note_a_private_name(operation.private_name)
        location, told.lock_state = self._keys(operation.lock) if operation.lock else (0, 0)
        told.lock = location and location + _TO_ITS_LOCK
        for path, *rest in operation.accesses(has_succeeded):
            told.accesses[told.count][:] = *self._keys(path), *rest
            told.count += 1
        if asker:
            self._answer(asker, 0)

    def _keys(self, path: str) -> tuple[int, int]:
        """The keys of a path's location and of its state, which is its family."""
        if path not in self._states:
            self._states[path] = self._key(self._families.of(path))
        return self._key(path), self._states[path]

    def _key(self, path: str) -> int:
        if path not in self._locations:
            digest = hashlib.blake2b(os.fsencode(path), digest_size=7).digest()
            self._locations[path] = _LASTING | int.from_bytes(digest) << 4
            self._journal.add(self._locations[path], Name(path, memory="file"))
        return self._locations[path]

    def _answer(self, call: StoppedCall, result: int) -> None:
        call.answer(result)
        self.go_ahead(call)

    def is_stepped(self, thread: int) -> bool:
        return thread in self._jobs and thread not in self._sharing

    def resume(self, thread: int, passed_on: int = 0) -> None:
        if thread in self._born:
            super().resume(thread, passed_on)
        else:
            self._early.add(thread)

    def on_event(self, thread: int, event: int, number: int) -> None:
        if event == ptrace.EVENT_EXEC:
            self._sharing.discard(thread)
        if event not in BIRTHS:
            return
        self._born.add(child := ptrace.event_message(thread))
        if job := self._jobs.get(thread) or self._told.spawning_job:
            self._jobs[child] = job
            if event == ptrace.EVENT_VFORK and thread not in self._jobs:
                self._sharing.add(child)
        if child in self._early:
            self._early.remove(child)
            self.resume(child)

    def on_end(self, thread: int, status: int) -> None:
        for threads in (self._born, self._sharing, self._locking):
            threads.discard(thread)
        held = self._held[self._jobs.pop(thread, 0)]
        for entry in [entry for entry in held if entry[0].thread == thread]:
            held.remove(entry)
        self._end_call(thread, has_succeeded=False)

    def on_step(self, call: StoppedCall) -> None:
        """Hold a child at a call on a descriptor. Calls on paths come to ``on_call`` instead."""
        begins = call.result == -errno.ENOSYS and call.thread in self._jobs
        self._locking.discard(call.thread)
        if begins and call.number in (FLOCK, FCNTL):
            self._locking.add(call.thread)
        elif begins and call.number in WITH_DESCRIPTORS:
            self._hold(call)
            return
        self.resume(call.thread)

    def _hold(self, call: StoppedCall) -> None:
        if operation := self._operation(call):
            self._held[self._jobs[call.thread]].append((call, operation))
        else:
            super().on_call(call)

    def _on_request(self, request: StoppedCall) -> None:
        what, job = request.argument(0), request.argument(1)
        if what == _Request.NEXT_OF_CHILD:
            self._answer(request, self._next(job))
        elif what == _Request.STEP_CHILD and self._held[job]:
            self._perform(*self._held[job].popleft(), request)
        elif what == _Request.FREE_CHILDREN:
            self._answer(request, self._free(job, bool(request.argument(2))))
        else:
            self._told.count = 0
            self._answer(request, 0)

    def _next(self, job: int) -> int:
        if held := self._held[job]:
            return _Answer.FIRST_CALL + held[0][0].number
        threads = [thread for thread, its in self._jobs.items() if its == job]
        if not all(map(processes.is_thread_asleep, threads)):
            return _Answer.CHILD_RUNS
        is_locked_out = not self._locking.isdisjoint(threads)
        return _Answer.CHILD_IS_LOCKED_OUT if is_locked_out else _Answer.CHILD_SLEEPS

    def _free(self, served_jobs: int, is_for_good: bool) -> int:
        """Release held children, except those of the jobs in the bit mask ``served_jobs``. With
        ``is_for_good``, stop watching every child. Returns 0 if none goes on unwatched."""
        freed = len(self._jobs) if is_for_good else 0
        if is_for_good:
            self._jobs.clear()
        for job, held in self._held.items():
            while held and not served_jobs >> job & 1:
                super().on_call(held.popleft()[0])
                freed += 1
        return freed
