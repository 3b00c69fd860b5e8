"""The costly half of a reduction's test: does the failure come with this first module?"""

import math
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from ptxstress.api import reopen
from ptxstress.bundles.bundle import Bundle, narrowed
from ptxstress.bundles.recurrence import Recurrence
from ptxstress.locate.search import first_race, force
from ptxstress.model.errors import PtxstressError
from ptxstress.model.shared_state import Schedule
from ptxstress.model.trial import Step
from ptxstress.trials.bench import Bench, Subject
from ptxstress.trials.judge import Observation
from ptxstress.trials.plan import ENDLESS

_CALIBRATION = 5
_EXPECTED = 5
"""A candidate is given up when the original would have failed so many times."""


@dataclass(frozen=True)
class Oracle:
    method: Literal["schedule", "stress"]
    companions: tuple[str, ...]
    fails: Callable[[Subject], bool]


def choose(bench: Bench, bundle: Bundle, same_build: bool, deadline: float) -> Oracle | None:
    """The surest test that the bundle's module fails: forced before stress, alone if it can be."""
    candidates = (_forced(bench, bundle, same_build), _stressed(bench, bundle, deadline))
    return next((oracle for oracles in candidates for oracle in oracles), None)


def _bench_of(bench: Bench, first: Subject, others: Collection[int]) -> Bench:
    subjects = (first, *(bench.subjects[module] for module in others))
    return Bench(bench.toolchain, bench.options, subjects, bench.checker, bench.timeout)


def _names(bench: Bench, modules: Collection[int]) -> tuple[str, ...]:
    return tuple(bench.subjects[module].module.path for module in modules)


def _forced(bench: Bench, bundle: Bundle, same_build: bool) -> Iterator[Oracle]:
    near, kind = bundle.schedule, bundle.observation.kind
    if near and not same_build:
        race = reopen.search(bench, kind)[1]
        near = race.schedule if race else None
    if near is None:
        return
    for partners in dict.fromkeys([(), *((n,) for n in (near.second, near.first) if n)]):

        def fails(subject: Subject, partners: tuple[int, ...] = partners) -> bool:
            return _is_forced(_bench_of(bench, subject, partners), near, kind)

        if fails(bench.subjects[0]):
            yield Oracle("schedule", _names(bench, partners), fails)


def _is_forced(bench: Bench, near: Schedule, kind: str) -> bool:
    """Whether a schedule on the variable of ``near`` breaks the first of one or two modules."""

    def is_ours(seen: Observation | None) -> bool:
        return seen is not None and seen.kind == kind and 0 in (seen.module, *seen.in_flight)

    try:
        race = first_race(bench, near, kind)
        if race is None or is_ours(race.observation):
            return race is not None
        # The search stopped at the partner's failure. Let the two change places.
        swapped = replace(race.schedule, first=0, second=1)
        return any(
            is_ours(force(bench, replace(swapped, access=access), 1)[0])
            for access in dict.fromkeys((near.access, swapped.access))
        )
    except PtxstressError:
        return False


def _stressed(bench: Bench, bundle: Bundle, deadline: float) -> Iterator[Oracle]:
    trial = bundle.stress
    whole = replace(bundle, trial=trial, schedule=None)
    if len(bundle.modules) > 1 and trial.seed is not None:
        alone = narrowed(replace(whole, trial=replace(trial, deck=((Step(0),),))), [0])
        yield from _calibrated(bench, alone, deadline)
    yield from _calibrated(bench, whole, deadline)


def _calibrated(bench: Bench, bundle: Bundle, deadline: float) -> Iterator[Oracle]:
    """A test by stress, as long as the original's rate calls for; none if that does not fail."""
    others = range(1, len(bundle.modules))
    original = Recurrence(_bench_of(bench, bench.subjects[0], others), bundle, only=0)
    start = time.monotonic()
    original.seek(_CALIBRATION, deadline)
    if not original.reproduced:
        return
    share = _EXPECTED / original.reproduced
    times, seconds = math.ceil(share * original.times), share * (time.monotonic() - start)
    is_certain = bool(original.trial.batch) and original.reproduced == original.times

    def fails(subject: Subject) -> bool:
        run, start = Recurrence(_bench_of(bench, subject, others), bundle, only=0), time.monotonic()

        def enough() -> bool:
            # A smaller module fails less often for each compile, but compiles more often.
            is_long = run.times >= times and time.monotonic() - start >= seconds
            return bool(run.reproduced) or is_long

        run.run_until(enough, 1 if is_certain else ENDLESS, deadline)
        return bool(run.reproduced)

    yield Oracle("stress", _names(bench, others), fails)
