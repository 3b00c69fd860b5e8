"""Runs one hazard's trials.

It goes through the experiment's batches until it meets a fault that the control lacks. That one
batch is then repeated, with the hazard and without, for as long as ``weigh`` asks.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ptxstress.hazards.base import Experiment
from ptxstress.judgement.hazards import HazardEvidence, failures, needs_to_come_back
from ptxstress.judgement.weighing import Weighing, weigh
from ptxstress.model.faults import DRIFT_KIND, MACHINE_KINDS, Fault, Runs
from ptxstress.model.trial import Trial
from ptxstress.trials.runner import Limit, Runner
from ptxstress.trials.tally import Tally, merged

_MOST_SUSPECTS = 6
_MOST_REPEATS = 100
_MOST_CLEAN_REPEATS = 30
_MOST_DEATHS = 20
_MOST_HANGS = 6
_REPEATS_UNCONTROLLED = 6
"""Limits on the work. Reaching one leaves a hazard undecided, and never clears it."""


@dataclass(frozen=True)
class Proof:
    """Faults that are down to the hazard, and the repeats that showed it."""

    faults: frozenset[Fault]
    trial: Trial
    repeats: Tally


class HazardSearch:
    def __init__(self, runner: Runner, experiment: Experiment, name: str) -> None:
        self._runner, self._experiment, self._name = runner, experiment, name
        self._risky: list[Tally] = []
        self._controls: list[Tally] = []
        self._suspects: dict[Fault, int] = {}
        """Faults yet to be followed up, each with a batch in which the search met it."""
        self._followed_up = 0
        self._searched_all = False
        self.proof: Proof | None = None

    @property
    def risky(self) -> Tally:
        return merged(self._risky)

    def evidence(self) -> HazardEvidence:
        trial, risky = self._experiment.risky, self.risky
        is_sharing = trial.threads > 1 and trial.share != "nothing"
        return HazardEvidence(
            risky=risky.as_runs(),
            control=self._control(),
            proven=self.proof.faults if self.proof else frozenset(),
            searched_all=self._searched_all,
            overlapped=risky.overlapped.total() if is_sharing else None,
            can_show=self._experiment.if_clean is None,
        )

    def run(self) -> None:
        """Try to prove that the hazard causes a failure or, failing that, drift."""
        risky = self._experiment.risky
        batches, start = risky.count // _batch(risky), 0
        while start < batches and self._may_go_on():
            start += self._search(start, batches)
            if proof := self._follow_up(drift=False):
                self.proof = proof
                return
        self._searched_all = start >= batches
        drift = self._follow_up(drift=True)
        self.proof = self._follow_up(drift=False) or drift  # repeating drift may have shown worse

    def _control(self) -> Runs:
        return merged(self._controls).as_runs()

    def _may_go_on(self) -> bool:
        deaths = sum(tally.deaths for tally in (*self._risky, *self._controls))
        return self._followed_up < _MOST_SUSPECTS and deaths < _MOST_DEATHS

    def _search(self, start: int, stop: int) -> int:
        """Run batches up to the first new failure, then their controls. Return how many ran."""
        experiment, known = self._experiment, self._control().faults.keys()
        trial = _part(experiment.risky, start, stop)
        tally = self._run(self._risky, trial, lambda runs: bool(failures(runs) - known))
        for key, example in tally.examples.items():
            # Any change to the heap can reorder declarations, so a control proves nothing there.
            if example.observation.outcome != "reordered" or experiment.control is None:
                self._suspects.setdefault(
                    example.observation.fault, start + min(tally.runs_with[key])
                )
        done = max(1, tally.runs)
        if experiment.control:
            self._run(self._controls, _part(experiment.control, start, start + done))
        return done

    def _follow_up(self, drift: bool) -> Proof | None:
        while self._followed_up < _MOST_SUSPECTS:
            explained = self._control().faults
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
        trial = _repeated(self._experiment.risky, batch, _REPEATS_UNCONTROLLED)
        hang = Fault("hung", None)
        repeats = self._run(self._risky, trial, lambda runs: runs.showing([hang]) > 1)
        if needs_to_come_back(suspect) and suspect not in repeats.as_runs().faults:
            return None
        return Proof(frozenset({suspect}), trial, repeats)

    def _repeat(self, suspect: Fault, batch: int, control: Trial) -> Proof | None:
        excused = self._control().faults.keys()

        def weighed(repeats: Runs, controls: Runs, can_repeat: bool = False) -> Weighing:
            return weigh([suspect], repeats, controls, can_repeat=can_repeat, excused=excused)

        def is_fluke(repeats: Runs) -> bool:
            """Whether the suspect recurs so seldom that another one should be tried instead."""
            failed = repeats.showing(weighed(repeats, Runs()).faults)
            if self._experiment.forced:
                return 2 * failed + 2 < repeats.total
            return not failed and repeats.total >= _MOST_CLEAN_REPEATS

        def is_enough(repeats: Runs) -> bool:
            return is_fluke(repeats) or weighed(repeats, Runs(), True).answer != "needs-repeats"

        trial = _repeated(self._experiment.risky, batch, _MOST_REPEATS)
        tally = self._run(self._risky, trial, is_enough)
        repeats = tally.as_runs()
        if suspect.kind == DRIFT_KIND:
            self._suspects |= dict.fromkeys(sorted(failures(repeats), key=str), batch)
        if is_fluke(repeats):
            return None
        controls: list[Tally] = []
        while (weighing := weighed(repeats, merged(controls).as_runs())).answer == "needs-controls":
            more = _repeated(control, batch, weighing.more)
            controls.append(self._run(self._controls, more, _shows(weighing.faults)))
        return Proof(weighing.faults, trial, tally) if weighing.answer == "real" else None

    def _run(
        self, arm: list[Tally], trial: Trial, until: Callable[[Runs], bool] = lambda runs: False
    ) -> Tally:
        arm.append(tally := Tally())
        step = self._name if arm is self._risky else f"{self._name}: control"
        limit = Limit(deaths=_MOST_DEATHS, hangs=_MOST_HANGS, until=lambda: until(tally.as_runs()))
        return self._runner.run(trial, step, limit, tally)


def _shows(faults: frozenset[Fault]) -> Callable[[Runs], bool]:
    return lambda runs: bool(runs.showing(faults))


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
