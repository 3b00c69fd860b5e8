"""The parent's handle on one tracer, which judges the outputs that come back."""

import math
import os
import platform
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

from ptxstress.model.faults import MACHINE_KINDS
from ptxstress.tracing.names import Names
from ptxstress.tracing.protocol import Call, Enter, Leave, Request, Setup, Work
from ptxstress.tracing.records import (
    Census,
    Ending,
    Event,
    Forced,
    Intrusion,
    Layout,
    MachineUnfit,
    OutOfTime,
    Owner,
    Switch,
    Trace,
    Untraceable,
    Variation,
)
from ptxstress.tracing.server import Serve
from ptxstress.trials import classifier, kernels
from ptxstress.trials.classifier import Observation
from ptxstress.trials.execute import LOAD_PATIENCE
from ptxstress.trials.runner import Runner
from ptxstress.worker import machine
from ptxstress.worker.client import Worker
from ptxstress.worker.death import Death, WorkerDied, from_status

NO_WATCHPOINTS_VARIABLE = "PTXSTRESS_NO_WATCHPOINTS"

_MOST_LANES = 8
_HURRIED_SECONDS, _HURRIED_FACTOR = 0.5, 10
_SLOWDOWN = 12
"""How many times its patience a compile may take when every access stops it."""
_FEWEST_STORES, _STORES_A_SECOND, _MOST_STORES = 100_000, 2_000, 500_000
"""What one trace may log, for each second of the budget. At 25 µs a store that is a twentieth of
it. LLVM's first compile logs under 3,000 and libNVVM's 400,000; a compiler that keeps all its
state in globals makes millions, and is better given up on early."""
_DEFAULT_TUNABLES = ("glibc.cpu.hwcaps=-AVX512VL",)
"""Without masked stores, whose width no fault tells, copies look the same on every processor."""
_NEEDED_TUNABLES = (
    "glibc.malloc.tcache_count=0",  # else an old block that a thread frees comes back as its own
    "glibc.malloc.arena_max=256",
)

Failures = list[Observation]


class Killed(MachineUnfit):
    """A process of the tracer's died by the machine's doing."""

    def __init__(self, who: str, observation: Observation) -> None:
        super().__init__(f"{who} {observation.message}")
        self.observation = observation


