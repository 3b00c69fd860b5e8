"""Runs the stress: first hunting for failures on threads, and then timing all the modes."""

import itertools
import logging
import math
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace

from ptxstress.judgement.coverage import TIME_FOR_THREADS
from ptxstress.model.evidence import Condition
from ptxstress.model.settings import Mode, mode_label
from ptxstress.stress.plan import SLICES, Plan
from ptxstress.stress.record import Record
from ptxstress.trials.execute import Done, Lost, Stop
from ptxstress.trials.runner import DEATHS, ENDLESS, HANGS, Jobs, Limit
from ptxstress.trials.tally import Tally

_HUNTING_SECONDS = 30.0
_TIMING_SECONDS = 15.0
"""With no budget from the user, a slow or dying compiler must not take hours."""
_BRIEF_SECONDS, _TIME_FOR_A_BRIEF_HUNT = 20.0, 0.1
_TIME_FOR_TIMING = 0.25
_TIME_BEFORE_CONTROLS = 0.85
_SHORTEST_SLICE = 4
_WARM_UP = 8
_AGEING_COMPILES, _AGEING_SECONDS = 1000, 3.0
_log = logging.getLogger(__name__)


def hunt(record: Record, plan: Plan) -> None:
    levels = _levels(record, plan)
    for left, threads in zip(range(len(levels), 0, -1), levels, strict=True):
        if plan.settings.time:
            seconds = plan.seconds_left(TIME_FOR_THREADS) / left
            limit = Limit(seconds, deaths=DEATHS, hangs=HANGS)
        elif plan.settings.compiles:
            limit = Limit()
        else:
            limit = Limit(_HUNTING_SECONDS, len(plan.subjects), deaths=DEATHS, hangs=HANGS)
        if limit.seconds > 0:
            tally = record.tally(Condition("threads", threads))
            record.runner.run(plan.hunting(threads), mode_label("threads", threads), limit, tally)


def hunt_briefly(record: Record, plan: Plan) -> None:
    """Hunt for a short time at the highest thread count, and stop after the first failure."""
    if _levels(record, plan):
        tally = record.tally(Condition("threads", threads := record.threads))
        seconds = min(_BRIEF_SECONDS, plan.seconds_left(_TIME_FOR_A_BRIEF_HUNT))
        trial, label = plan.hunting(threads), mode_label("threads", threads)
        limit = Limit(seconds, deaths=DEATHS, hangs=HANGS, until=lambda: tally.failures > 0)
        if seconds > 0:
            record.runner.run(trial, label, limit, tally)


def hunt_until_the_time_is_up(record: Record, plan: Plan) -> None:
    """Hunt at the highest thread count until a new failure, or until ``--time`` is nearly up."""
    seconds, threads = plan.seconds_left(_TIME_BEFORE_CONTROLS), record.threads
    if seconds > 0 and _levels(record, plan):
        tally = record.tally(Condition("threads", threads))
        trial, before = replace(plan.hunting(threads), count=ENDLESS), tally.failures
        limit = Limit(seconds, until=lambda: tally.failures > before)
        record.runner.run(trial, mode_label("threads", threads), limit, tally)


def _levels(record: Record, plan: Plan) -> list[int]:
    """The thread counts to hunt at."""
    return [count for count in plan.workers("threads") if count > 1 and "threads" in record.modes]


@dataclass
class _Timed:
    """A mode's long-lived workers."""

    condition: Condition
    label: str
    jobs: Jobs
    tally: Tally
    left: int
    limit: Limit
    is_cut: bool = False
    """The mode was stopped in the middle of a slice, and cannot go on."""


def time_modes(record: Record, plan: Plan) -> None:
    """Time the modes. They take turns at slices of equal work, so slow spells affect all alike."""
    settings = plan.settings
    if settings.time:
        seconds = min(_TIME_FOR_TIMING * settings.time, plan.seconds_left(_TIME_BEFORE_CONTROLS))
    else:
        seconds = math.inf if settings.compiles else _TIMING_SECONDS
    if seconds <= 0:
        return
    with ExitStack() as cleanup:
        modes = [
            _start(record, plan, mode, workers, cleanup)
            for mode in record.modes
            for workers in plan.workers(mode)
        ]
        modes = [mode for mode in modes if mode.left]
        if all(mode.condition.setup != "serial" for mode in modes):  # nothing to be timed against
            for mode in modes:
                share = seconds / len(modes)
                _run_slice(record, mode, mode.left, time.monotonic() + share, is_timed=False)
        else:
            _take_turns(record, plan, modes, seconds)
        if not (settings.time or settings.compiles):
            _grow_old(record, plan, modes)


