"""Finds out whether a hazard causes a fault.

A search goes through the experiment's batches until it meets a fault that the control lacks. That
one batch is then repeated, with the hazard and without, until chance is ruled out. The fault that
prompted the repeats is no part of their evidence.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ptxstress.hazards.base import Experiment
from ptxstress.hazards.record import Arm, Fault, Record
from ptxstress.judgement.statistics import CONVINCING, SIGNIFICANT, chance
from ptxstress.model.faults import DRIFT_KIND, MACHINE_KINDS
from ptxstress.model.trial import Trial
from ptxstress.trials.runner import Limit, Runner

_MOST_SUSPECTS = 6
_MOST_REPEATS = 100
_MOST_CLEAN_REPEATS = 30
_FEWEST_CONTROLS = 16
_MOST_CONTROLS = 400
_MOST_DEATHS = 20
_MOST_HANGS = 6
_REPEATS_UNCONTROLLED = 6


@dataclass(frozen=True)
class Proof:
    """Faults that are down to the hazard, and the repeats that showed it."""

    faults: frozenset[Fault]
    trial: Trial
    repeats: Record
    shown_by: Arm
    """Where to take the example from."""


class Inquiry:
    def __init__(self, runner: Runner, experiment: Experiment, name: str) -> None:
        self._runner, self._experiment, self._name = runner, experiment, name
        self.risky, self.control = Arm(), Arm()
        self._suspects: dict[Fault, int] = {}
        """Faults yet to be followed up, each with a batch in which the search met it."""
        self._followed_up = 0
        self.searched_all = False

    def run(self) -> Proof | None:
        """Prove a failure if possible, and else drift."""
        risky = self._experiment.risky
        batches, start = risky.count // _batch(risky), 0
        while start < batches and self._may_go_on():
            start += self._search(start, batches)
            if proof := self._follow_up(drift=False):
                return proof
        self.searched_all = start >= batches
        drift = self._follow_up(drift=True)
        return self._follow_up(drift=False) or drift  # repeating drift may have shown worse

    def _may_go_on(self) -> bool:
        arms = (self.risky, self.control)
        deaths = sum(record.deaths for arm in arms for record in arm.records)
        return self._followed_up < _MOST_SUSPECTS and deaths < _MOST_DEATHS

    def _search(self, start: int, stop: int) -> int:
        """Run batches up to the first new failure, then their controls. Return how many ran."""
        experiment, known = self._experiment, self.control.faults
        record = Record()

        def has_news() -> bool:
            return any(f.kind != DRIFT_KIND and f not in known for f in record.firsts)

        self._run(self.risky, record, _part(experiment.risky, start, stop), has_news)
        done = record.latest + 1
        for fault, (batch, example) in record.firsts.items():
            # Any change to the heap can reorder declarations, so no control can clear that.
            if example.observation.outcome != "reordered" or experiment.control is None:
                self._suspects.setdefault(fault, start + batch)
        if experiment.control:
            self._run(self.control, Record(), _part(experiment.control, start, start + done))
        return done

    def _follow_up(self, drift: bool) -> Proof | None:
        while self._followed_up < _MOST_SUSPECTS:
            explained = self.control.faults
            kinds = {fault.kind for fault in explained}
            suspects = [
                fault
                for fault in self._suspects
                if (fault.kind == DRIFT_KIND) == drift
                and fault.kind not in MACHINE_KINDS
                and fault not in explained
            ]
            if not suspects:
                break
            suspect = min(suspects, key=lambda fault: (fault.kind in kinds, fault.kind == "hung"))
            self._followed_up += 1
            batch, control = self._suspects.pop(suspect), self._experiment.control
            if proof := (
                self._repeat(suspect, batch, control) if control else self._recur(suspect, batch)
            ):
                return proof
        return None

    def _recur(self, suspect: Fault, batch: int) -> Proof | None:
        """Two outputs for one input need no statistics, but a timeout may be the machine's."""
        trial, repeats = _repeated(self._experiment.risky, batch, _REPEATS_UNCONTROLLED), Record()
        self._run(self.risky, repeats, trial, lambda: repeats.outcomes["hung"] > 1)
        if suspect.kind == "hung" and suspect not in repeats.firsts:
            return None
        return Proof(frozenset({suspect}), trial, repeats, self.risky)

    def _repeat(self, suspect: Fault, batch: int, control: Trial) -> Proof | None:
        experiment = self._experiment
        trial, repeats = _repeated(experiment.risky, batch, _MOST_REPEATS), Record()
        arm = Arm([repeats])

        def faults() -> frozenset[Fault]:
            return blamed(suspect, arm.faults, self.control.faults)

        def odds(clean: int) -> float:
            return chance(arm.showing(faults()), len(repeats.processes), clean)

        def is_fluke() -> bool:
            return experiment.forced and 2 * arm.showing(faults()) + 2 < len(repeats.processes)

        def is_enough() -> bool:
            if is_fluke():
                return True
            if not (failures := arm.showing(faults())):
                return len(repeats.processes) >= _MOST_CLEAN_REPEATS
            return failures >= CONVINCING or odds(_FEWEST_CONTROLS) < SIGNIFICANT

        self._run(self.risky, repeats, trial, is_enough)
        if suspect.kind == DRIFT_KIND:
            self._suspects |= dict.fromkeys(sorted(arm.failures, key=str), batch)
        if is_fluke():
            return None
        controls = Record()

        def is_proved() -> bool:
            clean = len(controls.processes)
            return clean >= _FEWEST_CONTROLS and odds(clean) < SIGNIFICANT

        def is_settled() -> bool:
            return is_proved() or odds(_MOST_CONTROLS) >= SIGNIFICANT

        if not is_settled():
            self._run(self.control, controls, _repeated(control, batch, _MOST_CONTROLS), is_settled)
        return Proof(faults(), trial, repeats, arm) if is_proved() else None

    def _run(
        self, arm: Arm, record: Record, trial: Trial, until: Callable[[], bool] = lambda: False
    ) -> None:
        arm.records.append(record)
        step = self._name if arm is self.risky else f"{self._name}: control"
        self._runner.run(
            trial, step, Limit(deaths=_MOST_DEATHS, hangs=_MOST_HANGS, until=until), record
        )


def blamed(suspect: Fault, seen: set[Fault], in_control: set[Fault]) -> frozenset[Fault]:
    """Those of the faults ``seen`` that count against the hazard.

    They are the suspect, if the control lacks it in that module, and the failures of a kind that
    the control lacks altogether: one race can crash, hang or corrupt.
    """
    excused = {DRIFT_KIND, *MACHINE_KINDS, *(fault.kind for fault in in_control)}
    if suspect.kind == DRIFT_KIND:
        return frozenset(seen & {suspect} - in_control)
    return frozenset(f for f in seen - in_control if f == suspect or f.kind not in excused)


def _batch(trial: Trial) -> int:
    assert trial.batch
    return trial.batch


def _part(trial: Trial, start: int, stop: int) -> Trial:
    """The trial of the batches from ``start`` up to ``stop``."""
    steps = tuple(trial.steps(start * _batch(trial), stop * _batch(trial)))
    return replace(trial, deck=(steps,), count=len(steps))


def _repeated(trial: Trial, batch: int, times: int) -> Trial:
    one = _part(trial, batch, batch + 1)
    return replace(one, count=one.count * times, respawn=trial.respawn and 1)
