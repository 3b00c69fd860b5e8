"""Runs a bundle's trial again, and counts how often its fault comes back."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

from ptxstress.bundles.bundle import Bundle
from ptxstress.judgement.recurrence import is_same_kind, times_needed
from ptxstress.model.settings import HAZARDS
from ptxstress.trials.classifier import Observation
from ptxstress.trials.runner import DEATHS, ENDLESS, HANGS, Limit, Runner
from ptxstress.trials.tally import Example, Tally
from ptxstress.worker.stress import Compiled

_MARGIN = 3
"""While it is cheap, try this multiple of the times needed, since rates vary between machines."""
_CHEAP_SECONDS = 5.0
_UNKNOWN_RATE_SECONDS = 30.0
_UNKNOWN_RATE_TIMES = 10_000
_MOST_SECONDS = 300.0


class Recurrence(Tally):
    """One run of a bundle's trial. A *time* is a batch, or a compile if there are no batches."""

    def __init__(self, runner: Runner, bundle: Bundle, only: int | None = None) -> None:
        """With ``only``, count the fault only in the module with that index."""
        super().__init__()
        self._runner, self._bundle, self._only = runner, bundle, only
        self.trial = trial = bundle.stress
        if trial.batch == 1 and trial.respawn is None:
            # Forks of one worker have the same addresses, and would all give the same output.
            self.trial = replace(trial, respawn=trial.round_length)
        self._batches: dict[int, bool] = {}
        self.needed = times_needed(
            bundle.failures, bundle.compiles, trial, bundle.observation.failed
        )
        self.varies = False
        """The failing module's output varies even alone, so different PTX is no evidence."""
        self.reproduced = 0
        self.example: Observation | None = None
        self.others: dict[str, Observation] = {}
        """The first failure of each other kind."""

    @property
    def times(self) -> int:
        return len(self._batches) if self.trial.batch else self.total

    @property
    def chances(self) -> int:
        """How many of the times could have shown the fault. A race needs overlapped compiles."""
        trial = self.trial
        if trial.threads == 1 or trial.lock != "none" or trial.cold or trial.in_reverse:
            return self.times
        return min(self.times, self.overlapped.total())

    def add(self, example: Example, report: Compiled | None) -> None:
        super().add(example, report)
        seen = example.observation
        bundle, trial = self._bundle, self.trial
        # Output that varies alone is ignored, unless each compile has its own process, where that
        # is the recorded fault, or outputs are compared within a process.
        is_direct = trial.batch == 1 or trial.in_process or seen.kind != "different"
        counts = is_direct or not self._runner.varies_alone(seen.module)
        self.varies |= not counts and seen.module == 0
        is_hazard = bundle.kind in HAZARDS
        is_same = counts and is_same_kind(bundle.observation.kind, seen.kind, is_hazard)
        is_back = is_same and self._only in (None, seen.module, *seen.in_flight)
        if is_back:
            self.example = self.example or seen
        elif counts and seen.failed and not is_same:
            self.others.setdefault(seen.kind, seen)
        if self.trial.batch:
            batch = self.run_of(example.process)
            already = self._batches.get(batch, False)
            self._batches[batch] = already or is_back
            is_back = is_back and not already
        self.reproduced += is_back

    def run(self, times: int, limit: Limit) -> None:
        trial = self.trial
        judged = sum(step.action == "compile" for tier in trial.deck for step in tier)
        jobs = times * trial.batch if trial.batch else -(-times * trial.round_length // judged)
        self._runner.run(replace(trial, count=min(jobs, ENDLESS)), "stress", limit, self)

    def run_until(self, enough: Callable[[], bool], times: int, deadline: float = math.inf) -> None:
        """Like ``run``, but stop at ``enough()``, the deadline, or repeated crashes and hangs."""
        self.run(times, Limit(deadline=deadline, deaths=DEATHS, hangs=HANGS, until=enough))

    def seek(self, wanted: int = 1, deadline: float = math.inf, briefly: bool = False) -> None:
        """Run until the fault has come ``wanted`` times, or its recorded rate says it should have.

        ``briefly`` stops after a few seconds, for when the search decides and stress is a check.
        """
        needed, start = self.needed, time.monotonic()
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
