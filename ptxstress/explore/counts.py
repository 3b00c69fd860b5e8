"""Moves a compiler's counts on, to reach what it only does after very many compiles.

Suppose that a cache is flushed at every 4,096th compile. No history is that long, but the survey
has seen a number that rises with each compile. So that *count* is set to just under one round
number after another, and a few compiles are recorded at each. If they then write at a new
instruction, a history with that one *skip* joins the survey, and is searched like any other.

A skip may leave the compiler in a state that it could never reach, as when the count is the length
of an array. So it is only used if every module still compiles correctly after it.
"""

import itertools
import logging
import time
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from functools import partial
from typing import NamedTuple

from ptxstress.explore.samples import Sample, Touch, all_touches
from ptxstress.model.schedule import USED_THREADS, Compile, Place, Skip, Variable, taking_turns
from ptxstress.sensors.accesses import ADDRESSES, ATOMIC, SMALLEST_ADDRESS, Run, Site
from ptxstress.sensors.errors import TooBusy
from ptxstress.sensors.native.lane import Lane, Talk
from ptxstress.sensors.native.session import Session

_ROUND_NUMBERS = sorted(
    {2**power for power in range(4, 31)}
    | {n * 10**power for n in (10, 15, 20, 25, 30, 40, 50, 60, 75, 80) for power in range(4)}
    | {n * 10**power for n in (1, 2, 5) for power in range(4, 9)}
)
_STEPS_SHORT, _WINDOW = 3, 5
"""A count is set so many compiles short of a number, and so many are then recorded."""
_SECONDS = 3.0
"""The time for one count, on an idle machine."""
_MOST_COUNTS, _MOST_SKIPS, _LONGEST_START = 8, 4, 16
_MOST_SKIPPED = 1 << 20
"""In compiles. A table with an entry for each of many more would take too much memory."""
_LONGEST_STRIDE = 1 << 15
"""A pointer that moves less stays in one object, since each compile allocates far from the last."""
_GROWTH = 20
"""A compile that takes this many times its usual work has probably looped up to the count."""

_Uses = defaultdict[int, list[Touch]]
"""The touches of one location, by the position of their compile in the history."""

log = logging.getLogger(__name__)


class _Count(NamedTuple):
    variable: Variable
    reached: int
    steps: dict[int, int]
    """How much each compile has changed it, by that compile's position in the history."""
    module: int
    """The module that uses it in the most places."""
    step: int
    """How much that module changes it."""
    origin: int
    """For a pointer, such as the top of an arena, the lowest value that it has had. Otherwise 0."""

    def skips(self, moved: tuple[Variable, ...]) -> Iterator[Skip]:
        """A count that falls is taken to be on its way to zero. For a pointer, the round number may
        be one of bytes or of elements."""
        units = {1, self.step} if self.origin else {1}
        ahead = sorted({self.origin + n * unit for n in _ROUND_NUMBERS for unit in units})
        for end in ahead if self.step > 0 else [0]:
            to = end - _STEPS_SHORT * self.step
            skipped = (to - self.reached) // self.step
            if 0 < skipped <= _MOST_SKIPPED and end <= 1 << 8 * self.variable.size:
                yield Skip(moved, to, len(self.steps) + skipped)


def histories(session: Session, samples: Sequence[Sample]) -> list[list[Compile]]:
    """The further histories to record. ``samples`` are those of one process, in order."""
    start = [each.compile for each in samples[: max(2, min(len(session.modules), _LONGEST_START))]]
    counts = _counts(session, samples, len(start))[:_MOST_COUNTS]
    repeats = [each for each in samples if each.age == "repeat"]
    probe = _Probe(session, start, {touch.site for touch in all_touches(repeats) if touch.changes})
    found = session.perform(partial(probe.histories, each, counts) for each in counts)
    return [*itertools.islice(itertools.chain(*found), _MOST_SKIPS)]


def _counts(session: Session, samples: Sequence[Sample], start: int) -> list[_Count]:
    """The counts, of which those that change most often come first. One on the heap must be there
    within the ``start`` of the history, since its address depends on that."""
    uses = defaultdict[Hashable, _Uses](lambda: defaultdict(list))
    for sample in samples:
        for touch in (t for t in sample.touches if t.is_ordinary and not t.site.operation):
            uses[touch.location][sample.position].append(touch)
    found = []
    for location, its in uses.items():
        address = location[1] if isinstance(location, tuple) else location
        if isinstance(address, int) and (address == location or min(its) < start):
            found.append(_as_a_count(session.libraries.place(address), its, samples))
    return sorted(filter(None, found), key=lambda count: (-len(count.steps), count.variable))


