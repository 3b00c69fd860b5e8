"""Runs the benchmarks named, or all of them, and prints one Markdown table."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from benchmarks import (
    catching,
    checking,
    jits,
    locating,
    memory,
    start_up,
    throughput,
    verdicts,
    whole_run,
)
from benchmarks.measure import Benchmark

BENCHMARKS: dict[str, Benchmark] = {
    "verdicts": verdicts.measure,
    "jits": jits.measure,
    "throughput": throughput.measure,
    "run": whole_run.measure,
    "locate": locating.measure,
    "catching": catching.measure,
    "checking": checking.measure,
    "memory": memory.measure,
    "start-up": start_up.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--repeats", type=int, default=3, help="runs of each side (default 3)")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    cores = len(os.sched_getaffinity(0))
    print(f"{platform.machine()}, {cores} cores, Python {platform.python_version()}\n")
    print("| measure | ptxstress | against | result | target | holds |\n|---|---|---|---|---|---|")
    for name in arguments.names or BENCHMARKS:
        with tempfile.TemporaryDirectory() as folder:
            for row in BENCHMARKS[name](Path(folder), arguments.repeats):
                print(
                    f"| {' | '.join(row[:-1])} | {'yes' if row.holds else '**no**'} |", flush=True
                )


main()
