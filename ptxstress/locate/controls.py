"""Decides whether a failure under a schedule is the schedule's doing, and the variable's."""

from dataclasses import dataclass

from ptxstress.locate.records import Attempt, Forced
from ptxstress.locate.session import Session
from ptxstress.model.faults import MACHINE_KINDS
from ptxstress.model.trial import Step, Trial
from ptxstress.trials.classifier import Observation

_PREFERENCE = ("invalid", "different", "rejected", "crashed", "hung")
_REPEATS = 6
_FRESH_PROCESSES = 4


class Unproven(Exception):
    """The schedule shows neither a race nor its absence. The message is the reason."""


@dataclass(frozen=True)
class Breakage:
    """A schedule, and the most telling of its failures."""

    span: range
    attempt: Attempt
    forced: Forced
    observation: Observation


def rank(failure: Observation) -> int:
    """Lower for a failure that makes better evidence."""
    return _PREFERENCE.index(failure.outcome)


class Controls:
    """Without ``thorough``, a ``different`` output gets one repeat and no fresh processes."""

    def __init__(self, session: Session, thorough: bool = True) -> None:
        self._session, self._runner, self._thorough = session, session.runner, thorough
        self._in_sequence: dict[frozenset[int], list[Observation]] = {}
        self._varies: dict[int, bool] = {}

    def significant(self, failures: list[Observation]) -> list[Observation]:
        """The failures, less the ``different`` outputs of modules that vary by themselves."""
        return [f for f in failures if f.outcome != "different" or not self._varies_alone(f.module)]

    def implicates(self, broken: Breakage) -> bool:
        """Whether the failure passes through the variable at which A was parked.

        A switch at a harmless variable also breaks an output if it falls inside another's race.
        The variable is at fault if private copies of it cure the failure, or if parking just
        before the access does, since the two schedules then differ by that access alone.
        """
        forced, failures = self._session.force(broken.span, broken.attempt, "private")
        if forced.parked and not self.significant(failures):
            return True
        if broken.forced.lock:  # the switch took place at the unlock, not at the access
            return False
        forced, failures = self._session.force(broken.span, broken.attempt, "early")
        undelayed = forced.parked and not forced.lock and not forced.stalled
        return undelayed and not self.significant(failures)

    def confirm(self, broken: Breakage) -> None:
        """Raise Unproven unless the failure needs the thread switch."""
        failure, (_, *pair) = broken.observation, broken.attempt
        if failure.kind in MACHINE_KINDS:
            raise Unproven(f"a traced process {failure.message}")
        if (key := frozenset(pair)) not in self._in_sequence:
            self._in_sequence[key] = self._session.sequence(*pair)
        self._require_passing(self._in_sequence[key])
        if failure.outcome != "different":
            return
        # Valid but other code could be chance, unless it comes with the schedule and only then.
        for _ in range(_REPEATS if self._thorough else 1):
            _, failures = self._session.force(broken.span, broken.attempt)
            if all(other.module != failure.module for other in failures):
                path = self._path(failure)
                raise Unproven(f"{path} gave other code once, but not again in the same schedule")
            self._require_passing(self._session.sequence(*pair))

    def _require_passing(self, failures: list[Observation]) -> None:
        for failure in self.significant(failures):
            raise Unproven(self.fails_unswitched(failure))

    def fails_unswitched(self, failure: Observation) -> str:
        return f"{self._path(failure)} fails ({failure.kind}) even with no thread switch"

    def _path(self, failure: Observation) -> str:
        return self._runner.subjects[failure.module].module.path

    def _varies_alone(self, module: int) -> bool:
        if self._thorough and module not in self._varies:
            trial = Trial(((Step(module),),), _FRESH_PROCESSES, batch=1, respawn=1)
            tally = self._runner.run(trial, "checking a module in fresh processes")
            self._varies[module] = tally.outcomes["different"] > 0
        return self._varies.get(module, False)
