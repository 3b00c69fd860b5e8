"""The parent's handle on one tracer, which judges the outputs that come back."""

import math
import os
import platform
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, Self

from ptxstress.locate.protocol import Call, Request, Setup, Work
from ptxstress.locate.records import (
    Attempt,
    Census,
    Ending,
    Forced,
    Image,
    Twist,
    Untraceable,
    Write,
)
from ptxstress.model.faults import MACHINE_KINDS
from ptxstress.model.shared_state import Schedule
from ptxstress.trials import classifier
from ptxstress.trials.classifier import Observation
from ptxstress.trials.execute import LOAD_PATIENCE
from ptxstress.trials.runner import Runner
from ptxstress.worker import machine
from ptxstress.worker.client import Worker
from ptxstress.worker.death import Death, WorkerDied, from_status

NO_WATCHPOINTS_VARIABLE = "PTXSTRESS_NO_WATCHPOINTS"

_LANES = 4
_HURRIED_SECONDS, _HURRIED_FACTOR = 0.5, 10
_SLOWDOWN = 12
"""How many times its patience a compile may take when every access stops it."""


class WorkerLost(Untraceable):
    """The tracer itself died. ``failures`` holds that death if it was the machine's doing."""

    def __init__(self, death: Death, modules: tuple[int, ...]) -> None:
        super().__init__(f"the tracing worker {death.explanation}")
        seen = classifier.of_death(death, modules)
        self.failures = (seen,) if seen.kind in MACHINE_KINDS else ()


