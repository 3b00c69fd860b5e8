"""The tables of a comparison and of a run as plain cells, for each format to lay out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ptxstress.model.results import OUTCOMES, ModeResult, Result
from ptxstress.model.words import count, join
from ptxstress.prose.speed import speed
from ptxstress.reports import phrases

NONE = "–"
MARK = "*"
HEADER = (
    "toolchain",
    "verdict",
    "basis",
    "safe threads",
    "failures",
    "drift",
    "modules",
    "threads",
    "lock",
    "processes",
)
LEGEND = "Failures are under threads; threads, lock and processes are speed-ups over serial."


@dataclass(frozen=True)
class Row:
    name: str
    """The toolchain, with the settings in which it differs from other rows."""
    result: Result
    cells: tuple[str, ...]
    """One for each column of ``HEADER``."""
    other_modules: str | None
    """A note on the modules that another row used and this one left out, if any."""


def rows(results: Sequence[Result]) -> list[Row]:
    ran = [result for result in results if result.used and not result.error]
    everything = list(dict.fromkeys(module.path for result in ran for module in result.used))
    return [
        _row(name, result, everything) for name, result in zip(names(results), results, strict=True)
    ]


def names(results: Sequence[Result]) -> list[str]:
    """A name for each row, with its settings where one toolchain has several rows."""
    times = Counter(result.toolchain.spec for result in results)
    known = {r.toolchain.spec: r.toolchain for r in results if r.toolchain.llvm_version}
    return [
        phrases.toolchain_name(known.get(result.toolchain.spec, result.toolchain))
        + (f" {phrases.compile_settings(result)}" if times[result.toolchain.spec] > 1 else "")
        for result in results
    ]


def _row(name: str, result: Result, everything: list[str]) -> Row:
    if result.error:
        return Row(name, result, (name, "error", *[NONE] * (len(HEADER) - 2)), None)
    used = {module.path for module in result.used}
    missing = [path for path in everything if path not in used] if used else []
    failures, compiles = failures_in(result.on_threads)
    cells = (
        name,
        str(result.verdict),
        result.basis or NONE,
        str(result.safe_threads or NONE),
        f"{failures:,}/{compiles:,}" if result.on_threads else NONE,
        "yes" if any(mode.drift for mode in result.modes) else "no",
        f"{len(used):,}/{len(result.modules):,}" + MARK * bool(missing),
        *(speedup(result.widest(mode)) for mode in ("threads", "locked", "processes")),
    )
    note = f"left out {count(len(missing), 'module')} that another row used: {join(missing, 4)}"
    return Row(name, result, cells, note if missing else None)


def failures_in(modes: Sequence[ModeResult]) -> tuple[int, int]:
    """How many compiles failed, and out of how many."""
    return sum(mode.failures for mode in modes), sum(mode.compiles for mode in modes)


def speedup(mode: ModeResult | None) -> str:
    return speed(mode) if mode and mode.speedup else NONE


def mode_table(result: Result) -> tuple[list[str], list[list[str]]]:
    """The header and a row for each mode, with a column for each outcome that occurred."""
    seen = [o for o in OUTCOMES if o == "identical" or any(m.outcomes[o] for m in result.modes)]
    cells = [
        [
            phrases.setup_name(mode),
            f"{mode.compiles:,}",
            f"{mode.overlapped:,}",
            *(f"{mode.outcomes[outcome]:,}" for outcome in seen),
            f"{mode.peak:,}",
            phrases.throughput(mode),
        ]
        for mode in result.modes
    ]
    return ["mode", "compiles", "overlapped", *seen, "peak", "per s"], cells
