"""A lane whose worker loads the compiler and calls it. ``harness`` is the worker's side."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ptxstress.compilers.registry import abilities
from ptxstress.files.view import View
from ptxstress.model.module import Module
from ptxstress.model.schedule import Compile, Published, Schedule, taking_turns
from ptxstress.sensors.accesses import Run
from ptxstress.sensors.native import lane
from ptxstress.sensors.native.file_states import FileStates
from ptxstress.sensors.native.harness import Serve
from ptxstress.sensors.native.heap_effects import HeapEffects
from ptxstress.sensors.native.lane import Conditions, Lane, Take, Talk
from ptxstress.sensors.native.layout import Libraries
from ptxstress.sensors.native.link import Link
from ptxstress.sensors.native.outcomes import Outcomes
from ptxstress.sensors.native.protocol import Ended, Leave, Load, Phase, Snapshot
from ptxstress.trials.runner import Runner


@dataclass
class Common:
    """What the lanes of one session share."""

    runner: Runner
    modules: Mapping[int, Module]
    libraries: Libraries
    heap_effects: HeapEffects
    unwatched: Sequence[str]
    loads_afresh: bool = False
    """Each run loads the toolchain itself, and warms it up, since that would not survive a fork."""


class FunctionLane(Lane):
    def __init__(self, common: Common, view: View | None, keeps_files: bool = True) -> None:
        """``keeps_files`` restores the view after each snapshot. Set it in one lane per view."""
        self._common, self._runner = common, common.runner
        self._files = FileStates(view if keeps_files else None)
        self.link = Link(common.libraries, view)
        self._outcomes = Outcomes(common.runner, self.link, common.heap_effects)
        is_python = abilities(common.runner.toolchain).is_python
        self._slowdown = lane.PYTHONS_SLOWDOWN if is_python else lane.SLOWDOWN
        self._depth = 0
        """Snapshots stacked: 0 not started, 1 nothing loaded, 2 toolchain loaded, 3 warmed up."""
        self._warm_up: tuple[Compile, ...] = ()

    def close(self) -> None:
        self.link.close()

    def seconds(self, compiles: Iterable[Compile]) -> float:
        subjects, modules = self._runner.subjects, [each.module for each in compiles]
        work = self._slowdown * sum(subjects[module].seconds for module in modules)
        return 2 * work + (1 if self.is_hurried else max(map(self._runner.patience, modules)))

    def phase(self, one: Compile, **how: Any) -> Phase:
        if one.skip:
            counts = [(self.link.layout.address(place), size) for place, size in one.skip.counts]
            how["skip"] = counts, one.skip.to
        return Phase((one,), self.seconds([one]), **how)

    def _preparing(self, compiles: Iterable[Compile]) -> list[Phase]:
        return [self.phase(each, is_judged=False) for each in compiles]

    def ask(self, message: object) -> Talk[list[Any]]:
        if isinstance(message, Snapshot | Phase):
            parts = message.messages if isinstance(message, Snapshot) else [message]
            seconds = sum(part.seconds for part in parts if isinstance(part, Phase))
            self.link.patience = lane.LOAD * seconds
            self._outcomes.begin()
        if isinstance(message, Snapshot):
            self._files.push()
        self._files.note_a_change()
        answers = yield self.link, message
        self.link.learn(answers)
        if answers and isinstance(answers[-1], Ended):
            self._files.pop()
        return answers

    def descend(self, messages: Sequence[Load | Phase]) -> Talk[None]:
        self._require_life((yield from self.ask(Snapshot(messages, stays=True))))
        self._depth += 1

    def _require_life(self, answers: list[Any]) -> None:
        if answers and isinstance(answers[-1], Ended):
            raise self._outcomes.refusal(answers[-1].status)

    def _rise_to(self, depth: int) -> Talk[None]:
        if not self._depth:
            common, runner = self._common, self._runner
            how = common.modules, self.link.report.descriptor, common.unwatched
            yield self.link, Serve(runner.toolchain, runner.options, *how)
            self._depth = 1
        while self._depth > depth:
            yield from self.ask(Leave())
            self._depth, self._warm_up = self._depth - 1, ()

    def reach(self, warm_up: tuple[Compile, ...]) -> Talk[list[Load | Phase]]:
        """Bring the worker to the state after ``warm_up``. Returns the steps left to each run."""
        if self._common.loads_afresh:
            yield from self._rise_to(1)
            if not self.link.layout.images:  # a schedule needs this worker's addresses beforehand
                yield from self.ask(Snapshot([Load()], stays=False))
            return [Load(), *self._preparing(warm_up)]
        is_on_the_way = warm_up[: len(self._warm_up)] == self._warm_up
        yield from self._rise_to(3 if is_on_the_way else 2)
        if self._depth == 1:
            yield from self.descend([Load()])
        if self._depth == 2 and warm_up:
            yield from self.descend(self._preparing(warm_up))
        elif warm_up:
            for phase in self._preparing(warm_up[len(self._warm_up) :]):
                self._require_life((yield from self.ask(phase)))
        self._warm_up = warm_up
        return []

    def result(self, phases: Sequence[Phase], answers: list[Any], unwinds: bool = False) -> Run:
        return self._outcomes.of_phases(phases, answers, unwinds)

    def record(
        self,
        warm_up: tuple[Compile, ...],
        one: Compile,
        written: Iterable[int] = (),
        salt: str | None = None,
    ) -> Talk[Run]:
        before = yield from self.reach(warm_up)
        words = self.link.layout.words(written)
        phase, start = self.phase(one, is_recorded=True, written=words, salt=salt), time.monotonic()
        answers = yield from self.ask(Snapshot([*before, phase], stays=False))
        return replace(self.result([phase], answers), seconds=time.monotonic() - start)

    def record_history(
        self, compiles: Iterable[Compile], take: Take, written: Iterable[int] = ()
    ) -> Talk[None]:
        yield from self._rise_to(2)
        yield from self.descend((yield from self.reach(())))
        for one in compiles:
            words = [] if self._warm_up else self.link.layout.words(written)
            phase, start = self.phase(one, is_recorded=True, written=words), time.monotonic()
            answers = yield from self.ask(phase)
            self._warm_up += (one,)
            if has_ended := isinstance(answers[-1], Ended):
                self._depth, self._warm_up = self._depth - 1, ()
            take(one, replace(self.result([phase], answers), seconds=time.monotonic() - start))
            if has_ended:
                return

    def afterwards(self, schedule: Schedule) -> list[Phase]:
        return list(map(self.phase, taking_turns(schedule.afterwards)))

    def attempt(self, schedule: Schedule, conditions: Conditions) -> Talk[Run | list[Published]]:
        before = yield from self.reach(schedule.warm_up)
        repeats = max(schedule.times, schedule.rounds) - 1
        compiles = [*schedule.compiles, *schedule.compiles[1:] * repeats]
        together = lane.side_by_side(self.link.layout, schedule, conditions, self.seconds(compiles))
        phases = [together, *self.afterwards(schedule)]
        answers = yield from self.ask(Snapshot([*before, *phases], stays=False))
        reached = self.link.report.reached()
        if reached and conditions.is_thorough and answers[-1] == Ended(0):
            return reached
        run = self.result(phases, answers, conditions.unwinds)
        return replace(run, has_gaps=bool(reached))
