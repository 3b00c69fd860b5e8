"""The parent's handle on the traced workers of one search."""

import copy
import math
import platform
import sys
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from operator import methodcaller
from typing import Any, Self, TypeVar

from ptxstress.compilers.registry import abilities
from ptxstress.files import calls
from ptxstress.files.view import View
from ptxstress.model.errors import PtxstressError
from ptxstress.model.faults import MACHINE_KINDS
from ptxstress.model.schedule import PYTHON, Compile, Place, Schedule, Variable
from ptxstress.sensors.accesses import Run
from ptxstress.sensors.errors import MachineUnfit, OutOfTime, Untraceable
from ptxstress.sensors.native import wire
from ptxstress.sensors.native.function_lane import Common, FunctionLane
from ptxstress.sensors.native.heap_effects import HeapEffects
from ptxstress.sensors.native.lane import Conditions, Lane, Talk
from ptxstress.sensors.native.layout import Libraries, State
from ptxstress.sensors.native.link import Link
from ptxstress.sensors.native.names import Names
from ptxstress.sensors.native.outcomes import Killed
from ptxstress.sensors.native.paired_lane import PairedLane
from ptxstress.sensors.native.program_lane import ProgramLane
from ptxstress.sensors.python.journal import Known
from ptxstress.trials import classifier
from ptxstress.trials.execute import LOAD_PATIENCE
from ptxstress.trials.runner import Runner
from ptxstress.trials.views import view_for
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
    link: Link | None = None
    """The link on which the task is waiting for an answer."""
    answers: list[Any] = field(default_factory=list)
    result: list[Any] = field(default_factory=list)
    """Empty until the task has ended, and then its one result."""


class Session:
    """The lanes of one search. Any method may raise Untraceable, which ends the session's use."""

    def __init__(
        self,
        runner: Runner,
        modules: Sequence[int],
        seconds: float = math.inf,
        unwatched: Sequence[str] = (),
        python: Known | None = None,
        lanes: int = _MOST_LANES,
    ) -> None:
        """The accesses of the libraries with the ``unwatched`` file names are left out. ``python``
        is what an earlier session has learnt of Python's code."""
        _require_support()
        if runner.launch and not runner.launch.process[0]:
            raise Untraceable("none of its processes has threads of its own")
        self.runner, self.unwatched, self._most_lanes = runner, unwatched, lanes
        self.libraries = Libraries(python or Known())
        self.names = Names(self.libraries)
        self.deadline = time.monotonic() + seconds
        """The time, on the monotonic clock, after which ``perform`` raises OutOfTime."""
        self.modules = list(modules)
        """For a program, ``start`` puts its jobs here."""
        self.is_program, self.is_paired = bool(runner.launch), False
        self.first_thread_waits = False
        """The program is in native code, and its first thread takes no job."""
        self.watches_files = abilities(runner.toolchain).is_users_code and not calls.obstacle()
        sent = {module: runner.subjects[module].module for module in modules}
        self._common = Common(runner, sent, self.libraries, HeapEffects(runner), unwatched)
        self._open(ProgramLane if self.is_program else FunctionLane)

    def _open(self, new_lane: Callable[[Common, View | None], Lane]) -> None:
        with ExitStack() as cleanup:
            self.lanes: list[Lane] = []
            for _ in range(min(machine.cores(), self._most_lanes)):
                view = cleanup.enter_context(view_for(self.runner.toolchain, self.runner.options))
                self.lanes.append(new_lane(self._common, view))
                cleanup.callback(self.lanes[-1].close)
            self._cleanup = cleanup.pop_all()

    def paired(self) -> "Session":
        """A session like this one, in which a schedule's two compiles are in two processes."""
        other = copy.copy(self)
        other.is_paired = True
        other._open(PairedLane)
        return other

    def start(self) -> None:
        """Find a program's jobs, or whether a toolchain must be loaded afresh for each run."""
        if self.is_program:
            queues = list(self.perform([methodcaller("find_jobs")] * len(self.lanes)))
            if len({queue.jobs for queue in queues}) > 1:
                raise Untraceable("its threads do not get the same jobs in each run")
            self.modules = list(range(queues[0].jobs))
            self.first_thread_waits = not (0 in queues[0].workers or self.libraries.python.codes)
        else:
            self._common.loads_afresh = self._fails_in_a_fork()

    def _fails_in_a_fork(self) -> bool:
        """Whether the compiler has opened what a fork cannot use, such as a GPU. It may do that
        when it is loaded, or in its first compile. A driver that it opens then keeps threads."""
        toolchain = self.runner.toolchain
        first, second = Compile(self.modules[0]), Compile(self.modules[:2][-1])
        if not toolchain.survives_fork and self.record((), first).failures:
            return True
        return toolchain.keeps_threads and bool(self.record((first,), second).failures)

    def record(self, warm_up: tuple[Compile, ...], one: Compile, **how: Any) -> Run:
        [run] = self.perform([methodcaller("record", warm_up, one, **how)])
        return run  # type: ignore[no-any-return]

    def hurry(self) -> None:
        """Shorten the time limits. Call this once one hang has been waited out in full."""
        for lane in self.lanes:
            lane.is_hurried = True

    def variable_of(self, state: Hashable) -> Place | None:
        """The global that a state is, or through which it is reached."""
        return state.place if isinstance(state, State) else None

    def variable(self, state: Hashable) -> Variable | None:
        place = self.variable_of(state)
        return Variable(place, self.libraries.sizes.get(place, 1)) if place else None

    def private_copy(self, state: Hashable) -> Variable | None:
        """The variable to copy for each compile, or None if the state is not a native global."""
        variable = self.variable(state) if isinstance(state, State) and not state.is_heap else None
        return variable if variable and variable.place.library != PYTHON else None

    def force(self, schedules: Iterable[Schedule], conditions: Conditions = PLAIN) -> list[Run]:
        """Run each schedule in a process of its own."""
        tasks = (methodcaller("force", one, conditions) for one in schedules)
        return [run for _, run in self.perform(tasks)]

    def perform(self, tasks: Iterable[Task[T] | None]) -> Iterator[T]:
        """Run tasks on the lanes, and yield their results in order.

        A task is only taken from ``tasks`` when a lane is free. A None means that no task is ready
        yet, and ends the work if no other task is under way.
        """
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
                client.wait(each.link for each in busy if each.link)
            if time.monotonic() > self.deadline:
                raise OutOfTime
            for each in busy:
                self._receive(each)
                if each.result:
                    free.append(each.lane)

    def _go_on(self, task: _Started, answers: list[Any] | None) -> None:
        try:
            task.link, message = next(task.talk) if answers is None else task.talk.send(answers)
            task.link.send(message)
        except StopIteration as end:
            task.result.append(end.value)

    def _receive(self, task: _Started) -> None:
        link = task.link
        assert link
        worker = link.worker
        for message in link.receive():
            if not isinstance(message, Finished):
                task.answers.append(message)
            elif message.error:
                raise _as_refusal(message.error)
            else:
                answers, task.answers = task.answers, []
                self._go_on(task, answers)
        worker.stop_if_silent(LOAD_PATIENCE + link.patience)
        if worker.death:
            seen = classifier.of_death(
                worker.death, (0,) if self.is_program else tuple(self.modules[:1])
            )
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
