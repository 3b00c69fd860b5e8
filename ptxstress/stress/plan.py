"""Turns settings into trials: which modules are compiled how often, and for how long."""

import math
import statistics
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ptxstress.compilers.registry import abilities
from ptxstress.judgement.coverage import TIME_FOR_TRACING
from ptxstress.judgement.statistics import ENOUGH_OVERLAP, ENOUGH_OVERLAP_EACH, FIRST_USES
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import own_or_probes
from ptxstress.model.settings import MODES, Mode, Settings
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.trial import Step, Trial
from ptxstress.trials.runner import Subject

SLICES = 9
"""The fewest slices at which a speed-up's 95% interval can leave out one outlier at each end."""
_FIXED_COST = 4000
"""The cost of an empty compile, in bytes of PTX. Costs go by size and not by measured time, so that
one seed always gives the same plan."""
_HEAVY = 10
_BATCH = 48
"""Three compiles for each of 16 threads: a first one, and two in a process that is warm."""
_CROSS_CHECK_PROCESSES = 6
_LONGEST_BATCH = 400
_LONGEST_ROUND = 2000
_PROBES_SHARE = 0.25
_SLICE, _SLICE_A_CORE = 24, 8
"""The least compiles in a slice: in all, and for each core. A core idles for about half a compile
at the end of a slice, which is then at most 6% of the slice, and 4% on two cores."""
_NOT_OVERLAPPED = 1.1
"""A factor on planned compiles: about 1 in 20 overlaps no other, and the rest is margin."""
_AFFORDABLE_SECONDS = 20.0
_MOST_TIME_FOR_TRACING = 0.6
"""The search's share of ``--time`` while unlocked conflicts remain, as stress cannot clear them."""

Deck = tuple[tuple[Step, ...], ...]


def deal(
    costs: Mapping[int, float],
    length: int,
    shares: Mapping[int, float] | None = None,
    least: Mapping[int, int] | None = None,
) -> Deck:
    """Make a round of about ``length`` steps, in which each module gets its share of the time.

    Every module comes once before any comes twice, and the heavy ones start first, so that a short
    run covers them all and no thread is left to finish a huge module alone. Then each gets up to
    its ``least`` copies, and what remains goes by ``shares``, which are equal by default.
    """
    spare = max(0, length - len(costs))
    wanted = {module: copies - 1 for module, copies in (least or {}).items() if copies > 1}
    owed = min(spare, sum(wanted.values()))
    rates = {m: share / costs[m] for m, share in (shares or dict.fromkeys(costs, 1.0)).items()}
    heavy = _HEAVY * statistics.median(costs.values())
    tiers = (
        [Step(module) for module, cost in costs.items() if cost > heavy],
        [Step(module) for module, cost in costs.items() if cost <= heavy],
        _apportion(wanted, owed) + _apportion(rates, spare - owed),
    )
    return tuple(tuple(tier) for tier in tiers if tier)


def _apportion(weights: Mapping[int, float], length: int) -> list[Step]:
    steps, owed, total = [], 0.5, sum(weights.values())
    for module in sorted(weights, key=weights.__getitem__):
        copies, owed = divmod(owed + length * weights[module] / total, 1)
        steps += [Step(module)] * int(copies)
    return steps


def modes_for(toolchain: Toolchain, settings: Settings) -> list[Mode]:
    """The modes to run, in order. Raises if the user asked for one that does not apply."""
    has_own_lock = abilities(toolchain).own_lock
    if "stock" in settings.modes and not has_own_lock:
        raise ToolchainError("--mode stock cannot be honoured: only llvmlite has a lock of its own")
    wanted = settings.modes or MODES
    return [mode for mode in MODES if mode in wanted and (mode != "stock" or has_own_lock)]


