"""Runs a command under ptrace, in a private view of the files, and notes what its threads do.

Where ptrace is denied, threads are found by polling /proc, and there is no view and no backtrace.
"""

import ctypes
import os
import select
import signal
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from ptxstress.files import calls
from ptxstress.files.keeper import Keeper
from ptxstress.files.view import View
from ptxstress.native import processes, ptrace
from ptxstress.native.crash_trap import SIGNALS
from ptxstress.native.stacks import Stack, Walker
from ptxstress.native.stopped_call import StoppedCall
from ptxstress.native.tracer import BIRTHS
from ptxstress.worker.lives import Life

_OUTPUT_KEPT = 16 << 10
_LOOK_SECONDS = 0.005  # a compile takes 2 to 5 ms, so a thread that this misses did little work
_PR_SET_CHILD_SUBREAPER = 36
_FAULTS = (*SIGNALS, signal.SIGTRAP, signal.SIGSYS)


@dataclass(frozen=True)
class Supervised:
    status: int
    """The return code as in ``subprocess``: negative for death by a signal."""
    timed_out: bool
    output: str
    lives: tuple[Life, ...]
    is_traced: bool
    seconds: float
    stacks: tuple[Stack, ...]
    """The stacks of the first process to crash, faulting thread first. After a timeout, of all."""


def supervise(
    command: Sequence[str],
    environment: Mapping[str, str],
    folder: str | None,
    timeout: float,
    view: View | None = None,
) -> Supervised:
    """Run the command, then kill all that it left behind. OSError if it cannot be started.

    This process must have no other thread and no other child.
    """
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # so that we adopt daemons
    (output, printed), (errors, error), (released, release) = os.pipe(), os.pipe(), os.pipe()
    if not (process := os.fork()):
        _execute(command, environment, folder, view, printed, error, released)
    for descriptor in (printed, error, released):
        os.close(descriptor)
    try:
        run = _Run(process, output, timeout, view)
        os.write(release, b".")
        seen = run.finish()
        if number := os.read(errors, 16):
            raise OSError(int(number), os.strerror(int(number)))
        return seen
    finally:
        for descriptor in (output, errors, release):
            os.close(descriptor)


def _execute(
    command: Sequence[str],
    environment: Mapping[str, str],
    folder: str | None,
    view: View | None,
    printed: int,
    error: int,
    released: int,
) -> NoReturn:
    """In the forked child: wait until the parent has attached, then execute the command."""
    leak_check = f"detect_leaks=0:{environment.get('LSAN_OPTIONS', '')}"  # it fails under ptrace
    try:
        os.read(released, 1)
        os.dup2(printed, 1)
        os.dup2(printed, 2)
        os.dup2(error, 3, inheritable=False)
        os.closerange(4, os.sysconf("SC_OPEN_MAX"))
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
            signal.signal(number, signal.SIG_DFL)
        os.chdir(folder or ".")
        if view:
            calls.install_filter()
        os.execvpe(command[0], list(command), {**environment, "LSAN_OPTIONS": leak_check})
    except OSError as failure:
        os.write(3, b"%d" % (failure.errno or 1))
    finally:
        os._exit(127)


