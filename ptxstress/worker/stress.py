"""The hot loop: a worker's threads draw jobs, compile them and report."""

import ctypes
import itertools
import os
import resource
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Literal, NamedTuple

from ptxstress.compilers.base import Compiler, Conditions, Rejected
from ptxstress.compilers.clock import Emit
from ptxstress.compilers.llvm import LlvmCompiler
from ptxstress.compilers.registry import load
from ptxstress.files import keeper
from ptxstress.model.backtraces import Traceback
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import Module
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.trial import Step, Trial
from ptxstress.worker.board import Board
from ptxstress.worker.forks import can_fork
from ptxstress.worker.main import leave, reporting
from ptxstress.worker.protocol import Channel

READY = "ready"
GO = "go"
_M_ARENA_MAX = -8
_ARENA_BYTES = 64 << 20
_STACK_BYTES = 64 << 20  # LLVM recurses deeply, and a small stack would fail only on threads
_LEAST_STACK_BYTES = 8 << 20
_LOCKS: dict[str, Literal["emit", "compile"]] = {"global": "emit", "whole": "compile"}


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
    traceback: Traceback | None = None


@dataclass(frozen=True)
class Stress:
    """One worker's part in a trial. Without batches, it says READY whenever the jobs run out."""

    toolchain: Toolchain
    options: CompileOptions
    modules: tuple[Module, ...]
    expected: tuple[bytes | None, ...]
    trial: Trial
    board: int
    first_slot: int

    def perform(self, channel: Channel) -> None:
        own_lock = self.trial.lock == "stock"
        compiler = load(self.toolchain, self.options, own_lock=own_lock, one_call=True)
        if not (self.trial.cold and compiler.abilities.has_stages):
            compiler.initialise()
        _Loop(self, compiler, channel).run()


