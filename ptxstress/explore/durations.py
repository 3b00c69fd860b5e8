"""How long a search should take, and how long it may."""

import math
import time
from dataclasses import dataclass, replace

from ptxstress.model.progress import announce
from ptxstress.trials.runner import Runner
from ptxstress.worker import machine

LEAST_SECONDS = 1800.0
"""The least default time limit: several times what LLVM needs, in case the machine is busy."""
_SLOW_SECONDS = 0.25
"""A compiler is slow if every module's baseline takes this long. A schedule then takes seconds."""
_ENOUGH_SECONDS = 90.0
"""The default time for a slow compiler's search. Only conflicts with no lock are tried after it."""
_SECONDS_WITH_A_RACE = 600.0
"""The default time limit for any other search, once it has proved a race."""
_SECONDS_WITHOUT_A_LOCK = 300.0
_SLOWDOWN = 8
_RECORDINGS = 4
_SCHEDULES, _COMPILES_A_SCHEDULE = 400, 5
"""About the fewest schedules that a healthy LLVM needs, and how many compiles each takes."""
_MOST_SCHEDULES = 2_500
_PROCESS_SECONDS = 0.05


@dataclass(frozen=True)
class Pace:
    is_slow: bool = False
    is_hurried: bool = False
    """The user has set a budget, from which stress needs a share too."""
    enough_at: float = math.inf
    """The ``time.monotonic`` after which a search that has proved a race ends. A search that
    ``may_be_cut_short`` then goes on only with the conflicts that have no lock in common."""
    ends_at_a_race: bool = False

    @property
    def may_be_cut_short(self) -> bool:
        """Whether time may run out, so that conflicts with no common lock must go first."""
        return self.is_slow or self.is_hurried


def limits(runner: Runner, seconds: float | None, enough: float | None) -> tuple[float, Pace]:
    """The time limit and the pace of a search that starts now. The arguments are ``locate``'s."""
    pace = Pace(is_slow(runner), is_hurried=enough is not None)
    if seconds is None:
        seconds = _default_limit(runner)
        enough = _ENOUGH_SECONDS * runner.crowding if pace.is_slow else _SECONDS_WITH_A_RACE
        if runner.is_only_for_threads:  # a lock is lifted, and all that it guards should be listed
            enough = max(enough, _SECONDS_WITHOUT_A_LOCK)
    if enough is not None:
        pace = replace(pace, enough_at=time.monotonic() + enough)
    return seconds, pace


def end_in(runner: Runner, seconds: float, at_the_latest: float) -> float:
    """When a stage must end that starts now, and gets so many seconds on an idle machine."""
    return min(at_the_latest, time.monotonic() + seconds * runner.crowding)


def seconds_needed(runner: Runner, spent: float, tried: int, planned: int) -> float:
    """About how long all of a search would take, whose time has run out. The time spent is doubled,
    since each schedule may call for more."""
    rest = _expected_seconds(runner, max(planned, _SCHEDULES) - tried)
    return 2 * spent + (_usual_seconds(runner) if is_slow(runner) else rest)


def is_slow(runner: Runner) -> bool:
    """Whether even the cheapest schedule takes long. A program's schedule runs all of its jobs."""
    seconds = [subject.seconds for subject in runner.subjects]
    return runner.exceeds(sum(seconds) if runner.launch else min(seconds), _SLOW_SECONDS)


def _usual_seconds(runner: Runner) -> float:
    """About how long ``locate`` takes by default."""
    if is_slow(runner):
        return max(1.5 * _ENOUGH_SECONDS, _expected_seconds(runner, 0) / machine.cores())
    return _expected_seconds(runner, _SCHEDULES) / machine.cores()


def announce_duration(runner: Runner, stress_seconds: float, is_traced: bool) -> None:
    """Say how long the search and the stress should take. The number of schedules is not known
    beforehand, so this is a range, and a slow compiler may need the whole time limit."""
    usual, most = _usual_seconds(runner), _default_limit(runner)
    if not is_slow(runner):
        most = min(most, _expected_seconds(runner, _MOST_SCHEDULES) / machine.cores())
    announce(runner.progress, stress_seconds + usual * is_traced, (most - usual) * is_traced)


def _default_limit(runner: Runner) -> float:
    return max(LEAST_SECONDS, _expected_seconds(runner, _SCHEDULES))


def _expected_seconds(runner: Runner, schedules: int) -> float:
    seconds = [_SLOWDOWN * subject.seconds for subject in runner.subjects]
    recording = _RECORDINGS * (sum(seconds) + _PROCESS_SECONDS * len(seconds))
    return recording + schedules * (_COMPILES_A_SCHEDULE * min(seconds) + _PROCESS_SECONDS)
