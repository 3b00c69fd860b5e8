"""Runs the trials that the judgement asks for, until it asks for none."""

import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import lru_cache

from ptxstress.judgement.causes import ONE_THREAD
from ptxstress.judgement.coverage import TIME_FOR_THREADS
from ptxstress.judgement.statistics import (
    ENOUGH_OVERLAP,
    FAILING_REPEATS,
    FIRST_USES,
)
from ptxstress.judgement.verdict import judge
from ptxstress.model.conclusion import Need
from ptxstress.model.evidence import Condition, Setup
from ptxstress.model.settings import mode_label
from ptxstress.model.trial import Step, Trial, sequence
from ptxstress.stress.history import find_history, steps_of
from ptxstress.stress.plan import Plan, deal
from ptxstress.stress.record import Record
from ptxstress.trials.runner import DEATHS, ENDLESS, HANGS, Limit
from ptxstress.trials.tally import Tally

_SECONDS = 60.0
_SECONDS_ONCE_EXPLAINED = 4.0
"""Without ``--time``, each condition may take ``_SECONDS``, or more for slow work. Once a forced
schedule has proved a race, the limit is always ``_SECONDS_ONCE_EXPLAINED``."""
_OVERRUN = 3
"""For slow work, a condition may take this many times its expected duration."""
_CALLS = 6
"""How often one kind of trial may be run again without making progress."""
_SPARE_SECONDS = 5.0
"""Time to spend beyond the least that a verdict takes, for a tighter bound or a higher peak."""
_BATCHES_A_WORKER = 3
"""Forks share their worker's addresses and hash seed, so a test's runs span several workers."""
_MOST_REPEATS = 200
_COMPILES_AN_OVERLAP = 20
_log = logging.getLogger(__name__)


