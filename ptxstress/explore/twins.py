"""Finds a program's jobs that have one key, and an order in which each follows its twin.

A function's module can be compiled twice in a row, so that it finds what it has just left, as in a
cache of the last result. A program's job cannot, but another job may be the same work.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

Mark = TypeVar("Mark", bound=Hashable)


def one_after_the_other(marks: Sequence[Mapping[Mark, int]], most: int) -> list[int]:
    """``marks`` has, for each job, the value that it leaves in each place. A job that has a twin is
    put off until just before that, for at ``most`` so many pairs."""
    groups = defaultdict[Hashable, defaultdict[int, list[int]]](lambda: defaultdict(list))
    for job, its in enumerate(marks):
        for mark, value in its.items():
            groups[mark][value].append(job)
    earlier: dict[int, int] = {}
    for by_value in groups.values():
        twins = [jobs for jobs in by_value.values() if len(jobs) > 1 and len(by_value) > 1]
        paired = {*earlier, *earlier.values()}
        if twins and len(earlier) < most and all(paired.isdisjoint(jobs) for jobs in twins):
            earlier[twins[0][1]] = twins[0][0]
    jobs = (job for job in range(len(marks)) if job not in earlier.values())
    return [each for job in jobs for each in (earlier.get(job), job) if each is not None]
