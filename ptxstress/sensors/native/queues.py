"""Guesses from one free run of a program where its threads get their jobs. It runs nothing.

In that run a thread is never set aside. So where there is a queue, the first thread takes all the
jobs, and each of the others only finds the queue empty. The place at which all of them change
shared state, and the first does so again and again, is where jobs are taken. Where there is no
such place, each busy thread was given its share when it started.
"""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

_MOST_GUESSES = 3
_SKEW = 4
"""The thread that takes the jobs does at least so many times the work of one that gets none."""
_SHARE = 20
"""A thread with less than such a part of the busiest one's work has no job."""


class Tally(NamedTuple):
    """How often one of the first thread's children, or its helpers, changed something."""

    place: int
    family: int
    """The child's number, from 1. The first thread is 0."""
    times: int
    is_bare: bool = False
    """It is a plain write with no lock."""


class Probe(NamedTuple):
    tallies: Sequence[Tally]
    """In the order of their first hit."""
    work: Sequence[int]
    """In calls, by family. The first thread's counts only while the others were at work."""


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
    """The likeliest first. ``files`` is how many the program writes."""
    hits: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for place, family, times, _ in probe.tallies:
        hits[place][family] = times
    if _SHARE * probe.work[0] < max(probe.work):  # the first thread may only be filling it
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
    if len(busy) > 1 and not has_one_worker:  # which has then emptied a queue that was not found
        is_lopsided = 0 in busy and probe.work[0] > _SHARE * most
        yield Queue(len(busy), workers=frozenset(busy), is_lopsided=is_lopsided)


def _queues(hits: Mapping[int, Mapping[int, int]], probe: Probe, files: int) -> Iterator[Queue]:
    places = [place for place, its in hits.items() if _is_a_queue(its, probe.work)]
    jobs = {place: sum(hits[place].values()) - len(hits[place]) for place in places}
    bare = {tally.place for tally in probe.tallies if tally.is_bare}
    places.sort(key=lambda place: (-len(hits[place]), abs(jobs[place] - files) > 1, place in bare))
    for entry in places[:_MOST_GUESSES]:
        workers = frozenset(hits[entry])
        # A home-made lock around the queue must be released before the thread is set aside.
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
