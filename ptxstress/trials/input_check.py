"""Finds out whether a user's function really compiles what it is given.

A function that answers from a cache, or ignores its input, looks thread-safe even if its compiler
is not. So one process compiles a decoy module, and then every module three times: once with a
unique comment (*salted*), and twice as it is. A repeat that takes a tenth of the time came from a
cache. If tracing works, ``explore.caches`` decides that from the recording instead.

The same outputs show which generated names count up from one compile to the next.
"""

import itertools
import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Literal

from ptxstress.compilers.registry import abilities
from ptxstress.inputs.modules import probes
from ptxstress.judgement import caching
from ptxstress.judgement.caching import Cost
from ptxstress.model.module import Module, is_bitcode
from ptxstress.model.trial import Step, Trial
from ptxstress.ptx import counters
from ptxstress.ptx.baseline import are_alike
from ptxstress.trials.baseline import despite_forks
from ptxstress.trials.execute import Done, Workload, execute
from ptxstress.trials.preflight import first_use
from ptxstress.trials.runner import Runner, Subject
from ptxstress.worker.stress import Compiled

Turn = Literal["salted", "salted again", "plain", "plain again", "plain once more"]
Reports = Mapping[tuple[Turn, int], Compiled]
"""The compiles of one process that gave an output, by their turn and their module's index."""
Seconds = Mapping[tuple[Turn, int], float]

_PLAIN: tuple[Turn, ...] = "salted", "plain", "plain again"
_SALTED: tuple[Turn, ...] = "salted", "salted again"
_THRICE: tuple[Turn, ...] = "plain", "plain again", "plain once more"
_DECOY = -1
_QUICKEST, _SLOWEST = 100, 3
"""In a large corpus, only so many modules at each end are checked."""
_NOISE_SECONDS = 2.5e-4
_LOOKS = 3
_SECONDS_TIMED_AGAIN = 1.5
_log = logging.getLogger(__name__)


def with_inputs_checked(runner: Runner) -> Runner:
    """For user code, return a runner updated with its caches, name counters and libraries."""
    if not abilities(runner.toolchain).is_users_code:
        return runner
    runner.progress("looking for a cache", 0, None)
    toolchain, output = first_use(runner.toolchain, runner.options, runner.subjects[0].module)
    runner = despite_forks(runner.on(runner.subjects, toolchain), output)
    by_time = sorted(range(len(runner.subjects)), key=lambda n: runner.subjects[n].seconds)
    chosen = by_time[:_QUICKEST] + by_time[_QUICKEST:][-_SLOWEST:]
    reports = _compile(runner, chosen, _PLAIN)
    runner = runner.on(runner.subjects, counters=_counters(runner, chosen, reports))
    return runner.on(_checked(runner, chosen, reports))


def _checked(runner: Runner, chosen: Sequence[int], reports: Reports) -> tuple[Subject, ...]:
    """The runner's subjects, salted where that leaves the PTX alone, and each with its source."""
    subjects = runner.subjects
    if _ignores_input(runner, reports):
        return tuple(replace(subject, source="constant") for subject in subjects)
    # Salting changes the PTX if, for example, names are made from a hash of the input.
    salts = any(
        _is_same(runner, reports.get(("salted", n)), reports.get(("plain", n))) for n in chosen
    )
    salted = {n for n, subject in enumerate(subjects) if salts and _is_text(subject.module)}
    seconds = _least_seconds(runner, chosen, _PLAIN, reports)
    cached = _cached(runner, seconds, ("salted", "plain"), "plain again") - salted
    # A cache that ignores comments has already answered a module's first plain compile.
    if salted and _cached(runner, seconds, ("salted",), "plain"):
        seconds = _least_seconds(runner, chosen, _SALTED, _compile(runner, chosen, _SALTED))
        cached |= _cached(runner, seconds, ("salted",), "salted again")
    _log.info("input check: %d modules salted, %d cached even so", len(salted), len(cached))
    return tuple(
        replace(
            subject,
            module=replace(subject.module, salted=n in salted),
            source="cache" if n in cached else "compile",
        )
        for n, subject in enumerate(subjects)
    )


def _is_text(module: Module) -> bool:
    return module.is_ir and not is_bitcode(module.data)


def _module(runner: Runner, number: int) -> Module:
    if number != _DECOY:
        return runner.subjects[number].module
    decoy = probes()[0] if runner.subjects[0].module.is_ir else Module("", b"", is_ir=False)
    return replace(decoy, data=decoy.data + b"\n")


