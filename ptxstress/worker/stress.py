"""The hot loop: a worker's threads draw jobs, compile them and report."""

import ctypes
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ptxstress.compilers.base import Compiler, Conditions, Rejected
from ptxstress.compilers.clock import Emit
from ptxstress.compilers.llvm import LlvmCompiler
from ptxstress.compilers.registry import load
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import Module
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.trial import Step, Trial
from ptxstress.worker.board import Board
from ptxstress.worker.main import leave, reporting
from ptxstress.worker.protocol import Channel

READY = "ready"
GO = "go"
_M_ARENA_MAX = -8
_STACK_BYTES = 64 << 20  # LLVM recurses deeply, and a small stack would fail only on threads


class Compiled(NamedTuple):
    """The report of one job."""

    job: int
    slot: int
    module: int
    judged: bool
    output: bytes | None
    """None when it equals the expected output byte for byte, or when there is a ``refusal``."""
    refusal: str | None
    start: float
    end: float
    cpu: float
    emit: Emit | None


@dataclass(frozen=True)
class Stress:
    """The task of taking part in a trial."""

    toolchain: Toolchain
    options: CompileOptions
    modules: tuple[Module, ...]
    expected: tuple[bytes | None, ...]
    trial: Trial
    board: int
    first_slot: int

    def perform(self, channel: Channel) -> None:
        compiler = load(self.toolchain, self.options, own_lock=self.trial.lock == "stock")
        if not self.trial.cold:
            compiler.initialise()
        loop = _Loop(self, compiler, channel)
        channel.send(READY)
        if channel.receive() == GO:
            loop.run()


class _Loop:
    def __init__(self, task: Stress, compiler: Compiler, channel: Channel) -> None:
        self._task, self._trial = task, task.trial
        self._compiler, self._channel = compiler, channel
        self._board = Board(task.board)
        self._round = lru_cache(maxsize=4)(task.trial.round)

    @property
    def _llvm(self) -> LlvmCompiler:
        if not isinstance(self._compiler, LlvmCompiler):
            raise ToolchainError("this trial needs LLVM's own interface, which the toolchain hides")
        return self._compiler

    def run(self) -> None:
        trial = self._trial
        if trial.batch is None:
            self._run_threads(lambda thread: self._draw_each())
            return
        if trial.respawn and trial.threads == 1:
            _use_main_heap()
        batches = 0
        while batches != trial.respawn and (jobs := self._board.draw(trial.batch)):
            batches += 1
            if not can_fork():  # the parent starts a new worker for the next batch
                self._run_batch(jobs)
                return
            self._run_forked(jobs)

    def _draw_each(self) -> Iterator[int]:
        while jobs := self._board.draw():
            yield jobs[0]

    def _run_batch(self, jobs: range) -> None:
        start_cold = self._cold_start(self._step(jobs[0])) if self._trial.cold else None
        self._run_threads(lambda thread: jobs[thread :: self._trial.threads], start_cold)

    def _run_forked(self, jobs: range) -> None:
        """Run a batch in a child, and share its fate if it dies."""
        if not (child := os.fork()):
            with reporting(self._channel):
                self._run_batch(jobs)
            leave(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status < 0:
            with suppress(OSError):
                signal.signal(-status, signal.SIG_DFL)
            os.kill(os.getpid(), -status)
        first = self._task.first_slot
        if status or self._board.in_flight(range(first, first + self._trial.threads)):
            leave(status)

    def _run_threads(
        self,
        jobs_of: Callable[[int], Iterable[int]],
        start_cold: Callable[[int], None] | None = None,
    ) -> None:
        trial = self._trial
        conditions = Conditions(
            lock="emit" if trial.lock == "global" else None,
            context=self._llvm.new_context() if trial.share == "context" else None,
            machine=self._llvm.new_machine() if trial.share == "target-machine" else None,
        )
        barrier = threading.Barrier(trial.threads)

        def work(thread: int) -> None:
            slot = self._task.first_slot + thread
            with reporting(self._channel):
                barrier.wait()
                for number, job in enumerate(jobs_of(thread)):
                    self._board.enter(slot, job)
                    if start_cold and not number:
                        start_cold(thread)
                    self._channel.send(self._compile(job, slot, conditions))
                    self._board.leave(slot)

        threading.stack_size(_STACK_BYTES)
        threads = [threading.Thread(target=work, args=(n,)) for n in range(trial.threads)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def _cold_start(self, first: Step) -> Callable[[int], None]:
        from ptxstress.worker.starting_gun import StartingGun

        self._llvm.set_options(self._task.options.llvm_options)
        return StartingGun(self._llvm.initialisers(), first.stall).wait_and_call

    def _step(self, job: int) -> Step:
        number, place = divmod(job, self._trial.round_length)
        return self._round(number)[place]

    def _compile(self, job: int, slot: int, conditions: Conditions) -> Compiled:
        step = self._step(job)
        output = refusal = None
        start, cpu = time.monotonic(), time.thread_time()
        try:
            output = self._perform(step, conditions)
        except Rejected as error:
            refusal = str(error)
        cpu, end = time.thread_time() - cpu, time.monotonic()
        judged = step.action == "compile"
        if not judged or output == self._task.expected[step.module]:
            output = None
        emit = self._compiler.clock.take()
        return Compiled(job, slot, step.module, judged, output, refusal, start, end, cpu, emit)

    def _perform(self, step: Step, conditions: Conditions) -> bytes:
        if step.llvm_options:
            self._llvm.set_options(step.llvm_options)
        module = self._task.modules[step.module]
        if (passes := step.passes or module.passes) or step.action == "abandon":
            conditions = replace(conditions, passes=passes, abandon=step.action == "abandon")
        return self._compiler.compile(module.data, conditions)


def _use_main_heap() -> None:
    """Make threads that start later allocate from the heap whose address the system randomises.

    glibc gives each thread a heap aligned to 64 MiB. The low bits of its addresses, which order
    LLVM's hash tables, would be the same in every process.
    """
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def can_fork() -> bool:
    """Whether a fork of this process is as good as a new one, after what the toolchain set up.

    It would lose other threads, and share any child, such as a compile server, with its state.
    """
    takes_exits = signal.getsignal(signal.SIGCHLD) != signal.SIG_DFL
    return not (takes_exits or _has_other_threads() or _has_children())


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _has_other_threads() -> bool:
    try:
        return len(list(Path("/proc/self/task").iterdir())) > 1
    except OSError:
        return threading.active_count() > 1
