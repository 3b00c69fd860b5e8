"""Finds a program's *twins*, which are jobs that store the same key, and puts them back to back.

A cache of the last result only hits if the same work comes twice in a row. A function's module can
simply be compiled again. A program's job cannot, but its twin may be the same work.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

Mark = TypeVar("Mark", bound=Hashable)


def one_after_the_other(marks: Sequence[Mapping[Mark, int]], most: int) -> list[int]:
    """An order of the jobs in which the earlier of two twins is delayed to just before the later.
    ``marks`` has the values that each job stores. No more than ``most`` jobs are delayed."""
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
