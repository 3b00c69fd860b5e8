"""Delta debugging, for parts of IR and for sequences of modules alike."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

_GROWTH = 4


def shrink(items: Sequence[T], still_fails: Callable[[list[T]], bool]) -> list[T]:
    """Remove ever shorter runs of items, as long as ``still_fails`` is true of what remains.

    No single item can be removed from the result. To stop early, make ``still_fails`` return False.
    """
    kept = _short_start(list(items), still_fails)
    size = max(1, len(kept) // 2)
    while kept:
        before, end = len(kept), len(kept)
        while end > 0:  # from the back, so that a use is removed before its definition
            start = max(0, end - size)
            candidate = kept[:start] + kept[end:]
            if still_fails(candidate):
                kept = candidate
            end = start
        if size == 1 and len(kept) == before:
            break
        size = max(1, min(size, len(kept)) // 2)
    return kept


def _short_start(items: list[T], still_fails: Callable[[list[T]], bool]) -> list[T]:
    """Return a short prefix that still fails, or else all items. Short tests are cheap."""
    length = 0
    while length < len(items) / 2:
        if still_fails(items[:length]):
            return items[:length]
        length = length * _GROWTH or 1
    return items
