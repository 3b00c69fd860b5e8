"""The worker's side: runs compiles on the threads that a schedule names, under the agent.

The worker keeps a stack of snapshots, of which only the top one answers. The lowest has loaded
nothing, the next has the toolchain, the next has compiled a warm-up, and each run is a snapshot of
that. Between compiles, each thread waits at a numbered *gate* until the agent opens it.
"""

import gc
import itertools
import threading
from collections.abc import Mapping, Sequence
from ctypes import c_uint8, c_uint16, c_uint32, c_uint64
from dataclasses import dataclass
from time import monotonic_ns
from typing import TYPE_CHECKING, NoReturn

from ptxstress.compilers.base import Conditions, Rejected
from ptxstress.compilers.registry import abilities, back_end, load
from ptxstress.files.keeper import Keeper
from ptxstress.files.view import View
from ptxstress.model.module import Module
from ptxstress.model.schedule import NEW_THREAD, USED_THREADS, Compile
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.sensors.accesses import ADDRESSES
from ptxstress.sensors.files.watcher import Watcher
from ptxstress.sensors.native import wire
from ptxstress.sensors.native.protocol import Ended, Leave, Load, Message, Output, Phase, Snapshot
from ptxstress.sensors.python.journal import Journal, Known
from ptxstress.sensors.python.numbers import Number
from ptxstress.sensors.python.sensor import Sensor
from ptxstress.worker.main import leave, reporting
from ptxstress.worker.protocol import Channel, Finished

if TYPE_CHECKING:
    from ptxstress.sensors.native.agent import Agent

_NEW_GATES = (3, 4)
"""The gates of the two threads that have compiled nothing. A used thread's gate is its number."""
_STACK_BYTES = 64 << 20
_WORDS = {1: c_uint8, 2: c_uint16, 4: c_uint32, 8: c_uint64}


@dataclass(frozen=True)
class Serve:
    """The task that turns a worker into a traced one."""

    toolchain: Toolchain
    options: CompileOptions
    modules: Mapping[int, Module]
    report: int
    """The descriptor of the file that the agent shares with the parent."""
    unwatched: Sequence[str] = ()
    """The file names of the libraries whose accesses are left out."""

    def keeper(self, view: View) -> Keeper:
        return Watcher(view, self.report)

    def perform(self, channel: Channel) -> None:
        from ptxstress.sensors.native.agent import Agent  # tied to Linux, unlike the parent's side

        back_end(self.toolchain)  # importing is quicker before tracing starts
        gc.disable()  # garbage collection would come at a different moment in each run
        _Harness(self, Agent(self.report, self.unwatched), channel).serve()


