"""Faults counted by process, since the compiles of one process are not independent."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ptxstress.model.faults import DRIFT_KIND
from ptxstress.trials.classifier import Observation
from ptxstress.trials.tally import Example, Tally
from ptxstress.worker.stress import Compiled


class Fault(NamedTuple):
    kind: str
    module: int | None
    """None for the death of a worker, which any compile in flight or before may have caused."""

    @classmethod
    def of(cls, seen: Observation) -> "Fault":
        return cls(seen.kind, None if seen.in_flight else seen.module)


class Record(Tally):
    """The tally of one run of a trial whose batches run one after another."""

    def __init__(self) -> None:
        super().__init__()
        self.processes: dict[int, set[Fault]] = {}
        """By the number of the batch."""
        self.firsts: dict[Fault, tuple[int, Example]] = {}
        """Each fault's first batch and example."""
        self.latest = 0

    def add(self, example: Example, report: Compiled | None) -> None:
        super().add(example, report)
        assert example.trial.batch
        # A worker that dies between compiles has no job, and belongs to the latest batch.
        self.latest = max(self.latest, example.job // example.trial.batch)
        faults = self.processes.setdefault(self.latest, set())
        if example.observation.outcome != "identical":
            faults.add(fault := Fault.of(example.observation))
            self.firsts.setdefault(fault, (self.latest, example))


class Arm:
    """All the runs with a hazard, or all those without it."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.records = list(records)

    @property
    def processes(self) -> list[set[Fault]]:
        return [faults for record in self.records for faults in record.processes.values()]

    @property
    def faults(self) -> set[Fault]:
        return {fault for record in self.records for fault in record.firsts}

    @property
    def failures(self) -> set[Fault]:
        return {fault for fault in self.faults if fault.kind != DRIFT_KIND}

    @property
    def overlapped(self) -> int:
        return sum(record.overlapped.total() for record in self.records)

    def showing(self, faults: Collection[Fault]) -> int:
        """How many processes showed one of ``faults``."""
        return sum(not seen.isdisjoint(faults) for seen in self.processes)

    def kinds(self, faults: Collection[Fault]) -> Counter[str]:
        """For each kind among ``faults``, how many processes showed it."""
        return Counter(
            kind
            for seen in self.processes
            for kind in sorted({fault.kind for fault in seen if fault in faults})
        )

    def example(self, faults: Collection[Fault]) -> Example:
        """The first example of one of ``faults``."""
        firsts = (first for record in self.records for first in record.firsts.items())
        return next(example for fault, (_, example) in firsts if fault in faults)
