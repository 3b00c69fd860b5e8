"""Compiles per second, and the speed-up reported, against a C program that checks nothing."""

import os
from collections.abc import Iterator, Sequence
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
from ptxstress.api.job import make_job, open_runner, optimised
from ptxstress.model.progress import silent
from ptxstress.model.trial import Step
from ptxstress.stress.plan import Plan
from ptxstress.toolchains.resolve import resolve

COMPILES, THREADS, SEED = 20_000, len(os.sched_getaffinity(0)), 1
"""With no more threads than cores, no thread switches are provoked."""
_ROUNDS_TIMED = 3
_MORE_TURNS = 3
"""The timed part lasts a second or two, so one slow spell can spoil a turn."""
_RUN: Command = ["run", "--no-audit", "--threads", THREADS, "--seed", SEED, CORPUS]


def measure(folder: Path, repeats: int) -> Iterator[Row]:
    for spec in ("22", "14"):
        plan = _plan(spec)
        yield _whole_command(folder, repeats, spec, plan)
        if spec == "22":
            yield from _timed_part(folder, _MORE_TURNS * repeats, spec, plan)


def _plan(spec: str) -> Plan:
    settings = Settings(threads=THREADS, compiles=COMPILES, seed=SEED, validators=("symbols",))
    job, toolchain = make_job(CORPUS, spec, settings), resolve(spec)
    with open_runner(job, toolchain, silent, optimised(job, toolchain)) as (runner, _):
        return Plan(settings, THREADS, runner.subjects, 0.0, range(len(runner.subjects)))


def _whole_command(folder: Path, repeats: int, spec: str, plan: Plan) -> Row:
    hunting = plan.hunting(THREADS)
    timed = plan.timed("threads", THREADS, COMPILES - hunting.count)
    steps = hunting.steps(0, hunting.count) + timed.steps(0, timed.count)
    bare = _bare(folder, spec, plan, steps, THREADS)

    def run() -> None:
        result = result_of(
            [*_RUN, "--llvm", spec, "--mode", "threads", "--compiles", COMPILES], folder
        )
        assert (result["verdict"], result["modes"][0]["compiles"]) == ("no-race-found", COMPILES)

    ours, theirs = take_turns(repeats, run, lambda: call(bare, folder))
    share = ratio(theirs, ours)
    return Row(
        f"Compiles per second, whole command, {COMPILES:,} compiles, LLVM {spec}",
        spread([COMPILES / seconds for seconds in ours], "/s"),
        f"bare C: {spread([COMPILES / seconds for seconds in theirs], '/s')}",
        f"{share:.2f}×",
        "at least 0.9×",
        share >= 0.9,
    )


def _timed_part(folder: Path, repeats: int, spec: str, plan: Plan) -> Iterator[Row]:
    steps = _ROUNDS_TIMED * list(plan.timed_deck()[-1])
    many, one = (_bare(folder, spec, plan, steps, threads) for threads in (THREADS, 1))
    reported: list[float] = []
    rates: list[float] = []

    def run() -> None:
        modes: Command = ["--mode", "serial", "--mode", "threads", "--compiles", 700]
        threads = result_of([*_RUN, "--llvm", spec, *modes], folder)["modes"][1]
        reported.append(threads["speedup"])
        rates.append(threads["timed_per_second"])

    _, slow, fast = take_turns(repeats, run, lambda: call(one, folder), lambda: call(many, folder))
    bare_rates = [len(steps) / seconds for seconds in fast]
    share = ratio(rates, bare_rates)
    yield Row(
        f"Compiles per second, timed part alone, LLVM {spec}",
        spread(rates, "/s"),
        f"bare C: {spread(bare_rates, '/s')}",
        f"{share:.2f}×",
        "at least 0.9×",
        share >= 0.9,
    )
    theirs = [serial / threaded for serial, threaded in zip(slow, fast, strict=True)]
    share = ratio(reported, theirs)
    yield Row(
        f"Speed-up reported for `threads`, LLVM {spec}",
        spread(reported, "×"),
        f"bare C: {spread(theirs, '×')}",
        f"{share:.2f}×",
        "0.9× to 1.1×",
        0.9 <= share <= 1.1,
    )


def _bare(folder: Path, spec: str, plan: Plan, steps: Sequence[Step], threads: int) -> Command:
    """Write the order of the compiles and their modules, and return the command that does them."""
    order = folder / f"order-{len(steps)}"
    order.write_text(" ".join(str(step.module) for step in steps))
    files = []
    for number, subject in enumerate(plan.subjects):
        files.append(folder / f"input-{number}{'.O2' if subject.module.passes else ''}")
        files[-1].write_bytes(subject.module.data)
    return [build_bare(folder), str(resolve(spec).library), threads, order, *files]