class _Harness:
    def __init__(self, setup: Serve, agent: "Agent", channel: Channel) -> None:
        self._setup, self._agent, self._channel = setup, agent, channel
        self._work: dict[int, tuple[Phase, Compile]] = {}
        self._outputs: list[Output] = []
        self._spent: list[int] = []
        """Those of ``_NEW_GATES`` whose threads have compiled, and must be replaced."""
        self._python: Sensor | None = None
        if abilities(setup.toolchain).is_python:
            self._python = Sensor(wire.LIBRARY, Journal(setup.report, wire.JOURNAL_AT, Known()))

    def serve(self) -> NoReturn:
        self._agent.serve(is_alone=True)
        while True:
            self._channel.send(Finished())
            if (message := self._channel.receive()) is None or isinstance(message, Leave):
                leave(0)
            if self._python:
                self._python.journal.catch_up()
            self._perform([message])
            self._renew_threads()

    def _perform(self, messages: Sequence[Message]) -> None:
        for message in messages:
            if isinstance(message, Snapshot):
                self._snapshot(message)
            elif isinstance(message, Load):
                self._load()
            elif isinstance(message, Phase):
                self._run(message)

    def _snapshot(self, message: Snapshot) -> None:
        if (status := self._agent.snapshot()) is not None:
            self._channel.send(Ended(status))
            return
        self._perform(message.messages)
        if not message.stays:
            leave(0)

    def _load(self) -> None:
        toolchain = self._setup.toolchain
        self._agent.serve(is_alone=False)
        self._compiler = load(toolchain, self._setup.options)
        self._compiler.initialise()
        self._loaded_at = self._idle_since = monotonic_ns()
        if self._python:
            self._python.share_everything(self._compiler)
        self._agent.serve(is_alone=True)
        self._channel.send(self._agent.adopt_libraries(filter(None, [toolchain.library])))
        threading.stack_size(_STACK_BYTES)
        for gate in (*USED_THREADS, *_NEW_GATES):
            self._start_thread(gate)

    def _start_thread(self, gate: int) -> None:
        threading.Thread(target=self._work_at, args=(gate,), daemon=True).start()

    def _renew_threads(self) -> None:
        while self._spent:
            gate = self._spent.pop()
            self._agent.run(Phase((), 0), [gate])  # with no work, its thread ends
            self._start_thread(gate)

    def _run(self, phase: Phase) -> None:
        if any(each.thread == NEW_THREAD for each in phase.compiles):
            self._renew_threads()
        gates = [each.thread or new for each, new in zip(phase.compiles, _NEW_GATES, strict=False)]
        self._spent += [gate for gate in gates if gate in _NEW_GATES]
        for gate, _ in enumerate(phase.compiles[2:], max(_NEW_GATES) + 1):
            self._start_thread(gate)  # a crowd runs in a snapshot, so its threads are used once
            gates.append(gate)
        self._work = dict(zip(gates, zip(itertools.repeat(phase), phase.compiles), strict=True))
        self._first, self._outputs = gates[0], []
        if self._python and phase.is_judged and not phase.is_recorded:
            self._python.stop()
        if any(each.starts_at for each in phase.compiles):
            self._agent.shift_clocks(self._idle_since - monotonic_ns())
        self._agent.run(phase, gates)
        self._idle_since = monotonic_ns()
        is_alone, report = len(gates) == 1 and not phase.is_paired, self._agent.report()
        if self._python and is_alone and (phase.is_recorded or not phase.is_judged):
            self._python.share_survivors()
        if phase.skip:
            self._skip(*phase.skip)
        if phase.is_thorough and report.reached_count:
            leave(0)
        if phase.is_judged:
            self._channel.send(tuple(dict.fromkeys(self._outputs)))
        if report.outcome in phase.known_outcomes:
            leave(0)

    def _skip(self, counts: Sequence[tuple[int, int]], to: int) -> None:
        numbers = [self._number_at(address, size) for address, size in counts]
        distance = to - numbers[0].value
        for number in numbers:
            number.value += distance

    def _number_at(self, address: int, size: int) -> Number:
        if address in ADDRESSES or not self._python:
            return _WORDS[size].from_address(address)
        return self._python.number_at(address)

    def _work_at(self, gate: int) -> None:
        with reporting(self._channel):
            self._agent.await_job(gate)
            while gate in self._work:
                phase, (module, _, starts_at, _) = self._work[gate]
                if starts_at:
                    start = self._loaded_at + starts_at * 1_000_000
                    self._agent.shift_clocks(max(0, start - monotonic_ns()))
                is_first = gate == self._first
                goes_once = is_first and not phase.is_paired
                early = module if goes_once or phase.forerunner is None else phase.forerunner
                for done in itertools.count(1):
                    self._outputs.append(
                        self._compile(early if done < phase.times else module, phase)
                    )
                    is_waited_for = not is_first and self._first in self._work
                    most = max(phase.times, phase.rounds * is_waited_for)
                    if done >= most or goes_once:
                        break
                    self._agent.end_job()
                del self._work[gate]
                self._agent.await_job(gate)
            self._agent.await_job(0)

    def _compile(self, number: int, phase: Phase) -> Output:
        module = self._setup.modules[number]
        salt = phase.salt if module.salted else None
        conditions = Conditions(lock=phase.lock, passes=module.passes, salt=salt)
        try:
            return Output(number, self._compiler.compile(module.data, conditions))
        except Rejected as error:
            return Output(number, None, str(error), error.traceback)
