"""The static checks against ptxas, and how time grows with lines and with modules."""

import re
import resource
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

from benchmarks.measure import LARGE, Row, call, many_modules, ratio, result_of, spread, take_turns
from ptxstress import Settings
from ptxstress.api.job import make_job, open_runner
from ptxstress.model.progress import silent
from ptxstress.ptx import canonical, generated, reader, scopes, sequences, syntax
from ptxstress.ptx.baseline import Baseline
from ptxstress.ptx.diff import hunks
from ptxstress.toolchains.resolve import resolve
from ptxstress.validators import calls, symbols

_IN_PROCESS_REPEATS = 3
"""These take well under a second, so they are repeated more."""


def measure(folder: Path, repeats: int) -> Iterator[Row]:
    job = make_job(LARGE, "9", Settings(probes=False))
    with open_runner(job, resolve("9"), silent) as (runner, _):
        usual = runner.subjects[0].ptx
    larger = _ten_times(usual)
    yield _against_ptxas(folder, usual, repeats * _IN_PROCESS_REPEATS)
    for name, change in (("one broken call", _raced), ("every line changed", _all_changed)):
        sides = (partial(_check, ptx, change(ptx)) for ptx in (larger, usual))
        lines = larger.count("\n")
        yield _growth(f"The same on {lines:,} lines, {name}", *take_turns(repeats, *sides))
    runs = (partial(_run, many_modules(folder, count)) for count in (2000, 200))
    yield _growth("`run`, whole command, 2,000 modules, LLVM 22", *take_turns(repeats, *runs))


def _check(baseline: str, output: str) -> None:
    """All that a run does with a broken output, with nothing remembered from before."""
    for module in (canonical, generated, reader, scopes, sequences, syntax):
        for function in vars(module).values():
            if hasattr(function, "cache_clear"):
                function.cache_clear()
    assert Baseline(baseline).classify(output) == "different"
    symbols.check(output)
    calls.check(output)
    assert hunks(baseline, output, 3)


def _against_ptxas(folder: Path, ptx: str, repeats: int) -> Row:
    (folder / "large.ptx").write_text(ptx)
    ptxas = distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc/bin/ptxas")
    assemble = partial(call, [str(ptxas), "-c", "-arch=sm_70", "large.ptx"], folder)
    ours, theirs = _cpu_times(repeats, partial(_check, ptx, _raced(ptx)), assemble)
    speed, lines = ratio(theirs, ours), ptx.count("\n")
    return Row(
        f"`symbols`, `calls` and the diff, {lines:,} lines, one broken call, CPU time",
        spread([1000 * seconds for seconds in ours], "ms"),
        f"`ptxas -c`: {spread([1000 * seconds for seconds in theirs], 'ms')}",
        f"{speed:.1f}× faster",
        "at least 5×",
        speed >= 5,
    )


def _cpu_times(repeats: int, *sides: Callable[[], object]) -> list[list[float]]:
    """As ``take_turns``, in the CPU time of this process and its children."""

    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    times: list[list[float]] = [[] for _ in sides]
    for _ in range(repeats):
        for side, taken in zip(sides, times, strict=True):
            start = used()
            side()
            taken.append(used() - start)
    return times


def _growth(name: str, large: list[float], usual: list[float]) -> Row:
    growth = ratio(large, usual)
    against = f"a tenth of the size: {spread(usual, 's')}"
    return Row(name, spread(large, "s"), against, f"{growth:.1f}×", "at most 12×", growth <= 12)


def _raced(ptx: str) -> str:
    """Every prototype renumbered, and one call in the middle left with another's."""
    shifted = re.sub(r"prototype_(\d+)", lambda found: f"prototype_{int(found[1]) + 7}", ptx)
    middle = shifted.index(", prototype_", len(shifted) // 2)
    return shifted[:middle] + shifted[middle:].replace(", prototype_", ", prototype_9", 1)


def _all_changed(ptx: str) -> str:
    return re.sub(r"(%[a-z]+|param|retval|prototype_)(?=\d)", r"\g<1>1", ptx).replace("\t", "  ")


def _ten_times(ptx: str) -> str:
    """Ten copies of the body, each with names and, as LLVM gives them, prototypes of its own."""
    header, marker, body = ptx.partition(".address_size 64")
    names = re.findall(r"\.(?:entry|func)\s+(?:\([^()]*\)\s*)?(\w+)", body)
    names += re.findall(r"^[^\t\n]*\.(?:global|const|shared)\b[^=;\n]*?(\w+)\s*[\[=;]", body, re.M)
    pattern = re.compile(rf"\b(?=(?:{'|'.join(set(names))})(?:_param_\d+)?\b)")
    copies = (
        pattern.sub(f"copy{copy}_", body).replace("prototype_", f"prototype_{10 + copy}")
        for copy in range(10)
    )
    return header + marker + "".join(copies)


def _run(place: Path) -> None:
    assert result_of(["run", "--llvm", "22", place], place.parent)["verdict"] == "no-race-found"
