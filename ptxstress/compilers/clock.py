"""Times each thread's native emit call, and notes whether another ran meanwhile."""

import itertools
import threading
import time
from typing import NamedTuple


class Emit(NamedTuple):
    """One emit call, in seconds of the monotonic clock."""

    start: float
    end: float
    overlapped: bool
    crowd: int = 1
    """The calls in flight as it began, itself included."""


class EmitClock:
    """A context manager for many threads at once, which takes no lock of its own.

    Entering and leaving each draw a ticket. A call overlapped another if a ticket was drawn
    between its two, or if another thread was already inside when it entered.
    """

    def __init__(self) -> None:
        self._tickets = itertools.count()
        self._inside: dict[int, tuple[int, float]] = {}
        self._crowds: dict[int, int] = {}
        self._finished: dict[int, Emit] = {}

    def __enter__(self) -> None:
        thread = threading.get_ident()
        self._inside[thread] = next(self._tickets), time.monotonic()
        self._crowds[thread] = len(self._inside)

    def __exit__(self, *error: object) -> None:
        thread = threading.get_ident()
        entered, start = self._inside.pop(thread)
        overlapped = next(self._tickets) != entered + 1 or self._crowds[thread] > 1
        self._finished[thread] = Emit(start, time.monotonic(), overlapped, self._crowds[thread])

    def take(self) -> Emit | None:
        """The calling thread's last emit call, once; None if it made none."""
        return self._finished.pop(threading.get_ident(), None)