class Session:
    """A worker that has loaded the toolchain. Experiments run in forks, and change nothing in it.

    Any method may raise Untraceable. It is then of no more use.
    """

    def __init__(
        self,
        runner: Runner,
        modules: Iterable[int],
        seconds: float = math.inf,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> None:
        if sys.platform != "linux" or platform.machine() != "x86_64" or sys.maxsize < 2**32:
            raise MachineUnfit(
                f"tracing needs Linux on x86-64, not {platform.system()} on {platform.machine()}"
            )
        self.runner = runner
        self.lanes = min(machine.cores(), _MOST_LANES)
        """How many experiments run side by side."""
        self.warm_up: tuple[int, ...] = ()
        """What the worker has compiled."""
        self.deadline = time.monotonic() + seconds
        """The time of the monotonic clock after which experiments raise OutOfTime."""
        self.hurried = False
        """Once one hang has been waited out in full, the next need not be."""
        self.atomics: tuple[range, ...] = ()
        """The places on the heap where a thread may spin."""
        self._stderr = ""
        self._work = {
            n: Work(runner.subjects[n].module, runner.subjects[n].seconds, runner.patience(n))
            for n in modules
        }
        self._longest = _SLOWDOWN * max(work.patience for work in self._work.values())
        registers = not os.environ.get(NO_WATCHPOINTS_VARIABLE)
        tunables = (*_DEFAULT_TUNABLES, os.environ.get("GLIBC_TUNABLES"), *_NEEDED_TUNABLES)
        self._worker = Worker(environment={"GLIBC_TUNABLES": ":".join(filter(None, tunables))})
        stores = int(min(max(_FEWEST_STORES, _STORES_A_SECOND * seconds), _MOST_STORES))
        try:
            setup = Setup(runner.toolchain, runner.options, self._work, registers, stores)
            self._worker.send(Serve(setup))
            meanwhile()
            self.layout: Layout = self._reply(0)
        except BaseException:
            self.close()
            raise
        self.names = Names(self.layout)

    @contextmanager
    def after(self, modules: Sequence[int]) -> Iterator[None]:
        """Within the block, the worker has also compiled these."""
        before = self.warm_up, self.layout, self.names
        self._worker.send(Enter(tuple(modules)))
        self.layout = self._reply(sum(self._work[module].patience for module in modules))
        self.warm_up += tuple(modules)
        if self.layout.images != before[1].images:
            self.names = Names(self.layout)
        yield
        self._worker.send(Leave())
        self._reply(0)
        self.warm_up, self.layout, self.names = before

    def _reply(self, seconds: float) -> Any:
        before = self._worker.stderr
        try:
            [reply] = self._worker.replies(LOAD_PATIENCE + seconds)
        except WorkerDied as died:
            seen = classifier.of_death(died.death, tuple(self._work)[:1])
            self._refuse_if_killed(seen, "the tracing worker")
            raise Untraceable(f"the tracing worker {died.death.explanation}") from None
        self._stderr = self._worker.stderr.removeprefix(before)
        return reply

    def _refuse_if_killed(self, seen: Observation, who: str) -> None:
        if seen.kind in MACHINE_KINDS:
            raise Killed(who, seen)

    def _calls(self, calls: Sequence[Call]) -> list[Any]:
        """The result of each call, or the Untraceable that is about that compile alone."""
        if not calls:
            return []
        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTime
        seconds = self._longest * math.ceil(len(calls) / self.lanes)
        self._worker.send(Request(calls, self.lanes, min(seconds, left)))
        results: list[Any] = self._reply(seconds + self._longest)
        for result in results:
            if isinstance(result, Untraceable) and result.gap != "compiler":
                raise result
        return results

    def _all(self, calls: Sequence[Call]) -> list[Any]:
        results = self._calls(calls)
        for result in results:
            if isinstance(result, Untraceable):
                raise result
        return results

    def trace(self, modules: Sequence[int]) -> list[tuple[Trace, Failures] | Untraceable]:
        """The stores of one compile of each, and its failure if it had one."""
        traces = self._calls([("trace", module) for module in modules])
        return [
            trace
            if isinstance(trace, Untraceable)
            else (trace, self._failures(trace.ending, (module,)))
            for module, trace in zip(modules, traces, strict=True)
        ]

    def census(
        self, wanted: Mapping[int, Sequence[range]], claimed: Sequence[range] = ()
    ) -> dict[int, dict[range, Census]]:
        """For each module, how its compile reads and writes its spans."""
        found = self._all([("census", module, spans, claimed) for module, spans in wanted.items()])
        for module, (_, ending) in zip(wanted, found, strict=True):
            if ending.outputs[0] is None:
                [death] = self._failures(ending, (module,))
                path = self._work[module].module.path
                raise Untraceable(f"the compile of {path} {death.message} while it was watched")
        return {module: census for module, (census, _) in zip(wanted, found, strict=True)}

    def owners(self, addresses: Collection[int]) -> dict[int, Owner]:
        return self._all([("owners", addresses)])[0] if addresses else {}

    def force(
        self, runs: Sequence[tuple[Switch, Variation]], unwinds: bool = False, hurries: bool = False
    ) -> list[tuple[Forced, Failures]]:
        """Run each schedule in a process of its own. A death has backtraces if it ``unwinds``.

        It ``hurries`` where little is lost if a slow run is taken for a hang.
        """
        hurries = hurries or self.hurried
        calls = [("force", *run, self._patience(run[0], hurries), self.atomics) for run in runs]
        return [
            (forced, self._failures(forced.ending, (switch.first, switch.second), unwinds))
            for (switch, _), forced in zip(runs, self._all(calls), strict=True)
        ]

    def survey(self, stores: Sequence[tuple[Switch, range]]) -> list[list[Intrusion]]:
        """For each store that may publish an object of A's, what B then does to A's memory."""
        return self._all(
            [("survey", *store, self._patience(store[0], False), self.atomics) for store in stores]
        )

    def follow(self, switches: Sequence[Switch]) -> list[list[Event | None]]:
        """A's accesses to each published field; None for one that is not the compiler's."""
        return self._all([("follow", switch, self._patience(switch, False)) for switch in switches])

    def _patience(self, switch: Switch, hurries: bool) -> float:
        pair = self._work[switch.first], self._work[switch.second]
        patience = max(work.patience for work in pair)
        hurried = _HURRIED_SECONDS + _HURRIED_FACTOR * max(work.seconds for work in pair)
        return min(patience, hurried) if hurries else patience

    def sequence(self, orders: Sequence[tuple[int, ...]]) -> list[Failures]:
        """The failures of modules that are compiled one after the other, in a process each."""
        endings = self._all([("sequence", *order) for order in orders])
        return [self._failures(*run) for run in zip(endings, orders, strict=True)]

    def _failures(self, ending: Ending, modules: tuple[int, ...], unwinds: bool = True) -> Failures:
        threads = list(zip(modules, ending.outputs, strict=True))
        seen = [self.runner.observe(module, *output) for module, output in threads if output]
        culprit_first = threads[ending.last :] + threads[: ending.last]
        if in_flight := tuple(module for module, output in culprit_first if output is None):
            seen.append(classifier.of_death(self._death(ending, unwinds), in_flight))
            self._refuse_if_killed(seen[-1], "a traced process")
        return [each for each in seen if each.failed and not self._mends_the_baseline(each)]

    def _mends_the_baseline(self, seen: Observation) -> bool:
        """A baseline's false kernel comes of a reused address, and the tracer has another heap."""
        subject = self.runner.subjects[seen.module]
        return (
            seen.outcome == "different"
            and bool(kernels.undeclared(subject.text, subject.ptx))
            and not kernels.undeclared(subject.text, seen.output or "")
        )

    def _death(self, ending: Ending, unwinds: bool) -> Death:
        if ending.status is None:
            death = Death("timeout", "hung", self._stderr)
        else:
            death = from_status(ending.status, self._stderr)
        return replace(death, backtraces=self.names.backtraces(ending)) if unwinds else death

    def close(self) -> None:
        self._worker.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
