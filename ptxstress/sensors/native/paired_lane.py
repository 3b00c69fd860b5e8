"""A lane that runs a schedule's two compiles in two processes, which share only their files.

Each process has loaded the compiler itself. The first has compiled the warm-up. The second has
compiled nothing, so it meets the files as a new process would. Only one runs at a time: when it is
preempted or blocked, its agent pauses and the other process runs.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from ptxstress.files.view import View
from ptxstress.model.schedule import Compile, Preemption, Published, Schedule
from ptxstress.sensors.accesses import Access, Deadlock, Kind, Run
from ptxstress.sensors.native import lane
from ptxstress.sensors.native.function_lane import Common, FunctionLane
from ptxstress.sensors.native.lane import Conditions, Lane, Take, Talk
from ptxstress.sensors.native.link import Ring
from ptxstress.sensors.native.protocol import Ended, Leave, Phase, Snapshot
from ptxstress.sensors.native.wire import Pause

_OF_THE_SECOND = 1 << 20
"""Added to the second process's hit and thread numbers, to tell them from those of the first."""
_WAITS_OF_A_DEADLOCK = 4


@dataclass
class _Side:
    lane: FunctionLane
    phase: Phase
    start: Snapshot | None
    answers: list[Any] = field(default_factory=list)
    run: Run | None = None
    """None until this process's compile is over."""

    @property
    def is_alive(self) -> bool:
        return not (self.start or any(isinstance(answer, Ended) for answer in self.answers))


class PairedLane(Lane):
    def __init__(self, common: Common, view: View | None) -> None:
        self._first = FunctionLane(common, view)
        try:
            self._second = FunctionLane(common, view, keeps_files=False)
        except BaseException:
            self._first.close()
            raise

    def close(self) -> None:
        self._first.close()
        self._second.close()

    def record(
        self, warm_up: tuple[Compile, ...], one: Compile, written: Iterable[int] = ()
    ) -> Talk[Run]:
        yield from self._second.reach(())
        return (yield from self._first.record(warm_up, one, written))

    def record_history(
        self, compiles: Iterable[Compile], take: Take, written: Iterable[int] = ()
    ) -> Talk[None]:
        yield from self._second.reach(())
        yield from self._first.record_history(compiles, take, written)

    def attempt(self, schedule: Schedule, conditions: Conditions) -> Talk[Run | list[Published]]:
        self._first.is_hurried = self._second.is_hurried = self.is_hurried
        second = yield from self._side(self._second, schedule, conditions)
        first = yield from self._side(self._first, schedule, conditions)
        sides = first, second
        turns = yield from _take_turns(sides, conditions.unwinds)
        runs = [side.run for side in sides if side.run]
        if halted := [run for run in runs if run.halted_at]:
            runs = halted
        failures = [seen for run in runs for seen in run.failures]
        for phase in [] if halted else self._first.afterwards(schedule):
            if first.is_alive and not any(run.has_died for run in runs):
                first.answers = yield from self._first.ask(phase)
                failures += self._first.result([phase], first.answers).failures
        for side in (second, first):
            if side.is_alive:
                yield from side.lane.ask(Leave())
        deadlocks = [run.deadlock for run in runs if run.deadlock]
        accesses = _interleaved(sides, turns)
        locks = (each.state for each in accesses if each.kind == Kind.BLOCKED)
        return replace(
            runs[0],
            accesses=accesses,
            failures=tuple(failures),
            preemptions=sum(run.preemptions for run in runs),
            deadlock=Deadlock(tuple(dict.fromkeys(locks))) if deadlocks else None,
            stalled=any(run.stalled for run in runs),
            outside=frozenset().union(*(run.outside for run in runs)),
        )

    def _side(self, its: FunctionLane, schedule: Schedule, conditions: Conditions) -> Talk[_Side]:
        is_second = its is self._second
        before = yield from its.reach(() if is_second else schedule.warm_up)

        def is_its(step: Preemption) -> bool:
            return bool(schedule.rounds) or (step.hit > _OF_THE_SECOND) == is_second

        steps = [replace(s, hit=s.hit % _OF_THE_SECOND) for s in schedule.preemptions if is_its(s)]
        halts = conditions.halts and is_its(schedule.preemptions[-1])
        both = lane.side_by_side(
            its.link.layout,
            replace(schedule, preemptions=tuple(steps), times=schedule.times if is_second else 1),
            Conditions(halts=halts),
            its.seconds([schedule.first, *[schedule.second] * schedule.times]),
        )
        phase = replace(
            both,
            compiles=(both.compiles[is_second],),
            is_paired=True,
            meets_a_preempted_process=bool(schedule.preemptions),
        )
        return _Side(its, phase, Snapshot([*before, phase], stays=True))


def _take_turns(sides: tuple[_Side, _Side], unwinds: bool) -> Talk[list[tuple[int, int]]]:
    """Run the two processes in turn until both are done.

    A paused agent is told "a" if it is alone, "w" if the other waits to run, "t" if that one is
    tired of retrying, or "d" for a deadlock.
    Returns, for each turn, which side ran and how many events that side had logged by the end.
    """
    turns, number, waits, goes_on = list[tuple[int, int]](), 0, 0, b"w"
    while not all(side.run for side in sides):
        side, other = sides[number], sides[1 - number]
        number = 1 - number
        if side.run:
            continue
        answer = b"a" if other.run else b"d" if waits >= _WAITS_OF_A_DEADLOCK else goes_on
        message, side.start = side.start or Ring(answer), None
        side.answers += yield from side.lane.ask(message)
        turns.append((1 - number, side.lane.link.report.head.event_count))
        if isinstance(side.answers[-1], Pause):
            pause = side.answers.pop()
            waits = waits + 1 if pause == Pause.LOCKED_OUT else 0
            goes_on = b"t" if pause == Pause.TIRED else goes_on
        else:
            side.run = side.lane.result([side.phase], side.answers, unwinds)
    return turns


def _interleaved(sides: tuple[_Side, _Side], turns: list[tuple[int, int]]) -> list[Access]:
    found, starts = list[Access](), [0, 0]
    for number, end in turns:
        run, start, shift = sides[number].run, starts[number], number * _OF_THE_SECOND
        found += (
            each._replace(
                party=number + 1, job=number + 1, thread=each.thread + shift, hit=each.hit + shift
            )
            for each in (run.accesses[start:end] if run else ())
        )
        starts[number] = end
    return found
