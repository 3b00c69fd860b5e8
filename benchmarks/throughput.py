"""Checked compiles per second, start-up included, against a C program that checks nothing."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import (
    CORPUS,
    Command,
    Row,
    build_bare,
    call,
    ratio,
    result_of,
    spread,
    take_turns,
)
from ptxstress import Settings
from ptxstress.api.job import make_job, open_runner
from ptxstress.model.progress import silent
from ptxstress.stress.plan import Plan
from ptxstress.toolchains.resolve import resolve

COMPILES, THREADS, SEED = 5000, 16, 1


def measure(folder: Path, repeats: int) -> Iterator[Row]:
    yield _against_c(folder, repeats, "22", 0.9)
    yield _against_c(folder, repeats, "14", 0.8)


def _against_c(folder: Path, repeats: int, spec: str, target: float) -> Row:
    toolchain = resolve(spec)
    bare: Command = [build_bare(folder), str(toolchain.library), THREADS, *_same_work(folder, spec)]
    arguments = ["run", "--llvm", spec, "--mode", "threads", "--no-audit", str(CORPUS)]
    arguments += ["--threads", str(THREADS), "--compiles", str(COMPILES), "--seed", str(SEED)]

    def run() -> None:
        result = result_of(arguments, folder)
        assert (result["verdict"], result["modes"][0]["compiles"]) == ("no-race-found", COMPILES)

    ours, theirs = take_turns(repeats, run, lambda: call(bare, folder))
    share = ratio(theirs, ours)
    return Row(
        f"Compiles per second, whole command, LLVM {spec}",
        spread([COMPILES / seconds for seconds in ours], "/s"),
        f"bare C: {spread([COMPILES / seconds for seconds in theirs], '/s')}",
        f"{share:.2f}×",
        f"at least {target}×",
        share >= target,
    )


def _same_work(folder: Path, spec: str) -> list[Path]:
    """Write the order of the run's compiles, then its modules, and return those files."""
    settings = Settings(threads=THREADS, compiles=COMPILES, seed=SEED, validators=("symbols",))
    with open_runner(make_job(CORPUS, spec, settings), resolve(spec), silent) as (runner, _):
        subjects = runner.subjects
    plan = Plan(settings, 1, subjects, 0.0, range(len(subjects)))
    hunting = plan.hunting(THREADS)
    timed = plan.timed("threads", THREADS, COMPILES - hunting.count)
    steps = hunting.steps(0, hunting.count) + timed.steps(0, timed.count)
    contents = [" ".join(str(step.module) for step in steps).encode()]
    contents += [subject.module.data for subject in subjects]
    files = [folder / f"input-{number}" for number in range(len(contents))]
    for file, content in zip(files, contents, strict=True):
        file.write_bytes(content)
    return files
