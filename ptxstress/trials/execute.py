"""Executes a trial in worker processes, and replaces each worker that dies."""

import itertools
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Literal, Self

from ptxstress.compilers.registry import abilities
from ptxstress.files.view import Footprint, View
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import Module
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.trial import Trial
from ptxstress.native import processes
from ptxstress.trials.views import view_for
from ptxstress.worker import machine
from ptxstress.worker.board import Board
from ptxstress.worker.client import Worker, wait
from ptxstress.worker.death import Death
from ptxstress.worker.protocol import Finished
from ptxstress.worker.stress import GO, READY, Compiled, Stress
from ptxstress.worker.switches import ProvokeSwitches

LOAD_PATIENCE = 300.0
_IDLE_DEATHS = 5
_AWAY_SECONDS = 0.5
_SAMPLE_SECONDS = 0.2
_GATHER_SECONDS, _GATHER_SHARE = 0.025, 0.01
"""The pause between reads of replies: 25 ms, or 1% of the time so far if that is less. Waking for
every reply would take processor time from the compiles."""


@dataclass(frozen=True)
class Workload:
    """A toolchain and the modules that a trial's steps refer to."""

    toolchain: Toolchain
    options: CompileOptions
    modules: tuple[Module, ...]
    expected: tuple[bytes | None, ...]
    patience: tuple[float, ...]
    """The seconds that each module may take on a core of its own."""
    footprint: Footprint | None = None
    """If given, the files that the compiles use are added to it."""


@dataclass(frozen=True)
class Lost:
    """A worker died. It counts as one compile, however many were in flight."""

    death: Death
    jobs: tuple[int, ...]
    modules: tuple[int, ...]
    """The modules in flight, the oldest first."""
    process: int
    age: int


@dataclass(frozen=True)
class Done:
    """A compile returned, with an output or a refusal."""

    report: Compiled
    process: int
    """The number of its process within the trial, from 0."""
    age: int
    """How many jobs its process had finished before it."""
    stderr: str = ""
    """The end of the worker's stderr; empty if the output was the expected one."""


Stop = Literal["after-batch", "now"] | None
"""How to stop a trial: start no new batch, or start no new job at all. None means go on."""


def execute(workload: Workload, trial: Trial) -> Generator[Done | Lost, None, None]:
    """Run a trial and yield each job's result. Close the iterator if you leave it early."""
    with Execution(workload, trial) as execution:
        yield from execution.run(trial.count)


@contextmanager
def provoking(trial: Trial) -> Iterator[None]:
    """Provoke thread switches, if the trial asks for that and its threads must share cores."""
    with ExitStack() as cleanup:
        if trial.provoke and trial.threads > machine.cores():
            cleanup.enter_context(Worker()).send(ProvokeSwitches())
        yield


