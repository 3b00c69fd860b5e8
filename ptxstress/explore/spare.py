"""The cross-check, which runs schedules that the search left out as repeats of another case.

A rule in ``cases`` may be wrong for some compiler: only one pass of a loop may matter, and only
against one other module. So the search first runs a random *sample* of the spare schedules. If they
turn out to be cheap, it goes on with a *sweep* of all that have a single preemption, which rests on
no such rule.
"""

import random
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from time import monotonic
from typing import TypeVar

from ptxstress.explore.frontier import Candidate
from ptxstress.model.schedule import WarmUp

SAMPLE_SECONDS, SWEEP_SECONDS = 2.0, 20.0
"""The time for each, on an idle machine. A sweep is only begun if it is expected to end in time."""
_MOST_KEPT = 5_000
_BATCH = 16

_Pile = list[Candidate]
_Group = TypeVar("_Group")


class Spare:
    def __init__(self) -> None:
        self._to_sweep: defaultdict[WarmUp, _Pile] = defaultdict(list)
        self._rest: defaultdict[WarmUp, _Pile] = defaultdict(list)
        self._swept: set[Hashable] = set()
        self._rng = random.Random(0)
        self.is_sweeping = False

    def add(self, candidate: Candidate) -> None:
        """Keep a schedule. The sweep takes a preemption again after another warm-up only if the
        pair has another number of cuts there, and so behaves differently."""
        one = candidate.schedule
        is_swept = not one.preemptions
        if len(one.preemptions) == 1:
            key = one.first.module, one.second.module, one.preemptions, len(candidate.siblings)
            is_swept = key not in self._swept
            self._swept.add(key)
        if len(pile := (self._to_sweep if is_swept else self._rest)[one.warm_up]) < _MOST_KEPT:
            pile.append(candidate)

    def batches(self, crowding: float, deadline: float) -> Iterator[_Pile]:
        """Yield the schedules to run. The caller runs each batch, and adds what follows from it,
        before it asks for the next. ``crowding`` is how much slower than usual the machine is."""
        start, sampled = monotonic(), 0
        deadline -= SAMPLE_SECONDS
        both = [(self._to_sweep[each], self._rest[each]) for each in [*self._to_sweep]]
        for batch in self._draw(both, min(deadline, start + SAMPLE_SECONDS)):
            sampled += len(batch)
            yield batch
        now, allowed = monotonic(), SWEEP_SECONDS * crowding
        left = sum(map(len, self._to_sweep.values()))
        if not sampled or left * (now - start) / sampled <= allowed:
            self.is_sweeping = True
            singles = [[pile] for pile in self._to_sweep.values()]
            yield from self._draw(singles, min(deadline, now + allowed))

    def _draw(self, groups: Sequence[Sequence[_Pile]], end: float) -> Iterator[_Pile]:
        """Take random batches from one group of piles after another, since a change of warm-up
        takes time."""
        for piles, share in in_equal_shares(groups, end):
            while any(piles) and monotonic() < share:
                [pile] = self._rng.choices(piles, [*map(len, piles)])
                self._rng.shuffle(pile)
                yield take_a_batch(pile)


def in_equal_shares(groups: Sequence[_Group], end: float) -> Iterator[tuple[_Group, float]]:
    """Yield each group with the time at which its share of what is left until ``end`` is over."""
    for done, group in enumerate(groups):
        yield group, monotonic() + (end - monotonic()) / (len(groups) - done)


def take_a_batch(pile: _Pile) -> _Pile:
    return [pile.pop() for _ in pile[:_BATCH]]
