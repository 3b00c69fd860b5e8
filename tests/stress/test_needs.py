"""The trials that follow a failure up, on a simulated compiler that starts no process."""

import time
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import count

from ptxstress.compilers.clock import Emit
from ptxstress.judgement.verdict import judge
from ptxstress.model.evidence import Condition
from ptxstress.model.module import Module
from ptxstress.model.settings import CompileOptions, Settings
from ptxstress.model.trial import Trial
from ptxstress.stress import modes
from ptxstress.stress.needs import Needs
from ptxstress.stress.plan import Plan
from ptxstress.stress.record import Record
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials.checker import Checker
from ptxstress.trials.execute import Done
from ptxstress.trials.runner import Runner, Subject
from ptxstress.worker.stress import Compiled
from tests.support import compilers


@dataclass
class Process:
    number: int
    trial: Trial
    earlier: list[int]

    @property
    def is_threaded(self):
        return self.trial.threads > 1 and self.trial.lock == "none"


class Simulated(Runner):
    """`compile_(module, process)` gives a number for the PTX, or else a message of refusal."""

    def __init__(self, compile_, modules):
        subjects = tuple(
            Subject(Module(f"m{n}", b""), self._ptx(n, 0), 0.001, "", frozenset())
            for n in range(modules)
        )
        toolchain = resolve(compilers.spec(compilers.healthy))
        super().__init__(toolchain, CompileOptions(), subjects, Checker(("symbols",)))
        self.compile, self.numbers = compile_, count(1)

    @staticmethod
    def _ptx(module, value):
        return compilers._ptx(f"m{module}", value).encode()

    def start(self, trial):
        return nullcontext(Jobs(self, trial))

    def report(self, job, process):
        [step] = process.trial.steps(job, job + 1)
        value, now = self.compile(step.module, process), time.monotonic()
        process.earlier.append(step.module)
        output, refusal = None, value if isinstance(value, str) else None
        if value and not refusal:
            output = self._ptx(step.module, value)
        emit = Emit(now, now, process.is_threaded, process.trial.threads)
        is_judged = step.action == "compile"
        return Compiled(job, 0, step.module, is_judged, output, refusal, now, now, 0.0, emit)


class Jobs:
    def __init__(self, runner, trial):
        self.runner, self.trial, self._next = runner, trial, 0

    def run(self, jobs, stop, skip=0):
        batch, first = self.trial.batch, self._next + skip
        self._next = first + jobs
        for job in range(first, self._next):
            is_new = batch and job % batch == 0
            if job > first and (is_new or not batch) and stop():
                return
            if is_new or not hasattr(self, "process"):
                self.process = Process(next(self.runner.numbers), self.trial, [])
            age = len(self.process.earlier)
            yield Done(self.runner.report(job, self.process), job // batch if batch else 0, age)


def in_the_modes(compile_, *only, modules=2):
    runner, settings = Simulated(compile_, modules), Settings(threads=2, seed=1)
    record = Record(runner, 2, only or ("serial", "threads"))
    plan = Plan(settings, 2, runner.subjects, time.monotonic(), untraced=range(modules))
    modes.hunt(record, plan)
    modes.time_modes(record, plan)
    return record, plan


def stressed(compile_, *only, modules=2):
    record, plan = in_the_modes(compile_, *only, modules=modules)
    Needs(record, plan).meet()
    return record, judge(record.evidence())


def test_a_leak_that_only_the_mode_processes_met_is_followed_up():
    _, found = stressed(lambda module, process: int(module and 0 in process.earlier), "processes")
    assert found.verdict == "state-leak"


def test_a_second_kind_of_leak_that_only_a_repeat_met_is_followed_up():
    def leaks(module, process):
        is_repeat = process.trial.respawn == 1 and process.earlier
        if is_repeat and process.number % 2:
            return "stale entry"
        return int(module and 0 in process.earlier)

    _, found = stressed(leaks, "serial")
    kinds = {f.kind for each in found.diagnoses if each.cause == "leak" for f in each.faults}
    assert kinds == {"different", "rejected"}


def test_a_race_between_processes_is_repeated_on_the_module_that_failed():
    def collides(module, process):
        return int(module == 24 and process.trial.processes > 1)

    _, found = stressed(collides, "serial", "processes", modules=25)
    assert (found.verdict, found.lock_scope) == ("lock-needed", "machine")


def test_an_output_that_varies_does_not_cut_the_repeats_of_a_rare_race_short():
    def varies(module, process):
        if module:
            return process.number
        return "raced" if process.is_threaded and process.number % 15 == 0 else 0

    record, found = stressed(varies)
    assert found.verdict == "lock-needed"
    assert len(record.tallies[Condition("repeat")].runs_with[0, "rejected"]) == 5


def test_a_process_grows_old_even_if_an_output_varies():
    def fails_late(module, process):
        if process.is_threaded and len(process.earlier) == 500:
            return "full table"
        return module and process.number

    record, _ = in_the_modes(fails_late)
    assert record.of("threads").outcomes["rejected"] == 1
