"""A fork of the worker whose threads run only when the tracer says so."""

import ctypes
import os
import pickle
import signal
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NoReturn, Self

from ptxstress.native import ptrace
from ptxstress.tracing import memory, procfs, steering
from ptxstress.tracing.records import Ending, MachineUnfit, Output, Stack, Untraceable
from ptxstress.worker.death import from_status

Job = Callable[[], Output]

SYSCALL_STOP = signal.SIGTRAP | 0x80
FINISHED = -1
"""Stands in for a signal once a thread's job is done."""

_MARK = 50  # real-time signals from here on tell the tracer which thread has stopped
_OPTIONS = ptrace.O_TRACESYSGOOD | ptrace.O_TRACECLONE | ptrace.O_EXITKILL
_OURS = (signal.SIGTRAP, signal.SIGSEGV, SYSCALL_STOP)
_FATAL = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGABRT)
_DEEP_STACK = 256 << 10
_PROMPTLY = 60.0


class Died(Exception):
    """The traced process has ended."""


class Tracee:
    """Each job has a thread, stopped just before the job and again just after, without the GIL.

    The main thread stays stopped, and makes system calls for the tracer. The caller must have
    SIGCHLD blocked. The process dies with this object's ``with`` block, or with the tracer.
    If it ``sets_apart`` the first job, that gets an arena in which nothing older lies.
    """

    def __init__(self, jobs: Sequence[Job], sets_apart: bool = False) -> None:
        self.threads = [0] * len(jobs)
        self.finished: set[int] = set()
        self.helpers: set[int] = set()
        """The threads that the jobs started. They run freely."""
        self.protected = False
        """Whether a fault may be the tracer's doing."""
        self._status: int | None = None
        self._last = 0
        self._stops: dict[int, int] = {}
        self._running: dict[int, int] = {}
        self._started: set[int] = set()
        self._stacks: tuple[Stack, ...] = ()
        self._files = [_unnamed_file() for _ in jobs]
        self._own = (ctypes.c_uint64 * 4)()
        self.pid = os.fork()
        if not self.pid:
            _be_traced(jobs, self._files, self._own if sets_apart else None)
        try:
            self._attach()
        except (Died, ProcessLookupError):
            self.mourn()
            self.close()
            how = from_status(self._status or 0, "").description
            raise MachineUnfit(f"a traced process {how}") from None
        except BaseException:
            self.close()
            raise

    def _attach(self) -> None:
        status = os.waitpid(self.pid, ptrace.WALL | os.WUNTRACED)[1]
        if not os.WIFSTOPPED(status):
            code = self._status = os.waitstatus_to_exitcode(status)
            why = os.strerror(code) if code > 0 else signal.strsignal(-code)
            if code == -signal.SIGKILL:
                raise MachineUnfit("a traced process was killed by SIGKILL")
            raise MachineUnfit(
                f"ptrace is denied ({why}): by a seccomp profile, by Yama's ptrace_scope, "
                "or because a debugger is already attached"
            )
        ptrace.request(ptrace.SETOPTIONS, self.pid, 0, _OPTIONS)
        self._memory = os.open(f"/proc/{self.pid}/mem", os.O_RDWR)
        self._files.append(self._memory)
        self.resume(self.pid)
        deadline = time.monotonic() + _PROMPTLY
        while self.pid in self._running or not all(self.threads):
            if not self._pump(deadline):
                raise Untraceable("a fork of the worker could not start its threads")
        self._caller = ptrace.registers(self.pid)
        self._caller.rip -= steering.SYSCALL_LENGTH  # back onto the call that stopped it
        self._caller.orig_rax = steering.WORD - 1

    def resume(self, thread: int, how: int = ptrace.CONT, deliver: int = 0) -> None:
        """Let a thread go on, unless it is running, done, or at a stop not yet collected."""
        if not (thread in self._running or thread in self._stops or thread in self.finished):
            if deliver in _FATAL and thread in self.threads:
                self._stacks = self._compiling_stacks(thread)
            self._running[thread] = how
            if thread in self.threads:
                self._started.add(thread)
                self._last = self.threads.index(thread)
            ptrace.request(how, thread, 0, deliver)

    def wait(self, thread: int, seconds: float) -> int | None:
        """The signal at which the thread next stops, FINISHED, or None when time is up."""
        deadline = time.monotonic() + seconds
        while thread not in self._stops:
            if thread in self.finished:
                return FINISHED
            if not self._pump(deadline):
                return None
        return self._stops.pop(thread)

    def advance(self, thread: int, how: int) -> int:
        """Resume a thread that will stop again at once, and return the signal."""
        while True:
            self.resume(thread, how)
            if (stop := self.wait(thread, _PROMPTLY)) is None:
                raise Untraceable("a traced thread does not respond")
            if stop != signal.SIGSTOP:
                return stop

    def halt(self, thread: int) -> None:
        """Stop a thread wherever it is. If it was in a system call, that restarts later."""
        if thread in self._running and self._status is None:
            steering.signal_thread(self.pid, thread, signal.SIGSTOP)
            self.wait(thread, _PROMPTLY)

    def finish(self, threads: Sequence[int], seconds: float) -> None:
        """Let threads run together, unwatched, until they are done or time is up."""
        deadline = time.monotonic() + seconds
        while not self.finished.issuperset(threads):
            for thread in threads:
                stop = self._stops.pop(thread, signal.SIGSTOP)
                self.resume(thread, deliver=0 if stop == signal.SIGSTOP else stop)
            if not self._pump(deadline):
                return

    def _pump(self, deadline: float) -> bool:
        """Handle one change of state. False if there is none by the deadline."""
        while not (change := os.waitpid(-1, ptrace.WALL | os.WNOHANG))[0]:
            if (left := deadline - time.monotonic()) <= 0:
                return False
            signal.sigtimedwait([signal.SIGCHLD], min(left, 0.02))
        thread, status = change
        if os.WIFSTOPPED(status):
            self._on_stop(thread, os.WSTOPSIG(status), bool(status >> 16))
        elif thread == self.pid:
            self._status = os.waitstatus_to_exitcode(status)
            raise Died
        else:
            self.helpers.discard(thread)
        return True

    def _on_stop(self, thread: int, stop: int, cloned: bool) -> None:
        how = self._running.pop(thread, ptrace.CONT)
        if 0 <= (job := stop - _MARK) <= len(self.threads):
            self.helpers.discard(thread)
            if thread in self.threads:
                self.finished.add(thread)
            elif thread != self.pid:
                self.threads[job] = thread
        elif cloned:
            self.resume(thread, how)
        elif thread == self.pid or thread in self.threads:
            if all(self.threads) and (stop in _OURS or stop == signal.SIGSTOP):
                self._stops[thread] = stop
            else:
                self.resume(thread, how, stop)
        elif stop == signal.SIGSEGV and self.protected:
            raise Untraceable("the compiler works on threads of its own")
        else:
            self.helpers.add(thread)
            self.resume(thread, deliver=0 if stop == signal.SIGSTOP else stop)

    def read(self, address: int, size: int) -> bytes:
        """The process's memory, however it is protected; less where the mapping ends."""
        return os.pread(self._memory, size, address)

    def set_apart(self) -> tuple[range, range]:
        """The arena and the stack of the first job."""
        ends = memoryview(self.read(ctypes.addressof(self._own), 32)).cast("Q")
        return range(*ends[:2]), range(*ends[2:])

    def write(self, address: int, data: bytes) -> None:
        os.pwrite(self._memory, data, address)

    def protect(self, pages: range, protection: int) -> None:
        call = self._caller
        call.rax, call.rdi, call.rsi = steering.SYS_MPROTECT, pages.start, len(pages)
        call.rdx = protection
        steering.set_registers(self.pid, call)
        self.advance(self.pid, ptrace.SINGLESTEP)
        if error := -ptrace.registers(self.pid).rax % steering.WORD:
            raise MachineUnfit(f"memory cannot be protected: {os.strerror(error)}")

    def awaited(self, thread: int) -> int | None:
        """The futex on which the thread sleeps, if no helper is at work that could wake it."""
        word = procfs.futex(self.pid, thread)
        return word if word and all(procfs.futex(self.pid, each) for each in self.helpers) else None

    def stack(self, registers: ptrace.Registers, size: int = _DEEP_STACK) -> Stack:
        """The top of a stopped thread's stack."""
        try:
            contents = self.read(registers.rsp, size)
        except OSError:  # the stack pointer itself may be what is broken
            contents = b""
        return Stack(bytes(registers), registers.rsp, contents)

    def _compiling_stacks(self, first: int) -> tuple[Stack, ...]:
        stopped = self._started - self.finished - self._running.keys()
        threads = sorted(stopped, key=lambda thread: thread != first)
        return tuple(self.stack(ptrace.registers(thread)) for thread in threads)

    def collect(self) -> None:
        """Set ``ending`` from how things stand."""
        if self._status is None and not self.finished.issuperset(self.threads):
            with suppress(Died, ProcessLookupError):
                for thread in self.threads:
                    self.halt(thread)
                self._stacks = self._compiling_stacks(self.threads[self._last])
        outputs = (
            pickle.loads(os.pread(file, os.fstat(file).st_size, 0))
            if thread in self.finished
            else None
            for thread, file in zip(self.threads, self._files, strict=False)
        )
        self.ending = Ending(tuple(outputs), self._status, self._last, self._stacks)

    def mourn(self) -> None:
        """Collect the status of a process that was found to be dying."""
        with suppress(Died):
            deadline = time.monotonic() + _PROMPTLY
            while self._status is None and self._pump(deadline):
                pass

    def close(self) -> None:
        if self._status is None:
            os.kill(self.pid, signal.SIGKILL)
            # The leader is reported last, once every other thread has been collected.
            thread = status = 0
            while thread != self.pid or os.WIFSTOPPED(status):
                thread, status = os.waitpid(-1, ptrace.WALL)
        for file in self._files:
            os.close(file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _unnamed_file() -> int:
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def _be_traced(
    jobs: Sequence[Job], files: list[int], own: ctypes.Array[ctypes.c_uint64] | None
) -> NoReturn:
    try:
        try:
            ptrace.request(ptrace.TRACEME, 0)
        except OSError as error:
            os._exit(error.errno or 1)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        os.kill(os.getpid(), signal.SIGSTOP)
        threading.stack_size(memory.STACK_BYTES)
        memory.scribble_on_freed_blocks()
        for number, job in enumerate(jobs):
            work = partial(_work, number, job, files[number])
            if own is not None and not number:
                memory.start_with_new_arena(memory.arenas(), partial(work, own))
            else:
                threading.Thread(target=work).start()
        _mark(len(jobs))
    finally:
        os._exit(1)


def _work(
    number: int, job: Job, file: int, own: ctypes.Array[ctypes.c_uint64] | None = None
) -> None:
    try:
        if own is not None:
            own[:] = [end for span in memory.own_memory() for end in (span.start, span.stop)]
        _mark(number)
        with open(file, "wb", closefd=False) as output:
            pickle.dump(job(), output)
        _mark(number)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def _mark(number: int) -> None:
    steering.signal_thread(os.getpid(), threading.get_native_id(), _MARK + number)
