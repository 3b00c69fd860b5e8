"""Delta debugging, for lines of IR and for sequences of modules alike."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def shrink(items: Sequence[T], still_fails: Callable[[list[T]], bool]) -> list[T]:
    """Remove runs of items, halving their length, while ``still_fails`` holds of the rest.

    No single item can be removed from the result. To stop early, have ``still_fails`` say no.
    """
    kept = list(items)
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