def _compile(runner: Runner, chosen: Sequence[int], turns: Sequence[Turn]) -> Reports:
    """In a new process, compile the decoy, which pays for the set-up, and then each turn."""
    jobs: list[tuple[Turn, int]] = [("plain", _DECOY)]
    jobs += [
        (turn, n)
        for turn, n in itertools.product(turns, chosen)
        if turn not in _SALTED or _is_text(_module(runner, n))
    ]
    modules = tuple(replace(_module(runner, n), salted=turn in _SALTED) for turn, n in jobs)
    count, patience = len(jobs), max(map(runner.patience, chosen))
    workload = Workload(
        runner.toolchain, runner.options, modules, (None,) * count, (patience,) * count
    )
    with closing(execute(workload, Trial((tuple(map(Step, range(count))),), count))) as events:
        reports = (event.report for event in events if isinstance(event, Done))
        return {jobs[report.job]: report for report in reports if report.output}


def _counters(runner: Runner, chosen: Sequence[int], reports: Reports) -> tuple[str, ...]:
    """Patterns for the numbers in names that go up from one serial compile to the next."""
    series = {n: [runner.subjects[n].ptx, *_texts(reports, n)] for n in chosen}
    # If nothing had counted yet, a module's first output is its baseline, and one more is needed.
    if short := [n for n, its in series.items() if its[1:2] == its[:1] != its[-1:]]:
        more = _compile(runner, short, _THRICE)
        series |= {n: _texts(more, n) or series[n] for n in short}
    found: list[str] = []
    for texts in series.values():
        if len(set(texts)) == len(_THRICE):
            found += counters.of(texts, (*runner.ignore_names, *found))
    repeated = (texts for texts in series.values() if found and texts[1:])
    steady = counters.steady_names(repeated, tuple(found))
    return tuple(counters.sparing(pattern, steady) for pattern in found)


def _texts(reports: Reports, module: int) -> list[str]:
    return [_text(reports[turn, module]) for turn in _THRICE if (turn, module) in reports]


def _text(report: Compiled) -> str:
    return (report.output or b"").decode(errors="replace")


def _is_same(runner: Runner, one: Compiled | None, other: Compiled | None) -> bool:
    if not (one and other):
        return False
    return are_alike([_text(one), _text(other)], runner.ignore_names)


def _ignores_input(runner: Runner, reports: Reports) -> bool:
    by_input = {_module(runner, n).data.strip(): report for (_, n), report in reports.items()}
    if len(by_input) < 2:
        return False
    first, *rest = by_input.values()
    return all(report.output == first.output for report in rest) or (
        not runner.ignore_names and all(_is_same(runner, first, report) for report in rest)
    )


def _least_seconds(
    runner: Runner, chosen: Sequence[int], turns: Sequence[Turn], reports: Reports
) -> Seconds:
    """Each compile's least time in ``reports`` and in further processes.

    A delay on a busy machine can fake a cache or hide one, but only for a quick module, and it does
    not come every time. So the quick modules are timed again. If the first module may have paid for
    the set-up, the second is timed with it, and the two take turns at going first.
    """
    seconds = {job: report.end - report.start for job, report in reports.items()}
    slowest = {n: max(seconds.get((turn, n), 0) for turn in turns) for n in chosen}
    by_time = sorted(chosen, key=slowest.__getitem__)
    totals = zip(by_time, itertools.accumulate(map(slowest.__getitem__, by_time)), strict=True)
    doubtful = {n for n, total in totals if total < _SECONDS_TIMED_AGAIN}
    if Cost(slowest[chosen[0]], seconds.get((turns[-1], chosen[0]), math.inf)).drops():
        doubtful.update(chosen[:2])
    again = [n for n in chosen if n in doubtful]
    for _ in range(_LOOKS - 1 if again else 0):
        again.reverse()
        for job, report in _compile(runner, again, turns).items():
            seconds[job] = min(seconds.get(job, math.inf), report.end - report.start)
    return seconds


def _cached(runner: Runner, seconds: Seconds, firsts: Sequence[Turn], repeat: Turn) -> set[int]:
    """The modules that a cache answers in the turn ``repeat``. Any of the turns ``firsts`` may be
    the real compile, since a cache that outlasts the process already holds the plain modules."""
    costs = {
        n: Cost(max(seconds.get((first, n), 0) for first in firsts), each)
        for (turn, n), each in seconds.items()
        if turn == repeat and n != _DECOY and any((first, n) in seconds for first in firsts)
    }
    return caching.cached(costs, range(len(runner.subjects)), _NOISE_SECONDS)
