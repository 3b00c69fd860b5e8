"""One traced worker, and the state that its topmost snapshot is in.

A method that talks to the worker is a generator: it yields each message, and is sent the answers.
So one thread of the parent can keep several lanes busy.
"""

import itertools
import os
import time
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

from ptxstress.compilers.registry import abilities
from ptxstress.model.module import Module
from ptxstress.model.schedule import USED_THREADS, Compile, Published, Schedule, Variable
from ptxstress.sensors.accesses import Run
from ptxstress.sensors.native import wire
from ptxstress.sensors.native.harness import Serve
from ptxstress.sensors.native.heap_effects import HeapEffects
from ptxstress.sensors.native.layout import Layout, Libraries
from ptxstress.sensors.native.outcomes import Outcomes
from ptxstress.sensors.native.protocol import Ended, Leave, Load, Phase, Snapshot
from ptxstress.sensors.native.report import Report
from ptxstress.trials.runner import Runner
from ptxstress.worker.client import Worker

T = TypeVar("T")
Talk = Generator[object, list[Any], T]

_TUNABLES = "glibc.cpu.hwcaps=-AVX512VL"
"""A masked store does not show its width, so the C library is kept from choosing those."""
_SLOWDOWN, _PYTHONS_SLOWDOWN = 20, 200
"""How many times as long as its baseline a compile may take under the agent without a hang."""
_LOAD = 10
"""Processor time may take so many times as long on a busy machine."""
_MOST_RERUNS = 6


@dataclass(frozen=True)
class Conditions:
    """How a run departs from the plain one, to test a cure or to take a known race out."""

    lock: Literal["emit", "compile"] | None = None
    private: tuple[Variable, ...] = ()
    """Each compile gets its own copy of these."""
    is_thorough: bool = False
    """The run is repeated until the accesses to all that is published are recorded."""
    known_outcomes: frozenset[int] = frozenset()
    """The ways of leaving memory after which the later compiles are known to pass."""
    unwinds: bool = False
    """A crash, a hang or a deadlock gets its backtraces."""
    halts: bool = False
    """The run ends at its last preemption, for the stack that the thread has there."""


