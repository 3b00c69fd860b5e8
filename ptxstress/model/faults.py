"""Faults, and the runs that showed them. ``judgement.weighing`` works on these."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

DRIFT_KIND = "drift"
MACHINE_KINDS = ("out-of-memory", "killed")
"""Failures that are blamed on the machine, and so say nothing about the compiler."""


class Fault(NamedTuple):
    kind: str
    """Such as ``unknown-prototype``, ``different``, ``crashed`` or ``drift``."""
    module: int | None
    """None for the death of a process, which any compile in flight or before may have caused."""


@dataclass(frozen=True)
class Runs:
    """Repeats of the same work, each in new processes.

    Compiles in one process are correlated and runs are not, so statistical tests count runs.
    """

    total: int = 0
    faults: Mapping[Fault, frozenset[int]] = field(default_factory=dict)
    """For each fault, the numbers of the runs that showed it."""

    @classmethod
    def of(cls, runs: Iterable[Iterable[Fault]]) -> "Runs":
        """Build it from one collection of faults for each run."""
        numbers: defaultdict[Fault, set[int]] = defaultdict(set)
        total = 0
        for total, faults in enumerate(runs, 1):
            for fault in faults:
                numbers[fault].add(total)
        return cls(total, {fault: frozenset(each) for fault, each in numbers.items()})

    def showing(self, faults: Collection[Fault]) -> int:
        """How many runs showed one of ``faults``."""
        return len({number for fault in faults for number in self.faults.get(fault, ())})