class Session:
    """A worker that has compiled ``warm_up``. Every experiment starts from that same state.

    Any method may raise Untraceable. If the worker itself is gone, ``lost`` is then true.
    """

    def __init__(
        self,
        runner: Runner,
        warm_up: Sequence[int],
        others: Iterable[int] = (),
        meanwhile: Callable[[], None] = lambda: None,
    ) -> None:
        if sys.platform != "linux" or platform.machine() != "x86_64" or sys.maxsize < 2**32:
            raise Untraceable(
                f"tracing needs Linux on x86-64, not {platform.system()} on {platform.machine()}"
            )
        self.runner, self.warm_up = runner, tuple(warm_up)
        self.images: tuple[Image, ...]
        self.libraries: tuple[Image, ...]
        self.deadline = math.inf
        """The time of the monotonic clock at which a trace or a census is given up."""
        self.lost = False
        self.hurried = False
        """Once one hang has been waited out in full, the next need not be."""
        self.failures: dict[tuple[int, str], Observation] = {}
        """The first of each module and kind, from any experiment."""
        self._stderr = ""
        self._ahead: dict[Call, Any] = {}
        modules = {
            n: Work(runner.subjects[n].module.data, runner.subjects[n].seconds, runner.patience(n))
            for n in (*warm_up, *others)
        }
        registers = not os.environ.get(NO_WATCHPOINTS_VARIABLE)
        self._longest = _SLOWDOWN * max(work.patience for work in modules.values())
        self._spare_cores = min(machine.cores(), _LANES) - 1
        self._worker = Worker()
        try:
            self._worker.send(
                Setup(runner.toolchain, runner.options, modules, self.warm_up, registers)
            )
            meanwhile()
            self.images, self.libraries = self._call(("layout",))
        except BaseException:
            self.close()
            raise

    def _call(self, call: Call, likely: Iterable[Call] = ()) -> Any:
        """Make a call. Spare cores make the ``likely`` next ones, whose results serve once."""
        if call not in self._ahead:
            fresh = (other for other in likely if other != call and other not in self._ahead)
            calls = [call, *islice(fresh, self._spare_cores)]
            request: Any = Request(calls, min(self._longest, self.deadline - time.monotonic()))
            before = self._worker.stderr
            try:
                [results] = self._worker.perform(request, LOAD_PATIENCE + self._longest)
            except WorkerDied as died:
                self.lost = True
                lost = WorkerLost(died.death, self.warm_up[:1] or (0,))
                self.failures.update(((seen.module, seen.kind), seen) for seen in lost.failures)
                raise lost from None
            self._stderr = self._worker.stderr.removeprefix(before)
            self._ahead.update(zip(calls, results, strict=True))
        if isinstance(result := self._ahead.pop(call), Untraceable):
            raise result
        return result

    def trace(self, module: int, then: Iterable[int]) -> tuple[frozenset[Write], list[Observation]]:
        """The writes of one compile, and its failure if it had one."""
        trace = self._call(("trace", module), (("trace", other) for other in then))
        return trace.writes, self._failures(trace.ending, (module,))

    def census(
        self, module: int, spans: Sequence[range], limit: int | None, then: Iterable[int] = ()
    ) -> dict[range, Census]:
        """The places to park one compile, among its first ``limit`` accesses."""
        call, *likely = (("census", each, tuple(spans), limit) for each in (module, *then))
        found: dict[range, Census] = self._call(call, likely)
        return found

    def force(
        self,
        span: range,
        attempt: Attempt,
        twist: Twist = None,
        then: Iterable[tuple[range, Attempt]] = (),
    ) -> tuple[Forced, list[Observation]]:
        """Run one schedule, and return it with its failures."""
        pair = attempt.first, attempt.second
        likely: Iterable[Call] = (self._forcing(*schedule, None) for schedule in then)
        if twist:  # if this control passes, the pair in sequence comes next
            likely = self._sequences(*pair)
        forced: Forced = self._call(self._forcing(span, attempt, twist), likely)
        return forced, self._failures(forced.ending, pair)

    def _forcing(self, span: range, attempt: Attempt, twist: Twist) -> Call:
        pair = attempt.first, attempt.second
        patience = max(map(self.runner.patience, pair))
        if self.hurried:
            seconds = max(self.runner.subjects[module].seconds for module in pair)
            patience = min(patience, _HURRIED_SECONDS + _HURRIED_FACTOR * seconds)
        return "force", span, attempt, twist, patience

    def sequence(self, first: int, second: int) -> list[Observation]:
        """The failures of the pair with no switch between them, in either order."""
        calls = self._sequences(first, second)
        endings = [self._call(call, calls[number:]) for number, call in enumerate(calls)]
        return [seen for ending in endings for seen in self._failures(ending, (first, second))]

    def _sequences(self, first: int, second: int) -> list[Call]:
        return [("sequence", first, second, swap) for swap in {False, first != second}]

    def _failures(self, ending: Ending, modules: tuple[int, ...]) -> list[Observation]:
        threads = list(zip(modules, ending.outputs, strict=True))
        seen = [self.runner.observe(module, *output) for module, output in threads if output]
        culprit_first = threads[ending.last :] + threads[: ending.last]
        if in_flight := tuple(module for module, output in culprit_first if output is None):
            seen.append(classifier.of_death(self._death(ending), in_flight))
        failures = [observation for observation in seen if observation.failed]
        for failure in failures:
            self.failures.setdefault((failure.module, failure.kind), failure)
        return failures

    def _death(self, ending: Ending) -> Death:
        if ending.status is not None:
            return from_status(ending.status, self._stderr)
        return Death("timeout", "hung after the thread switch", self._stderr)

    def library_of(self, span: range) -> Image:
        return next(library for library in self.libraries if library.holds(span.start))

    def schedule(self, span: range, attempt: Attempt) -> Schedule:
        library = self.library_of(span)
        offset = span.start - library.base
        return Schedule(library.name, offset, len(span), *attempt, self.warm_up)

    def span_of(self, schedule: Schedule) -> range:
        """Where the schedule's variable lies in this worker."""
        for library in self.libraries:
            start = library.base + schedule.offset
            span = range(start, start + schedule.size)
            if (
                library.name == schedule.library
                and span
                and all(map(library.holds, (span[0], span[-1])))
            ):
                return span
        raise Untraceable(
            f"the schedule is for another build: this toolchain has no global at "
            f"{schedule.offset:#x} in {schedule.library}"
        )

    def close(self) -> None:
        self._worker.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
