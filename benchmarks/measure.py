"""What the benchmarks share: running commands, taking turns, and a row of the table."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).parent
CORPUS = HERE.parent / "corpus"
LARGE = CORPUS / "shader-network-large.ll"
FOUR_CALLS = HERE.parent / "tests" / "samples" / "indirect-calls.ll"
PTXSTRESS = Path(sys.executable).with_name("ptxstress")

Command = Sequence[str | Path | int]


class Row(NamedTuple):
    measure: str
    ours: str
    theirs: str
    result: str
    target: str
    holds: bool


Benchmark = Callable[[Path, int], Iterator[Row]]
"""Takes an empty folder to work in, and the number of repeats."""


def call(
    command: Command, folder: Path, expect: int | None = 0
) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if expect not in (None, done.returncode):
        raise SystemExit(f"{command[0]} exited with {done.returncode}:\n{done.stderr[-2000:]}")
    return done


def result_of(arguments: Command, folder: Path, prefix: Command = ()) -> dict[str, Any]:
    """The one result of a ptxstress command."""
    done = call([*prefix, PTXSTRESS, *arguments, "--json", "-"], folder, expect=None)
    if not done.stdout or (result := json.loads(done.stdout)["results"][0])["error"]:
        raise SystemExit(done.stderr)
    return dict(result)


def build_bare(folder: Path) -> Path:
    """The C program that compiles on threads and checks nothing."""
    call(["cc", "-O2", "-g", "-pthread", HERE / "bare.c", "-ldl", "-o", "bare"], folder)
    return folder / "bare"


def many_modules(folder: Path, count: int) -> Path:
    """A folder of small modules that differ only in their kernel's name."""
    (place := folder / f"{count}-modules").mkdir()
    for number in range(count):
        (place / f"{number}.ll").write_text(FOUR_CALLS.read_text().replace("shade", f"k{number}"))
    return place


def take_turns(repeats: int, *sides: Callable[[], object]) -> list[list[float]]:
    """The wall times of each side. They alternate, so that a slow spell costs both alike."""
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(repeats):
        for side, taken in zip(sides, times, strict=True):
            start = time.perf_counter()
            side()
            taken.append(time.perf_counter() - start)
    return times


def spread(values: Sequence[float], unit: str) -> str:
    """The median, then the lowest and the highest."""
    median, low, high = (_figure(f(values)) for f in (statistics.median, min, max))
    return f"{median} {unit} ({low}–{high})" if len(values) > 1 else f"{median} {unit}"


def ratio(above: Sequence[float], below: Sequence[float]) -> float:
    return statistics.median(above) / statistics.median(below)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
