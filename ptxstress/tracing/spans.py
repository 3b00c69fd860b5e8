"""Ranges of addresses."""

import mmap
from bisect import bisect_right
from collections.abc import Iterable, Iterator


def overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


def union(spans: Iterable[range], gap: int = 0) -> list[range]:
    """The spans in order, with those joined that lie no more than ``gap`` bytes apart."""
    joined: list[range] = []
    for span in sorted(spans, key=lambda span: span.start):
        if joined and span.start <= joined[-1].stop + gap:
            joined[-1] = range(joined[-1].start, max(joined[-1].stop, span.stop))
        else:
            joined.append(span)
    return joined


def pages(span: range) -> range:
    """The addresses of the whole pages that ``span`` lies on."""
    size = mmap.PAGESIZE
    return range(span.start // size * size, -(-span.stop // size) * size)


class Spans:
    """Spans that do not overlap, for looking addresses up."""

    def __init__(self, spans: Iterable[range]) -> None:
        self._spans = sorted(spans, key=lambda span: span.start)
        self._stops = [span.stop for span in self._spans]
        self.hull = range(self._spans[0].start, self._stops[-1]) if self._spans else range(0)

    def __iter__(self) -> Iterator[range]:
        return iter(self._spans)

    def __contains__(self, address: int) -> bool:
        return self.holding(address) is not None

    def holding(self, address: int) -> range | None:
        index = bisect_right(self._stops, address)
        found = index < len(self._stops) and self._spans[index].start <= address
        return self._spans[index] if found else None

    def meeting(self, span: range) -> list[range]:
        """Those that overlap ``span``."""
        first = last = bisect_right(self._stops, span.start)
        while last < len(self._spans) and self._spans[last].start < span.stop:
            last += 1
        return self._spans[first:last]

    def cut_from(self, span: range) -> list[range]:
        """What is left of ``span`` without these."""
        left, start = [], span.start
        for hole in self.meeting(span):
            left.append(range(start, hole.start))
            start = hole.stop
        return list(filter(None, [*left, range(start, span.stop)]))
