"""Draws emit calls as bars, in a lane for each thread. Positions are percentages of the width."""

from collections.abc import Sequence
from dataclasses import dataclass

from ptxstress.model.results import FAILURES, Span
from ptxstress.reports.html.charts import Tick, scale

_MOST_LANES = 32
_MOST_TICKS = 6
_THINNEST = 0.2


@dataclass(frozen=True)
class Bar:
    lane: int
    x: float
    width: float
    failed: bool
    title: str


@dataclass(frozen=True)
class Timeline:
    threads: tuple[int, ...]
    """The thread of each lane."""
    hidden_threads: int
    bars: tuple[Bar, ...]
    """The failures come last, so that nothing is drawn over them."""
    ticks: tuple[Tick, ...]


def lay_out(spans: Sequence[Span]) -> Timeline:
    """Lay out one or more spans. If there are too many threads, those that failed are kept."""
    failed = {span.thread for span in spans if span.outcome in FAILURES}
    everyone = sorted({span.thread for span in spans}, key=lambda n: (n not in failed, n))
    threads = sorted(everyone[:_MOST_LANES])
    length = 1000 * max(span.end for span in spans) or 1
    bars = [
        Bar(
            threads.index(span.thread),
            round(100_000 * span.start / length, 2),
            round(max(_THINNEST, 100_000 * (span.end - span.start) / length), 2),
            span.outcome in FAILURES,
            f"{span.module}: {span.outcome}, {1000 * (span.end - span.start):,.1f} ms",
        )
        for span in spans
        if span.thread in threads
    ]
    ticks = (
        Tick(round(100 * ms / length, 2), f"{ms:,g} ms") for ms in scale(length, _MOST_TICKS)[:-1]
    )
    return Timeline(
        tuple(threads),
        len(everyone) - len(threads),
        tuple(sorted(bars, key=lambda bar: bar.failed)),
        tuple(ticks),
    )