class Lane:
    def __init__(
        self,
        runner: Runner,
        modules: Mapping[int, Module],
        libraries: Libraries,
        heap_effects: HeapEffects,
        unwatched: Sequence[str],
    ) -> None:
        self._runner = runner
        self._report, self.layout = Report(libraries.python), Layout(libraries)
        self._outcomes = Outcomes(runner, self._report, self.layout, heap_effects)
        self._setup = Serve(
            runner.toolchain, runner.options, modules, self._report.descriptor, unwatched
        )
        self._slowdown = _PYTHONS_SLOWDOWN if abilities(runner.toolchain).is_python else _SLOWDOWN
        self._depth = 0
        """0 before it serves, 1 with nothing loaded, 2 with the toolchain, 3 with a warm-up."""
        self._warm_up: tuple[Compile, ...] = ()
        self.loads_afresh = False
        """Each run loads the toolchain itself, whose set-up would not survive a snapshot."""
        self.is_salted = False
        """Each run varies its inputs, so that a cache on disk cannot answer."""
        self.is_hurried = False
        self.patience = 0.0
        """The longest that the latest message may take, if even the agent's own limit fails."""
        try:
            seed = os.environ.get("PYTHONHASHSEED", "")  # the names of Python's state are hashes
            environment = {
                "GLIBC_TUNABLES": _TUNABLES,
                "PYTHONHASHSEED": seed if seed.isdigit() else "0",
            }
            self.worker = Worker((self._report.descriptor,), environment=environment)
        except BaseException:
            self._report.close()
            raise

    def close(self) -> None:
        self.worker.close()
        self._report.close()

    def _seconds(self, compiles: Iterable[Compile]) -> float:
        subjects, modules = self._runner.subjects, [each.module for each in compiles]
        work = self._slowdown * sum(subjects[module].seconds for module in modules)
        return 2 * work + (1 if self.is_hurried else max(map(self._runner.patience, modules)))

    def _phase(self, *compiles: Compile, **how: Any) -> Phase:
        how.setdefault("salt", _salt() if self.is_salted else None)
        return Phase(compiles, how.pop("seconds", None) or self._seconds(compiles), **how)

    def _preparing(self, compiles: Iterable[Compile]) -> list[Phase]:
        return [self._phase(each, is_judged=False) for each in compiles]

    def _ask(self, message: object) -> Talk[list[Any]]:
        self._report.head.ending = self._report.head.stack_count = 0
        self._outcomes.begin(self.worker.stderr)
        parts = message.messages if isinstance(message, Snapshot) else [message]
        self.patience = _LOAD * sum(part.seconds for part in parts if isinstance(part, Phase))
        self._report.journal.pass_on()
        answers = yield message
        self._report.journal.catch_up()
        for images in (answer for answer in answers if isinstance(answer, list)):
            self.layout.add(images)
        self.layout.add(self._report.libraries())
        return answers

    def _descend(self, messages: Sequence[Load | Phase]) -> Talk[None]:
        self._require_life((yield from self._ask(Snapshot(messages, stays=True))))
        self._depth += 1

    def _require_life(self, answers: list[Any]) -> None:
        if answers and isinstance(answers[-1], Ended):
            raise self._outcomes.refusal(answers[-1].status, self.worker.stderr)

    def _rise_to(self, depth: int) -> Talk[None]:
        if not self._depth:
            yield self._setup
            self._depth = 1
        while self._depth > depth:
            yield Leave()
            self._depth, self._warm_up = self._depth - 1, ()

    def _reach(self, warm_up: tuple[Compile, ...]) -> Talk[list[Load | Phase]]:
        """Go to the state after ``warm_up``. Returns what each run must still do itself."""
        if self.loads_afresh:
            yield from self._rise_to(1)
            return [Load(), *self._preparing(warm_up)]
        is_on_the_way = warm_up[: len(self._warm_up)] == self._warm_up
        yield from self._rise_to(3 if is_on_the_way else 2)
        if self._depth == 1:
            yield from self._descend([Load()])
        if self._depth == 2 and warm_up:
            yield from self._descend(self._preparing(warm_up))
        elif warm_up:
            for phase in self._preparing(warm_up[len(self._warm_up) :]):
                self._require_life((yield from self._ask(phase)))
        self._warm_up = warm_up
        return []

    def _result(self, phases: Sequence[Phase], answers: list[Any], **how: Any) -> Run:
        return self._outcomes.run(phases, answers, self.worker.stderr, **how)

    def record(
        self,
        warm_up: tuple[Compile, ...],
        one: Compile,
        written: Iterable[int] = (),
        is_salted: bool = False,
    ) -> Talk[Run]:
        """One compile's accesses to what it writes, or to the ``written`` locations."""
        before = yield from self._reach(warm_up)
        libraries, words = self.layout.libraries, set()
        for place in map(libraries.place, written):
            if not place.library or place.library in self.layout.images | libraries.placed:
                words.add(self.layout.address(place) & -8)
        phase, start = self._phase(one, is_recorded=True, written=sorted(words)), time.monotonic()
        phase = replace(phase, salt=_salt()) if is_salted else phase
        answers = yield from self._ask(Snapshot([*before, phase], stays=False))
        return replace(self._result([phase], answers), seconds=time.monotonic() - start)

    def record_history(
        self, compiles: Iterable[Compile], take: Callable[[Compile, Run], None]
    ) -> Talk[None]:
        """Record these one after another in one process, until they end or it dies."""
        yield from self._rise_to(2)
        yield from self._descend((yield from self._reach(())))
        for one in compiles:
            phase, start = self._phase(one, is_recorded=True), time.monotonic()
            answers = yield from self._ask(phase)
            self._warm_up += (one,)
            take(one, replace(self._result([phase], answers), seconds=time.monotonic() - start))
            if isinstance(answers[-1], Ended):
                self._depth, self._warm_up = self._depth - 1, ()
                return

    def force(self, schedule: Schedule, conditions: Conditions) -> Talk[tuple[Schedule, Run]]:
        """Returns the schedule too, with what it was found to publish."""
        before = yield from self._reach(schedule.warm_up)
        start = time.monotonic()
        for reruns_left in reversed(range(_MOST_RERUNS + 1)):
            can_rerun = conditions.is_thorough and reruns_left > 0
            phases = self._phases(schedule, replace(conditions, is_thorough=can_rerun))
            answers = yield from self._ask(Snapshot([*before, *phases], stays=False))
            reached = self._report.reached() if conditions.is_thorough else []
            if not (reached and can_rerun) or answers[-1] != Ended(0):
                break
            schedule = replace(schedule, published=joined([*schedule.published, *reached]))
        run = self._result(phases, answers, unwinds=conditions.unwinds)
        seconds, has_gaps = time.monotonic() - start, bool(reached) and not reruns_left
        return schedule, replace(run, seconds=seconds, has_gaps=has_gaps)

    def _phases(self, schedule: Schedule, conditions: Conditions) -> list[Phase]:
        address, variable = self.layout.address, schedule.variable
        steps = [
            (
                address(each.instruction),
                address(each.caller),
                address(variable.place) if variable and not each.instruction else each.address,
                variable.size if variable else 0,
                each.hit,
                wire.MOMENTS.index(each.moment),
            )
            for each in schedule.preemptions
        ]
        together = self._phase(
            schedule.first,
            schedule.second,
            seconds=self._seconds(
                [schedule.first, *[schedule.second] * max(schedule.times, schedule.rounds)]
            ),
            is_recorded=True,
            steps=steps,
            rounds=schedule.rounds,
            times=schedule.times,
            published=schedule.published,
            private=[(address(each.place), each.size, 0) for each in conditions.private],
            lock=conditions.lock,
            is_thorough=conditions.is_thorough,
            halts=conditions.halts,
            known_outcomes=conditions.known_outcomes,
        )
        later = map(Compile, schedule.afterwards, itertools.cycle(USED_THREADS))
        return [together, *(self._phase(each, salt=together.salt) for each in later)]


def _salt() -> str:
    return os.urandom(8).hex()


def joined(entries: Iterable[Published]) -> tuple[Published, ...]:
    """In order, with the neighbouring words of stacks and mappings as one entry."""
    found: list[Published] = []
    for entry in sorted(set(entries)):
        last = found[-1] if found else None
        if last and not (last.ordinal or entry.ordinal) and entry.address <= sum(last[:2]):
            size = max(last.size, entry.address + entry.size - last.address)
            found[-1] = last._replace(size=size)
        else:
            found.append(entry)
    return tuple(found)
