"""The parent's handle on the traced workers of one search."""

import math
import platform
import sys
import time
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, TypeVar

from ptxstress.model.errors import PtxstressError
from ptxstress.model.faults import MACHINE_KINDS
from ptxstress.model.schedule import PYTHON, Compile, Place, Schedule, Variable
from ptxstress.sensors.accesses import Outside, Run
from ptxstress.sensors.errors import MachineUnfit, OutOfTime, Untraceable
from ptxstress.sensors.native import wire
from ptxstress.sensors.native.heap_effects import HeapEffects
from ptxstress.sensors.native.lane import Conditions, Lane, Talk
from ptxstress.sensors.native.layout import Libraries, State
from ptxstress.sensors.native.names import Names
from ptxstress.sensors.native.outcomes import Killed
from ptxstress.sensors.python.journal import Known
from ptxstress.trials import classifier
from ptxstress.trials.execute import LOAD_PATIENCE
from ptxstress.trials.runner import Runner
from ptxstress.worker import client, machine
from ptxstress.worker.protocol import Finished

T = TypeVar("T")
Task = Callable[[Lane], Talk[T]]

_MOST_LANES = 8
PLAIN = Conditions()


@dataclass
class _Started:
    lane: Lane
    talk: Talk[Any]
    answers: list[Any] = field(default_factory=list)
    result: list[Any] = field(default_factory=list)
    """Empty until it has ended."""


class Session:
    """Any method may raise Untraceable, after which the session is of no more use."""

    def __init__(
        self,
        runner: Runner,
        modules: Collection[int],
        seconds: float = math.inf,
        unwatched: Sequence[str] = (),
        python: Known | None = None,
    ) -> None:
        """The accesses of the libraries with the ``unwatched`` file names are left out. ``python``
        is what an earlier session has learnt of Python's code."""
        _require_support()
        self.runner, self.libraries, self.unwatched = (
            runner,
            Libraries(python or Known()),
            unwatched,
        )
        self.names = Names(self.libraries)
        self.deadline = time.monotonic() + seconds
        """The time of the monotonic clock after which it raises OutOfTime."""
        self._modules = list(modules)
        sent = {module: runner.subjects[module].module for module in modules}
        heap_effects = HeapEffects(runner)
        with ExitStack() as cleanup:
            self.lanes: list[Lane] = []
            for _ in range(min(machine.cores(), _MOST_LANES)):
                self.lanes.append(Lane(runner, sent, self.libraries, heap_effects, unwatched))
                cleanup.callback(self.lanes[-1].close)
            self._cleanup = cleanup.pop_all()

    def choose_how_to_start(self, module: int) -> None:
        """Find out whether the toolchain still compiles in a snapshot, or must be loaded afresh."""
        if not self.runner.toolchain.survives_fork:
            [run] = self.perform([lambda lane: lane.record((), Compile(module))])
            for lane in self.lanes:
                lane.loads_afresh = bool(run.failures)

    def salt_inputs(self, outside: Collection[Outside]) -> bool:
        """Vary the inputs from now on if a cache on disk could answer. Returns whether it will."""
        can_vary = any(self.runner.subjects[module].module.salted for module in self._modules)
        for lane in self.lanes:
            lane.is_salted = can_vary and bool(outside)
        return self.lanes[0].is_salted

    def hurry(self) -> None:
        """One hang has been waited out in full, so the next need not be."""
        for lane in self.lanes:
            lane.is_hurried = True

    def variable_of(self, state: Hashable) -> Place | None:
        """The global that it is, or through which it is reached."""
        return state.place if isinstance(state, State) else None

    def variable(self, state: Hashable) -> Variable | None:
        place = self.variable_of(state)
        return Variable(place, self.libraries.sizes.get(place, 1)) if place else None

    def private_copy(self, state: Hashable) -> Variable | None:
        """What to copy to give each compile its own; None unless it is a native global."""
        variable = self.variable(state) if isinstance(state, State) and not state.is_heap else None
        return variable if variable and variable.place.library != PYTHON else None

    def force(self, schedules: Iterable[Schedule], conditions: Conditions = PLAIN) -> list[Run]:
        """Run each schedule in a process of its own."""
        tasks = (partial(Lane.force, schedule=one, conditions=conditions) for one in schedules)
        return [run for _, run in self.perform(tasks)]

    def perform(self, tasks: Iterable[Task[T]]) -> Iterator[T]:
        """The results in order. A task is only taken from ``tasks`` when a lane is free for it."""
        waiting, free, started = iter(tasks), deque(self.lanes), deque[_Started]()
        while True:
            while free and (task := next(waiting, None)):
                started.append(_Started(lane := free.popleft(), task(lane)))
                self._go_on(started[-1], None)
            if not started:
                return
            if started[0].result:
                yield started.popleft().result[0]
            busy = [each for each in started if not each.result]
            if busy and not started[0].result:
                client.wait(each.lane.worker for each in busy)
            if time.monotonic() > self.deadline:
                raise OutOfTime
            for each in busy:
                self._receive(each)
                if each.result:
                    free.append(each.lane)

    def _go_on(self, task: _Started, answers: list[Any] | None) -> None:
        try:
            task.lane.worker.send(next(task.talk) if answers is None else task.talk.send(answers))
        except StopIteration as end:
            task.result.append(end.value)

    def _receive(self, task: _Started) -> None:
        worker = task.lane.worker
        for message in worker.receive():
            if not isinstance(message, Finished):
                task.answers.append(message)
            elif message.error:
                raise _as_refusal(message.error)
            else:
                answers, task.answers = task.answers, []
                self._go_on(task, answers)
        worker.stop_if_silent(LOAD_PATIENCE + task.lane.patience)
        if worker.death:
            seen = classifier.of_death(worker.death, tuple(self._modules[:1]))
            if seen.kind in MACHINE_KINDS:
                raise Killed("the tracing worker", seen)
            raise Untraceable(f"the tracing worker {worker.death.explanation}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()


def _require_support() -> None:
    if sys.platform != "linux" or platform.machine() != "x86_64" or sys.maxsize < 2**32:
        raise MachineUnfit(
            f"tracing needs Linux on x86-64, not {platform.system()} on {platform.machine()}"
        )
    if platform.libc_ver()[0] != "glibc":
        raise MachineUnfit("tracing needs the GNU C library")
    if not wire.LIBRARY.is_file():
        raise MachineUnfit(
            f"{wire.LIBRARY} is missing; install ptxstress with pip, which builds it"
        )


def _as_refusal(error: PtxstressError) -> Untraceable:
    return error if isinstance(error, Untraceable) else Untraceable(str(error))
