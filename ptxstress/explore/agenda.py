"""The order in which schedules run. The likeliest come first, in case the time runs out."""

import heapq
import itertools
from collections import Counter

from ptxstress.explore.frontier import Candidate


class Agenda:
    """Schedules at a write with no lock come first, and then those with fewer preemptions.

    Where each schedule ``is_slow``, those with one preemption could use up all the time. So those
    with one and with two then take turns, on the compiler's own state before the library's.
    Those that preempt at every hit take the longest and say the least of the cause, and come last.
    """

    def __init__(self, is_slow: bool = False) -> None:
        self._is_slow = is_slow
        self._heap: list[tuple[tuple[int, ...], int, Candidate]] = []
        self._arrivals = itertools.count()
        self._turns: Counter[tuple[int, ...]] = Counter()

    def __len__(self) -> int:
        return len(self._heap)

    def add(self, candidate: Candidate) -> None:
        conflicts = candidate.cut.conflicts if candidate.cut else ()
        preemptions = len(candidate.schedule.preemptions)
        rank: tuple[int, ...] = not any(each.has_bare_write for each in conflicts), preemptions
        if self._is_slow:
            is_the_librarys = bool(conflicts) and all(each.is_the_librarys for each in conflicts)
            rank = not candidate.bare_states, is_the_librarys, bool(candidate.schedule.rounds)
            self._turns[*rank, preemptions] += 1
            rank = *rank, self._turns[*rank, preemptions]
        heapq.heappush(self._heap, (rank, next(self._arrivals), candidate))

    def take(self) -> Candidate:
        return heapq.heappop(self._heap)[-1]
