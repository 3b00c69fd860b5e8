"""Turns a traced worker's answers, and the agent's report, into a run with its failures."""

import itertools
import logging
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from ptxstress.model.faults import MACHINE_KINDS
from ptxstress.model.words import join
from ptxstress.sensors.accesses import Access, Deadlock, Kind, Run
from ptxstress.sensors.errors import MachineUnfit, TooBusy, TracerBug, Untraceable
from ptxstress.sensors.native import names
from ptxstress.sensors.native.heap_effects import HeapEffects
from ptxstress.sensors.native.layout import State
from ptxstress.sensors.native.link import Link
from ptxstress.sensors.native.protocol import Ended, Phase
from ptxstress.sensors.native.report import Stopped
from ptxstress.sensors.native.wire import Ending
from ptxstress.trials import classifier
from ptxstress.trials.classifier import Observation
from ptxstress.trials.runner import Runner
from ptxstress.worker.death import Death, from_status

_REFUSALS: dict[int, tuple[type[Untraceable], str]] = {
    Ending.UNKNOWN_INSTRUCTION: (Untraceable, "it has an instruction that the tracer lacks"),
    Ending.NO_RESOURCES: (MachineUnfit, "the system refused the tracer: out of memory"),
}

log = logging.getLogger(__name__)


class Killed(MachineUnfit):
    """The machine killed a traced process, as when it runs out of memory."""

    def __init__(self, who: str, observation: Observation) -> None:
        super().__init__(f"{who} {observation.message}")
        self.observation = observation


