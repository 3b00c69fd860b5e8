"""How often stress alone catches LLVM 9's race on one core, where it is hardest to meet."""

import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Row, result_of

RUNS = 20


def measure(folder: Path, repeats: int) -> Iterator[Row]:
    pinned = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    caught, failures, times = 0, [], []
    for _ in range(RUNS):
        start = time.perf_counter()
        result = result_of(
            ["run", "--llvm", "9", "--no-audit", "--mode", "threads"], folder, pinned
        )
        times.append(time.perf_counter() - start)
        caught += result["verdict"] == "lock-needed"
        failures += [m["outcomes"]["invalid"] for m in result["modes"] if m["mode"] == "threads"]
    yield Row(
        "Races caught by stress alone, LLVM 9, one core",
        f"{min(failures)} to {max(failures)} broken outputs, in {statistics.median(times):.0f} s",
        "–",
        f"{caught} of {RUNS}",
        f"{RUNS} of {RUNS}",
        caught == RUNS,
    )
