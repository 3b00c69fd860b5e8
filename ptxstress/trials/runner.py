"""A toolchain with validated baselines, on which any trial can be run and judged."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field

from ptxstress.judgement import weighing
from ptxstress.model.diagnostics import Diagnostic
from ptxstress.model.faults import Runs
from ptxstress.model.module import Module
from ptxstress.model.progress import Progress, silent
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.trial import Step, Trial
from ptxstress.ptx.baseline import Baseline
from ptxstress.trials import classifier
from ptxstress.trials.checker import Checker, errors
from ptxstress.trials.classifier import Classifier, Observation
from ptxstress.trials.execute import Done, Lost, Workload, execute
from ptxstress.trials.tally import Example, Tally

_ALONE_PROCESSES = 8
_LEAST_PATIENCE = 10.0
_PATIENCE_FACTOR = 30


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


NO_LIMIT = Limit()


class Runner:
    """Steps and observations give a module as its index in ``subjects``."""

    def __init__(
        self,
        toolchain: Toolchain,
        options: CompileOptions,
        subjects: tuple[Subject, ...],
        checker: Checker,
        timeout: float | None = None,
        progress: Progress = silent,
    ) -> None:
        self.toolchain, self.options, self.subjects = toolchain, options, subjects
        self.checker, self.timeout, self.progress = checker, timeout, progress
        self.classifier = Classifier(
            [Baseline(subject.ptx) for subject in subjects],
            [{error.validator for error in errors(subject.remarks)} for subject in subjects],
            checker,
        )
        self._alone: dict[int, Runs] = {}
        self.least_patience = _LEAST_PATIENCE
        self.on_fault: Callable[[Example], None] = lambda example: None
        """Called when a tally meets a module and kind of fault for the first time."""

    def patience(self, module: int) -> float:
        """The seconds after which a compile of this module, on a core of its own, has hung."""
        seconds = self.subjects[module].seconds
        return self.timeout or max(self.least_patience, _PATIENCE_FACTOR * seconds)

    def run(
        self, trial: Trial, step: str, limit: Limit = NO_LIMIT, tally: Tally | None = None
    ) -> Tally:
        """Run a trial under the progress label ``step``.

        Pass a ``tally`` to add to it, or to keep the counts if the run is interrupted.
        """
        tally = Tally() if tally is None else tally
        tally.begin(trial)
        enough = self._stop_rule(trial, step, limit, tally)
        workload = Workload(
            self.toolchain,
            self.options,
            tuple(subject.module for subject in self.subjects),
            tuple(subject.baseline for subject in self.subjects),
            tuple(map(self.patience, range(len(self.subjects)))),
        )
        with closing(execute(workload, trial, enough)) as events:
            for event in events:
                self._count(event, trial, tally)
        return tally

    def _stop_rule(self, trial: Trial, step: str, limit: Limit, tally: Tally) -> Callable[[], bool]:
        start, before = time.monotonic(), tally.total
        deaths, hangs = tally.deaths, tally.outcomes["hung"]

        def enough() -> bool:
            now, done = time.monotonic(), tally.total - before
            share_of_time = min((now - start) / limit.seconds, done / (limit.at_least or 1))
            self.progress(step, min(1.0, max(done / trial.count, share_of_time)), 1.0)
            return (
                share_of_time >= 1
                or now >= limit.deadline
                or tally.deaths - deaths >= limit.deaths
                or tally.outcomes["hung"] - hangs >= limit.hangs
                or limit.until()
            )

        return enough

    def _count(self, event: Done | Lost, trial: Trial, tally: Tally) -> None:
        if isinstance(event, Lost):
            # A worker can die between compiles; the trial's first module then stands for it.
            in_flight = event.modules or (trial.round(0)[0].module,)
            seen, report = classifier.of_death(event.death, in_flight), None
            job = event.jobs[0] if event.jobs else 0
        elif (report := event.report).judged:
            seen, job = self.observe(report.module, report.output, report.refusal), report.job
        else:
            return
        example = Example(seen, trial, job, event.age)
        is_new = seen.outcome != "identical" and (seen.module, seen.kind) not in tally.faults
        tally.add(example, report)
        if is_new:
            self.on_fault(example)

    def varies_alone(self, module: int) -> bool:
        """Whether the module's output changes by itself, measured when first asked."""
        if module not in self._alone:
            trial = Trial(((Step(module),),), _ALONE_PROCESSES, batch=1, respawn=1)
            tally = self.run(trial, "checking a module in fresh processes")
            self._alone[module] = Runs.of([e.observation.fault] for e in tally.examples.values())
        return weighing.varies_alone(self._alone[module], module)

    def observe(self, module: int, output: bytes | None, refusal: str | None = None) -> Observation:
        """Judge one compile. No ``output`` and no ``refusal`` means the baseline's own bytes."""
        if refusal is not None:
            return classifier.of_refusal(module, refusal)
        if output is None:
            return Observation(module, "identical", "identical")
        return self.classifier.observe(module, output)
