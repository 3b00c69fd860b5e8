"""The order of a program's runs."""

import math
from dataclasses import replace
from functools import partial

from ptxstress.explore.durations import announce_duration
from ptxstress.judgement.coverage import TIME_FOR_THREADS
from ptxstress.judgement.statistics import ENOUGH_OVERLAP, ENOUGH_OVERLAP_EACH, FIRST_USES
from ptxstress.model.evidence import Condition, Setup
from ptxstress.model.settings import LOCK_SCOPES, mode_label
from ptxstress.programs.runner import ProgramRunner
from ptxstress.stress.needs import Needs
from ptxstress.stress.plan import Plan
from ptxstress.stress.record import Record
from ptxstress.trials.runner import ENDLESS, HANGS, Limit
from ptxstress.trials.tally import Tally
from ptxstress.worker.time_limit import last_moment, time_limit

IMPOSSIBLE: frozenset[Setup] = frozenset({"serial", "sequence", "sequence-alone", *LOCK_SCOPES})
"""Stress cannot add a lock or a warm-up to a program, or change the order of its compiles."""
_CONTROL_RUNS = 3
_FAILING_RUNS = 3
_RUNS = ENOUGH_OVERLAP
"""The default number of runs. A race that spoils 1 run in 30 is then missed 1 time in 25,000."""
_SECONDS, _SECONDS_AFTER_A_SEARCH, _SECONDS_AFTER_A_PROOF = 120.0, 5.0, 1.0
"""Time limits for those runs: by default, after a complete search, and after a proved race."""


def gather(record: Record, runner: ProgramRunner, plan: Plan, runs: int | None) -> None:
    """Run the serial controls, the search, each thread count, and what the judgement asks for."""
    settings = plan.settings
    levels = [count for count in settings.levels if count > 1]
    with time_limit(last_moment(plan.started, settings.time)):
        limit = Limit(deadline=plan.deadline(TIME_FOR_THREADS / 2), hangs=HANGS)
        serial = record.tally(Condition("serial", 1))
        runner.run(runner.runs(_CONTROL_RUNS, 1), "serial", limit, serial)
        for threads in levels:
            runner.prepare_for(threads)
        record.works_in_processes = runner.has_processes_at_work
        record.changed_by_threads = tuple(sorted(runner.changed_by_threads))
    is_traced = settings.audit and bool(levels)
    if not settings.time:
        each = sum(subject.seconds for subject in runner.subjects)
        stress = each * runs if runs else max(min(each * _RUNS, _SECONDS), each * _fewest(runner))
        announce_duration(runner, len(levels) * stress, is_traced)
    if is_traced:
        record.search(*plan.seconds_for_tracing(), settings.first_race)
    with time_limit(last_moment(plan.started, settings.time)):
        for left, threads in zip(range(len(levels), 0, -1), levels, strict=True):
            _stress(record, runner, plan, runs, threads, left)
        if record.located.follows_order:  # the judgement follows this up like any other leak
            trial = replace(runner.runs(1, levels[-1]), in_reverse=True)
            runner.run(trial, "jobs in reverse", Limit(), serial)
            record.impossible -= {"sequence", "sequence-alone"}
        Needs(record, plan).meet()


def _fewest(runner: ProgramRunner) -> int:
    """The number of overlapped runs that a verdict from stress needs."""
    return max(ENOUGH_OVERLAP_EACH, math.ceil(ENOUGH_OVERLAP / len(runner.subjects)))


def _stress(
    record: Record, runner: ProgramRunner, plan: Plan, runs: int | None, threads: int, left: int
) -> None:
    tally = record.tally(condition := Condition("threads", threads))
    record.spent.add(condition)
    limit = Limit() if runs else Limit(hangs=HANGS, until=partial(_is_settled, tally))
    if record.located.races and not runs:
        limit = replace(limit, seconds=_SECONDS_AFTER_A_PROOF)
    elif plan.settings.time:
        limit = replace(limit, seconds=plan.seconds_left(TIME_FOR_THREADS) / left)
    elif record.evidence().trace.is_whole and not runs:
        limit = replace(limit, seconds=_SECONDS_AFTER_A_SEARCH)
    elif not runs:
        fewest = _fewest(runner) * len(runner.subjects)

        def is_enough() -> bool:
            return _is_settled(tally) or (
                tally.overlapped.total() >= fewest and tally.seconds > _SECONDS
            )

        limit = replace(limit, until=is_enough)
    count = runs or (ENDLESS if plan.settings.time else _RUNS)
    if limit.seconds <= 0:  # the first run has been made already, and only needs to be judged
        count, limit = 1, Limit()
    runner.run(runner.runs(count, threads), mode_label("threads", threads), limit, tally)


def _is_settled(tally: Tally) -> bool:
    """Whether to stop early: enough runs have failed, or two threads never work at once."""
    failures = [
        each.observation.fault for each in tally.examples.values() if each.observation.failed
    ]
    is_alone = tally.runs >= FIRST_USES and tally.peak < 2
    return is_alone or tally.as_runs().showing(failures) >= _FAILING_RUNS
