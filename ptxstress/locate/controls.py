"""Decides whether a failure under a schedule is the schedule's doing."""

from collections.abc import Callable

from ptxstress.locate.session import Session
from ptxstress.model.trial import Step, Trial
from ptxstress.trials.judge import MACHINE_KINDS, Observation

_PREFERENCE = ("invalid", "different", "rejected", "crashed", "hung")
_REPEATS = 6
_FRESH_PROCESSES = 4


class Unproven(Exception):
    """The failure shows neither a race nor its absence. The message is the reason."""


def rank(failure: Observation) -> int:
    """Lower for a failure that makes better evidence."""
    return _PREFERENCE.index(failure.outcome)


class Controls:
    def __init__(self, session: Session, thorough: bool = True) -> None:
        self._session, self._bench = session, session.bench
        self._repeats = _REPEATS if thorough else 1
        self._thorough = thorough
        self._in_sequence: dict[frozenset[int], list[Observation]] = {}
        self._varies: dict[int, bool] = {}

    def significant(self, failures: list[Observation]) -> list[Observation]:
        """The failures, less the ``different`` outputs of modules that vary by themselves."""
        return [f for f in failures if f.outcome != "different" or not self._varies_alone(f.module)]

    def blame(
        self,
        pair: tuple[int, int],
        failures: list[Observation],
        again: Callable[[], list[Observation]],
    ) -> Observation | None:
        """The best of a schedule's failures that proves a race, or None. May raise Unproven."""
        for failure in sorted(failures, key=rank):
            if failure.kind in MACHINE_KINDS:
                raise Unproven(f"a traced process {failure.message}")
            if not self.significant([failure]):
                continue
            if (key := frozenset(pair)) not in self._in_sequence:
                self._in_sequence[key] = self._session.sequence(*pair)
            self._require_passing(self._in_sequence[key])
            if failure.outcome == "different":
                self._require_repeating(pair, failure, again)
            return failure
        return None

    def _require_passing(self, failures: list[Observation]) -> None:
        for failure in self.significant(failures):
            raise Unproven(self.fails_alone(failure))

    def _require_repeating(
        self, pair: tuple[int, int], failure: Observation, again: Callable[[], list[Observation]]
    ) -> None:
        """Valid but other code could be chance, unless it comes with the schedule and only then."""
        for _ in range(self._repeats):
            if all(other.module != failure.module for other in again()):
                path = self._bench.subjects[failure.module].module.path
                raise Unproven(f"{path} gave other code once, but not again in the same schedule")
            self._require_passing(self._session.sequence(*pair))

    def fails_alone(self, failure: Observation) -> str:
        path = self._bench.subjects[failure.module].module.path
        return f"{path} fails ({failure.kind}) after other compiles even with no thread switch"

    def _varies_alone(self, module: int) -> bool:
        if self._thorough and module not in self._varies:
            trial = Trial(((Step(module),),), _FRESH_PROCESSES, batch=1, respawn=1)
            tally = self._bench.run(trial, "checking a module in fresh processes")
            self._varies[module] = tally.outcomes["different"] > 0
        return self._varies.get(module, False)