class _Loop:
    def __init__(self, task: Stress, compiler: Compiler, channel: Channel) -> None:
        self._task, self._trial = task, task.trial
        self._compiler, self._channel = compiler, channel
        self._board = Board(task.board)
        self._round = lru_cache(maxsize=4)(task.trial.round)
        self._token, self._salts = os.urandom(8).hex(), itertools.count()
        _fit_threads(task.trial.threads)

    @property
    def _llvm(self) -> LlvmCompiler:
        if not isinstance(self._compiler, LlvmCompiler):
            raise ToolchainError("this trial needs LLVM's own interface, which the toolchain hides")
        return self._compiler

    def run(self) -> None:
        trial = self._trial
        self._await_go()
        if trial.batch is None:
            pause = threading.Barrier(trial.threads, self._await_go)
            self._warm_up()
            self._run_threads([self._draw_each(pause) for _ in range(trial.threads)])
            return
        if trial.respawn and trial.threads == 1:
            _limit_arenas(1)
        batches = 0
        keeper.ask(keeper.Request.SAVE)
        while batches != trial.respawn and (jobs := self._board.draw(trial.batch)):
            batches += 1
            if not can_fork(self._task.toolchain):
                self._run_batch(jobs)
                return  # the parent starts a new worker for the next batch
            self._step(jobs[0])  # so that the children need not each shuffle the round
            self._in_a_fork(partial(self._run_batch, jobs))
            keeper.ask(keeper.Request.RESTORE)

    def _await_go(self) -> None:
        self._channel.send(READY)
        if self._channel.receive() != GO:
            leave(0)

    def _draw_each(self, pause: threading.Barrier) -> Iterator[int]:
        while True:
            while jobs := self._board.draw():
                yield jobs[0]
            pause.wait()

    def _warm_up(self) -> None:
        def work() -> None:
            for module in self._trial.warm_up:
                with suppress(Rejected):
                    self._perform(Step(module), Conditions())

        if self._trial.warm_up:
            self._side_by_side([work])

    def _run_batch(self, jobs: range) -> None:
        """Run one batch. Each thread is given its first job in advance, so all start together."""
        trial = self._trial
        is_cold = trial.cold and self._compiler.abilities.has_stages
        start_cold = self._cold_start(self._step(jobs[0])) if is_cold else None
        self._warm_up()
        if trial.forks:
            self._in_a_fork(partial(self._run_jobs, jobs, start_cold))
        else:
            self._run_jobs(jobs, start_cold)

    def _run_jobs(self, jobs: range, start_cold: Callable[[int], None] | None) -> None:
        trial = self._trial
        # All threads share the one iterator, which takes no lock.
        rest = itertools.takewhile(lambda _: not self._board.is_cut, iter(jobs[trial.threads :]))
        self._run_threads([itertools.chain([j], rest) for j in jobs[: trial.threads]], start_cold)
        if trial.in_process and not self._board.is_cut:
            self._run_threads([{self._step(job).module: job for job in jobs}.values()])

    def _in_a_fork(self, work: Callable[[], None]) -> None:
        """Run ``work`` in a fork. If the fork dies, end this process in the same way."""
        if not (child := os.fork()):
            with reporting(self._channel):
                work()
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
        self, queues: list[Iterable[int]], start_cold: Callable[[int], None] | None = None
    ) -> None:
        trial = self._trial
        conditions = Conditions(
            lock=_LOCKS.get(trial.lock),
            context=self._llvm.new_context() if trial.share == "context" else None,
            machine=self._llvm.new_machine() if trial.share == "target-machine" else None,
        )
        barrier, numbers = threading.Barrier(len(queues)), itertools.count()

        def work() -> None:
            slot = self._task.first_slot + (thread := next(numbers))
            barrier.wait()
            for number, job in enumerate(queues[thread]):
                self._board.enter(slot, job)
                if start_cold and not number:
                    start_cold(thread)
                self._channel.send(self._compile(job, slot, conditions, is_first=not number))
                self._board.leave(slot)

        self._side_by_side([work] * len(queues))

    def _side_by_side(self, functions: list[Callable[[], None]]) -> None:
        def call(function: Callable[[], None]) -> None:
            with reporting(self._channel):
                function()

        threads = [threading.Thread(target=call, args=(function,)) for function in functions]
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

    def _compile(self, job: int, slot: int, conditions: Conditions, is_first: bool) -> Compiled:
        """Run one job and return its report.

        The threads' first compiles start together. They all get the same salt, so that those of one
        module miss on the same key of any cache.
        """
        step = self._step(job)
        if is_first and self._trial.threads > 1 and self._task.modules[step.module].salted:
            conditions = replace(conditions, salt=f"{self._token}-{os.getpid()}")
        output = refusal = traceback = None
        start, cpu = time.monotonic(), time.thread_time()
        try:
            output = self._perform(step, conditions)
        except Rejected as error:
            refusal, traceback = str(error), error.traceback
        cpu, end = time.thread_time() - cpu, time.monotonic()
        judged = step.action == "compile"
        if not judged or output == self._task.expected[step.module]:
            output = None
        emit = self._compiler.clock.take()
        return Compiled(
            job, slot, step.module, judged, output, refusal, start, end, cpu, emit, traceback
        )

    def _perform(self, step: Step, conditions: Conditions) -> bytes:
        if step.llvm_options:
            self._llvm.set_options(step.llvm_options)
        module = self._task.modules[step.module]
        if (passes := step.passes or module.passes) or step.action == "abandon":
            conditions = replace(conditions, passes=passes, abandon=step.action == "abandon")
        if module.salted and conditions.salt is None:
            salt = f"{self._token}-{os.getpid()}-{next(self._salts)}"
            conditions = replace(conditions, salt=salt)
        try:
            return self._compiler.compile(module.data, conditions)
        except ToolchainError as error:
            if module.passes:  # the user did not ask for this pipeline, so skip only this module
                raise Rejected(str(error)) from None
            raise


def _fit_threads(threads: int) -> None:
    """Set the stack size. Under ``ulimit -v``, cap stacks and arenas at an eighth of it each."""
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit == resource.RLIM_INFINITY:
        threading.stack_size(_STACK_BYTES)
        return
    share = limit // 8 // threads >> 20 << 20
    threading.stack_size(max(_LEAST_STACK_BYTES, min(_STACK_BYTES, share)))
    _limit_arenas(max(1, limit // 8 // _ARENA_BYTES))


def _limit_arenas(most: int) -> None:
    """Limit the number of malloc's arenas. With 1, all threads use the randomised main heap.

    Otherwise glibc gives each thread a heap aligned to 64 MiB. The low bits of its addresses, which
    order LLVM's hash tables, would then be the same in every process.
    """
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, most)