class Outcomes:
    def __init__(self, runner: Runner, link: Link, heap_effects: HeapEffects) -> None:
        self._runner, self._report, self._layout = runner, link.report, link.layout
        self._worker, self._heap_effects = link.worker, heap_effects
        self._printed = ""

    def begin(self) -> None:
        """Start a new run, whose stderr leaves out what the worker has printed so far."""
        self._printed = self._worker.stderr

    @property
    def _stderr(self) -> str:
        return self._worker.stderr.removeprefix(self._printed)

    def refusal(self, status: int) -> Untraceable:
        """The error to raise for a process that died with no preemption, say in a warm-up."""
        death = self._death(status, [], unwinds=False)
        self._refuse_if_killed(classifier.of_death(death, (0,)))
        return Untraceable(f"under the tracer and with no preemption, it {death.explanation}")

    def refusal_of_a_program(self) -> Untraceable:
        """The error to raise for a program that ended before its agent had asked for orders."""
        head = self._report.head
        if head.ending != Ending.RUNNING:
            return self.refusal(1)
        if head.orders.report_file:
            return Untraceable("under the tracer it ended before it had started a thread")
        return Untraceable("it is linked statically, or its environment is cleared on the way")

    def measured(self) -> Run:
        """The run for the latest recorded phase, without its failures."""
        head = self._report.head
        if head.ending == Ending.HALTED:
            stacks = names.backtraces(self._layout, self._report.threads()[:1], crashed=False)
            return Run(halted_at=stacks[0] if stacks else ())
        accesses, holds = self._report.accesses(self._layout)
        end = bisect_left(accesses, True, key=lambda access: access.kind is Kind.UNMATCHED)
        return Run(
            accesses[:end],
            unmatched=accesses[end:],
            preemptions=head.steps_taken,
            stalled=head.ending == Ending.STALL,
            held_gil=bool(head.waited_for_python),
            outcome=head.outcome,
            outside=self._report.outside(),
            work=head.work,
            holds=holds,
            clock_readers=head.clock_readers,
        )

    def of_phases(self, phases: Sequence[Phase], answers: list[Any], unwinds: bool) -> Run:
        """The run for some phases, with its failures. The first phase is the recorded one, and
        ``answers`` has the outputs of each phase that finished."""
        head = self._report.head
        if head.ending == Ending.HALTED:
            return self.measured()
        finished = [answer for answer in answers if type(answer) is tuple]
        seen = [
            self._runner.observe(module, ptx, refusal).with_details(traceback, self._stderr)
            for module, ptx, refusal, traceback in itertools.chain(*finished)
        ]
        run = self.with_failures(self.measured(), seen, phases[0].meets_a_preempted_process)
        is_known = bool(finished) and head.outcome in phases[0].known_outcomes
        if len(finished) == len(phases) or run.stalled or is_known:
            return run
        assert isinstance(answers[-1], Ended)
        compiles = phases[len(finished)].compiles
        jobs = dict.fromkeys(each.job for each in self._report.threads() if each.job) or range(1, 3)
        in_flight = tuple(compiles[job - 1].module for job in jobs if job <= len(compiles))
        return self.died(run, answers[-1].status, in_flight, unwinds)

    def with_failures(
        self, run: Run, seen: Iterable[Observation], meets_a_preempted_process: bool = False
    ) -> Run:
        failed, explain = (each for each in seen if each.failed), self._heap_effects.explain
        was_preempted = run.preemptions > 0 or meets_a_preempted_process
        return replace(run, failures=tuple(f for f in failed if not explain(f, was_preempted)))

    def died(self, run: Run, status: int, in_flight: tuple[int, ...], unwinds: bool) -> Run:
        seen = classifier.of_death(self._death(status, run.accesses, unwinds), in_flight)
        self._refuse_if_killed(seen)
        if self._report.head.ending == Ending.DEADLOCK:
            awaited = (each.awaited for each in self._report.threads() if each.awaited)
            locks = dict.fromkeys(self._state(lock, run.accesses) for lock in awaited)
            run = replace(run, deadlock=Deadlock(tuple(locks)))
        return replace(run, failures=(*run.failures, seen))

    def _refuse_if_killed(self, seen: Observation) -> None:
        if seen.kind in MACHINE_KINDS:
            raise Killed("a traced process", seen)

    def _death(self, status: int, accesses: list[Access], unwinds: bool) -> Death:
        head, threads, stderr = self._report.head, self._report.threads(), self._stderr
        last_line = stderr.strip().rpartition("\n")[2]
        if head.ending == Ending.UNFIT_PYTHON:
            log.info("the Python sensor did not start: %s", stderr)
            raise Untraceable(last_line.removeprefix("RuntimeError: "))
        if head.ending == Ending.TOO_BUSY:
            library = self._layout.place(head.busiest).library
            path = self._layout.libraries.paths.get(library)
            raise TooBusy(path and PurePath(path).name)
        if head.ending == Ending.SENSOR_FAILED:
            log.info("the Python sensor failed: %s", stderr)
            raise TracerBug(f"a bug in ptxstress: {last_line}")
        if head.ending in _REFUSALS:
            refusal, reason = _REFUSALS[head.ending]
            raise refusal(reason)
        if head.ending == Ending.DEADLOCK:
            waits = (self._wait(each, accesses) for each in threads) if unwinds else ()
            death = Death("timeout", f"deadlocked: {'; '.join(waits)}".rstrip(": "), stderr)
        elif head.ending in (Ending.HANG, Ending.STALL):
            death = Death("timeout", "hung", stderr)
        else:
            death = from_status(-head.signal if head.ending == Ending.CRASH else status, stderr)
        if not unwinds:
            return death
        crashed = head.ending == Ending.CRASH
        return replace(death, backtraces=names.backtraces(self._layout, threads, crashed))

    def _state(self, lock: int, accesses: list[Access]) -> State:
        location, state = self._layout.cell(lock)
        found = next((each.state for each in accesses if each.location == location), state)
        assert isinstance(found, State)
        return found

    def _wait(self, thread: Stopped, accesses: list[Access]) -> str:
        """Describe a deadlocked thread: ``thread A holds cache_lock and waits for pool_lock``."""
        name = names.Names(self._layout.libraries).state
        held = join([name(self._state(lock, accesses)) for lock in thread.held]) or "no lock"
        awaited = f" for {name(self._state(thread.awaited, accesses))}" if thread.awaited else ""
        who = {0: "a thread", 1: "thread A", 2: "thread B"}.get(thread.job, "another thread")
        return f"{who} holds {held} and waits{awaited}"
