"""The parent's handle on one worker process."""

import fcntl
import os
import resource
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, Self

from ptxstress.files import keeper, known_caches
from ptxstress.files.view import View
from ptxstress.model.errors import PtxstressError
from ptxstress.native import crash_trap, processes, stacks
from ptxstress.worker import machine
from ptxstress.worker.death import Cause, Death, WorkerDied, from_status, hang
from ptxstress.worker.protocol import Enclosed, Finished, Task, frame, take_messages, write_all

STDERR_FLOOD = 64 << 20
"""The most bytes that a worker may print between two replies."""
TICK = 0.05
_STDERR_KEPT = 16 << 10
_PIPE_SIZE = 1 << 20
_SPARE_DESCRIPTORS = 256
"""Starting a worker takes 12 descriptors. Backtraces take up to 3 for each of some 60 libraries."""
_TUNABLES = "glibc.rtld.optional_static_tls=8192"
"""Reserves room for libraries with initial-exec thread-local storage, which cannot load without it.

glibc leaves under 2 KiB, and jemalloc takes 2.6. The room comes out of every thread's stack, so
much more would keep a thread with the smallest stack from starting.
"""
_BOOT = (
    "import sys; descriptors = map(int, sys.argv[1].split()); sys.path[:] = sys.argv[2:]; "
    "del sys.argv[1:]; from ptxstress.worker.main import main; main(*descriptors)"
)


class Worker:
    """A child Python that leads its own process group. The whole group dies with this process."""

    def __init__(
        self,
        inherit: tuple[int, ...] = (),
        *,
        limited: bool = True,
        backtraces: bool = False,
        python_frames: bool = False,
        environment: Mapping[str, str] | None = None,
        view: View | None = None,
    ) -> None:
        """Start the worker, which inherits the file descriptors in ``inherit``.

        ``limited`` caps its memory and its output. Turn it off for a worker with its own workers.
        With ``backtraces``, a hang or a crash has them, and a crash in any fork ends the worker.
        With ``python_frames`` too, the backtraces include the Python code that made the calls.
        ``environment`` adds to ours, and its ``GLIBC_TUNABLES`` add to those in force.
        With a ``view``, the worker's tasks see the files through that private view.
        """
        self._view, self._is_new = view, True
        self._limited, self._wants_backtraces = limited, backtraces
        self._environment = _environment(
            {**(known_caches.environment() if view else {}), **(environment or {})}
        )
        self._crashes: int | None = None
        self._wants_python_frames = python_frames
        self._python_frames: int | None = None
        self._memory_limit = machine.memory_limit()
        self._buffer = bytearray()
        self._stderr = b""
        self._printed = 0
        self._next_memory_check = 0.0
        self._open: list[int] = []
        self.death: Death | None = None
        self.is_pouring = False
        """Whether the last read found a pipe filling up, so that the next read should not wait."""
        self.last_heard = time.monotonic()
        _keep_exit_statuses()
        _keep_descriptors_spare()
        try:
            self._spawn(inherit)
        except OSError as error:
            self._close_pipes()
            raise PtxstressError(f"cannot start a worker process: {error.strerror}") from None

    def _spawn(self, inherit: tuple[int, ...]) -> None:
        their_requests, self._requests = self._pipe()
        self._replies, their_replies = self._pipe()
        self._output, their_output = self._pipe()
        lifeline, _ = self._pipe()
        with suppress(AttributeError, OSError):  # so that a busy parent does not stall compiles
            fcntl.fcntl(self._replies, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        descriptors = [their_requests, their_replies]
        if self._wants_backtraces:
            self._crashes, their_crashes = self._pipe()
            os.set_blocking(self._crashes, False)
            descriptors.append(their_crashes)
            if self._wants_python_frames:
                self._python_frames, their_frames = self._pipe()
                descriptors.append(their_frames)
        self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOT, " ".join(map(str, descriptors)), *map(str, sys.path)],
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=their_output,
            stderr=their_output,
            pass_fds=(*descriptors, lifeline, *inherit),
            start_new_session=True,
        )
        # When our end of the lifeline closes, however we die, the kernel kills the group.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -self.pid)
        with suppress(AttributeError):
            fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        for descriptor in (*descriptors, their_output, lifeline):
            self._open.remove(descriptor)
            os.close(descriptor)
        self.descriptors = [self._replies, self._output]
        for descriptor in self.descriptors:
            os.set_blocking(descriptor, False)
        if self._crashes is not None:
            self.descriptors.append(self._crashes)

    def _pipe(self) -> tuple[int, int]:
        ends = os.pipe()
        self._open += ends
        return ends

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def stderr(self) -> str:
        """The end of what the worker printed."""
        return self._stderr.decode(errors="replace")

    def send(self, message: object) -> None:
        if self._view and self._is_new:
            message, self._is_new = Enclosed(self._view, message), False
        with suppress(BrokenPipeError):  # the next ``receive`` finds out how it died
            write_all(self._requests, frame(message))
        self.last_heard = time.monotonic()

    def note_a_sign_of_life(self) -> None:
        self._printed, self.last_heard = 0, time.monotonic()

    def receive(self) -> list[Any]:
        """The messages that have arrived, without waiting. Sets ``death`` if the worker ended."""
        # WNOWAIT leaves it unreaped, so its id cannot be reused before we kill its group.
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        ended = self.death is None and os.waitid(os.P_PID, self.pid, flags) is not None
        crashes = crash_trap.parse(self._read(self._crashes))
        replies, printed = self._read(self._replies), self._read(self._output)
        self._buffer += replies
        self.is_pouring = len(replies) > _PIPE_SIZE // 4 or len(printed) > _STDERR_KEPT
        self._stderr = (self._stderr + printed)[-_STDERR_KEPT:]
        self._printed += len(printed)
        messages, damage = take_messages(self._buffer)
        if messages:
            self.note_a_sign_of_life()
        if crashes and self.death is None:
            mapped = processes.peak_address_space(crashes[0].thread)
            self._end(from_status(-crashes[0].signal, self.stderr, mapped), crashes)
        elif ended:
            self.death = from_status(self._kill(), self.stderr)
        elif self.death is None and damage:
            self.stop("crash", f"sent a garbled reply ({type(damage).__name__})")
        elif self.death is None and self._limited:
            self._enforce_limits()
        return messages

    def _read(self, descriptor: int | None) -> bytes:
        if descriptor is None or descriptor not in self.descriptors:
            return b""
        try:
            data = os.read(descriptor, _PIPE_SIZE)
        except BlockingIOError:
            return b""
        if not data:
            self.descriptors.remove(descriptor)
        return data

    def _enforce_limits(self) -> None:
        if self._printed > STDERR_FLOOD:
            self.stop("flood", f"was stopped for printing over {STDERR_FLOOD >> 20} MiB to stderr")
        elif (now := time.monotonic()) >= self._next_memory_check:
            self._next_memory_check = now + TICK
            if processes.resident_bytes(self.pid) > self._memory_limit:
                limit = self._memory_limit >> 20
                self.stop("memory", f"was stopped for using over {limit:,} MiB of memory")

    def stop(self, cause: Cause, description: str) -> None:
        """Kill the worker, and record why."""
        self._end(Death(cause, description, self.stderr))

    def _end(self, death: Death, crashes: Sequence[crash_trap.Crash] = ()) -> None:
        if self._wants_backtraces and death.cause in ("crash", "timeout"):
            if self._view:
                keeper.dismiss(self.pid)
            death = replace(
                death, backtraces=stacks.of_tree(self.pid, crashes, self._python_frames)
            )
        self._kill()
        self.death = death

    def stop_if_silent(self, seconds: float) -> None:
        if self.death is None and time.monotonic() - self.last_heard > seconds:
            self._end(hang(seconds, self.stderr))

    def perform(self, task: Task, patience: float) -> Iterator[Any]:
        """Yield the task's replies, waiting ``patience`` seconds for each.

        Raises the task's own error, or WorkerDied.
        """
        self.send(task)
        yield from self.replies(patience)

    def replies(self, patience: float) -> Iterator[Any]:
        """Like ``perform``, but for a task that has already been sent."""
        self.last_heard = time.monotonic()
        while True:
            wait([self])
            messages = self.receive()
            self.stop_if_silent(patience)
            for message in messages:
                if not isinstance(message, Finished):
                    yield message
                elif message.error:
                    raise message.error
                else:
                    return
            if self.death:
                raise WorkerDied(self.death)

    def _kill(self) -> int:
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
            self._process.wait()
            if self._view:
                with suppress(ChildProcessError):
                    os.waitpid(-self.pid, 0)  # reap the view's keeper, which is in the group
        return self._process.wait()

    def _close_pipes(self) -> None:
        self.descriptors = []
        while self._open:
            os.close(self._open.pop())

    def close(self) -> None:
        self._kill()
        self._close_pipes()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _environment(added: Mapping[str, str]) -> dict[str, str]:
    """Our environment plus ``added``. For a glibc tunable, ``added`` beats the user's setting."""
    lists = _TUNABLES, *(each.get("GLIBC_TUNABLES", "") for each in (os.environ, added))
    tunables = {item.partition("=")[0]: item for item in ":".join(lists).split(":") if item}
    return {**os.environ, **added, "GLIBC_TUNABLES": ":".join(tunables.values())}


