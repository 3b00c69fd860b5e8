"""A default run over the corpus, with its whole trace, against the same run at the last release."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import CORPUS, HERE, Row, call, ratio, result_of, spread, take_turns

RELEASE = "fe627d8"


def measure(folder: Path, repeats: int) -> Iterator[Row]:
    call(["git", "-C", HERE.parent, "archive", "-o", folder / "old.tar", RELEASE], folder)
    (source := folder / "old").mkdir()
    call(["tar", "-xf", "old.tar", "-C", source], folder)
    call([sys.executable, "-m", "venv", "venv"], folder)
    call([folder / "venv/bin/pip", "install", "--quiet", source], folder)
    for name, flags in (("llvmlite", []), ("LLVM 22", ["--llvm", "22"])):
        yield _compare(name, ["run", *flags, CORPUS], folder, repeats)


def _compare(name: str, arguments: list[str | Path], folder: Path, repeats: int) -> Row:
    def run() -> None:
        result = result_of(arguments, folder)
        assert (result["verdict"], result["basis"]) == ("no-race-found", "traced")

    ours, theirs = take_turns(
        repeats, run, lambda: call([folder / "venv/bin/ptxstress", *arguments], folder)
    )
    share = ratio(ours, theirs)
    against = f"{RELEASE}: {spread(theirs, 's')}"
    name = f"Default `run` on `corpus/`, {name}"
    return Row(name, spread(ours, "s"), against, f"{share:.2f}×", "at most 1×", share <= 1)
