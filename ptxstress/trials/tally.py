"""Counts a trial's outcomes in memory that does not grow with the number of compiles."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ptxstress.compilers.clock import Emit
from ptxstress.model.results import Outcome
from ptxstress.model.trial import Trial
from ptxstress.trials.classifier import Observation
from ptxstress.worker.stress import Compiled

_WINDOW = 160


@dataclass(frozen=True)
class Example:
    """An observation, and where in which trial it was made."""

    observation: Observation
    trial: Trial
    job: int
    age: int
    """How many jobs its worker had finished before it."""


class Moment(NamedTuple):
    slot: int
    module: int
    outcome: Outcome
    emit: Emit


class Tally:
    """The sum of one or more trials of the same sort. Modules are given by their index."""

    def __init__(self) -> None:
        self.outcomes: Counter[Outcome] = Counter()
        self.compiles: Counter[int] = Counter()
        self.overlapped: Counter[int] = Counter()
        self.faults: Counter[tuple[int, str]] = Counter()
        """Failures and drift, by module and kind."""
        self.examples: dict[tuple[int, str], Example] = {}
        """The first of each fault."""
        self.company: defaultdict[tuple[int, str], set[int]] = defaultdict(set)
        """For each fault, the modules in flight at its deaths: any of them may be the culprit."""
        self.busy: defaultdict[int, float] = defaultdict(float)
        """The seconds spent in each module's compiles."""
        self.failures = 0
        self.deaths = 0
        self.cpu_seconds = 0.0
        self.longest_life = 0
        """The most jobs that one worker finished."""
        self.window: deque[Moment] = deque(maxlen=_WINDOW)
        """Emit calls around the first failure or, with none, from the middle of the trial."""
        self._window_closes: float = float("inf")
        self._recent: deque[Moment] = deque(maxlen=_WINDOW)
        self._earlier_seconds = 0.0
        self._first = self._last = 0.0
        self.total = 0

    @property
    def seconds(self) -> float:
        """From the first compile's start to the last one's end, summed over the trials."""
        return self._earlier_seconds + self._last - self._first

    def begin(self, trial: Trial) -> None:
        self._earlier_seconds = self.seconds
        self._first = self._last = 0.0
        if not self.total:
            self._window_closes = min(max(_WINDOW, trial.count // 2), 8 * _WINDOW)

    def add(self, example: Example, report: Compiled | None) -> None:
        """Count a compile, or with no ``report`` the death of a worker."""
        seen = example.observation
        self.total += 1
        self.outcomes[seen.outcome] += 1
        self.compiles[seen.module] += 1
        self.longest_life = max(self.longest_life, example.age + 1)
        if seen.outcome != "identical":
            self.faults[seen.module, seen.kind] += 1
            self.examples.setdefault((seen.module, seen.kind), example)
        if seen.failed:
            self.failures += 1
            if self.failures == 1:
                self._window_closes = self.total + _WINDOW // 2
                self.window = self._recent.copy()
        if report is None:
            self.deaths += 1
            self.company[seen.module, seen.kind].update(seen.in_flight)
            return
        self._first = min(self._first or report.start, report.start)
        self._last = max(self._last, report.end)
        self.cpu_seconds += report.cpu
        self.busy[seen.module] += report.end - report.start
        if report.emit:
            self.overlapped[seen.module] += report.emit.overlapped
            moment = Moment(report.slot, seen.module, seen.outcome, report.emit)
            self._recent.append(moment)
            if self.total <= self._window_closes:
                self.window.append(moment)

    def failing(self, kind: str) -> Counter[int]:
        """How often each module showed a fault of this kind."""
        return Counter({key[0]: count for key, count in self.faults.items() if key[1] == kind})

    def always_failed(self, kind: str) -> set[int]:
        """The modules of which every compile showed a fault of this kind."""
        return {m for m, count in self.failing(kind).items() if count == self.compiles[m]}

    def failure_kinds(self) -> list[str]:
        """The kinds of failure, in order of first occurrence."""
        failures = (key for key, example in self.examples.items() if example.observation.failed)
        return list(dict.fromkeys(kind for _, kind in failures))


def merged(tallies: Iterable[Tally]) -> Tally:
    """One tally with the counts and first examples of several, and none of their times."""
    total = Tally()
    for tally in tallies:
        total.total += tally.total
        total.failures += tally.failures
        total.outcomes += tally.outcomes
        total.compiles += tally.compiles
        total.overlapped += tally.overlapped
        total.faults += tally.faults
        for key, example in tally.examples.items():
            total.examples.setdefault(key, example)
        for key, modules in tally.company.items():
            total.company[key] |= modules
    return total