def _take_turns(record: Record, plan: Plan, modes: list[_Timed], seconds: float) -> None:
    end, has_budget = time.monotonic() + seconds, plan.settings.time or plan.settings.compiles
    for number, (first, length, is_timed) in enumerate(_slices(plan, modes, seconds)):
        # The first slice has each module once, and is only cut short by --time.
        deadline = end if plan.settings.time or number else math.inf
        for mode in modes[:: -1 if number % 2 else 1]:
            jobs = min(length, mode.left)
            skip = 0
            if not (number or has_budget or mode.condition.setup == "serial"):
                # Hunting has already run every module on threads, so a short warm-up is enough.
                skip = max(0, jobs - _WARM_UP)
            if jobs and (taken := _run_slice(record, mode, jobs, deadline, is_timed, skip)):
                record.slices.setdefault(mode.condition, {})[first] = jobs, taken
        if plan.is_a_cross_check or time.monotonic() >= end or not any(m.left for m in modes):
            break
    for mode in modes:
        times = " ".join(f"{s:.3f}" for _, s in record.slices.get(mode.condition, {}).values())
        _log.info("%s: %d compiles in all; its slices took %s", mode.label, mode.tally.total, times)


def _grow_old(record: Record, plan: Plan, modes: list[_Timed]) -> None:
    """Keep one threaded process compiling, to catch late faults such as those of a full cache."""
    seconds = _AGEING_SECONDS if set(plan.own) & set(plan.untraced) else _AGEING_SECONDS / 4
    for mode in modes:
        is_widest = mode.condition == Condition("threads", record.threads)
        # ``different`` code may come from a module that varies by itself, which proves nothing.
        has_failed = mode.tally.failures > mode.tally.outcomes["different"]
        if is_widest and not (mode.is_cut or has_failed):
            mode.left = _AGEING_COMPILES
            _run_slice(record, mode, mode.left, time.monotonic() + seconds, is_timed=False)


def _start(record: Record, plan: Plan, mode: Mode, workers: int, cleanup: ExitStack) -> _Timed:
    settings = plan.settings
    tally = record.tally(condition := Condition(mode, workers))
    if settings.compiles:
        count = max(0, settings.compiles - tally.total)  # the rest, including any lost to crashes
    else:
        count = ENDLESS if settings.time else sum(map(len, plan.timed_deck()))
    jobs = cleanup.enter_context(record.runner.start(plan.timed(mode, workers, max(1, count))))
    limit = Limit() if settings.compiles else Limit(deaths=DEATHS, hangs=HANGS)
    if limit.is_dying(tally):
        count = 0
    tally.begin_trial()
    return _Timed(condition, mode_label(mode, workers), jobs, tally, count, limit)


def _slices(plan: Plan, modes: list[_Timed], seconds: float) -> Iterator[tuple[int, int, bool]]:
    """Yield each slice's first job and length, and whether it is timed.

    Only full slices of the lighter modules are timed, and not the pass over every module.
    """
    once, round_length = len(plan.subjects), modes[0].jobs.trial.round_length
    yield 0, once, False
    serial = next(mode.tally for mode in modes if mode.condition.setup == "serial")
    # The first slice's pace, for a module of median size, says how long the others can be.
    costs = plan.costs()
    done = sum(costs[module] * count for module, count in serial.compiles.items())
    each = serial.seconds * plan.median_cost() / (done or 1) or 1e-6
    length = min(
        plan.slice_length(),
        max(_SHORTEST_SLICE, min(mode.left for mode in modes) // SLICES),
        max(_SHORTEST_SLICE, int(min(seconds / each, ENDLESS)) // (SLICES * len(modes))),
    )
    for start in itertools.count(0, round_length):
        if start:
            yield start, once, False
        for first in range(start + once, start + round_length, length):
            jobs = min(length, start + round_length - first)
            yield first, jobs, jobs == length


def _afterwards(events: Iterable[Done | Lost]) -> Iterator[Done | Lost]:
    """Yield the events once they have all come, or before an interruption is passed on."""
    held: list[Done | Lost] = []
    try:
        held.extend(events)
    finally:
        yield from held


def _run_slice(
    record: Record, mode: _Timed, jobs: int, deadline: float, is_timed: bool, skip: int = 0
) -> float | None:
    """Run one slice. Return its seconds if it is timed and finished with no crash, else None."""
    runner, tally, trial = record.runner, mode.tally, mode.jobs.trial
    deaths, done = tally.deaths, 0

    def stop() -> Stop:
        runner.progress(mode.label, max(0.0, 1 - (mode.left - done) / trial.count), 1.0)
        if mode.limit.is_dying(tally) or time.monotonic() >= deadline:
            mode.left, mode.is_cut = 0, True
        return "now" if mode.is_cut else None

    tally.begin_slice()
    before = tally.seconds
    events = mode.jobs.run(jobs - skip, stop, skip)
    # Classifying takes a core from the workers, so a timed slice is classified after it ends.
    for event in _afterwards(events) if is_timed else events:
        runner.count(event, trial, tally)
        done += isinstance(event, Done)
    mode.left = max(0, mode.left - jobs)
    seconds = tally.seconds - before
    return seconds if is_timed and done == jobs and tally.deaths == deaths else None
