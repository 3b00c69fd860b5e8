"""Times each thread's optimising and emitting, and notes whether another's ran meanwhile."""

import itertools
import threading
import time
from typing import NamedTuple


class Emit(NamedTuple):
    """One compile's optimising and emitting, in seconds of the monotonic clock."""

    start: float
    end: float
    overlapped: bool
    crowd: int = 1
    """The number of calls in flight as it began, itself included."""


class EmitClock:
    """A context manager that times calls on many threads at once, and takes no lock of its own.

    Entering and leaving each draw a ticket from a counter. A call overlapped another if its two
    tickets are not consecutive, or if another thread was already inside when it entered. A thread's
    calls are merged until ``take``. Overlap is judged for each call, so threads that merely take
    turns between their calls show none.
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
        crowd = self._crowds[thread]
        overlapped = next(self._tickets) != entered + 1 or crowd > 1
        if earlier := self._finished.get(thread):
            start, crowd = earlier.start, max(crowd, earlier.crowd)
            overlapped |= earlier.overlapped
        self.note(Emit(start, time.monotonic(), overlapped, crowd))

    def note(self, emit: Emit) -> None:
        """Store the calling thread's timing for ``take``."""
        self._finished[threading.get_ident()] = emit

    def take(self) -> Emit | None:
        """Remove and return this thread's timing; None if it has not optimised or emitted."""
        return self._finished.pop(threading.get_ident(), None)
