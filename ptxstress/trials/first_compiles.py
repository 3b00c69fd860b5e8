"""Compiles each module as the first in its process, and detects a compiler that forking breaks.

Preflight sees what a set-up leaves behind, but a check of the process id or a ``pthread_atfork``
handler shows only in a compile. So a module that fails or stalls in a fork is tried again in a
newly started process. This costs nothing if every module compiles.
"""

import re
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ptxstress.compilers.registry import abilities
from ptxstress.model.errors import PtxstressError
from ptxstress.model.module import Module
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.trial import Step, Trial
from ptxstress.trials.execute import Done, Execution, Lost, Workload

Fate = Done | Lost

_ATTEMPTS = 3
_STALL_SECONDS = 0.5
_SLOWER = 3
"""A fork has hung after this many times the compile's unforked time, plus ``_STALL_SECONDS``."""
_SHARE_AFTER_A_HANG = 0.25
"""A retry after a hang gets this share of the timeout, to avoid a second full wait."""


class BrokenByFork(Exception):
    """A module compiles in a newly started process, and not in a fork."""


class _Stalled(Exception):
    """Every thread of the process is asleep, and its compile has not returned."""


def first_compiles(workload: Workload) -> Generator[tuple[int, Fate], None, None]:
    """Yield each module's result as the first compile of a process, the largest module first.

    Raises BrokenByFork, in which case the results so far must be discarded.
    """
    return _FirstCompiles(workload).fates()


def output_alone(
    toolchain: Toolchain, options: CompileOptions, module: Module, patience: float
) -> bytes | None:
    """Compile a module as the first in a process. Return the output, or None if it fails."""
    fate = _alone(Workload(toolchain, options, (module,), (None,), (patience,)))
    return fate.report.output if isinstance(fate, Done) else None


class _FirstCompiles:
    def __init__(self, workload: Workload) -> None:
        self._workload, modules = workload, workload.modules
        self._left = dict.fromkeys(sorted(range(len(modules)), key=lambda n: -len(modules[n].data)))
        self._is_users_code = abilities(workload.toolchain).is_users_code
        self._minds_stalls = self._is_users_code and workload.toolchain.survives_fork
        self._tried: set[str] = set()
        self._last_look = time.monotonic()

    def fates(self) -> Generator[tuple[int, Fate], None, None]:
        attempts = 0
        while self._left and attempts < _ATTEMPTS:
            try:
                yield from self._attempt()
                attempts += 1
            except _Stalled:
                yield from self._after_stall(next(iter(self._left)))
        for number in self._left:
            raise PtxstressError(
                f"{self._workload.modules[number].path}: its worker was killed {_ATTEMPTS} times, "
                "from outside or for lack of memory"
            )

    def _attempt(self) -> Iterator[tuple[int, Fate]]:
        trial = _each_alone(list(self._left))
        with Execution(self._workload, trial) as execution:
            for event in execution.run(trial.count, lambda: self._look(execution)):
                if _is_killed(event):
                    continue  # that is not the module's fault, so it gets another attempt
                modules = (event.report.module,) if isinstance(event, Done) else event.modules
                # A death with no module in flight may have come from the fork itself.
                for number in modules[:1] or list(self._left)[:1]:
                    self._suspect_the_fork(number, event)
                for number in modules[:1]:
                    del self._left[number]
                    yield number, event
                self._last_look = time.monotonic()

    def _look(self, execution: Execution) -> None:
        now = time.monotonic()
        if self._minds_stalls and self._left and now - self._last_look > _STALL_SECONDS:
            self._last_look = now
            if execution.sleeps_in_silence(_STALL_SECONDS):
                raise _Stalled

    def _after_stall(self, number: int) -> Iterator[tuple[int, Fate]]:
        """Move a stalled module to a new process, so that a real hang is waited out only once."""
        fate = _alone(self._only(number, self._workload.patience[number], survives_fork=False))
        # Unless this compile hung too, stop watching for stalls: this compiler may just sleep.
        self._minds_stalls = isinstance(fate, Lost) and fate.death.cause == "timeout"
        if fate is not None and not _is_killed(fate):
            self._compare_with_fork(number, fate)
            del self._left[number]
            yield number, fate

    def _suspect_the_fork(self, number: int, fate: Fate) -> None:
        """Retry a failed module in a new process, once for each distinct failure message."""
        if not self._workload.toolchain.survives_fork or (failure := _failure(fate)) is None:
            return
        # Only the user's code is likely to need a device or a helper for some modules alone.
        is_first = len(self._left) == len(self._workload.modules)
        way = re.sub(r"\d+", "", failure)
        if way in self._tried or not (self._is_users_code or is_first):
            return
        self._tried.add(way)
        patience = self._workload.patience[number]
        if isinstance(fate, Lost) and fate.death.cause == "timeout":
            patience *= _SHARE_AFTER_A_HANG
        self._compare_with_fork(number, _alone(self._only(number, patience, survives_fork=False)))

    def _compare_with_fork(self, number: int, unforked: Fate | None) -> None:
        """Raise BrokenByFork if the module compiled in a new process, but fails in a second fork.

        The first failure in a fork may have been chance.
        """
        if not isinstance(unforked, Done) or _failure(unforked):
            return
        seconds = unforked.report.end - unforked.report.start
        patience = min(self._workload.patience[number], _STALL_SECONDS + _SLOWER * seconds)
        forked = _alone(self._only(number, patience, survives_fork=True))
        if forked is None or _failure(forked):
            raise BrokenByFork

    def _only(self, number: int, patience: float, *, survives_fork: bool) -> Workload:
        workload = self._workload
        toolchain = replace(workload.toolchain, survives_fork=survives_fork)
        modules = (workload.modules[number],)
        return Workload(
            toolchain, workload.options, modules, (None,), (patience,), workload.footprint
        )


def _alone(workload: Workload) -> Fate | None:
    """Compile the workload's only module. None if the process stalls with no result."""

    def look() -> None:
        if execution.sleeps_in_silence(workload.patience[0] + _STALL_SECONDS):
            raise _Stalled

    with suppress(_Stalled), Execution(workload, _each_alone([0])) as execution:
        return next(execution.run(1, look), None)
    return None


def _each_alone(modules: Sequence[int]) -> Trial:
    return Trial((tuple(map(Step, modules)),), len(modules), batch=1)


def _is_killed(fate: Fate) -> bool:
    return isinstance(fate, Lost) and fate.death.cause == "killed"


def _failure(fate: Fate) -> str | None:
    """How a compile failed, or None if it gave an output."""
    if isinstance(fate, Lost):
        return fate.death.explanation
    return None if fate.report.output else fate.report.refusal or "no output"