class Needs:
    def __init__(self, record: Record, plan: Plan) -> None:
        self._record, self._runner, self._plan = record, record.runner, plan
        self._repeats: dict[Condition, Trial] = {}
        """The trial of each repeat, kept so that its controls can do the same work."""
        self._calls: Counter[Condition] = Counter()
        self._seconds: defaultdict[Condition, float] = defaultdict(float)
        if plan.settings.compiles:
            record.spent.add(Condition("threads", record.threads))

    def meet(self, only: Collection[Setup] = ()) -> None:
        """Judge the evidence, run the first trial that is needed, and repeat until none is."""
        record = self._record
        while True:
            conclusion = judge(record.evidence())
            needs = [need for need in conclusion.needs if not only or need.condition.setup in only]
            causes = (
                ", ".join(diagnosis.cause for diagnosis in conclusion.diagnoses) or "no failure"
            )
            wanted = ", ".join(need.condition.setup for need in needs) or "nothing"
            _log.info("so far %s (%s); needs %s", conclusion.verdict, causes, wanted)
            if not needs:
                return
            self._take_up(needs[0])

    def _take_up(self, need: Need) -> None:
        """Run one needed trial. Give its condition up after too long without progress."""
        record, condition, start = self._record, need.condition, time.monotonic()
        before = self._progress(need)
        if self._left(need) > 0:
            self._run(need)
        if self._progress(need) > before and not record.located.races:
            self._seconds[condition] = 0
        else:
            self._calls[condition] += 1
            self._seconds[condition] += time.monotonic() - start
        if self._calls[condition] >= _CALLS or self._left(need) <= 0:
            record.spent.add(condition)

    def _progress(self, need: Need) -> int:
        """A measure of progress: a repeat's failed runs, or the evidence from ``threads``."""
        tally = self._record.tallies.get(need.condition, Tally())
        if need.condition.setup == "threads":
            return min(tally.runs, FIRST_USES) + sum(tally.overlapped[m] for m in need.overlapped)
        is_a_repeat = need.condition.setup in ("repeat", "sequence", "in-processes")
        return tally.as_runs().showing(need.faults) if is_a_repeat else 0

    def _left(self, need: Need) -> float:
        """The seconds that a condition may still take."""
        plan, condition = self._plan, need.condition
        if condition.setup == "threads" and plan.settings.time:
            return plan.seconds_left(TIME_FOR_THREADS)
        most = math.inf if plan.settings.time else max(_SECONDS, _OVERRUN * self._expected(need))
        most = _SECONDS_ONCE_EXPLAINED if self._record.located.races else most
        return min(most - self._seconds[condition], plan.seconds_left())

    def _expected(self, need: Need) -> float:
        """The seconds that a need should take. A control is serial or locked, so has one core."""
        if need.condition.setup == "threads":
            return need.seconds
        so_far = self._record.of("threads", "repeat")
        runs = min(need.runs, _MOST_REPEATS) * self._plan.cores or FAILING_REPEATS
        return runs * so_far.seconds / max(1, so_far.runs)

    def _run(self, need: Need) -> None:
        match need.condition.setup:
            case "threads":
                self._top_up(need)
            case "serial":
                self._compare_in_process(need)
            case "alone":
                self._compile_alone(need)
            case "repeat" | "sequence":
                self._repeat(need)
            case "in-processes" | "one-process":
                self._in_processes(need)
            case _:
                self._control(need)

    def _perform(
        self, need: Need, trial: Trial, until: Callable[[Tally], bool] = lambda tally: False
    ) -> None:
        condition = need.condition
        tally, step = self._record.tally(condition), f"control: {condition.setup}"
        if condition.setup == "threads":
            step = mode_label("threads", trial.threads)
        seconds = max(1e-3, self._left(need))
        limit = Limit(seconds, deaths=DEATHS, hangs=HANGS, until=lambda: until(tally))
        self._runner.run(replace(trial, in_process=condition.in_process), step, limit, tally)

    def _until_answered(self, need: Need) -> Callable[[Tally], bool]:
        """A stop condition that asks the judgement, at each new failure, if the need is met."""

        @lru_cache(maxsize=1)
        def is_answered(failures: int) -> bool:
            needs = judge(self._record.evidence()).needs
            return all(each.condition != need.condition for each in needs)

        return lambda tally: is_answered(tally.failures)

    def _top_up(self, need: Need) -> None:
        """Run more of ``threads``, to add overlapped compiles or to get more threads in flight."""
        plan, condition = self._plan, need.condition
        tally, threads = self._record.tally(condition), condition.workers
        # Where a cache on disk has answered most compiles so far, they say nothing of overlap.
        is_rare = tally.total > _COMPILES_AN_OVERLAP * tally.overlapped.total()
        is_rare &= not plan.has_a_disk_cache
        if is_rare and not plan.settings.time and need.seconds > 2 * _SECONDS:
            self._record.spent.add(condition)
            return  # the compiles hardly overlap, and the report says what it would take
        goals = {module: tally.overlapped[module] + n for module, n in need.overlapped.items()}
        costs = plan.costs(goals or need.modules)
        # If no compiles are lacking, the aim is a higher peak, so long compiles are favoured.
        shares = {
            module: costs[module] * need.overlapped.get(module, costs[module]) for module in costs
        }
        batch = plan.batch(threads)
        trial = plan.on_threads(deal(costs, 4 * batch, shares), ENDLESS, threads, batch)
        start, runs, failures = time.monotonic(), tally.runs, tally.failures

        def is_enough(tally: Tally) -> bool:
            if tally.failures > failures or (tally.runs > FIRST_USES and tally.peak < 2):
                return True
            if tally.runs < FIRST_USES or any(tally.overlapped[m] < n for m, n in goals.items()):
                return False
            is_tight = all(tally.overlapped[module] >= ENOUGH_OVERLAP for module in goals)
            is_full = tally.peak >= threads or tally.runs > runs + FIRST_USES
            return (is_tight and is_full) or time.monotonic() - start > _SPARE_SECONDS

        self._perform(need, trial, is_enough)
        if is_enough(tally):
            self._record.spent.add(condition)

    def _compare_in_process(self, need: Need) -> None:
        """Test whether modules that vary between processes give a stable output within one."""
        steps = tuple(map(Step, sorted(need.modules))) * 2
        self._perform(need, Trial((steps,), 2 * len(steps), batch=len(steps)))

    def _compile_alone(self, need: Need) -> None:
        steps = tuple(map(Step, sorted(need.modules)))
        trial = Trial((steps,), need.runs * len(steps), batch=1, respawn=len(steps))

        def have_all_failed(tally: Tally) -> bool:
            return need.modules <= {
                key[0] for key, e in tally.examples.items() if e.observation.failed
            }

        self._perform(need, trial, have_all_failed)

    def _repeat(self, need: Need) -> None:
        """Repeat the failing work until there are enough failures, or they are too rare."""
        condition = need.condition
        if condition not in self._repeats:
            design = self._on_threads if condition.setup == "repeat" else self._in_sequence
            self._repeats[condition] = design(need)
        sightings = self._record.of(in_process=condition.in_process).as_runs()
        runs = max(FIRST_USES, self._record.of("threads").runs)
        patience = min(
            _MOST_REPEATS, FAILING_REPEATS * runs // max(1, sightings.showing(need.faults))
        )
        has_enough = self._until_answered(need)

        def is_hopeless(tally: Tally) -> bool:
            is_clean = not tally.as_runs().showing(need.faults)
            return tally.runs >= (max(FIRST_USES, patience) if is_clean else _MOST_REPEATS)

        trial = replace(self._repeats[condition], count=ENDLESS)
        self._perform(need, trial, lambda tally: has_enough(tally) or is_hopeless(tally))
        if is_hopeless(tally := self._record.tally(condition)) and not has_enough(tally):
            self._record.spent.add(condition)

    def _on_threads(self, need: Need) -> Trial:
        """The repeat on threads: half of it is the failing modules, as others may be the cause."""
        plan, threads = self._plan, max(2, self._record.threads)
        costs = plan.costs()
        if need.condition.in_process:
            costs = plan.costs(self._record.of(in_process=True).compiles)
        if len(costs) > _MOST_REPEATS:
            costs = plan.costs({*need.modules, *sorted(costs, key=costs.__getitem__)[:FIRST_USES]})
        batch = 2 * (need.age + threads)
        length = max(8 * batch, 4 * len(costs))
        least = dict.fromkeys(need.modules, length // 2 // len(need.modules))
        steps = [step for tier in deal(costs, length, None, least) for step in tier]
        trial = plan.on_threads((tuple(steps),), ENDLESS, threads, batch)
        return replace(trial, respawn=_BATCHES_A_WORKER)

    def _in_sequence(self, need: Need) -> Trial:
        """The repeat for a leak: the shortest sequence of compiles that reproduces the failure.

        If none is found, it is the original trial, in batches long enough to reach the failure.
        """
        kind = need.condition.kind
        calm = self._record.of(*ONE_THREAD, in_process=False).examples
        examples = (each for each in calm.values() if each.observation.fault in need.faults)
        example = min(examples, key=lambda each: each.age)
        if example.trial.in_reverse:
            return example.trial
        if history := find_history(self._runner, example, self._plan.deadline()):
            self._record.histories[kind] = history
            return replace(sequence(steps_of(history.earlier, history.module)), respawn=1)
        batch = max(2 * (example.age + 1), self._plan.batch(1))
        return replace(example.trial, batch=batch, respawn=_BATCHES_A_WORKER)

    def _in_processes(self, need: Need) -> None:
        """Run the repeat or control of a race between processes, which all start on one module."""
        [workers] = self._plan.workers("processes")
        modules = [*dict.fromkeys([*sorted(need.modules), *self._plan.own])][:FIRST_USES]
        steps = tuple(Step(module) for module in modules for _ in range(workers))
        trial = Trial((steps,), max(len(steps), workers * self._plan.batch(1)))
        trial = self._repeats.setdefault(Condition("in-processes"), trial)
        tally = self._record.tallies.setdefault(need.condition, Tally(processes_a_run=ENDLESS))
        is_control, end = need.condition.setup == "one-process", time.monotonic() + self._left(need)
        is_answered = self._until_answered(need)
        for _ in range(need.runs if is_control else FIRST_USES):
            if time.monotonic() > end or is_answered(tally):
                return
            self._perform(need, replace(trial, processes=1 if is_control else workers))
        if not (is_control or tally.as_runs().showing(need.faults)):
            self._record.spent.add(need.condition)

    def _control(self, need: Need) -> None:
        """Run the repeat's work without the supposed cause, until it fails in the same way."""
        condition, setup = need.condition, need.condition.setup
        repeat: Setup = "sequence" if setup == "sequence-alone" else "repeat"
        trial = self._repeats[condition._replace(setup=repeat)]
        length = trial.batch or 1
        if trial.in_reverse:
            trial = replace(trial, in_reverse=False, threads=1)
        elif setup == "sequence-alone":
            deck = tuple(tuple(s for s in tier if s.action == "compile") for tier in trial.deck)
            length = length * sum(map(len, deck)) // trial.round_length
            trial = replace(trial, deck=deck, batch=1, respawn=length * (trial.respawn or 1))
            self._record.tallies.setdefault(condition, Tally(processes_a_run=length))
        elif setup == "one-thread":
            trial = replace(trial, threads=1)
        elif setup == "first-use":
            costs = self._plan.costs(self._plan.own)
            trial = replace(trial, warm_up=(min(costs, key=costs.__getitem__),))
        else:
            trial = replace(trial, lock="global" if setup == "emit" else "whole")
        self._perform(need, replace(trial, count=need.runs * length), self._until_answered(need))