class Execution:
    """A trial's workers, as a context manager that ends them on exit.

    A trial without batches can be run a slice at a time: its processes wait in between.
    """

    def __init__(self, workload: Workload, trial: Trial) -> None:
        self.trial = trial
        self._slots = range(trial.threads * trial.processes)
        with ExitStack() as cleanup:
            self._board = board = Board.create(len(self._slots), 0)
            cleanup.callback(board.close)
            view = cleanup.enter_context(view_for(workload.toolchain, workload.options))
            if view and (footprint := workload.footprint):
                cleanup.callback(lambda: footprint.add(view.footprint()))
            numbers, lanes = itertools.count(), range(trial.processes)
            self._lanes = [_Lane(workload, trial, board, lane, numbers, view) for lane in lanes]
            for lane in self._lanes:
                cleanup.callback(lane.close)
                lane.spawn()
            cleanup.enter_context(provoking(trial))
            for lane in self._lanes:
                lane.brief()
            self._cleanup = cleanup.pop_all()

    def run(
        self, jobs: int, stop: Callable[[], Stop] = lambda: None, skip: int = 0
    ) -> Iterator[Done | Lost]:
        """Skip ``skip`` jobs, run the next ``jobs``, and yield each result as it arrives."""
        board, lanes = self._board, self._lanes
        board.leave_exactly(jobs, skip)
        for lane in lanes:
            lane.begin(jobs)
        started, start = False, time.monotonic()
        while True:
            started = started or all(lane.is_idle for lane in lanes if lane.worker)
            for lane in lanes:
                lane.advance(started)
            if not (workers := [lane.worker for lane in lanes if lane.worker and not lane.is_idle]):
                if board.exhausted:
                    return
                continue
            if not any(worker.is_pouring for worker in workers):
                time.sleep(min(_GATHER_SECONDS, (time.monotonic() - start) * _GATHER_SHARE))
            wait(workers)
            crowding = max(1.0, len(board.in_flight(self._slots)) / machine.cores())
            for lane in lanes:
                yield from lane.collect(crowding)
            if (how := stop()) == "now":
                board.cut()
            elif how:
                board.limit = min(0, board.limit)

    def sleeps_in_silence(self, seconds: float) -> bool:
        """Whether a worker that has work is asleep, and has sent nothing for ``seconds``."""
        return any(lane.sleeps_in_silence(seconds) for lane in self._lanes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()


class _Lane:
    """One of a trial's processes: a worker, and the workers that replace it."""

    def __init__(
        self,
        workload: Workload,
        trial: Trial,
        board: Board,
        lane: int,
        numbers: Iterator[int],
        view: View | None,
    ) -> None:
        self._view = view
        self._untouched = view.save() if view and trial.processes == 1 else None
        self._workload, self._trial, self._board, self._numbers = workload, trial, board, numbers
        self._slots = range(lane * trial.threads, (lane + 1) * trial.threads)
        self._reported: dict[int, int] = {}
        self._idle_deaths = self._owed = self._process = 0
        self._modules: dict[int, int] = {}
        self.worker: Worker | None = None

    def spawn(self) -> None:
        self._board.clear(self._slots)
        is_python = abilities(self._workload.toolchain).is_python
        if self._view and self._untouched:  # reset the files, as no other process shares them
            self._view.restore(self._untouched)
        self.worker = Worker(
            (self._board.descriptor,), backtraces=True, python_frames=is_python, view=self._view
        )
        self.is_idle = self._is_loaded = self._is_finished = False
        self._age = 0
        if self._trial.batch is None:
            self._process = next(self._numbers)
        self._looked = time.monotonic()

    def begin(self, jobs: int) -> None:
        self._owed, self._looked = jobs, time.monotonic()
        if self.worker:
            self.worker.last_heard = self._looked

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
                self._enter_process_of(message.job)
                stderr = worker.stderr if message.output or message.refusal else ""
                yield Done(message, self._process, self._age, stderr)
                self._age, self._owed = self._age + 1, self._owed - 1
            elif message == READY:
                self.is_idle = self._is_loaded = True
            elif isinstance(message, Finished):
                if message.error:
                    raise message.error
                self._is_finished = True
        if worker.death and not self._is_finished:
            yield self._mourn(worker.death)

    def _enter_process_of(self, job: int) -> None:
        if self._trial.batch and job // self._trial.batch != self._process:
            self._process, self._age = job // self._trial.batch, 0

    def _excuse_absence(self, worker: Worker) -> None:
        """Do not count the time for which this process was not reading as the worker's silence.

        While this process is suspended or in a slow validator, a full pipe blocks the worker.
        """
        now = time.monotonic()
        away, self._looked = now - self._looked, now
        if away > _AWAY_SECONDS:
            worker.last_heard = min(now, worker.last_heard + away)

    def _watch(self, worker: Worker, crowding: float) -> None:
        """Stop a hung worker. It has hung only if no thread finishes, as some may await a lock."""
        if not self._is_loaded:
            worker.stop_if_silent(LOAD_PATIENCE)
        elif not self.is_idle and time.monotonic() - worker.last_heard > min(
            self._workload.patience
        ):
            modules = self._modules_of(self._in_flight())
            patience = [self._workload.patience[module] for module in modules] or [LOAD_PATIENCE]
            seconds, silence = max(patience), time.monotonic() - worker.last_heard
            if seconds * crowding < silence < seconds * len(modules) and self._takes_turns(worker):
                return
            if silence > seconds and self._is_deadlocked(worker):
                worker.stop_if_silent(seconds)
            elif silence > seconds * crowding:
                worker.stop_if_silent(seconds * crowding)

    def sleeps_in_silence(self, seconds: float) -> bool:
        if self.worker is None or self.is_idle or not self._is_loaded:
            return False
        is_silent = time.monotonic() - self.worker.last_heard > seconds
        return is_silent and processes.is_asleep(self.worker.pid)

    def _is_deadlocked(self, worker: Worker) -> bool:
        """Whether all threads sleep. Never true of user code, which may await another process."""
        is_users_code = abilities(self._workload.toolchain).is_users_code
        return not is_users_code and processes.is_asleep(worker.pid)

    def _takes_turns(self, worker: Worker) -> bool:
        """Whether the worker is busy and runs Python, whose threads share one core."""
        if not abilities(self._workload.toolchain).is_python:
            return False
        before = processes.cpu_ticks(worker.pid)
        time.sleep(_SAMPLE_SECONDS)
        return processes.cpu_ticks(worker.pid) > before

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
        is_stuck = self._idle_deaths >= _IDLE_DEATHS
        if is_stuck and self._is_loaded and death.cause == "memory":  # too many threads to fit
            self._board.cut()
        elif is_stuck or (not self._is_loaded and death.cause != "killed"):
            raise ToolchainError(f"before its first compile, the worker {death.explanation}")
        self._owed -= 1
        for job in jobs[:1]:
            self._enter_process_of(job)
        trial = self._trial
        if (
            trial.threads > 1
            and trial.processes == 1
            and trial.batch is None
            and self._board.limit > 0
        ):
            # Reset the jobs left from the reports: a thread may have died just after drawing a job.
            self._board.leave_exactly(max(0, self._owed))
        return Lost(death, tuple(jobs), self._modules_of(jobs), self._process, self._age)

    def advance(self, started: bool) -> None:
        """While jobs remain, release a worker that waits, and replace one that has ended."""
        if self.worker and (self._is_finished or self.worker.death):
            self.close()
        if self._board.exhausted:
            return
        if self.worker is None:
            self.spawn()
            self.brief()
        elif started and self.is_idle:
            self.is_idle = False
            self.worker.send(GO)

    def close(self) -> None:
        if self.worker:
            self.worker.close()
            self.worker = None
