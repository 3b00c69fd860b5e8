"""A default run, with its whole trace, against the same run at the last release."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import (
    CORPUS,
    HERE,
    Row,
    call,
    many_modules,
    ratio,
    result_of,
    spread,
    take_turns,
)

RELEASE = "fe627d8"


def measure(folder: Path, repeats: int) -> Iterator[Row]:
    call(["git", "-C", HERE.parent, "archive", "-o", folder / "old.tar", RELEASE], folder)
    (source := folder / "old").mkdir()
    call(["tar", "-xf", "old.tar", "-C", source], folder)
    call([sys.executable, "-m", "venv", "venv"], folder)
    call([folder / "venv/bin/pip", "install", "--quiet", source], folder)
    for name, flags in (("llvmlite", []), ("LLVM 22", ["--llvm", "22"])):
        yield _compare(f"`corpus/`, {name}", ["run", *flags, CORPUS], folder, repeats, 0.6)
    arguments: list[str | Path] = ["run", "--llvm", "22", many_modules(folder, 2000)]
    yield _compare("2,000 modules, LLVM 22", arguments, folder, repeats, 0.4)


def _compare(
    name: str, arguments: list[str | Path], folder: Path, repeats: int, most: float
) -> Row:
    def run() -> None:
        result = result_of(arguments, folder)
        assert (result["verdict"], result["basis"]) == ("no-race-found", "traced")

    ours, theirs = take_turns(
        repeats, run, lambda: call([folder / "venv/bin/ptxstress", *arguments], folder)
    )
    share = ratio(ours, theirs)
    against = f"{RELEASE}: {spread(theirs, 's')}"
    name, target = f"Default `run` on {name}", f"at most {most}×"
    return Row(name, spread(ours, "s"), against, f"{share:.2f}×", target, share <= most)
