"""Moves the clock on, to reach what a compiler only does once some time has passed.

Suppose that a cache is refilled when it is a minute old. No recording lasts that long. So each
module that reads the clock is also recorded a year after the compiler was loaded. If it then writes
at other instructions, something has *expired*, and bisection finds the moment at which it does.

Two compiles are then started just before and just after that moment, and also both after it. No
compile sees more than two seconds pass, so one that relies on a lease or a grace period is safe.
"""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from ptxstress.explore.frontier import Candidate
from ptxstress.explore.samples import Sample, distinct
from ptxstress.explore.scenes import Scenes
from ptxstress.model.schedule import USED_THREADS, Compile, Schedule, WarmUp
from ptxstress.sensors.accesses import READ, Kind, Site
from ptxstress.sensors.native.session import Session

_AT_ONCE, _PRECISION, _MARGIN, _FARTHEST = 1, 250, 1000, 400 * 86_400_000
"""In milliseconds. The margin covers how much the length of a warm-up varies from run to run."""
_MOST_MODULES = 8
_MOST_EXPIRIES = 4


class _Probe(NamedTuple):
    """What a module does if it starts at some time."""

    time: int
    writes: frozenset[tuple[Site, Hashable]]
    fails: bool


def candidates(
    session: Session, samples: Sequence[Sample], scenes: Scenes
) -> Iterator[list[Candidate]]:
    """Yield, for each expiry, the pairs of compiles to search. They have no preemption yet."""
    if not (readers := _unlike([each for each in samples if each.clock_readers])):
        return
    modules = [*dict.fromkeys([*readers, *_unlike(samples), *session.modules])][:_MOST_MODULES]
    warm_up = scenes.kept(tuple(Compile(m, t, _AT_ONCE) for t in USED_THREADS for m in modules))
    seen: set[Hashable] = set()
    for module in readers[:_MOST_MODULES]:
        clock = _Clock(session, warm_up, Compile(module, USED_THREADS[1]))
        soon, late = clock.probe(_AT_ONCE), clock.probe(_FARTHEST)
        if (change := (soon.writes ^ late.writes, late.fails)) in seen:
            continue
        seen.add(change)
        for before, after in itertools.islice(clock.expiries(soon, late), _MOST_EXPIRIES):
            if not (before.fails or after.fails):  # a fault that needs no threads, if it is one
                states = frozenset(state for _, state in before.writes ^ after.writes)
                schedules = _around(after.time, module, modules, warm_up)
                yield [Candidate(one, states, states) for one in schedules]


def _unlike(samples: Sequence[Sample]) -> list[int]:
    """One module for each way of reading the clock and of using shared state."""
    ways: dict[Hashable, int] = {}
    for each in distinct(samples):
        sites = frozenset(touch.site for touch in each.touches)
        ways.setdefault((each.clock_readers, sites), each.compile.module)
    return [*dict.fromkeys(ways.values())]


def _around(time: int, module: int, partners: Sequence[int], warm_up: WarmUp) -> Iterator[Schedule]:
    late = Compile(module, USED_THREADS[1], time + _MARGIN)
    for partner in (Compile(each, USED_THREADS[0]) for each in partners):
        yield Schedule(partner._replace(starts_at=max(_AT_ONCE, time - _MARGIN)), late, warm_up)
        yield Schedule(late, partner, warm_up)


class _Clock:
    """Records one compile at different times."""

    def __init__(self, session: Session, warm_up: WarmUp, one: Compile) -> None:
        self._session, self._warm_up, self._one = session, warm_up, one

    def probe(self, time: int) -> _Probe:
        run = self._session.record(self._warm_up, self._one._replace(starts_at=time))
        writes = (a for a in run.accesses if READ < a.kind <= Kind.SHARE and not a.is_internal)
        return _Probe(time, frozenset((a.site, a.state) for a in writes), bool(run.failures))

    def expiries(self, low: _Probe, high: _Probe) -> Iterator[tuple[_Probe, _Probe]]:
        """Yield the probes on both sides of each time at which the compile's writes change."""
        if low[1:] == high[1:]:
            return
        if high.time - low.time <= _PRECISION:
            yield low, high
            return
        middle = self.probe((low.time + high.time) // 2)
        yield from self.expiries(low, middle)
        yield from self.expiries(middle, high)
