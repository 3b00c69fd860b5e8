"""Turns a traced worker's answers, and the agent's report, into a run with its failures."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from ptxstress.model.faults import MACHINE_KINDS
from ptxstress.model.words import join
from ptxstress.sensors.accesses import Access, Deadlock, Run
from ptxstress.sensors.errors import MachineUnfit, TooBusy, TracerBug, Untraceable
from ptxstress.sensors.native import names
from ptxstress.sensors.native.heap_effects import HeapEffects
from ptxstress.sensors.native.layout import Layout, State
from ptxstress.sensors.native.protocol import Ended, Phase
from ptxstress.sensors.native.report import Report, Stopped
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
    """A traced process died by the machine's doing."""

    def __init__(self, who: str, observation: Observation) -> None:
        super().__init__(f"{who} {observation.message}")
        self.observation = observation


class Outcomes:
    def __init__(
        self, runner: Runner, report: Report, layout: Layout, heap_effects: HeapEffects
    ) -> None:
        self._runner, self._report, self._layout = runner, report, layout
        self._heap_effects = heap_effects
        self._printed = ""

    def begin(self, printed: str) -> None:
        """Note what the worker had ``printed`` before this message."""
        self._printed = printed

    def refusal(self, status: int, printed: str) -> Untraceable:
        """For a process that died while it was being prepared."""
        death = self._death(status, printed, [], unwinds=False)
        self._refuse_if_killed(classifier.of_death(death, (0,)))
        return Untraceable(f"while it was set up under the tracer, it {death.explanation}")

    def run(
        self, phases: Sequence[Phase], answers: list[Any], printed: str, unwinds: bool = False
    ) -> Run:
        """The first of the phases was recorded. Each that ended has its outputs in ``answers``."""
        head = self._report.head
        if head.ending == Ending.HALTED:
            stacks = names.backtraces(self._layout, self._report.threads()[:1], crashed=False)
            return Run(halted_at=stacks[0] if stacks else ())
        finished = [answer for answer in answers if type(answer) is tuple]
        stderr = printed.removeprefix(self._printed)
        seen = [
            self._runner.observe(module, ptx, refusal).with_details(traceback, stderr)
            for module, ptx, refusal, traceback in itertools.chain(*finished)
        ]
        # Nothing is predicted from a schedule that preempts at every hit, and its log is long.
        is_needless = (
            phases[0].rounds
            and head.ending == Ending.RUNNING
            and not any(each.failed for each in seen)
        )
        accesses = [] if is_needless else self._report.accesses(self._layout)
        run = Run(
            accesses,
            preemptions=head.steps_taken,
            stalled=head.ending == Ending.STALL,
            held_gil=bool(head.waited_for_python),
            outcome=head.outcome,
            outside=self._report.outside(),
            work=head.work,
            older_files=self._report.older_files(),
        )
        is_known = bool(finished) and head.outcome in phases[0].known_outcomes
        if len(finished) < len(phases) and not (run.stalled or is_known):
            assert isinstance(answers[-1], Ended)
            threads, compiles = self._report.threads(), phases[len(finished)].compiles
            jobs = dict.fromkeys(each.job for each in threads if each.job) or range(1, 3)
            in_flight = tuple(compiles[job - 1].module for job in jobs if job <= len(compiles))
            death = self._death(answers[-1].status, printed, accesses, unwinds)
            seen.append(classifier.of_death(death, in_flight))
            self._refuse_if_killed(seen[-1])
            if head.ending == Ending.DEADLOCK:
                locks = (self._state(each.awaited, accesses) for each in threads if each.awaited)
                run = replace(run, deadlock=Deadlock(tuple(dict.fromkeys(locks))))
        failed, explain = (each for each in seen if each.failed), self._heap_effects.explain
        return replace(
            run, failures=tuple(f for f in failed if not explain(f, run.preemptions > 0))
        )

    def _refuse_if_killed(self, seen: Observation) -> None:
        if seen.kind in MACHINE_KINDS:
            raise Killed("a traced process", seen)

    def _death(self, status: int, printed: str, accesses: list[Access], unwinds: bool) -> Death:
        head, threads = self._report.head, self._report.threads()
        stderr = printed.removeprefix(self._printed)
        if head.ending == Ending.TOO_BUSY:
            library = self._layout.place(head.busiest).library
            path = self._layout.libraries.paths.get(library)
            raise TooBusy(path and PurePath(path).name)
        if head.ending == Ending.SENSOR_FAILED:
            log.info("the Python sensor failed: %s", stderr)
            raise TracerBug(f"a bug in ptxstress: {stderr.strip().rpartition(chr(10))[2]}")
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
        """``thread A holds cache_lock and waits for pool_lock``"""
        name = names.Names(self._layout.libraries).state
        held = join([name(self._state(lock, accesses)) for lock in thread.held]) or "no lock"
        awaited = f" for {name(self._state(thread.awaited, accesses))}" if thread.awaited else ""
        return f"thread {'AB'[thread.job - 1]} holds {held} and waits{awaited}"
