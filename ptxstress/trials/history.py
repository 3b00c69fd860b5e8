"""Finds the shortest sequence of earlier compiles that makes a later one fail."""

import time
from dataclasses import dataclass, replace

from ptxstress.model.trial import Step, Trial, sequence
from ptxstress.trials.ddmin import shrink
from ptxstress.trials.runner import Limit, Runner
from ptxstress.trials.tally import Example, Tally

_STEP = "searching for the history"
_SECONDS = 30.0
_REPEATS = 5


@dataclass(frozen=True)
class History:
    """Compiling ``earlier`` and then the example's module broke it in ``failures`` processes."""

    earlier: tuple[int, ...]
    example: Example
    failures: int
    processes: int
    minimal: bool
    """Whether the search ended, so that no single compile can be left out."""


def find_history(runner: Runner, example: Example, deadline: float) -> History | None:
    """Shrink what preceded ``example`` on its one thread. None if that does not repeat it."""
    target, kind = example.observation.module, example.observation.kind
    preceding = example.trial.steps(max(0, example.job - example.age), example.job)
    earlier = [step.module for step in preceding]
    give_up = min(deadline, time.monotonic() + _SECONDS)

    def run(trial: Trial, stop_at_first: bool = False) -> Tally:
        tally = Tally()
        limit = Limit(
            deadline=deadline, until=lambda: stop_at_first and (target, kind) in tally.faults
        )
        return runner.run(trial, _STEP, limit, tally)

    def fails(modules: list[int]) -> bool:
        if not modules or time.monotonic() > give_up:
            return False
        return (target, kind) in run(sequence(_steps(modules, target))).faults

    # Most leaks need one earlier compile, and all such pairs fit in one trial.
    candidates = sorted(set(earlier), key=lambda module: module == target)
    pairs = tuple(step for module in candidates for step in _steps([module], target))
    if not pairs:
        return None
    if hit := run(Trial((pairs,), len(pairs), batch=2), True).examples.get((target, kind)):
        earlier = [candidates[hit.job // 2]]
    elif fails(earlier):
        earlier = shrink(earlier, fails)
    else:
        return None
    minimal = len(earlier) == 1 or time.monotonic() <= give_up
    repeats = run(replace(sequence(_steps(earlier, target), _REPEATS), respawn=1))
    if (again := repeats.examples.get((target, kind))) is None:
        return None
    failures, processes = repeats.faults[target, kind], repeats.compiles[target]
    return History(tuple(earlier), again, failures, processes, minimal)


def _steps(earlier: list[int], target: int) -> list[Step]:
    return [*(Step(module, "prepare") for module in earlier), Step(target)]
