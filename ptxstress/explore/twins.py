"""Finds *twins*, which are modules or jobs that store the same key, as in a cache.

A cache of the last result only hits if the same work comes twice in a row. A function's module can
simply be compiled again. A program's job cannot, but its twin may be the same work.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

Mark = TypeVar("Mark", bound=Hashable)


def groups(
    marks: Iterable[tuple[int, Mapping[Mark, int]]],
) -> Iterator[tuple[Mark, list[list[int]]]]:
    """Yield each mark with its groups of twins. ``marks`` has the values that each module stores.
    A value that all of them store is no key."""
    found = defaultdict[Mark, defaultdict[int, list[int]]](lambda: defaultdict(list))
    for module, its in marks:
        for mark, value in its.items():
            found[mark][value].append(module)
    for mark, by_value in found.items():
        if (twins := [each for each in by_value.values() if len(each) > 1]) and len(by_value) > 1:
            yield mark, twins


def one_after_the_other(marks: Sequence[Mapping[Mark, int]], most: int) -> list[int]:
    """An order of a program's jobs in which the earlier of two twins is delayed to just before the
    later. No more than ``most`` jobs are delayed."""
    earlier: dict[int, int] = {}
    for _, twins in groups(enumerate(marks)):
        paired = {*earlier, *earlier.values()}
        if len(earlier) < most and all(paired.isdisjoint(jobs) for jobs in twins):
            earlier[twins[0][1]] = twins[0][0]
    jobs = (job for job in range(len(marks)) if job not in earlier.values())
    return [each for job in jobs for each in (earlier.get(job), job) if each is not None]
