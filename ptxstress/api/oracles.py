"""For ``reduce``: tests whether a smaller module still shows the failure."""

import math
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from ptxstress.api import reopen
from ptxstress.bundles.bundle import Bundle, narrowed
from ptxstress.bundles.recurrence import Recurrence
from ptxstress.explore.locate import first_race
from ptxstress.model.progress import silent
from ptxstress.model.settings import HAZARDS
from ptxstress.model.trial import Step
from ptxstress.trials.runner import ENDLESS, Runner, Subject

_CALIBRATION = 5
_EXPECTED = 5
"""A smaller module passes if it survives a run in which the original would fail this many times."""


@dataclass(frozen=True)
class Oracle:
    method: Literal["schedule", "stress"]
    companions: tuple[str, ...]
    fails: Callable[[Subject], bool]


def choose(runner: Runner, bundle: Bundle, same_build: bool, deadline: float) -> Oracle | None:
    """Choose how to test for the failure: a schedule before stress, with no partner if possible."""
    candidates = (_forced(runner, bundle, same_build), _stressed(runner, bundle, deadline))
    return next((oracle for oracles in candidates for oracle in oracles), None)


def _runner_of(runner: Runner, first: Subject, others: Collection[int]) -> Runner:
    subjects = (first, *(runner.subjects[module] for module in others))
    narrow = runner.on(subjects)
    narrow.progress = silent
    return narrow


def _names(runner: Runner, modules: Collection[int]) -> tuple[str, ...]:
    return tuple(runner.subjects[module].module.path for module in modules)


def _forced(runner: Runner, bundle: Bundle, same_build: bool) -> Iterator[Oracle]:
    near, kind = bundle.schedule, bundle.observation.kind
    if near and not same_build:
        race = reopen.search(runner, bundle)[1]
        near = race.schedule if race else None
    if near is None:
        return
    others = (near.second.module, near.first.module)
    for partners in dict.fromkeys([(), *((n,) for n in others if n)]):

        def fails(subject: Subject, partners: tuple[int, ...] = partners) -> bool:
            return bool(first_race(_runner_of(runner, subject, partners), near, kind, module=0))

        if fails(runner.subjects[0]):
            yield Oracle("schedule", _names(runner, partners), fails)


def _stressed(runner: Runner, bundle: Bundle, deadline: float) -> Iterator[Oracle]:
    trial = bundle.stress
    whole = replace(bundle, trial=trial, schedule=None)
    if len(bundle.modules) > 1 and trial.seed is not None:
        alone = narrowed(replace(whole, trial=replace(trial, deck=((Step(0),),))), [0])
        yield from _calibrated(runner, alone, deadline)
    yield from _calibrated(runner, whole, deadline)


def _calibrated(runner: Runner, bundle: Bundle, deadline: float) -> Iterator[Oracle]:
    """Yield a stress test whose length suits the original's failure rate, if the original fails."""
    others = range(1, len(bundle.modules))
    original = Recurrence(_runner_of(runner, runner.subjects[0], others), bundle, only=0)
    start = time.monotonic()
    original.seek(_CALIBRATION, deadline)
    if not original.reproduced:
        return
    share = _EXPECTED / original.reproduced
    times, seconds = math.ceil(share * original.times), share * (time.monotonic() - start)
    is_certain = bool(original.trial.batch) and original.reproduced == original.times

    def fails(subject: Subject) -> bool:
        narrow = _runner_of(runner, subject, others)
        run, start = Recurrence(narrow, bundle, only=0), time.monotonic()

        def enough() -> bool:
            # A smaller module fails less often for each compile, but compiles more often.
            is_long = run.times >= times and time.monotonic() - start >= seconds
            return bool(run.reproduced) or is_long

        run.run_until(enough, 1 if is_certain else ENDLESS, deadline)
        if not run.reproduced or run.trial.threads == 1 or bundle.kind in HAZARDS:
            return bool(run.reproduced)
        # A cut may bring in another fault of the same kind, which needs no threads.
        serial = replace(bundle, trial=replace(run.trial, threads=1))
        control = Recurrence(narrow, serial, only=0)
        control.run_until(lambda: bool(control.reproduced), run.times, deadline)
        return not control.reproduced

    yield Oracle("stress", _names(runner, others), fails)
