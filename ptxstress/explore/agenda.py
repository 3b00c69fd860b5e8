"""The order in which schedules run. The likeliest come first, in case the time runs out."""

import heapq
import itertools

from ptxstress.explore.frontier import Candidate


class Agenda:
    """Schedules at a write with no lock come first, and then those with fewer preemptions."""

    def __init__(self) -> None:
        self._heap: list[tuple[bool, int, int, Candidate]] = []
        self._arrivals = itertools.count()

    def __len__(self) -> int:
        return len(self._heap)

    def add(self, candidate: Candidate) -> None:
        conflicts = candidate.cut.conflicts if candidate.cut else ()
        is_likely = any(each.has_bare_write for each in conflicts)
        preemptions = len(candidate.schedule.preemptions)
        heapq.heappush(self._heap, (not is_likely, preemptions, next(self._arrivals), candidate))

    def take(self) -> Candidate:
        return heapq.heappop(self._heap)[-1]
