"""Guesses where a program's threads take their jobs, from the counts of one run: the *probe*.

No thread is preempted in the probe. So if there is a queue, the first worker thread takes all the
jobs, and the others only find the queue empty. Jobs are thus taken at the place where every worker
changes shared state, and one does so many times. If there is no such place, each busy thread was
given its share of the work when it started.
"""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

_MOST_GUESSES = 3
_SKEW = 4
"""The thread that takes the jobs does over this many times the work of one that gets none."""
_SHARE = 20
"""A thread has no job if the busiest one does at least this many times its work."""


class Tally(NamedTuple):
    """How often one family of threads changed shared state at one place."""

    place: int
    family: int
    """A child of the main thread with its descendants, numbered from 1. The main thread is 0."""
    times: int
    is_bare: bool = False
    """The change is a plain write with no lock."""


class Probe(NamedTuple):
    tallies: Sequence[Tally]
    """In the order of their first hit."""
    work: Sequence[int]
    """Function calls made, by family. The main thread's only count while others are at work."""


class Queue(NamedTuple):
    jobs: int
    entry: int = 0
    exit: int = 0
    """The places at which taking a job begins and ends; 0 if there is no queue."""
    workers: frozenset[int] = frozenset()
    """The families that work on jobs."""
    is_lopsided: bool = False
    """There is a queue that was not found, so whichever thread goes first does all the work."""
    is_bare: bool = False
    """Jobs are taken by a plain write with no lock, so two threads may take the same."""


def guesses(probe: Probe, files: int, is_python: bool) -> Iterator[Queue]:
    """The possible queues, the likeliest first. ``files`` is the number of PTX files written."""
    hits: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for place, family, times, _ in probe.tallies:
        hits[place][family] = times
    if _SHARE * probe.work[0] < max(probe.work):  # the main thread may only fill the queue
        theirs = ({n: times for n, times in its.items() if n} for its in hits.values())
        others = {place: its for place, its in zip(hits, theirs, strict=True) if its}
        yield from _queues(others, probe, files)
        yield from (queue for queue in _queues(hits, probe, files) if 0 in queue.workers)
    else:
        yield from _queues(hits, probe, files)
    most = max(probe.work[1:], default=0)
    busy = {family for family, work in enumerate(probe.work) if family and _SHARE * work > most}
    if not is_python and busy and _SKEW * probe.work[0] > most:
        busy.add(0)
    has_one_worker = len(busy - {0}) == 1 < len(probe.work) - 1 and files > len(busy)
    if len(busy) > 1 and not has_one_worker:  # a lone worker has emptied an undetected queue
        is_lopsided = 0 in busy and probe.work[0] > _SHARE * most
        yield Queue(len(busy), workers=frozenset(busy), is_lopsided=is_lopsided)


def has_other_pools(probe: Probe, queue: Queue, least_work: int) -> bool:
    """Whether threads that take none of these jobs do real work, and change shared state at a place
    of their own. The threads that only manage a pool have no such place in common."""
    families: defaultdict[int, set[int]] = defaultdict(set)
    for tally in (each for each in probe.tallies if each.family):
        families[tally.place].add(tally.family)
    pools = (its for its in families.values() if len(its) > 1 and its.isdisjoint(queue.workers))
    return any(probe.work[family] > least_work for its in pools for family in its)


def _queues(hits: Mapping[int, Mapping[int, int]], probe: Probe, files: int) -> Iterator[Queue]:
    places = [place for place, its in hits.items() if _is_a_queue(its, probe.work)]
    jobs = {place: sum(hits[place].values()) - len(hits[place]) for place in places}
    bare = {tally.place for tally in probe.tallies if tally.is_bare}
    places.sort(key=lambda place: (-len(hits[place]), abs(jobs[place] - files) > 1, place in bare))
    for entry in places[:_MOST_GUESSES]:
        workers = frozenset(hits[entry])
        # A home-made lock around the queue must be released before the thread is held.
        later = [place for place in places[places.index(entry) :] if hits[place] == hits[entry]]
        for exit_ in dict.fromkeys([entry, later[-1]]):
            yield Queue(jobs[entry], entry, exit_, workers, is_bare=entry in bare)


def _is_a_queue(hits: Mapping[int, int], work: Sequence[int]) -> bool:
    busiest = max(hits, key=hits.__getitem__)
    others = [family for family in hits if family != busiest]
    return (
        bool(others)
        and hits[busiest] > 2 * statistics.median_low(hits[family] for family in others)
        and work[busiest] > _SKEW * statistics.median_low(work[family] for family in others)
    )
