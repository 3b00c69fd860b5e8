"""Works out from the lifetimes of a program's threads how many were at work at once."""

import itertools
import math
import statistics
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

_IDLE_SECONDS = 0.0005
"""More processor time than a thread needs to start, find no work and end."""
_IDLE_SHARE = 0.01


@dataclass
class Life:
    """The lifetime of one thread. ``start`` and ``end`` are on the monotonic clock."""

    process: int
    start: float
    end: float = math.inf
    cpu_seconds: float | None = None
    """None where the system does not say."""
    has_written: bool = False
    """Whether it has created or changed a file."""
    program: tuple[str, int] = ("", 0)
    """Its process's executable, and how many processes ran that one before."""
    is_a_parent: bool = False
    """Whether it is the main thread of a process that has started threads or child processes.

    Its times then cover only the period in which those were alive, so that its own start-up is not
    mistaken for concurrent work.
    """


def most_threads(lives: Iterable[Life]) -> int:
    """The most threads that were alive at once in any one process."""
    by_process = itertools.groupby(sorted(lives, key=_process), _process)
    return max((_most_at_once(its) for _, its in by_process), default=1)


def most_at_work(lives: Collection[Life]) -> int:
    return max(1, _most_at_once(at_work(lives)))


def at_work(lives: Collection[Life]) -> list[Life]:
    """The threads that did real work, judged by their processor time and their writes to files.

    A parent may only be waiting, so it needs at least half the median time of the busy threads.
    """
    children = [life for life in lives if not life.is_a_parent]
    longest = max((life.cpu_seconds or 0 for life in children), default=0)
    least = max(_IDLE_SECONDS, _IDLE_SHARE * longest)
    busy = [life for life in children if life.has_written or _has_computed(life, least)]
    usual = statistics.median([life.cpu_seconds or 0 for life in busy] or [0])
    least = max(least, usual / 2) + _IDLE_SECONDS * len(children)
    return busy + [life for life in lives if life.is_a_parent and _has_computed(life, least)]


def threaded_programs(lives: Collection[Life]) -> list[tuple[str, int]]:
    """The ``program`` of each process that had several threads, by processor time, most first."""
    counts, seconds = Counter(map(_process, lives)), Counter[tuple[str, int]]()
    for life in lives:
        if counts[life.process] > 1:
            seconds[life.program] += 0 if life.is_a_parent else round(1e6 * (life.cpu_seconds or 0))
    return [program for program, _ in seconds.most_common()]


def with_pools(lives: Collection[Life]) -> frozenset[tuple[str, int]]:
    """The ``program`` of each process in which a thread besides the main one was at work."""
    working = {life.program for life in at_work(lives) if not life.is_a_parent}
    return frozenset(working.intersection(threaded_programs(lives)))


def _has_computed(life: Life, least: float) -> bool:
    return life.cpu_seconds is None or life.cpu_seconds >= least


def _process(life: Life) -> int:
    return life.process


def _most_at_once(lives: Iterable[Life]) -> int:
    changes = sorted(change for life in lives for change in ((life.start, 1), (life.end, -1)))
    return max(itertools.accumulate(step for _, step in changes), default=0)
