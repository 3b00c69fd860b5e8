"""Finds the shortest sequence of earlier compiles that makes a later one fail."""

import time
from collections.abc import Sequence

from ptxstress.model.evidence import History
from ptxstress.model.trial import Step, Trial, sequence
from ptxstress.trials.ddmin import shrink
from ptxstress.trials.runner import DEATHS, HANGS, Limit, Runner
from ptxstress.trials.tally import Example

_SECONDS = 30.0
_MOST_PAIRS = 200


def find_history(runner: Runner, example: Example, deadline: float) -> History | None:
    """Shrink the compiles that came before ``example``. None if they do not reproduce it."""
    target, kind = example.observation.module, example.observation.kind
    preceding = example.trial.steps(max(0, example.job - example.age), example.job)
    if not (earlier := [step.module for step in preceding]):
        return None
    give_up = min(deadline, time.monotonic() + _SECONDS)

    def failing_runs(trial: Trial) -> set[int]:
        limit = Limit(deadline=deadline, deaths=DEATHS, hangs=HANGS)
        return runner.run(trial, "searching for the history", limit).runs_with[target, kind]

    def fails(modules: list[int]) -> bool:
        has_time = time.monotonic() <= give_up
        return bool(modules and has_time and failing_runs(sequence(steps_of(modules, target))))

    # Most leaks need one earlier compile, and all such pairs fit in one trial.
    others = dict.fromkeys([*earlier, *range(len(runner.subjects))])
    candidates = [*[module for module in others if module != target][:_MOST_PAIRS], target]
    pairs = tuple(step for module in candidates for step in steps_of([module], target))
    if hits := failing_runs(Trial((pairs,), len(pairs), batch=2)):
        return History((candidates[min(hits)],), target, True, len(hits) == len(candidates))
    if not fails(earlier):
        return None
    return History(tuple(shrink(earlier, fails)), target, time.monotonic() <= give_up)


def steps_of(earlier: Sequence[int], target: int) -> list[Step]:
    return [*(Step(module, "prepare") for module in earlier), Step(target)]
