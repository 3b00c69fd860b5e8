"""Runs one thread from one access to the next, by the processor's debug registers."""

import signal
from abc import ABC, abstractmethod
from collections.abc import Sequence
from time import monotonic
from typing import Literal, NamedTuple, Self

from ptxstress.native import ptrace
from ptxstress.tracing import steering
from ptxstress.tracing.records import Manner, Untraceable
from ptxstress.tracing.tracee import FINISHED, Tracee

SLOTS = 4

_SLOW_ROUNDS = 4
_STATUS, _CONTROL = 6, 7
_LENGTH_CODES = {8: 0b10, 4: 0b11, 2: 0b01, 1: 0b00}


class Touch(NamedTuple):
    """An access that has just happened."""

    spans: tuple[range, ...]
    """The watched spans that it touched."""
    registers: ptrace.Registers
    extents: tuple[range, ...] = ()
    """The exact bytes, which only page protection tells."""
    stored: Manner | None = None
    """How it changed them, if it did; likewise."""


class Watch(ABC):
    """Within its ``with`` block, the thread stops after each access to one of the spans."""

    def __init__(self, tracee: Tracee, thread: int, spans: Sequence[range], reads: bool) -> None:
        self.tracee, self.thread, self.spans, self.reads = tracee, thread, spans, reads
        self.stops = 0
        """How often the thread was stopped, for an access or in vain."""

    def next(self, seconds: float) -> Touch | Literal["finished"] | None:
        """Run to the next access. None: ``seconds`` have passed, and it is still running."""
        deadline, overdue = monotonic() + seconds, False
        while True:
            self.tracee.resume(self.thread, self._how())
            if overdue or (stop := self.tracee.wait(self.thread, deadline - monotonic())) is None:
                return None
            if stop == FINISHED:
                return "finished"
            self.stops += 1
            if stop != signal.SIGSTOP and (touch := self._on_stop(stop)):
                return touch
            overdue = monotonic() > deadline

    def next_unless_hung(self, patience: float) -> Touch | Literal["finished"] | None:
        """Like ``next``, but a thread that watching slows down is never taken to have hung."""
        for _ in range(_SLOW_ROUNDS):
            stops = self.stops
            if (event := self.next(patience)) or self.stops == stops:
                return event
        raise Untraceable("a compile is too slow under page protection")

    def _how(self) -> int:
        return ptrace.CONT

    def _deliver(self, stop: int) -> None:
        """Pass on a signal that is the program's own."""
        self.tracee.resume(self.thread, self._how(), stop)

    @abstractmethod
    def _on_stop(self, stop: int) -> Touch | None: ...

    @abstractmethod
    def _arm(self) -> None: ...

    @abstractmethod
    def _disarm(self) -> None: ...

    def __enter__(self) -> Self:
        self._arm()
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        if error is None:
            self.tracee.halt(self.thread)
            self._disarm()


class RegisterWatch(Watch):
    """Costs nothing between accesses, but covers only ``SLOTS`` aligned words."""

    def _arm(self) -> None:
        self._owners = [span for span in self.spans for _ in slots(span)]
        control = 0
        for number, slot in enumerate(slot for span in self.spans for slot in slots(span)):
            steering.set_debug_register(self.thread, number, slot.start)
            condition = _LENGTH_CODES[len(slot)] << 2 | (0b11 if self.reads else 0b01)
            control |= 1 << 2 * number | condition << 16 + 4 * number
        steering.set_debug_register(self.thread, _CONTROL, control)

    def _disarm(self) -> None:
        # The kernel remembers each register's length, and would refuse a less aligned address.
        shortest = sum(1 << 2 * n | 0b01 << 16 + 4 * n for n in range(len(self._owners)))
        steering.set_debug_register(self.thread, _CONTROL, shortest)
        steering.set_debug_register(self.thread, _CONTROL, 0)

    def _on_stop(self, stop: int) -> Touch | None:
        status = steering.debug_register(self.thread, _STATUS) if stop == signal.SIGTRAP else 0
        spans = {span: None for number, span in enumerate(self._owners) if status >> number & 1}
        if not spans:
            self._deliver(stop)
            return None
        steering.set_debug_register(self.thread, _STATUS, 0)
        return Touch(tuple(spans), ptrace.registers(self.thread))


def slots(span: range) -> list[range]:
    """The aligned pieces that debug registers need for ``span``; at most one more than fit."""
    pieces: list[range] = []
    start = span.start
    while start < span.stop and len(pieces) <= SLOTS:
        size = next(n for n in _LENGTH_CODES if not start % n and start + n <= span.stop)
        pieces.append(range(start, start + size))
        start += size
    return pieces
