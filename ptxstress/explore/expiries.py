"""Moves the clock on, to reach what a compiler only does once some time has passed.

Suppose that a cache is refilled when it is a minute old. No recording lasts that long. So each
module that reads the clock is also recorded a year after the compiler was loaded. If it then writes
at other instructions, something has *expired*, and bisection finds the moment at which it does.

Two compiles are then started just before and just after that moment, and also both after it. No
compile sees more than two seconds pass, so one that relies on a lease or a grace period is safe.
"""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from operator import methodcaller
from typing import NamedTuple

from ptxstress.explore.findings import Findings
from ptxstress.explore.frontier import Candidate
from ptxstress.explore.samples import Sample, distinct
from ptxstress.explore.scenes import Scenes
from ptxstress.explore.varying import Varying
from ptxstress.model.schedule import USED_THREADS, Compile, Schedule, WarmUp
from ptxstress.sensors.accesses import READ, Kind, Run, Site
from ptxstress.sensors.native.session import Session

_AT_ONCE, _PRECISION, _MARGIN, _FARTHEST = 1, 250, 1000, 400 * 86_400_000
"""In milliseconds. The margin covers how much the length of a warm-up varies from run to run."""
_SOON = 30_000
"""A module that fails after a longer time may have a licence, say, which needs no threads."""
_MOST_MODULES = 8
_MOST_EXPIRIES = 4


class _Probe(NamedTuple):
    """What a module does if it starts at some time."""

    time: int
    writes: frozenset[tuple[Site, Hashable]]
    fails: bool
    clock_readers: int


def candidates(
    session: Session, samples: Sequence[Sample], scenes: Scenes, found: Findings
) -> Iterator[list[Candidate]]:
    """Yield, for each expiry, the pairs of compiles to search. They have no preemption yet."""
    if not (readers := _unlike([each for each in samples if each.clock_readers])):
        return
    unlike = (each.compile.module for each in (*readers, *_unlike(samples)))
    modules = [*dict.fromkeys([*unlike, *session.modules])][:_MOST_MODULES]
    seen: set[Hashable] = set()
    for clock in _clocks(partial(_Clock, session, found.varying), scenes, readers, modules):
        soon, late = clock.soon, clock.probe(_FARTHEST)
        if (change := (soon.writes ^ late.writes, late.fails)) in seen:
            continue
        seen.add(change)
        moments = [(soon, soon)] if soon.fails else clock.expiries(soon, late)
        for before, after in itertools.islice(moments, _MOST_EXPIRIES):
            if after.fails and before.time < _SOON and not found.failures:
                found.doubt(f"{clock.path} fails when the clock is moved on, even on its own")
            elif not after.fails:
                found.writes_files_late |= any(site.operation for site, _ in after.writes)
                states = frozenset(state for _, state in before.writes ^ after.writes)
                partners = [*dict.fromkeys([*clock.users(after.time, states), *modules])]
                schedules = clock.around(after.time, partners[:_MOST_MODULES])
                yield [Candidate(one, states, states) for one in schedules]


def _unlike(samples: Sequence[Sample]) -> list[Sample]:
    """One sample for each way of reading the clock and of using shared state."""
    ways: dict[Hashable, Sample] = {}
    for each in distinct(samples):
        ways.setdefault((each.clock_readers, frozenset(touch.site for touch in each.touches)), each)
    return [*ways.values()]


def _clocks(
    new_clock: Callable[[WarmUp, Compile], "_Clock"],
    scenes: Scenes,
    readers: Sequence[Sample],
    modules: Sequence[int],
) -> Iterator["_Clock"]:
    """Yield the compiles to try at other times. The readers first share one short warm-up. One
    that read the clock in some other way, as every tenth compile may, then gets its own history."""
    warm_up = scenes.kept(tuple(Compile(m, t, _AT_ONCE) for t in USED_THREADS for m in modules))
    covered = 0
    for module in [*dict.fromkeys(each.compile.module for each in readers)][:_MOST_MODULES]:
        yield (clock := new_clock(warm_up, Compile(module, USED_THREADS[1])))
        covered |= clock.soon.clock_readers
    missed = (each for each in readers if each.clock_readers & ~covered)
    for sample in itertools.islice(missed, _MOST_MODULES):
        history = (each._replace(starts_at=_AT_ONCE) for each in sample.history[: sample.position])
        yield new_clock(scenes.kept(tuple(history)), sample.compile)
        covered |= sample.clock_readers


class _Clock:
    """Records one compile at different times."""

    def __init__(self, session: Session, varying: Varying, warm_up: WarmUp, one: Compile) -> None:
        self._session, self._varying, self._warm_up, self._one = session, varying, warm_up, one
        self.path = session.runner.subjects[one.module].module.path
        self.soon = self.probe(_AT_ONCE)

    def probe(self, time: int) -> _Probe:
        run = self._session.record(self._warm_up, self._one._replace(starts_at=time))
        writes = (a for a in run.accesses if READ < a.kind <= Kind.SHARE and not a.is_internal)
        made = frozenset((access.site, access.state) for access in writes)
        fails = bool(self._varying.significant(self._session, run.failures))
        return _Probe(time, made, fails, run.clock_readers)

    def expiries(self, low: _Probe, high: _Probe) -> Iterator[tuple[_Probe, _Probe]]:
        """Yield the probes on both sides of each time at which the compile's writes change.

        The time at which it starts to fail is only found roughly, since each probe may hang."""
        if (low.writes, low.fails) == (high.writes, high.fails) or low.fails:
            return
        if high.time - low.time <= max(_PRECISION, high.fails * low.time):
            yield low, high
            return
        middle = self.probe(math.isqrt(low.time * high.time))
        yield from self.expiries(low, middle)
        yield from self.expiries(middle, high)

    def users(self, time: int, states: frozenset[Hashable]) -> list[int]:
        """A module for each way of using these states. The survey has not seen their readers, since
        nothing wrote there. So all modules are recorded again, after the compile that does."""
        history = [*self._warm_up, self._one._replace(starts_at=time + _MARGIN)]
        history += (Compile(module, USED_THREADS[0]) for module in self._session.modules)
        ways: dict[frozenset[Site], int] = {}

        def take(one: Compile, run: Run) -> None:
            if sites := frozenset(each.site for each in run.accesses if each.state in states):
                ways.setdefault(sites, one.module)

        list(self._session.perform([methodcaller("record_history", history, take)]))
        return [*ways.values()]

    def around(self, time: int, partners: Sequence[int]) -> Iterator[Schedule]:
        late = self._one._replace(starts_at=time + _MARGIN)
        thread = next(each for each in USED_THREADS if each != late.thread)
        for partner in (Compile(each, thread) for each in partners):
            early = partner._replace(starts_at=max(_AT_ONCE, time - _MARGIN))
            yield Schedule(early, late, self._warm_up)
            yield Schedule(late, partner, self._warm_up)
