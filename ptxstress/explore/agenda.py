"""The order in which schedules run. The likeliest come first, in case the time runs out."""

import heapq
import itertools
from collections import Counter

from ptxstress.explore.frontier import Candidate


class Agenda:
    """A priority queue of the schedules that are still to run.

    Those at a write with no lock come first, then those with fewer preemptions. For a compiler that
    ``is_slow``, single preemptions could use up all the time, so schedules with one and with two
    take turns. Conflicts with no common lock then come first, and the compiler's own state before
    that of the language's library. Within each such group, schedules that preempt at every hit come
    last, since they take the longest and say the least about the cause.

    Schedules that buffer stores come after all others, so that an ordinary race is shown without.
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
        rank = candidate.schedule.buffers_stores, *rank
        heapq.heappush(self._heap, (rank, next(self._arrivals), candidate))

    def take(self) -> Candidate:
        return heapq.heappop(self._heap)[-1]
