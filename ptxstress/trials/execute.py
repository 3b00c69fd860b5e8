"""The one function that executes a trial, in as many workers as its crashes take."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from ptxstress.compilers.registry import abilities
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import Module
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.trial import Trial
from ptxstress.worker import machine
from ptxstress.worker.board import Board
from ptxstress.worker.client import Worker, wait
from ptxstress.worker.death import Death
from ptxstress.worker.protocol import Finished
from ptxstress.worker.stress import GO, READY, Compiled, Stress

LOAD_PATIENCE = 300.0
_IDLE_DEATHS = 5
_AWAY_SECONDS = 0.5
_SAMPLE_SECONDS = 0.2
_GATHER_SECONDS, _GATHER_SHARE = 0.025, 0.01
"""A pause between reads, short in a short trial: waking for each reply would cost compiles."""


@dataclass(frozen=True)
class Workload:
    """A toolchain and the modules that a trial's steps refer to."""

    toolchain: Toolchain
    options: CompileOptions
    modules: tuple[Module, ...]
    expected: tuple[bytes | None, ...]
    patience: tuple[float, ...]
    """The seconds that each module may take on a core of its own."""


@dataclass(frozen=True)
class Lost:
    """A worker died. It counts as one compile, however many were in flight."""

    death: Death
    jobs: tuple[int, ...]
    modules: tuple[int, ...]
    """The modules in flight, the oldest first."""
    age: int


@dataclass(frozen=True)
class Done:
    """A compile came back."""

    report: Compiled
    age: int
    """How many jobs its worker had finished before it."""


def execute(
    workload: Workload, trial: Trial, enough: Callable[[], bool] = lambda: False
) -> Generator[Done | Lost, None, None]:
    """Yield each job's fate as it comes. Once ``enough`` says so, no new job starts.

    No worker outlives the iterator, so close it if you leave it early.
    """
    with ExitStack() as cleanup:
        board = Board.create(trial.threads * trial.processes, trial.count)
        cleanup.callback(board.close)
        lanes = [_Lane(workload, trial, board, number) for number in range(trial.processes)]
        for lane in lanes:
            cleanup.callback(lane.close)
            lane.spawn()
        for lane in lanes:
            lane.brief()
        started, start = False, time.monotonic()
        while workers := [lane.worker for lane in lanes if lane.worker]:
            if not any(worker.is_pouring for worker in workers):
                time.sleep(min(_GATHER_SECONDS, (time.monotonic() - start) * _GATHER_SHARE))
            wait(workers)
            busy = len(board.in_flight(range(trial.threads * trial.processes)))
            crowding = max(1.0, busy / machine.cores())
            for lane in lanes:
                yield from lane.collect(crowding)
            if enough():
                board.limit = 0
            started = started or all(lane.ready for lane in lanes if lane.worker)
            for lane in lanes:
                lane.advance(started)