class _Run(Keeper):
    def __init__(self, process: int, output: int, timeout: float, view: View | None) -> None:
        super().__init__(view)
        self._process, self._pipe, self._start = process, output, time.monotonic()
        self._deadline = self._start + timeout
        self._is_traced = self._timed_out = self._is_over = False
        self._status: int | None = None
        self._output = b""
        self._lives: dict[int, Life] = {}
        self._parents: dict[int, int] = {}
        self._cpu_before: dict[int, float] = {}
        """For each parent thread, the processor time that it had used before its first child."""
        self._programs: Counter[str] = Counter()
        self._walker = Walker()
        self._faulted: dict[int, int] = {}
        """The thread that last took a fault, by process."""
        self._crashed: int | None = None
        self._stacks: dict[int, Stack] = {}
        with suppress(OSError):
            if ptrace.IS_SUPPORTED:
                self.seize(process, ptrace.O_TRACEEXIT)
                self._is_traced = True

    def finish(self) -> Supervised:
        self._life(self._process)
        watcher = threading.Thread(target=self._watch, daemon=True)
        watcher.start()
        while self._status is None:
            self.serve_one()
        seconds = time.monotonic() - self._start
        self._is_over = True
        with suppress(ChildProcessError):
            while True:
                os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT | ptrace.WALL)
                _kill_descendants()
                self.serve_one()
        watcher.join()
        first = self._faulted.get(self._crashed or 0)
        # Ids rise from the command's own, but may wrap round.
        order = sorted(self._stacks, key=lambda id_: (id_ != first, (id_ - self._process) % 2**32))
        return Supervised(
            self._status,
            self._timed_out and self._status == -signal.SIGKILL,
            self._output.decode(errors="replace"),
            tuple(self._lives.values()),
            self._is_traced,
            seconds,
            tuple(self._stacks[thread] for thread in order),
        )

    def _life(self, thread: int) -> Life:
        if thread not in self._lives:
            life = self._lives[thread] = Life(processes.process_of(thread), time.monotonic())
            life.program = self._lives.get(life.process, life).program
        return self._lives[thread]

    def on_call(self, call: StoppedCall) -> None:
        before = self.overlay.writes
        super().on_call(call)
        self._life(call.thread).has_written |= self.overlay.writes > before

    def on_event(self, thread: int, event: int, number: int) -> None:
        life = self._life(thread)
        if event == ptrace.EVENT_EXIT:
            self._on_exit(thread, ptrace.event_message(thread) & 0x7F)
        elif event == ptrace.EVENT_EXEC:
            program = str(Path(f"/proc/{thread}/exe").readlink())
            life.program = program, self._programs[program]
            self._programs[program] += 1
        elif event in BIRTHS:
            self._on_birth(ptrace.event_message(thread), thread)
        elif not event and number in _FAULTS:
            self._faulted[life.process] = thread

    def on_end(self, thread: int, status: int) -> None:
        if thread == self._process:
            self._status = os.waitstatus_to_exitcode(status)

    def _on_birth(self, thread: int, parent: int) -> None:
        self._parents[thread] = parent = self._life(parent).process
        if not (life := self._life(parent)).is_a_parent:
            life.is_a_parent, life.start = True, time.monotonic()
            self._cpu_before[parent] = processes.cpu_seconds(parent) or 0

    def _measure(self, thread: int) -> None:
        """Update the end time and the processor time of the thread, and those of its parent."""
        for each in (thread, self._parents.get(thread)):
            if each and (each != thread or not self._life(each).is_a_parent):
                life, seconds = self._life(each), processes.cpu_seconds(each)
                life.end = time.monotonic()
                if seconds is not None:
                    life.cpu_seconds = seconds - self._cpu_before.get(each, 0)

    def _on_exit(self, thread: int, killed_by: int) -> None:
        """Measure an exiting thread. After a crash or a timeout, take its stack while it exists."""
        self._measure(thread)
        process = self._life(thread).process
        if killed_by in _FAULTS and self._crashed is None:
            self._crashed = process
        if process == self._crashed or (self._timed_out and self._crashed is None):
            self._stacks[thread] = self._walker.traced_stack(thread)

    def _look(self) -> None:
        for process in processes.descendants(os.getpid()):
            for thread in processes.threads(process):
                if thread != process and thread not in self._lives:
                    self._on_birth(thread, process)
                self._measure(thread)

    def _watch(self) -> None:
        """Keep the tail of the output, enforce the timeout, and poll for threads if untraced."""
        pipes = [self._pipe]
        while pipes or not self._is_over:
            was_over = self._is_over  # read before select, or the last output could be lost
            if select.select(pipes, [], [], _LOOK_SECONDS)[0]:
                if data := os.read(pipes[0], 1 << 16):
                    self._output = (self._output + data)[-_OUTPUT_KEPT:]
                else:
                    pipes = []
            elif was_over:  # the command is done, whoever still holds the pipe
                return
            if self._is_over or self._timed_out:
                continue
            if time.monotonic() > self._deadline:
                self._timed_out = True
                _kill_descendants()
            elif not self._is_traced:
                self._look()


def _kill_descendants() -> None:
    for pid in processes.descendants(os.getpid()):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, signal.SIGKILL)