@dataclass(frozen=True)
class Plan:
    """The stress of one run.

    The mode ``threads`` has two parts. *Hunting* looks for failures, in many new processes with
    provoked thread switches. *Timing* measures speed, in one long-lived process that takes turns
    with the other modes.
    """

    settings: Settings
    cores: int
    subjects: Sequence[Subject]
    started: float
    """When the toolchain was found or downloaded, on the monotonic clock."""
    untraced: Collection[int] = ()
    """The modules that rest on stress alone."""
    has_a_disk_cache: bool = False
    is_a_cross_check: bool = False
    """The search has cleared every module, and the user has asked for no more stress or timing."""

    def deadline(self, share: float = 1.0) -> float:
        """The time on the monotonic clock at which ``share`` of ``--time`` is used up."""
        return self.started + share * (self.settings.time or math.inf)

    def seconds_left(self, share: float = 1.0) -> float:
        return self.deadline(share) - time.monotonic()

    def seconds_for_tracing(self, is_stressed: bool = True) -> tuple[float | None, float | None]:
        """The search's limits under ``--time``: for all conflicts, and for locked conflicts."""
        if not (total := self.settings.time):
            return None, None
        left = max(0.0, self.seconds_left())
        if not is_stressed:
            return left, None
        return min(left, _MOST_TIME_FOR_TRACING * total), TIME_FOR_TRACING * total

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

    def costs(self, modules: Collection[int] | None = None) -> dict[int, float]:
        numbers = range(len(self.subjects)) if modules is None else sorted(modules)
        return {n: _FIXED_COST + len(self.subjects[n].baseline) for n in numbers}

    @cached_property
    def own(self) -> list[int]:
        """The user's modules, or else the probes."""
        modules = [subject.module for subject in self.subjects]
        paths = {module.path for module in own_or_probes(modules)}
        return [number for number, module in enumerate(modules) if module.path in paths]

    def _least(self) -> dict[int, int]:
        """The compiles that each module needs for a verdict."""
        own = set(self.own)
        variants = Counter(self.subjects[module].module.path for module in own)
        each = _NOT_OVERLAPPED * max(ENOUGH_OVERLAP_EACH, ENOUGH_OVERLAP / len(variants))
        return {
            module: math.ceil(each / variants[self.subjects[module].module.path])
            for module in self.untraced
            if module in own
        }

    def _hunting_compiles(self, compiles: int, threads: int) -> int:
        """Hunting's share of ``--compiles``. A fifth to a half is left for timing."""
        needed = max(FIRST_USES * threads, sum(self._least().values()) + len(self.subjects))
        return compiles - min(max(compiles - needed, compiles // 5), compiles // 2)

    def batch(self, threads: int) -> int:
        """The compiles of each hunting process: fewer after a full trace, or if they are slow."""
        seconds = statistics.median(self.subjects[module].seconds for module in self.own)
        if self.has_a_disk_cache and set(self.own) & set(self.untraced):  # later ones hit the cache
            return threads
        if seconds * FIRST_USES * _BATCH / min(threads, self.cores) > _AFFORDABLE_SECONDS:
            return max(threads, math.ceil(_NOT_OVERLAPPED * ENOUGH_OVERLAP / FIRST_USES))
        is_traced = not set(self.own) & set(self.untraced)
        return max(_BATCH // 2, 3 * threads // 2) if is_traced else max(_BATCH, 2 * threads)

    def hunting(self, threads: int) -> Trial:
        least: dict[int, int] = {}
        if compiles := self.settings.compiles:
            count = self._hunting_compiles(compiles, threads)
            batch = max(2, min(count // FIRST_USES, max(_LONGEST_BATCH, 2 * threads)))
            least = self._least()  # --compiles allows no extra compiles later
        else:
            batch = self.batch(threads)
            processes, rounds = FIRST_USES * max(1, min(threads, self.cores) // 2), 2
            if self.is_a_cross_check:
                processes, rounds = _CROSS_CHECK_PROCESSES, 1
            count = batch * max(processes, math.ceil(rounds * len(self.subjects) / batch))
        own, costs = set(self.own), self.costs()
        shares = {
            module: (1 - _PROBES_SHARE) / len(own)
            if module in own
            else _PROBES_SHARE / (len(costs) - len(own))
            for module in costs
        }
        length = min(count, max(_LONGEST_ROUND, sum(least.values()) + len(costs)))
        return self.on_threads(deal(costs, length, shares, least), count, threads, batch)

    def on_threads(self, deck: Deck, count: int, threads: int, batch: int) -> Trial:
        return Trial(deck, count, self.settings.seed, threads, batch=batch, provoke=True)

    def usual_seconds(self, is_thorough: bool) -> float:
        """About how long the modes take by default, with or without the minimums of a verdict."""
        each = [self.subjects[module].seconds for module in self.own]
        least = max(ENOUGH_OVERLAP_EACH * sum(each), ENOUGH_OVERLAP * min(each))
        return _AFFORDABLE_SECONDS + is_thorough * _NOT_OVERLAPPED * least / self.cores

    def slice_length(self) -> int:
        return max(_SLICE, _SLICE_A_CORE * min(self.cores, self.settings.levels[-1]))

    def median_cost(self) -> float:
        return statistics.median_low(self.costs(self.own).values())

    def timed_deck(self) -> Deck:
        """The round for timing: each module once, and then slices of the lighter half. One huge
        compile would leave the other cores idle, and say nothing about the mode."""
        costs = self.costs()
        median = self.median_cost()
        alike = {module: 1.0 for module in self.own if costs[module] <= median}
        return deal(costs, len(costs) + SLICES * self.slice_length(), alike)

    def timed(self, mode: Mode, workers: int, count: int) -> Trial:
        trial = Trial(self.timed_deck(), count, self.settings.seed)
        if mode == "processes":
            return replace(trial, processes=workers)
        if mode == "stock":
            return replace(trial, threads=workers, lock="stock")
        return replace(trial, threads=workers, lock="global" if mode == "locked" else "none")