class _Lane:
    """One of a trial's processes: a worker, and the workers that replace it."""

    def __init__(self, workload: Workload, trial: Trial, board: Board, number: int) -> None:
        self._workload, self._trial, self._board = workload, trial, board
        self._slots = range(number * trial.threads, (number + 1) * trial.threads)
        self._reported: dict[int, int] = {}
        self._idle_deaths = 0
        self._counted = 0
        """The compiles of the workers that died, each death as one."""
        self._modules: dict[int, int] = {}
        self.worker: Worker | None = None

    def spawn(self) -> None:
        self._board.clear(self._slots)
        self.worker = Worker(inherit=(self._board.descriptor,))
        self.ready = self._running = self._finished = False
        self._age = 0
        self._looked = time.monotonic()

    def brief(self) -> None:
        assert self.worker
        workload, board = self._workload, self._board.descriptor
        self.worker.send(
            Stress(
                workload.toolchain,
                workload.options,
                workload.modules,
                workload.expected,
                self._trial,
                board,
                self._slots.start,
            )
        )

    def collect(self, crowding: float) -> Iterator[Done | Lost]:
        if (worker := self.worker) is None:
            return
        messages = worker.receive()
        self._excuse_absence(worker)
        if not messages:
            self._watch(worker, crowding)
        for message in messages:
            if isinstance(message, Compiled):
                self._reported[message.slot] = message.job
                yield Done(message, self._age)
                self._age += 1
            elif message == READY:
                self.ready = True
            elif isinstance(message, Finished):
                if message.error:
                    raise message.error
                self._finished = True
        if worker.death and not self._finished:
            yield self._mourn(worker.death)

    def _excuse_absence(self, worker: Worker) -> None:
        """While this process is suspended or in a slow validator, a full pipe blocks the worker."""
        now = time.monotonic()
        away, self._looked = now - self._looked, now
        if away > _AWAY_SECONDS:
            worker.last_heard = min(now, worker.last_heard + away)

    def _watch(self, worker: Worker, crowding: float) -> None:
        """Call it a hang only when no thread finishes anything: waiting for a lock is not one."""
        if not self.ready:
            worker.stop_if_silent(LOAD_PATIENCE)
        elif self._running and time.monotonic() - worker.last_heard > min(self._workload.patience):
            modules = self._modules_of(self._in_flight())
            patience = [self._workload.patience[module] for module in modules] or [LOAD_PATIENCE]
            seconds, silence = max(patience), time.monotonic() - worker.last_heard
            if seconds * crowding < silence < seconds * len(modules) and self._takes_turns(worker):
                return
            if silence > seconds and self._is_deadlocked(worker):
                worker.stop_if_silent(seconds)
            elif silence > seconds * crowding:
                worker.stop_if_silent(seconds * crowding)

    def _is_deadlocked(self, worker: Worker) -> bool:
        """Threads that all sleep are not short of cores. A function may be waiting for others."""
        return not abilities(self._workload.toolchain).is_python and machine.is_asleep(worker.pid)

    def _takes_turns(self, worker: Worker) -> bool:
        """Whether it computes in Python, whose threads share one core however many there are."""
        if not abilities(self._workload.toolchain).is_python:
            return False
        before = machine.cpu_ticks(worker.pid)
        time.sleep(_SAMPLE_SECONDS)
        return machine.cpu_ticks(worker.pid) > before

    def _in_flight(self) -> list[int]:
        reported = set(self._reported.values())
        return [job for job in self._board.in_flight(self._slots) if job not in reported]

    def _modules_of(self, jobs: list[int]) -> tuple[int, ...]:
        self._modules = {
            job: self._modules[job]
            if job in self._modules
            else self._trial.steps(job, job + 1)[0].module
            for job in jobs
        }
        return tuple(self._modules.values())

    def _mourn(self, death: Death) -> Lost:
        jobs = self._in_flight()
        self._idle_deaths = 0 if jobs or self._age else self._idle_deaths + 1
        if self._idle_deaths >= _IDLE_DEATHS or (not self.ready and death.cause != "killed"):
            raise ToolchainError(f"before its first compile, the worker {death.explanation}")
        self._counted += self._age + 1
        trial = self._trial
        if trial.threads > 1 and trial.processes == 1 and trial.batch is None and self._board.limit:
            # Go by what was counted: a thread may have drawn a job, and died before it showed.
            self._board.leave_exactly(max(0, trial.count - self._counted))
        return Lost(death, tuple(jobs), self._modules_of(jobs), self._age)

    def advance(self, started: bool) -> None:
        """Release a worker that is ready, or replace one that has ended while jobs remain."""
        if self.worker is None:
            return
        if self._finished or self.worker.death:
            self.close()
            if not self._board.exhausted:
                self.spawn()
                self.brief()
        elif started and self.ready and not self._running:
            self._running = True
            self.worker.send(GO)

    def close(self) -> None:
        if self.worker:
            self.worker.close()
            self.worker = None
