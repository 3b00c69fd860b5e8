"""Turns settings into the trial and the limit of each mode."""

import math
import statistics
import time
from dataclasses import dataclass, replace

from ptxstress.compilers.registry import abilities
from ptxstress.model.errors import ToolchainError
from ptxstress.model.settings import MODES, Mode, Settings
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.trial import Step, Trial
from ptxstress.trials.runner import Limit

ENOUGH_OVERLAP = 300
ENDLESS = 10**12
_ROUND = 400
_FIXED_COST = 4000
"""What any compile costs, in bytes of PTX: size stands in for time, so that a seed repeats."""
_HEAVY = 10
_DEFAULT_SECONDS = {"threads": 40.0}
_CONTROL_SECONDS = 10.0
_TIME_WEIGHTS = {"threads": 5.0}
_TIME_FOR_MODES = 0.75
_TIME_FOR_AUDIT = 0.15
_AUDIT_SECONDS = 30.0
_LOCATE_SECONDS = 120.0
DEATHS = 25
HANGS = 2

Deck = tuple[tuple[Step, ...], ...]


def deal(sizes: list[int], length: int) -> Deck:
    """A round of about ``length`` steps that gives each module an equal share of the time.

    Every module comes once before any comes twice, and the heavy ones start first, so that a
    short run covers them all and no thread is left to finish a huge module alone.
    """
    costs = [_FIXED_COST + size for size in sizes]
    heavy = _HEAVY * statistics.median(costs)
    spare = max(0, length - len(costs)) / sum(1 / cost for cost in costs)
    repeats, owed = [], 0.5
    for module, cost in sorted(enumerate(costs), key=lambda pair: -pair[1]):
        copies, owed = divmod(owed + spare / cost, 1)
        repeats += [Step(module)] * int(copies)
    tiers = (
        [Step(module) for module, cost in enumerate(costs) if cost > heavy],
        [Step(module) for module, cost in enumerate(costs) if cost <= heavy],
        repeats,
    )
    return tuple(tuple(tier) for tier in tiers if tier)


def modes_for(toolchain: Toolchain, settings: Settings) -> list[Mode]:
    """The modes to run, in order. Raises if the user asked for one that does not apply."""
    has_own_lock = abilities(toolchain).has_own_lock
    if "stock" in settings.modes and not has_own_lock:
        raise ToolchainError("--mode stock cannot be honoured: only llvmlite has a lock of its own")
    wanted = settings.modes or MODES
    return [mode for mode in MODES if mode in wanted and (mode != "stock" or has_own_lock)]


@dataclass(frozen=True)
class Plan:
    settings: Settings
    seed: int
    cores: int
    modules: int
    deck: Deck
    deadline: float
    """When the whole run must end, on the monotonic clock."""

    @classmethod
    def make(
        cls, settings: Settings, seed: int, cores: int, sizes: list[int], started: float
    ) -> "Plan":
        """Plan for modules whose baselines have ``sizes``, in a run that began at ``started``."""
        deck = deal(sizes, min(_ROUND, settings.compiles or _ROUND))
        return cls(settings, seed, cores, len(sizes), deck, started + (settings.time or math.inf))

    @property
    def has_budget(self) -> bool:
        return bool(self.settings.compiles or self.settings.time)

    def workers(self, mode: Mode) -> tuple[int, ...]:
        """The numbers of workers at which a mode runs."""
        levels = self.settings.levels
        if mode == "serial":
            return (1,)
        if mode == "threads":
            return levels
        if mode == "processes":
            return (self.settings.processes or max(2, min(self.cores, levels[-1])),)
        return levels[-1:]

    def trial(self, mode: Mode, workers: int) -> Trial:
        parallel = min(workers, self.cores)
        rounds = {"threads": max(4, 2 * parallel), "processes": max(1, parallel // 2)}.get(mode, 1)
        count = ENDLESS if self.settings.time else rounds * sum(map(len, self.deck))
        trial = Trial(self.deck, self.settings.compiles or count, self.seed)
        if mode == "processes":
            return replace(trial, processes=workers)
        if mode == "stock":
            return replace(trial, threads=workers, lock="stock")
        return replace(trial, threads=workers, lock="global" if mode == "locked" else "none")

    def limit(self, mode: Mode, left: list[Mode]) -> Limit:
        """The limit for a trial of ``mode``, given it and all that are ``left`` to run."""
        if self.settings.time:
            reserve = self.settings.time * (1 - _TIME_FOR_MODES)
            seconds = max(0.0, self.deadline - reserve - time.monotonic())
            weights = [_TIME_WEIGHTS.get(each, 1.0) for each in (mode, *left)]
            return Limit(max(1e-3, seconds * weights[0] / sum(weights[1:])), deadline=self.deadline)
        if self.settings.compiles:
            return Limit()
        # With no budget from the user, a slow or dying compiler must not take hours.
        at_least = (
            max(ENOUGH_OVERLAP + 100, 2 * self.modules) if mode == "threads" else self.modules
        )
        seconds = _DEFAULT_SECONDS.get(mode, _CONTROL_SECONDS)
        return Limit(seconds, at_least, deaths=DEATHS, hangs=HANGS)

    def audit_seconds(self, alone: bool) -> float:
        """The time for tracing, when it is the whole job or when it follows the modes."""
        if not self.settings.time:
            return _LOCATE_SECONDS if alone else _AUDIT_SECONDS
        share = self.settings.time * (1.0 if alone else _TIME_FOR_AUDIT)
        return max(0.0, min(share, self.deadline - time.monotonic()))
