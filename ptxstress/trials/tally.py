"""Counts a trial's outcomes in memory that does not grow with the number of compiles."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ptxstress.compilers.clock import Emit
from ptxstress.model.faults import Fault, Runs
from ptxstress.model.results import Outcome
from ptxstress.model.trial import Trial
from ptxstress.trials.classifier import Observation
from ptxstress.worker.stress import Compiled

_WINDOW = 96


@dataclass(frozen=True)
class Example:
    """An observation, and where in which trial it was made."""

    observation: Observation
    trial: Trial
    job: int
    process: int
    age: int
    """How many jobs its process had finished before it."""


class Moment(NamedTuple):
    slot: int
    module: int
    outcome: Outcome
    emit: Emit


class Tally:
    """The sum of one or more trials of the same sort. Modules are given by their index."""

    def __init__(self, processes_a_run: int = 1) -> None:
        self._processes_a_run = processes_a_run
        self.total = self.failures = self.deaths = self.peak = self.runs = 0
        self.outcomes: Counter[Outcome] = Counter()
        self.compiles: Counter[int] = Counter()
        self.overlapped: Counter[int] = Counter()
        self.processes: Counter[int] = Counter()
        self.faults: Counter[tuple[int, str]] = Counter()
        """Failures and drift, by module and kind."""
        self.runs_with: defaultdict[tuple[int, str], set[int]] = defaultdict(set)
        """For each module and kind, the numbers of the runs that showed the fault."""
        self.examples: dict[tuple[int, str], Example] = {}
        """For each module and kind, the first example."""
        self.earliest: dict[tuple[int, str], int] = {}
        """For each module and kind, the fewest jobs that a process had finished before it."""
        self.cpu_seconds = 0.0
        self.window: list[Moment] = []
        """Emit calls around the first failure or, with none, the first ones."""
        self._window_closes = _WINDOW
        self._recent: deque[Moment] = deque(maxlen=_WINDOW // 2)
        self._last_run: dict[int, int] = {}
        self._earlier_runs = 0
        self._earlier_seconds = self._first = self._last = 0.0

    @property
    def seconds(self) -> float:
        """From the first compile's start to the last one's end, summed over trials and slices."""
        return self._earlier_seconds + self._last - self._first

    def begin_trial(self) -> None:
        self._earlier_runs = self.runs
        self.begin_slice()

    def begin_slice(self) -> None:
        self._earlier_seconds = self.seconds
        self._first = self._last = 0.0

    def run_of(self, process: int) -> int:
        """The number of the run to which a process of the current trial belongs."""
        return self._earlier_runs + process // self._processes_a_run

    def add(self, example: Example, report: Compiled | None) -> None:
        """Count a compile, or with no ``report`` the death of a worker."""
        seen, run = example.observation, self.run_of(example.process)
        self.total += 1
        self.runs = max(self.runs, run + 1)
        self.outcomes[seen.outcome] += 1
        self.compiles[seen.module] += 1
        if run > self._last_run.get(seen.module, -1):
            self._last_run[seen.module] = run
            self.processes[seen.module] += 1
        if seen.outcome != "identical":
            self.faults[key := (seen.module, seen.kind)] += 1
            self.runs_with[key].add(run)
            self.examples.setdefault(key, example)
            self.earliest[key] = min(example.age, self.earliest.get(key, example.age))
        if seen.failed:
            self.failures += 1
            if self.failures == 1:
                self._window_closes = self.total + _WINDOW // 2
                self.window = list(self._recent)
        if report is None:
            self.deaths += 1
            return
        self._first = min(self._first or report.start, report.start)
        self._last = max(self._last, report.end)
        self.cpu_seconds += report.cpu
        if report.emit:
            self.overlapped[seen.module] += report.emit.overlapped
            self.peak = max(self.peak, report.emit.crowd)
            moment = Moment(report.slot, seen.module, seen.outcome, report.emit)
            self._recent.append(moment)
            if self.total <= self._window_closes:
                self.window.append(moment)

    def failing(self, kind: str) -> Counter[int]:
        """How often each module showed a fault of this kind."""
        return Counter({key[0]: count for key, count in self.faults.items() if key[1] == kind})

    def as_runs(self) -> Runs:
        faults: dict[Fault, frozenset[int]] = {}
        for key, example in self.examples.items():
            fault = example.observation.fault
            faults[fault] = faults.get(fault, frozenset()) | self.runs_with[key]
        return Runs(self.runs, faults)


def merged(tallies: Iterable[Tally]) -> Tally:
    """One tally with the counts, times and first examples of several."""
    total = Tally()
    for tally in tallies:
        total.total += tally.total
        total.failures += tally.failures
        total.peak = max(total.peak, tally.peak)
        total.cpu_seconds += tally.cpu_seconds
        total._earlier_seconds += tally.seconds
        total.outcomes += tally.outcomes
        total.compiles += tally.compiles
        total.overlapped += tally.overlapped
        total.faults += tally.faults
        for key, example in tally.examples.items():
            total.examples.setdefault(key, example)
            total.runs_with[key] |= {total.runs + run for run in tally.runs_with[key]}
        total.runs += tally.runs
    return total
