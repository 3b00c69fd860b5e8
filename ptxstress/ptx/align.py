"""Matches the lines of two texts in time close to linear.

difflib alone is quadratic or worse on long, repetitive input, which is what PTX is. So lines that
occur once on each side anchor the match, as in patience diff, and difflib sees only small windows
between the anchors. The match is always correct, and for a huge change perhaps not the longest.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

_WINDOW = 48


def matches(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Pairs of indices of equal lines, rising on both sides."""
    shorter = min(len(old), len(new))
    head = 0
    while head < shorter and old[head] == new[head]:
        head += 1
    tail = 0
    while tail < shorter - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    old_end, new_end = len(old) - tail, len(new) - tail

    yield from zip(range(head), range(head), strict=True)
    i = j = head
    for x, y in _anchors(old[head:old_end], new[head:new_end]):
        yield from _windows(old, new, i, head + x, j, head + y)
        yield head + x, head + y
        i, j = head + x + 1, head + y + 1
    yield from _windows(old, new, i, old_end, j, new_end)
    yield from zip(range(old_end, len(old)), range(new_end, len(new)), strict=True)


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest sequence of lines that occur once on each side, in the same order on both."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if new_counts[line] == 1 == old_counts[line]}
    pairs = [(i, places[line]) for i, line in enumerate(old) if line in places]
    ends: list[int] = []  # for each length, the lowest last index of an increasing subsequence
    lengths = []
    for _, j in pairs:
        length = bisect_left(ends, j)
        ends[length : length + 1] = [j]
        lengths.append(length)
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - 1 - len(run):
            run.append(pair)
    return run[::-1]


def _windows(
    old: Sequence[str], new: Sequence[str], i: int, old_end: int, j: int, new_end: int
) -> Iterator[tuple[int, int]]:
    while i < old_end and j < new_end:
        if old[i] == new[j]:
            yield i, j
            i, j = i + 1, j + 1
            continue
        left, right = old[i : min(i + _WINDOW, old_end)], new[j : min(j + _WINDOW, new_end)]
        x = y = 0
        if not set(left).isdisjoint(right):
            blocks = SequenceMatcher(None, left, right, autojunk=False).get_matching_blocks()
            for a, b, size in blocks[:-1]:
                x, y = a + size, b + size
                yield from zip(range(i + a, i + x), range(j + b, j + y), strict=True)
        if max(x, y) < _WINDOW // 2:
            # Little matched, so skip half a window. If one side is much longer, skip only there.
            surplus = (old_end - i) - (new_end - j)
            x = max(x, _WINDOW // 2 if surplus > -_WINDOW // 2 else 0)
            y = max(y, _WINDOW // 2 if surplus < _WINDOW // 2 else 0)
        i, j = i + x, j + y
