"""Modules whose valid output changes even when they are compiled alone.

Suppose that the PTX contains the process's id. Every output of a schedule then differs from the
baseline, and that says nothing. But a schedule compiles its modules once more at its end, so their
outputs can be compared with each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ptxstress.model.schedule import Compile, Schedule
from ptxstress.ptx.baseline import are_alike
from ptxstress.sensors.native.lane import Conditions
from ptxstress.sensors.native.session import Session
from ptxstress.trials.classifier import Observation


@dataclass
class Varying:
    modules: set[int] = field(default_factory=set)
    _steady: set[int] = field(default_factory=set)
    """Those of them whose output is always the same within one process."""

    def add(self, session: Session, module: int) -> None:
        self.modules.add(module)
        again = Schedule(Compile(module), Compile(module), afterwards=(module,))
        [run] = session.force([again], Conditions(omits_accesses=True))
        if all(_are_alike(session, each, run.failures[-1]) for each in run.failures):
            self._steady.add(module)

    def significant(self, session: Session, failures: Sequence[Observation]) -> list[Observation]:
        """The failures of one run, less the differences that the modules would show anyway."""
        last = {each.module: each for each in failures if each.outcome == "different"}

        def matters(seen: Observation) -> bool:
            if seen.outcome != "different" or seen.module not in self.modules:
                return True
            can_be_compared = seen.module in self._steady and not session.is_paired
            return can_be_compared and not _are_alike(session, seen, last[seen.module])

        return [*filter(matters, failures)]


def _are_alike(session: Session, one: Observation, other: Observation) -> bool:
    return are_alike([one.output or "", other.output or ""], session.runner.ignore_names)
