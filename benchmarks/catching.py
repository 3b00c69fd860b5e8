"""How often a default run catches LLVM 9's race, against the plain ways to look for one."""

import os
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import HERE, Command, Row, call, result_of
from ptxstress.toolchains.resolve import resolve

RUNS = 20
_PEER = HERE / "plain_loop.py"


def measure(folder: Path, repeats: int) -> Iterator[Row]:
    cores = sorted(os.sched_getaffinity(0))
    for count in (1, 2)[: len(cores)]:
        pinned = ["taskset", "--cpu-list", ",".join(map(str, cores[:count]))]
        yield _on(folder, pinned, "one core" if count == 1 else "two cores")


def _on(folder: Path, pinned: Command, name: str) -> Row:
    caught, times = 0, []
    for _ in range(RUNS):
        start = time.perf_counter()
        caught += result_of(["run", "--llvm", "9"], folder, pinned)["verdict"] == "lock-needed"
        times.append(time.perf_counter() - start)
    seconds = statistics.median(times)

    loop = [*pinned, sys.executable, _PEER, str(resolve("9").library), f"{seconds}"]
    old_llvmlite = Path(str(resolve("llvmlite==0.36.0").library)).parents[2]
    parallel = [*pinned, "env", f"PYTHONPATH={old_llvmlite}", sys.executable, "-m", "pytest"]
    parallel += ["-p", "no:cacheprovider", "--parallel-threads=16", "--iterations=12", _PEER]
    by_loop, by_pytest = (_catches(command, folder) for command in (loop, parallel))
    return Row(
        f"Races caught in {RUNS} default runs, LLVM 9, {name}",
        f"{caught}, in {seconds:.1f} s each",
        f"thread loop, same time: {by_loop}; pytest-run-parallel: {by_pytest}",
        f"{caught} of {RUNS}",
        f"{RUNS} of {RUNS}",
        caught == RUNS,
    )


def _catches(command: Command, folder: Path) -> int:
    runs = [call(command, folder, expect=None) for _ in range(RUNS)]
    for run in runs:
        if run.returncode and "unknown prototype" not in run.stdout + run.stderr:
            raise SystemExit(f"a peer failed for another reason:\n{run.stdout}{run.stderr}")
    return sum(run.returncode != 0 for run in runs)
