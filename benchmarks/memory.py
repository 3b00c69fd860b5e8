"""The parent's peak memory at 100,000 compiles, against 10,000."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import FOUR_CALLS, Row, call, ratio, spread

_RUN_AND_SAY_PEAK = """
import atexit, sys
from ptxstress.cli import main
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
main(sys.argv[1:])
"""


def measure(folder: Path, repeats: int) -> Iterator[Row]:
    for spec, name, code in (("9", "LLVM 9 (racy)", 1), ("22", "LLVM 22", 0)):
        peaks = [[_peak(folder, spec, n, code) for n in (100_000, 10_000)] for _ in range(repeats)]
        long, short = zip(*peaks, strict=True)
        growth = ratio(long, short)
        yield Row(
            f"Peak memory of the parent, 100,000 compiles, {name}",
            spread(long, "MiB"),
            f"10,000 compiles: {spread(short, 'MiB')}",
            f"{growth:.2f}×",
            "at most 1.2×",
            growth <= 1.2,
        )


def _peak(folder: Path, spec: str, compiles: int, code: int) -> float:
    run = ["run", "--llvm", spec, "--mode", "threads", "--compiles", str(compiles), "--no-probes"]
    done = call([sys.executable, "-c", _RUN_AND_SAY_PEAK, *run, FOUR_CALLS], folder, expect=code)
    return int(done.stdout.split()[-1]) / 1024
