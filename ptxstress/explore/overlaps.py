"""Lets a wide access in one recording meet a narrow one in another.

Suppose that one module copies a struct of two ``int`` in a single load, and another changes only
the second field. The two accesses start at different addresses, so their locations differ. A sensor
cuts a wide access into parts if it sees the narrow one in the same run. This does that across runs.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from ptxstress.explore.samples import Sample, Touch, all_touches


def with_inner_touches(samples: Sequence[Sample]) -> list[Sample]:
    """Give each touch a copy at every location inside it where a conflicting touch starts."""
    touches = all_touches(samples)
    starts = {each.location: each for each in sorted(touches, key=_likeliest_last) if each.size}
    inner = {each: parts for each in touches if (parts := [*_parts(each, starts)])}
    widened = {
        its: its.union(*(inner[each] for each in its.intersection(inner)))
        for its in {sample.touches for sample in samples}
        if not its.isdisjoint(inner)
    }
    return [replace(s, touches=widened[s.touches]) if s.touches in widened else s for s in samples]


def _likeliest_last(touch: Touch) -> tuple[bool, int]:
    return touch.writes, -touch.size


def _parts(wide: Touch, starts: Mapping[Hashable, Touch]) -> Iterator[Touch]:
    for offset in range(1, wide.size):
        narrow = starts.get(_after(wide.location, offset))
        if narrow and (wide.writes or narrow.writes):
            size = min(narrow.size, wide.size - offset)
            value = wide.value >> 8 * offset & (1 << 8 * size) - 1
            part = wide._replace(location=narrow.location, state=narrow.state, is_a_step=False)
            yield part._replace(value=value, size=size)


def _after(location: Hashable, offset: int) -> Hashable:
    """A location on the heap comes with its process."""
    if isinstance(location, tuple):
        return location[0], location[1] + offset
    assert isinstance(location, int)
    return location + offset
