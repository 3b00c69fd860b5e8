"""The order of a program's runs."""

import math
from dataclasses import replace
from functools import partial

from ptxstress.judgement.coverage import TIME_FOR_THREADS
from ptxstress.judgement.statistics import ENOUGH_OVERLAP, ENOUGH_OVERLAP_EACH, FIRST_USES
from ptxstress.model.evidence import Condition, Setup
from ptxstress.model.progress import announce
from ptxstress.model.settings import LOCK_SCOPES, mode_label
from ptxstress.programs.runner import ProgramRunner
from ptxstress.stress.needs import Needs
from ptxstress.stress.plan import Plan
from ptxstress.stress.record import Record
from ptxstress.trials.runner import ENDLESS, HANGS, Limit
from ptxstress.trials.tally import Tally

IMPOSSIBLE: frozenset[Setup] = frozenset({"serial", "sequence", "sequence-alone", *LOCK_SCOPES})
"""Nothing can be put between a program's compiles: no lock, no warm-up, no other order."""
_CONTROL_RUNS = 3
_FAILING_RUNS = 3


def gather(record: Record, runner: ProgramRunner, plan: Plan, runs: int | None) -> None:
    """A few runs with one thread, then many with each count, then what the judgement asks for."""
    levels = [count for count in plan.settings.levels if count > 1]
    enough = max(ENOUGH_OVERLAP_EACH, math.ceil(ENOUGH_OVERLAP / len(runner.subjects)))
    if not plan.settings.time:
        each = sum(subject.seconds for subject in runner.subjects)
        announce(runner.progress, each * (_CONTROL_RUNS + len(levels) * (runs or enough)))
    limit = Limit(deadline=plan.deadline(TIME_FOR_THREADS / 2), hangs=HANGS)
    runner.run(runner.runs(_CONTROL_RUNS, 1), "serial", limit, record.tally(Condition("serial", 1)))
    for left, threads in zip(range(len(levels), 0, -1), levels, strict=True):
        tally = record.tally(condition := Condition("threads", threads))
        record.spent.add(condition)
        limit = Limit() if runs else Limit(hangs=HANGS, until=partial(_is_settled, tally))
        if plan.settings.time:
            limit = replace(limit, seconds=plan.seconds_left(TIME_FOR_THREADS) / left)
        if limit.seconds > 0:
            trial = runner.runs(runs or (ENDLESS if plan.settings.time else enough), threads)
            runner.run(trial, mode_label("threads", threads), limit, tally)
    Needs(record, plan).meet()


def _is_settled(tally: Tally) -> bool:
    """Whether the suspects are known, or no second thread ever comes."""
    failures = [
        each.observation.fault for each in tally.examples.values() if each.observation.failed
    ]
    is_alone = tally.runs >= FIRST_USES and tally.peak < 2
    return is_alone or tally.as_runs().showing(failures) >= _FAILING_RUNS
