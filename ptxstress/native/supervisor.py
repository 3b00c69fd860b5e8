"""Runs a command under ptrace, to count its threads and to see where it crashes or hangs.

Each thread stops when it starts and when it ends, and runs freely in between. Where ptrace is
denied, threads are counted by looking at /proc, and there are no stacks.
"""

import ctypes
import os
import select
import signal
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ptxstress.native import processes, ptrace
from ptxstress.native.crash_trap import SIGNALS
from ptxstress.native.stacks import Stack, Walker

_OUTPUT_KEPT = 16 << 10
_LOOK_SECONDS = 0.005  # a compile takes 2 to 5 ms, so a pool that lives less has made hardly any
_PR_SET_CHILD_SUBREAPER = 36
_OPTIONS = (
    ptrace.O_TRACECLONE
    | ptrace.O_TRACEFORK
    | ptrace.O_TRACEVFORK
    | ptrace.O_TRACEEXEC
    | ptrace.O_TRACEEXIT
    | ptrace.O_EXITKILL
)
_FAULTS = (*SIGNALS, signal.SIGTRAP, signal.SIGSYS)


@dataclass(frozen=True)
class Supervised:
    status: int
    """As ``subprocess`` gives it."""
    timed_out: bool
    output: str
    peak_threads: int
    is_traced: bool
    seconds: float
    stacks: tuple[Stack, ...]
    """Of the first process that crashed, its faulting thread first; or of all, after a timeout."""


def supervise(
    command: Sequence[str], environment: Mapping[str, str], folder: str | None, timeout: float
) -> Supervised:
    """Run the command, then kill all that it left behind. OSError if it cannot be started.

    This process must have no other thread and no other child.
    """
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # daemons stay within reach
    leak_check = f"detect_leaks=0:{environment.get('LSAN_OPTIONS', '')}"  # it fails under ptrace
    with subprocess.Popen(
        command,
        env={**environment, "LSAN_OPTIONS": leak_check},
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=_ask_to_be_traced,
    ) as process:
        return _Run(process, timeout).finish()


def _ask_to_be_traced() -> None:
    if ptrace.IS_SUPPORTED:
        with suppress(OSError):
            ptrace.request(ptrace.TRACEME, 0)


class _Run:
    def __init__(self, process: "subprocess.Popen[bytes]", timeout: float) -> None:
        self._process = process
        self._start = time.monotonic()
        self._deadline = self._start + timeout
        self._is_traced = self._timed_out = self._is_over = False
        self._output = b""
        self._process_of: dict[int, int] = {}
        """The living threads."""
        self._counts: Counter[int] = Counter()
        self._peak = 1
        self._walker = Walker()
        self._faulted: dict[int, int] = {}
        """The thread that last took a fault, by process."""
        self._crashed: int | None = None
        self._stacks: dict[int, Stack] = {}

    def finish(self) -> Supervised:
        watcher = threading.Thread(target=self._watch, daemon=True)
        watcher.start()
        while (status := self._serve()) is None:
            pass
        self._process.returncode = status
        seconds = time.monotonic() - self._start
        self._is_over = True
        with suppress(ChildProcessError):
            while True:
                _kill_descendants()
                self._serve()
        watcher.join()
        first = self._faulted.get(self._crashed or 0)
        order = sorted(self._stacks, key=lambda thread: (thread != first, thread))
        return Supervised(
            status,
            self._timed_out and status == -signal.SIGKILL,
            self._output.decode(errors="replace"),
            self._peak,
            self._is_traced,
            seconds,
            tuple(self._stacks[thread] for thread in order),
        )

    def _serve(self) -> int | None:
        """Wait for one event. Return the command's status if the event is its end."""
        thread, status = os.waitpid(-1, ptrace.WALL)
        if not os.WIFSTOPPED(status):
            self._forget(thread)
            return os.waitstatus_to_exitcode(status) if thread == self._process.pid else None
        with suppress(ProcessLookupError):  # killed while it stood
            ptrace.request(ptrace.CONT, thread, 0, self._on_stop(thread, status))
        return None

    def _on_stop(self, thread: int, status: int) -> int:
        """Return the signal to pass on."""
        event, number = status >> 16, os.WSTOPSIG(status)
        if not self._is_traced:  # the stop after its first exec
            self._is_traced = True
            ptrace.request(ptrace.SETOPTIONS, thread, 0, _OPTIONS)
            self._count(thread)
        elif event == ptrace.EVENT_EXIT:
            self._on_exit(thread, ptrace.event_message(thread) & 0x7F)
        elif event == ptrace.EVENT_EXEC:  # it takes the id of its process's first thread
            self._forget(ptrace.event_message(thread))
            self._count(thread)
        elif not event and number == signal.SIGSTOP:  # as every new thread does first
            self._count(thread)
        elif not event:
            if number in _FAULTS:
                self._faulted[self._process_of.get(thread, thread)] = thread
            return number
        return 0

    def _count(self, thread: int) -> None:
        if thread not in self._process_of:
            process = self._process_of[thread] = processes.process_of(thread)
            self._counts[process] += 1
            self._peak = max(self._peak, self._counts[process])

    def _forget(self, thread: int) -> None:
        if (process := self._process_of.pop(thread, None)) is not None:
            self._counts[process] -= 1

    def _on_exit(self, thread: int, killed_by: int) -> None:
        """The thread's registers and its process's memory are still as they were."""
        process = self._process_of.get(thread)
        if killed_by in _FAULTS and self._crashed is None:
            self._crashed = process
        if process is not None and (
            process == self._crashed or (self._timed_out and self._crashed is None)
        ):
            self._stacks[thread] = self._walker.traced_stack(thread)
        self._forget(thread)

    def _watch(self) -> None:
        """Keep the end of the output, and the time."""
        assert self._process.stdout
        pipes = [self._process.stdout.fileno()]
        while pipes or not self._is_over:
            was_over = self._is_over  # before the look, or the last output could come in between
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
                tree = processes.descendants(os.getpid())
                self._peak = max([self._peak, *(len(processes.threads(pid)) for pid in tree)])


def _kill_descendants() -> None:
    for pid in processes.descendants(os.getpid()):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, signal.SIGKILL)
