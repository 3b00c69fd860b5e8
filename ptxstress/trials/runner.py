"""Runs any trial on a toolchain, and classifies each output against its validated baseline."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Protocol

from ptxstress.judgement import weighing
from ptxstress.judgement.statistics import ALONE_PROCESSES
from ptxstress.model.diagnostics import Diagnostic, errors
from ptxstress.model.faults import Runs
from ptxstress.model.launch import Launch
from ptxstress.model.module import Module
from ptxstress.model.progress import Progress, silent
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.trial import Step, Trial
from ptxstress.trials import classifier
from ptxstress.trials.checker import Checker
from ptxstress.trials.classifier import Classifier, Observation
from ptxstress.trials.execute import Done, Execution, Lost, Stop, Workload
from ptxstress.trials.full_caches import Files
from ptxstress.trials.tally import Example, Tally
from ptxstress.worker import machine

DEATHS = 25
HANGS = 2
"""A trial with no budget from the user ends after this many crashes or hangs, which are slow."""
ENDLESS = 10**12

_LEAST_PATIENCE = 10.0
PATIENCE_FACTOR = 30
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Subject:
    """A module that compiled, first in its process, to valid PTX."""

    module: Module
    baseline: bytes = field(repr=False)
    seconds: float
    text: str = field(repr=False)
    """The IR as text, for bitcode too; empty where nothing could read it."""
    features: frozenset[str]
    remarks: tuple[Diagnostic, ...] = ()
    """What validators said of the baseline: an error only if a function became a kernel."""
    source: Literal["compile", "cache", "constant"] = "compile"
    """``cache`` if a cache always answers its repeats; ``constant`` if the input is ignored."""
    survives_fork: bool = True
    """False if the baselines had to come from newly started processes."""

    @property
    def ptx(self) -> str:
        return self.baseline.decode(errors="replace")


@dataclass(frozen=True)
class Limit:
    """When a trial ends before its count is reached."""

    seconds: float = math.inf
    at_least: int = 0
    """Compiles to do even when ``seconds`` have passed."""
    deadline: float = math.inf
    """A time of the monotonic clock that not even ``at_least`` overrides."""
    deaths: float = math.inf
    hangs: float = math.inf
    until: Callable[[], bool] = lambda: False
    """A stop condition. Unlike the other limits, it lets a batch that is under way finish."""

    def is_dying(self, tally: Tally, deaths: int = 0, hangs: int = 0) -> bool:
        """Whether the tally has too many crashes or hangs beyond ``deaths`` and ``hangs``."""
        return tally.deaths - deaths >= self.deaths or tally.outcomes["hung"] - hangs >= self.hangs


NO_LIMIT = Limit()


class Jobs(Protocol):
    """A trial that has been started: ``execute.Execution``, or the runs of a program."""

    trial: Trial

    def run(self, jobs: int, stop: Callable[[], Stop], skip: int = 0) -> Iterator[Done | Lost]: ...


class Runner:
    """Runs trials. Steps and observations identify a module by its index in ``subjects``."""

    folder: str | None = None
    """For a program, where it is started."""
    launch: Launch | None = None
    """For a program, how to start it for tracing."""
    files = Files()
    is_only_for_threads = False
    """See ``Job.is_only_for_threads``."""
    has_a_disk_cache = False
    """If so, only each thread's first compile in a process is sure to miss the cache."""

    def __init__(
        self,
        toolchain: Toolchain,
        options: CompileOptions,
        subjects: tuple[Subject, ...],
        checker: Checker,
        timeout: float | None = None,
        progress: Progress = silent,
        ignore_names: tuple[str, ...] = (),
    ) -> None:
        if not all(subject.survives_fork for subject in subjects):
            toolchain = replace(toolchain, survives_fork=False)
        self.toolchain, self.options, self.subjects = toolchain, options, subjects
        self.checker, self.timeout, self.progress = checker, timeout, progress
        self.ignore_names = ignore_names
        self.classifier = Classifier(
            [subject.ptx for subject in subjects],
            [{error.validator for error in errors(subject.remarks)} for subject in subjects],
            checker,
            ignore_names,
        )
        self.least_patience = _LEAST_PATIENCE
        self.on_fault: Callable[[Example], None] = lambda example: None
        """Called when a tally meets a module and kind of fault for the first time."""
        self._alone: dict[int, Runs] = {}

    def on(
        self,
        subjects: tuple[Subject, ...],
        toolchain: Toolchain | None = None,
        counters: tuple[str, ...] = (),
    ) -> "Runner":
        """A runner like this one, for other subjects. It also ignores the ``counters`` in names."""
        toolchain, names = toolchain or self.toolchain, (*self.ignore_names, *counters)
        other = Runner(
            toolchain, self.options, subjects, self.checker, self.timeout, self.progress, names
        )
        other.files = self.files
        return other

    @property
    def ignores_input(self) -> bool:
        """Whether the compiler gives the same PTX for different inputs."""
        return any(subject.source == "constant" for subject in self.subjects)

    @cached_property
    def crowding(self) -> float:
        """The factor by which other work on the machine slows a thread, measured on first use."""
        return machine.crowding()

    def exceeds(self, seconds: float, limit: float) -> bool:
        """Whether what took ``seconds`` would be over ``limit`` even on an idle machine. A limit on
        what is tested must use this, or a busy machine would test less."""
        return seconds > limit and seconds > limit * self.crowding

    def patience(self, module: int) -> float:
        """The seconds after which a compile of this module, on a core of its own, has hung."""
        seconds = self.subjects[module].seconds
        return self.timeout or max(self.least_patience, PATIENCE_FACTOR * seconds)

    def start(self, trial: Trial) -> AbstractContextManager[Jobs]:
        workload = Workload(
            self.toolchain,
            self.options,
            tuple(subject.module for subject in self.subjects),
            tuple(subject.baseline for subject in self.subjects),
            tuple(map(self.patience, range(len(self.subjects)))),
        )
        return Execution(workload, trial)

    def run(
        self, trial: Trial, step: str, limit: Limit = NO_LIMIT, tally: Tally | None = None
    ) -> Tally:
        """Run a trial under the progress label ``step``.

        Pass a ``tally`` to add to it, or to keep the counts if the run is interrupted.
        """
        tally = Tally() if tally is None else tally
        tally.begin_trial()
        self.classifier.begin_trial()
        before = tally.total, tally.runs, tally.failures, time.monotonic()
        stop = self.stop_rule(trial, step, limit, tally)
        with self.start(trial) as jobs:
            for event in jobs.run(trial.count, stop):
                self.count(event, trial, tally)
        after = tally.total, tally.runs, tally.failures, time.monotonic()
        _log.info(
            "%s: %d compiles in %d runs, %d failed, %.2f s",
            step,
            *(now - then for now, then in zip(after, before, strict=True)),
        )
        return tally

    def stop_rule(self, trial: Trial, step: str, limit: Limit, tally: Tally) -> Callable[[], Stop]:
        """A function that shows the progress, and says whether ``limit`` is reached."""
        start, before = time.monotonic(), tally.total
        deaths, hangs = tally.deaths, tally.outcomes["hung"]

        def stop() -> Stop:
            now, done = time.monotonic(), tally.total - before
            share_of_time = min((now - start) / limit.seconds, done / (limit.at_least or 1))
            self.progress(step, min(1.0, max(done / trial.count, share_of_time)), 1.0)
            is_over = (
                share_of_time >= 1 or now >= limit.deadline or limit.is_dying(tally, deaths, hangs)
            )
            return "now" if is_over else "after-batch" if limit.until() else None

        return stop

    def count(self, event: Done | Lost, trial: Trial, tally: Tally) -> None:
        """Classify one event of a trial, and add it to ``tally``."""
        if isinstance(event, Lost):
            # A worker can die between compiles; the trial's first module then stands for it.
            in_flight = event.modules or (trial.round(0)[0].module,)
            seen, report = classifier.of_death(event.death, in_flight), None
            job = event.jobs[0] if event.jobs else 0
        elif (report := event.report).judged:
            seen, job = self.observe(report.module, report.output, report.refusal), report.job
            if seen.failed:
                seen = seen.with_details(report.traceback, event.stderr)
            is_first = job % (trial.batch or ENDLESS) < trial.threads
            is_evidence = is_first or not self.has_a_disk_cache
            if trial.in_process:
                process = id(tally), tally.run_of(event.process)
                is_evidence &= self.classifier.has_met(seen.module, process)
                seen = self.classifier.within(seen, process)
            if report.emit and not is_evidence:
                report = report._replace(emit=report.emit._replace(overlapped=False))
        else:
            return
        example = Example(seen, trial, job, event.process, event.age)
        is_new = seen.outcome != "identical" and (seen.module, seen.kind) not in tally.faults
        tally.add(example, report)
        if is_new:
            self.on_fault(example)

    def varies_alone(self, module: int) -> bool:
        """Whether the module's output changes by itself, measured when first asked."""
        if module not in self._alone:
            trial = Trial(((Step(module),),), ALONE_PROCESSES, batch=1, respawn=1)
            tally = Tally()
            limit = Limit(until=lambda: weighing.varies_alone(tally.as_runs(), module))
            self._alone[module] = self.run(trial, "control: alone", limit, tally).as_runs()
        return weighing.varies_alone(self._alone[module], module)

    def observe(self, module: int, output: bytes | None, refusal: str | None = None) -> Observation:
        """Classify one compile. No ``output`` and no ``refusal`` means the baseline's own bytes."""
        if refusal is not None:
            return classifier.of_refusal(module, refusal)
        if output is None:
            return Observation(module, "identical", "identical")
        return self.classifier.observe(module, output)
