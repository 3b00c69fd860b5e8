"""``ptxstress --help`` against an interpreter that does nothing."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import PTXSTRESS, Row, call, ratio, spread, take_turns

_REPEATS = 10


def measure(folder: Path, repeats: int) -> Iterator[Row]:
    ours, theirs = take_turns(
        repeats * _REPEATS,
        lambda: call([PTXSTRESS, "--help"], folder),
        lambda: call([sys.executable, "-c", "pass"], folder),
    )
    cost = ratio(ours, theirs)
    yield Row(
        "`ptxstress --help`",
        spread([1000 * seconds for seconds in ours], "ms"),
        f"`python -c pass`: {spread([1000 * seconds for seconds in theirs], 'ms')}",
        f"{cost:.1f}×",
        "at most 8×",
        cost <= 8,
    )
