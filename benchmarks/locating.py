"""The time to name the racing variable of LLVM 9, against Helgrind."""

import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import (
    FOUR_CALLS,
    LARGE,
    Command,
    Row,
    build_bare,
    call,
    ratio,
    result_of,
    spread,
    take_turns,
)
from ptxstress.toolchains.resolve import resolve

_CALLS = 1900


def measure(folder: Path, repeats: int) -> Iterator[Row]:
    yield _against_helgrind(folder, repeats, FOUR_CALLS, "4 calls", 2)
    yield _against_helgrind(folder, repeats, LARGE, "34,000 lines of PTX", 10)
    yield _against_helgrind(folder, repeats, _one_function(folder), f"{_CALLS:,} calls", 20)


def _one_function(folder: Path) -> Path:
    calls = (f"  %v{n + 1} = call float %f(float %v{n}, i32 {n})\n" for n in range(_CALLS))
    body = f"{''.join(calls)}  store float %v{_CALLS}, float* %out\n"
    head, _, rest = FOUR_CALLS.read_text().partition("  %v1 =")
    (module := folder / "one-function.ll").write_text(head + body + rest[rest.index("  ret") :])
    return module


def _against_helgrind(folder: Path, repeats: int, module: Path, name: str, target: int) -> Row:
    (folder / "order").write_text("0 0")
    two_compiles: Command = [build_bare(folder), str(resolve("9").library), 2, "order", module]
    ours_said: set[str] = set()
    reports: list[int] = []

    def locate() -> None:
        result = result_of(["locate", "--llvm", "9", "--no-probes", module], folder)
        states = result["shared_state"]
        ours_said.update(s["symbol"] for s in states if s["class"] in ("racy", "unsynchronised"))

    def helgrind() -> None:
        log = call(["valgrind", "--tool=helgrind", *two_compiles], folder).stderr
        reports.append(int(re.findall(r"ERROR SUMMARY: (\d+)", log)[-1]))

    ours, theirs = take_turns(repeats, locate, helgrind)
    speed = ratio(theirs, ours)
    return Row(
        f"`locate`, whole command, LLVM 9, {name}",
        f"{spread(ours, 's')}; reports {', '.join(sorted(ours_said)) or 'nothing'}",
        f"Helgrind: {spread(theirs, 's')}; {spread(reports, 'errors')}",
        f"{speed:.1f}× faster",
        f"at least {target}×, no false report",
        speed >= target and ours_said == {"uniqueCallSite"},
    )
