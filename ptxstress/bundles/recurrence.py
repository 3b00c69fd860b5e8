"""Runs a bundle's trial again, and counts how often its fault comes back."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

from ptxstress.bundles.bundle import Bundle
from ptxstress.judgement.statistics import CONVINCING
from ptxstress.model.faults import MACHINE_KINDS
from ptxstress.model.settings import HAZARDS
from ptxstress.model.trial import Step, Trial
from ptxstress.trials.classifier import Observation
from ptxstress.trials.plan import DEATHS, ENDLESS, HANGS
from ptxstress.trials.runner import Limit, Runner
from ptxstress.trials.tally import Example, Tally
from ptxstress.worker.stress import Compiled

_MARGIN = 3
"""How many times the convincing number to try, while it is cheap: rates vary between machines."""
_CHEAP_SECONDS = 5.0
_UNKNOWN_RATE_SECONDS = 30.0
_UNKNOWN_RATE_TIMES = 10_000
_MOST_SECONDS = 300.0
_FRESH_PROCESSES = 8


def is_same_fault(bundle: Bundle, seen: Observation) -> bool:
    """A hazard corrupts memory or state, so any failure under it is the same one."""
    recorded = bundle.observation
    any_failure = bundle.kind in HAZARDS and recorded.failed and seen.kind not in MACHINE_KINDS
    return seen.kind == recorded.kind or (any_failure and seen.failed)


def convincing(bundle: Bundle) -> int | None:
    """The times in which the recorded rate predicts ten failures; None without a rate."""
    if not bundle.failures:
        return None
    times = -(-CONVINCING * bundle.compiles // bundle.failures)
    trial = bundle.stress
    if trial.batch is None and trial.threads == 1 and bundle.observation.failed:
        # A leak may have set in only after every one of the clean compiles.
        return max(times, bundle.compiles - bundle.failures + CONVINCING)
    return times


class Recurrence(Tally):
    """One run of a bundle's trial. A time is one batch or, without batches, one compile."""

    def __init__(self, runner: Runner, bundle: Bundle, only: int | None = None) -> None:
        """With ``only``, the fault counts in that module alone."""
        super().__init__()
        self._runner, self._bundle, self._only = runner, bundle, only
        self.trial = trial = bundle.stress
        if trial.batch == 1 and trial.respawn is None:
            # Forks of one worker share its addresses, and would all give one answer.
            self.trial = replace(trial, respawn=trial.round_length)
        self._batches: dict[int, bool] = {}
        self._varies = {0: False}
        self.reproduced = 0
        self.example: Observation | None = None
        self.others: dict[str, Observation] = {}
        """The first failure of each other kind."""

    @property
    def times(self) -> int:
        return len(self._batches) if self.trial.batch else self.total

    @property
    def needs_overlap(self) -> bool:
        trial = self.trial
        return trial.batch is None and trial.threads > 1 and trial.lock == "none"

    @property
    def chances(self) -> int:
        """The times at which the fault could have come."""
        return self.overlapped.total() if self.needs_overlap else self.times

    def add(self, example: Example, report: Compiled | None) -> None:
        super().add(example, report)
        seen = example.observation
        counts = seen.kind != "different" or not self._varies_alone(seen.module)
        is_same = counts and is_same_fault(self._bundle, seen)
        is_back = is_same and self._only in (None, seen.module, *seen.in_flight)
        if is_back:
            self.example = self.example or seen
        elif counts and seen.failed and not is_same:
            self.others.setdefault(seen.kind, seen)
        if self.trial.batch:
            batch = example.job // self.trial.batch
            already = self._batches.get(batch, False)
            self._batches[batch] = already or is_back
            is_back = is_back and not already
        self.reproduced += is_back

    def _varies_alone(self, module: int) -> bool:
        """Whether a companion is nondeterministic, which must not pass for a race or a leak."""
        if module not in self._varies and self.trial.batch != 1:
            alone = Trial(((Step(module),),), _FRESH_PROCESSES, batch=1, respawn=1)
            tally = self._runner.run(alone, "checking a module in fresh processes")
            self._varies[module] = tally.outcomes["different"] > 0
        return self._varies.get(module, False)

    def run(self, times: int, limit: Limit) -> None:
        trial = self.trial
        judged = sum(step.action == "compile" for tier in trial.deck for step in tier)
        jobs = times * trial.batch if trial.batch else -(-times * trial.round_length // judged)
        self._runner.run(replace(trial, count=min(jobs, ENDLESS)), "stress", limit, self)

    def run_until(self, enough: Callable[[], bool], times: int, deadline: float = math.inf) -> None:
        """As ``run``, but it also gives up on a compiler that keeps dying."""
        self.run(times, Limit(deadline=deadline, deaths=DEATHS, hangs=HANGS, until=enough))

    def seek(self, wanted: int = 1, deadline: float = math.inf, briefly: bool = False) -> None:
        """Run until the fault is back ``wanted`` times, or should have been by its rate.

        ``briefly`` is for when other evidence decides, and stress only adds to it.
        """
        needed, start = convincing(self._bundle), time.monotonic()
        if needed is None:
            times, seconds = _UNKNOWN_RATE_TIMES, _UNKNOWN_RATE_SECONDS
        else:
            times, seconds = _MARGIN * needed, _MOST_SECONDS
        if self.trial.batch is None:
            times = max(times, self._bundle.compiles)

        def enough() -> bool:
            is_shown = briefly or (needed is not None and self.chances >= needed)
            is_late = time.monotonic() - start > _CHEAP_SECONDS
            return self.reproduced >= wanted or (is_shown and is_late)

        self.run_until(enough, times, min(deadline, start + seconds))