def _as_a_count(place: Place, uses: _Uses, samples: Sequence[Sample]) -> _Count | None:
    """A location is a count if repeated compiles only raise it or only lower it, and look at it."""
    changes = {at: [touch for touch in touches if touch.changes] for at, touches in uses.items()}
    values = {at: max(touch.value for touch in its) for at, its in changes.items() if its}
    steps = {at: new - old for (_, old), (at, new) in itertools.pairwise(values.items())}
    repeated = [at for at in steps if samples[at].age == "repeat"]
    is_steady = len(repeated) > 1 and (min(steps.values()) > 0 or max(steps.values()) < 0)
    if not is_steady or all(touch.only_counts for its in uses.values() for touch in its):
        return None
    at = max(repeated, key=lambda at: len({touch.site for touch in uses[at]}))
    variable, reached = Variable(place, changes[at][0].size), values[max(values)]
    is_a_pointer = reached in ADDRESSES and all(0 < n < _LONGEST_STRIDE for n in steps.values())
    if variable.size.bit_count() != 1 or not (reached < SMALLEST_ADDRESS or is_a_pointer):
        return None
    origin = min(t.value for its in uses.values() for t in its if t.value) if is_a_pointer else 0
    return _Count(variable, reached, steps, samples[at].compile.module, steps[at], origin)


class _Probe:
    def __init__(self, session: Session, start: list[Compile], usual: set[Site]) -> None:
        """``usual`` has the sites that are known to write in a process that has settled down."""
        self._session, self._start, self._usual = session, start, usual

    def histories(
        self, count: _Count, counts: Sequence[_Count], lane: Lane
    ) -> Talk[list[list[Compile]]]:
        """The histories in which a skip of this count leads to new writes, and does no harm.

        Counts that keep pace with it, such as those of started and of finished compiles, move with
        it. If that breaks a compile, just one of them is left out, so the others still agree.
        """
        others = [each.variable for each in counts if each != count and each.steps == count.steps]
        found: list[list[Compile]] = []
        usual = set(self._usual)
        for left_out in (None, *others):
            moved = count.variable, *(each for each in others if each != left_out)
            windows = [[*_window(count.module, skip)] for skip in count.skips(moved)]
            news, is_sound = yield from self._record(self._in_time(windows), usual, lane)
            for position in news:
                window = windows[position // (_WINDOW + 1)]
                later = [*window, *taking_turns(self._session.modules)]
                again, is_harmless = yield from self._record(later, usual, lane)
                if again and is_harmless and len(found) < _MOST_SKIPS:
                    log.info("new writes after %s", window[0].skip)
                    found.append([*self._start, *later])
                    usual.update(*again.values())
            if is_sound:
                break
        self._usual |= usual
        return found

    def _in_time(self, windows: Iterable[list[Compile]]) -> Iterator[Compile]:
        start = time.monotonic()
        for window in windows:
            if not self._session.runner.exceeds(time.monotonic() - start, _SECONDS):
                yield from window

    def _record(
        self, compiles: Iterable[Compile], usual: Set[Site], lane: Lane
    ) -> Talk[tuple[dict[int, set[Site]], bool]]:
        """Record the start and these compiles, until one goes wrong. Returns the sites that first
        write in a repeated compile, by its place among ``compiles``, and whether all went well."""
        news, seen, is_sound = dict[int, set[Site]](), set(usual), True
        work, positions = dict[int, int](), itertools.count(-len(self._start))

        def take(one: Compile, run: Run) -> None:
            nonlocal is_sound
            writes = (a for a in run.accesses if a.kind <= ATOMIC and a.changes)
            new, position = {a.site for a in writes if not a.is_internal} - seen, next(positions)
            if new and position > 0 and one.module in work:
                news[position] = new
                seen.update(new)
            is_too_busy = run.work > _GROWTH * work.setdefault(one.module, run.work)
            is_sound = not (run.failures or run.stalled or (is_too_busy and not new))

        history = itertools.takewhile(lambda _: is_sound, itertools.chain(self._start, compiles))
        was_hurried, lane.is_hurried = lane.is_hurried, True  # a skip may well cause a hang
        try:
            yield from lane.record_history(history, take)
        except TooBusy:
            is_sound = False
        lane.is_hurried = was_hurried
        return news, is_sound


def _window(module: int, skip: Skip) -> Iterator[Compile]:
    yield Compile(module, USED_THREADS[1], skip=skip)
    yield from taking_turns([module] * _WINDOW)