def _keep_descriptors_spare() -> None:
    """Raise the soft limit on open files in advance, since an import that hits it cannot retry."""
    try:
        wanted = len(list(Path("/dev/fd").iterdir())) + _SPARE_DESCRIPTORS
    except OSError:
        wanted = _SPARE_DESCRIPTORS
    while 0 <= resource.getrlimit(resource.RLIMIT_NOFILE)[0] < wanted:
        if not machine.allow_more_open_files():
            return


def _keep_exit_statuses() -> None:
    """Undo an inherited SIG_IGN for SIGCHLD, under which the kernel discards exit statuses."""
    if signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:
        try:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        except ValueError:  # only the main thread may set a handler
            raise PtxstressError("cannot watch a worker process while SIGCHLD is ignored") from None


class Readable(Protocol):
    @property
    def descriptors(self) -> list[int]: ...


def wait(workers: Iterable[Readable]) -> None:
    """Sleep until one of the workers has something to read, or for a tick."""
    poll, timeout = select.poll(), TICK
    for worker in workers:
        for descriptor in worker.descriptors:
            poll.register(descriptor, select.POLLIN)
        if not worker.descriptors:  # it closed its pipes, and is about to be reapable
            timeout = TICK / 25
    poll.poll(timeout * 1000)


class KeepsWorker:
    """A base class that owns one worker. Subclasses start it on demand, and ``close`` ends it."""

    _worker: Worker | None = None

    def close(self) -> None:
        if self._worker:
            self._worker.close()
            self._worker = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
