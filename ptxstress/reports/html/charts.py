"""Throughput and failure rate against workers: a small panel for each row, all on one scale.

Positions are percentages from the left and from the top, so that a chart fits any width while
its text keeps its size.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ptxstress.model.results import ModeResult
from ptxstress.model.settings import MODES, Mode
from ptxstress.reports import phrases
from ptxstress.reports.rows import Row

_MOST_LABELS = 7
_LABEL_HEIGHT = 28
"""About how much of a chart's height a point's label takes, in percent."""


@dataclass(frozen=True)
class Tick:
    place: float
    label: str


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    label: str | None
    label_below: bool
    title: str


@dataclass(frozen=True)
class Chart:
    name: str
    across: tuple[Tick, ...]
    up: tuple[Tick, ...]
    series: dict[Mode, tuple[Point, ...]]


@dataclass(frozen=True)
class Panel:
    row: Row
    charts: tuple[Chart, ...]


@dataclass(frozen=True)
class _Measure:
    name: str
    unit: str
    value: Callable[[ModeResult], float]
    words: Callable[[ModeResult], str]


_MEASURES = (
    _Measure("Compiles per second", "", lambda mode: mode.per_second, phrases.throughput),
    _Measure(
        "Failure rate", "%", lambda mode: 100 * mode.failures / mode.compiles, phrases.failure_rate
    ),
)


def panels(rows: Sequence[Row]) -> list[Panel]:
    """A panel for each row that was stressed."""
    modes = [mode for row in rows for mode in row.result.modes]
    counts = sorted({mode.workers for mode in modes})
    places = {n: round(100 * (i + 0.5) / len(counts), 2) for i, n in enumerate(counts)}
    scales = [(m, scale(max(map(m.value, modes), default=0))) for m in _MEASURES]
    return [
        Panel(row, tuple(_chart(row.result.modes, m, steps, places) for m, steps in scales))
        for row in rows
        if row.result.modes
    ]


def scale(highest: float, most_steps: int = 4) -> list[float]:
    """A few round values from 0, of which the last is at least ``highest``."""
    highest = highest or 1
    power = 10.0 ** math.floor(math.log10(highest / most_steps))
    step = next(power * n for n in (1, 2, 5, 10, 20) if power * n * most_steps >= highest)
    return [step * n for n in range(math.ceil(highest / step) + 1)]


def _chart(
    modes: Sequence[ModeResult], measure: _Measure, steps: list[float], places: dict[int, float]
) -> Chart:
    def height(value: float) -> float:
        return round(100 - 100 * value / steps[-1], 2)

    stride = math.ceil(len(places) / _MOST_LABELS)
    labelled = list(places)[::-stride]

    def point(mode: ModeResult) -> Point:
        words = measure.words(mode)
        label = words if mode.mode == "threads" and mode.workers in labelled else None
        title = f"{phrases.setup_name(mode)}: {words}"
        y = height(measure.value(mode))
        rises = [y - height(measure.value(m)) for m in modes if m.workers == mode.workers]
        crowded = any(_LABEL_HEIGHT / 15 < rise < _LABEL_HEIGHT for rise in rises)
        return Point(places[mode.workers], y, label, crowded and y < 100 - _LABEL_HEIGHT, title)

    series = {name: tuple(point(m) for m in modes if m.mode == name) for name in MODES}
    return Chart(
        measure.name,
        tuple(Tick(places[workers], str(workers)) for workers in reversed(labelled)),
        tuple(Tick(height(step), f"{step:,g}{measure.unit}") for step in steps),
        {name: points for name, points in series.items() if points},
    )
