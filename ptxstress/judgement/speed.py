"""Speed-ups with their intervals, from slices of the same work that the modes did in turn."""

import math
import statistics
from collections.abc import Sequence

from ptxstress.judgement.statistics import CONFIDENCE
from ptxstress.model.results import ModeResult, Recommendation, Verdict
from ptxstress.model.settings import Mode, mode_label

_SAFE: dict[Verdict | None, tuple[Mode, ...]] = {
    "no-race-found": ("serial", "threads", "processes"),
    "lock-needed": ("locked", "processes"),
}


def ceiling(mode: Mode, workers: int, cores: int) -> int:
    """The highest possible speed-up of a mode. A higher figure is noise, or time spent waiting."""
    return min(workers, cores) if mode in ("threads", "processes") else 1


def speedup(ratios: Sequence[float], most: float) -> tuple[float, tuple[float, float]] | None:
    """The median speed-up and its interval at CONFIDENCE; None with fewer than six slices.

    Each ratio is a slice's serial time over its time in this mode, and is capped at ``most``. The
    interval is the sign test's, which assumes nothing about the noise. Of nine ratios, for example,
    it leaves out the lowest and the highest.
    """
    count, tail, outside = len(ratios), 0.0, -1
    while (tail := tail + math.comb(count, outside + 1) / 2**count) <= (1 - CONFIDENCE) / 2:
        outside += 1
    if outside < 0:
        return None
    ordered = sorted(min(ratio, most) for ratio in ratios)
    return statistics.median(ordered), (ordered[outside], ordered[-1 - outside])


def recommend(verdict: Verdict | None, clean: Sequence[ModeResult]) -> Recommendation | None:
    """The simplest safe set-up that is measurably faster than some other, and slower than none.

    ``clean`` are the modes with no error, the simplest first.
    """
    safe = _SAFE.get(verdict, ())
    timed = [(m, m.speedup_interval) for m in clean if m.mode in safe and m.speedup_interval]
    floor = max((low for _, (low, _) in timed), default=0.0)
    unbeaten = [mode for mode, (_, high) in timed if high >= floor]
    for mode, (low, _) in timed:
        if mode in unbeaten and any(high < low for _, (_, high) in timed):
            others = tuple(mode_label(m.mode, m.workers) for m in unbeaten if m is not mode)
            return Recommendation(mode.mode, mode.workers, mode.speedup, others)
    return None
