"""Runs the controls that a survey's failures call for, until they can tell the causes apart."""

import time
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from ptxstress.model.faults import MACHINE_KINDS
from ptxstress.model.settings import MODES, Mode
from ptxstress.model.trial import Step, Trial
from ptxstress.trials.diagnosis import cleared, is_contaminated, leaked, outlived, raced
from ptxstress.trials.history import find_history
from ptxstress.trials.plan import DEATHS, ENDLESS, HANGS, Plan
from ptxstress.trials.runner import Limit, Runner
from ptxstress.trials.survey import Survey
from ptxstress.trials.tally import Tally

_SECONDS = 120.0
_SECONDS_ONCE_EXPLAINED = 4.0
"""How long a control goes on for a rare failure, once the verdict no longer waits for it."""
_FRESH_PROCESSES = 20
_FEWEST_FRESH_PROCESSES = 10
_FRESH_SECONDS = 10.0
_REPEATS = 3
_REPEAT_SECONDS = 10.0
_FRESH_STEP = "control: fresh processes"


class Controls:
    def __init__(self, runner: Runner, plan: Plan, survey: Survey, forced: bool) -> None:
        """``forced`` says that a forced schedule has already proved a race."""
        self._runner, self._plan, self._survey, self._forced = runner, plan, survey, forced

    def run(self) -> None:
        survey = self._survey
        survey.one_off = {kind for kind in self._kinds(survey.of("threads")) if self._filled(kind)}
        self._compile_alone()
        self._repeat_threads()
        self._extend("serial", survey.of("threads", "locked", "processes", "stock"))
        self._extend("locked", survey.of("threads"))
        self._compile_alone()  # the longer controls may have failed in more modules
        serial = survey.of("serial")
        for kind in self._kinds(serial):
            examples = [serial.examples[module, kind] for module in self._suspects(serial, kind)]
            first = min(examples, key=lambda example: example.age)
            if history := find_history(self._runner, first, self._plan.deadline):
                survey.histories[kind] = history
            # A rare leak has only its rate to show. It must have come in another process too.
            if not leaked(survey, kind) and survey.of(*set(MODES) - {"serial"}).failing(kind):
                self._extend_fresh(serial, kind)

    def _filled(self, kind: str) -> int | None:
        """The thread count whose one process alone had this failure, in every compile of a module.

        A compiler that varies by process looks the same, so that is a single observation.
        """
        levels = [
            (workers, tally)
            for (mode, workers), tally in self._survey.tallies.items()
            if mode == "threads" and tally.failing(kind)
        ]
        workers, tally = levels[0]
        throughout = tally.always_failed(kind) == set(tally.failing(kind))
        return workers if len(levels) == 1 and throughout and not tally.deaths else None

    def _repeat_threads(self) -> None:
        survey = self._survey
        for kind in sorted(survey.one_off):
            if (workers := self._filled(kind)) and self._comes_again(kind, workers):
                survey.one_off.remove(kind)

    def _comes_again(self, kind: str, workers: int) -> bool:
        first, again = self._survey.tally("threads", workers), Tally()
        trial = replace(self._plan.trial("threads", workers), count=first.total)
        suspects = self._suspects(first, kind)

        def is_back() -> bool:
            return not suspects.isdisjoint(again.failing(kind))

        for _ in range(_REPEATS if suspects else 0):
            self._run_until(is_back, trial, "control: threads again", _REPEAT_SECONDS, again)
        return is_back()

    def _suspects(self, tally: Tally, kind: str) -> set[int]:
        """The modules with this failure, less those that have it even first in their process."""
        return set(tally.failing(kind)) - set(self._survey.fresh.failing(kind))

    def _kinds(self, tally: Tally) -> list[str]:
        kinds = (kind for kind in tally.failure_kinds() if kind not in MACHINE_KINDS)
        return [kind for kind in kinds if self._suspects(tally, kind)]

    def _is_settled(self, failing: Tally, control: Tally, kind: str) -> bool:
        """Whether each suspect has either failed in the control too or been cleared by it."""
        pending = self._suspects(failing, kind) - set(control.failing(kind))
        one_by_one = is_contaminated(self._survey, kind)
        return pending == cleared(failing, control, kind, pending, one_by_one)

    def _extend(self, mode: Mode, failing: Tally) -> None:
        kinds = self._kinds(failing)
        if not kinds:
            return
        [workers] = self._plan.workers(mode)
        control, start = self._survey.tally(mode, workers), time.monotonic()
        threads = self._survey.of("threads")
        # Rates are the threads' own where they have one: clean modes would only dilute them.
        sources = {kind: threads if threads.failing(kind) else failing for kind in kinds}

        def is_done(kind: str) -> bool:
            source = sources[kind]
            if self._suspects(source, kind) <= set(control.failing(kind)):
                return True
            long_enough = mode != "serial" or outlived(source, control, kind)
            return long_enough and self._is_settled(source, control, kind)

        def is_enough() -> bool:
            done = [is_done(kind) for kind in kinds]
            if all(done) or time.monotonic() - start < _SECONDS_ONCE_EXPLAINED:
                return all(done)
            return self._forced or any(done) or any(self._is_explained(kind) for kind in kinds)

        trial = replace(self._plan.trial(mode, workers), count=ENDLESS)
        self._run_until(is_enough, trial, f"control: {mode}", _SECONDS, control)

    def _is_explained(self, kind: str) -> bool:
        return is_contaminated(self._survey, kind) or bool(raced(self._survey, kind))

    def _compile_alone(self) -> None:
        """Tell a compiler that varies by itself from one that is disturbed by other compiles."""
        survey = self._survey
        everything, serial, fresh = survey.of(*MODES), survey.of("serial"), survey.fresh
        modules = set(everything.failing("different"))
        modules.update(*(serial.failing(kind) for kind in self._kinds(serial)))
        if new := modules - set(fresh.compiles):
            # Forks of one worker share its addresses and hash seed, so each round gets a new one.
            trial = replace(_alone(new), count=_FRESH_PROCESSES * len(new), respawn=len(new))
            least = _FEWEST_FRESH_PROCESSES * len(new)
            limit = Limit(_FRESH_SECONDS, least, self._plan.deadline, DEATHS, HANGS)
            self._runner.run(trial, _FRESH_STEP, limit, fresh)
        for source in (serial, survey.of("threads")):
            self._extend_fresh(source, "different")

    def _extend_fresh(self, source: Tally, kind: str) -> None:
        if suspects := self._suspects(source, kind):
            fresh = self._survey.fresh
            is_enough = partial(self._is_settled, source, fresh, kind)
            self._run_until(is_enough, _alone(suspects), _FRESH_STEP, _FRESH_SECONDS, fresh)

    def _run_until(
        self, is_enough: Callable[[], bool], trial: Trial, step: str, seconds: float, tally: Tally
    ) -> None:
        if not is_enough() and time.monotonic() < self._plan.deadline:
            limit = Limit(seconds, 0, self._plan.deadline, DEATHS, HANGS, is_enough)
            self._runner.run(trial, step, limit, tally)


def _alone(modules: Collection[int]) -> Trial:
    return Trial((tuple(map(Step, sorted(modules))),), ENDLESS, batch=1)
