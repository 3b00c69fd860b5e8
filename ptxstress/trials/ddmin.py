"""Delta debugging, for parts of IR and for sequences of modules alike."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

_GROWTH = 4


def shrink(items: Sequence[T], still_fails: Callable[[list[T]], bool]) -> list[T]:
    """Remove runs of items, halving their length, while ``still_fails`` holds of the rest.

    No single item can be removed from the result. To stop early, have ``still_fails`` say no.
    """
    kept = _short_start(list(items), still_fails)
    size = max(1, len(kept) // 2)
    while kept:
        before, end = len(kept), len(kept)
        while end > 0:  # from the back, so that a use goes before what it uses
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
    """Where a few items suffice, find that out by small tests rather than by large ones."""
    length = 0
    while length < len(items) / 2:
        if still_fails(items[:length]):
            return items[:length]
        length = length * _GROWTH or 1
    return items
