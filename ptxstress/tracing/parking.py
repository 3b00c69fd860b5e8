"""One forced schedule: park thread A at an access, let thread B compile, let A go on."""

import ctypes
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ptxstress.model.shared_state import Onward
from ptxstress.native import ptrace
from ptxstress.tracing import procfs
from ptxstress.tracing.memory import POINTER
from ptxstress.tracing.page_watch import PageWatch, Tripwire
from ptxstress.tracing.records import Ending, Event, Forced, Stack, Switch, Variation
from ptxstress.tracing.spans import Spans
from ptxstress.tracing.tracee import Tracee
from ptxstress.tracing.watch import Touch, Watch

A, B = 0, 1

_FIRST_LOOK, _LAST_LOOK = 0.0005, 0.01
_STOPPED_SLOWDOWN = 20  # time in which a thread kept faulting is mostly the tracer's
_HANDOVERS = 8
_LEAD_IN, _LEAD_OUT = 2, 1  # A's accesses that are kept from before and after the switch
_WRITES_LOGGED = 512
_SPINS = 32
_SPIN_SITES = 4
_CALLERS_STACK = 4096  # holds the C library's frames above a copy or a lock


@dataclass(frozen=True)
class Surroundings:
    """What a schedule needs to know of its process."""

    watch: type[Watch]
    runtime: Spans
    """The C library's code."""
    foreign: Spans
    """The code of the allocator, the loader and Python."""
    spin_words: Sequence[range]
    """Where a thread may spin: the toolchain's globals, and its atomics on the heap."""
    interpreter: Sequence[range]
    """Python's own globals, among them the GIL."""
    seconds: float
    """What the slower of the two compiles takes alone."""
    patience: float


class Waiting(NamedTuple):
    """A thread that has stopped making progress."""

    word: int | None
    """What it sleeps or spins on; None if nothing was seen."""


class Parking:
    """Only one thread runs at a time, so the same schedule has the same result every time.

    When B needs a lock that A holds, A goes on just until it lets go. B thus gets in as early as
    it can, which also exposes state that is unsafe between two locked regions.
    """

    def __init__(
        self, tracee: Tracee, around: Surroundings, switch: Switch, variation: Variation
    ) -> None:
        self._tracee, self._around, self._switch = tracee, around, switch
        self._span, self._variation = switch.watched, variation
        self._value = self._read(self._span)
        self._other_copies = [self._read(span) for span in variation.private]
        self._events: list[Event] = []
        self._accesses = self._hits = self._parked_at = 0
        self._stalled = self._intruded = self._kept_out = False
        self._lock: int | None = None
        self._stack: Stack | None = None

    def run(self) -> None:
        tracee, switch, early = self._tracee, self._switch, self._variation.early
        access, ends, published_at = switch.access, switch.ends, 0
        if switch.onward:
            if not self._go_onward(switch.onward):
                tracee.finish(tracee.threads, self._around.patience)
                return
            access, ends, published_at = switch.onward.access, (), self._accesses
        alive = self._run_a(access - early, ends)
        if early and alive:
            alive = self._run_a(1, how=Tripwire)
        del self._events[:-_LEAD_IN]
        if self._hits == access:
            self._parked_at = published_at or self._accesses
            if self._variation.explains:
                self._stack = tracee.stack(ptrace.registers(tracee.threads[A]))
            self._hand_over()
            if tracee.threads[B] in tracee.finished:
                alive = self._run_a(_LEAD_OUT)
        if alive:
            tracee.finish(tracee.threads, self._around.patience)

    def result(self, ending: Ending) -> Forced:
        gil = self._lock is not None and any(self._lock in s for s in self._around.interpreter)
        events = tuple(self._events)
        return Forced(
            ending,
            events,
            self._parked_at,
            self._lock,
            self._kept_out,
            self._stalled,
            gil,
            self._stack,
        )

    def _publish(self) -> bool:
        """Run A to the switch's first access. False if it never makes that."""
        self._run_a(self._switch.access, self._switch.ends)
        return self._hits == self._switch.access

    def _go_onward(self, onward: Onward) -> bool:
        """Let A publish its object, and watch the field from then on."""
        if not self._publish():
            return False
        start = self._pointer(self._span.start + onward.pointer) + onward.displacement
        if not any(start in span for span in self._tracee.set_apart()):
            return False
        self._span = range(start, start + onward.size)
        self._value, self._hits, self._events = self._read(self._span), 0, []
        return True

    def _pointer(self, address: int) -> int:
        return int.from_bytes(self._tracee.read(address, POINTER), "little")

    def _run_a(self, hits: int, ends: tuple[int, ...] = (), how: type[Watch] | None = None) -> bool:
        """Run A for so many accesses that end at ``ends``, or to its end. False if it hangs."""
        how, goal = how or self._around.watch, self._hits + hits
        with how(self._tracee, self._tracee.threads[A], [self._span], True) as watch:
            while self._hits < goal:
                if not isinstance(touch := watch.next_unless_hung(self._around.patience), Touch):
                    return touch is not None
                self._log(A, touch)
                self._hits += not ends or touch.registers.rip in ends
        return True

    def _hand_over(self) -> None:
        for _ in range(_HANDOVERS):
            self._swap_copies()
            waiting = self._run_b()
            self._swap_copies()
            if waiting is None:
                return
            if waiting.word is None or not self._release(waiting.word):
                self._stalled = self._lock is None
                return
            if self._lock is None:
                self._lock = waiting.word
                self._kept_out = not self._intruded

    def _swap_copies(self) -> None:
        incoming, self._other_copies = self._other_copies, []
        for span, contents in zip(self._variation.private, incoming, strict=True):
            self._other_copies.append(self._read(span))
            self._tracee.write(span.start, contents)

    def _run_b(self) -> Waiting | None:
        """Run B until it is done, or waits."""
        seconds = self._around.seconds
        if (waiting := self._watch_b(3 * seconds + 0.02)) != Waiting(None):
            return waiting
        if word := self._spun_on():
            return Waiting(word)
        return self._watch_b(min(self._around.patience, 10 * seconds + 0.25), spins=False)

    def _watch_b(self, allowance: float, spins: bool = True) -> Waiting | None:
        unchanged = 0
        with self._watch(B, [self._span], reads=self._variation.explains) as watch:
            for _ in range(_WRITES_LOGGED if self._variation == Variation() else _SPINS):
                if not isinstance(touch := self._next(watch, allowance), Touch):
                    return None if touch == "finished" else touch
                self._intruded = True
                unchanged = 0 if self._log(B, touch) else unchanged + 1
                if spins and unchanged == _SPINS:
                    return Waiting(None)
        with self._watch(B, [], reads=False) as watch:
            end = self._next(watch, allowance)
        return end if isinstance(end, Waiting) else None

    def _spun_on(self) -> int | None:
        """The word that B finds unchanged again and again in a tight loop, if A has set it."""
        thread = self._tracee.threads[B]
        seen: Counter[tuple[range, int, bytes]] = Counter()
        with PageWatch(self._tracee, thread, self._around.spin_words, reads=True) as watch:
            while seen.total() < _SPINS and isinstance(touch := self._next(watch, 0.05), Touch):
                seen[touch.extents[0], touch.registers.rip, self._read(touch.extents[0])] += 1
        if seen.total() == _SPINS and len(seen) <= _SPIN_SITES:
            for (extent, _, value), count in seen.most_common():
                # The tracer's own memory is still as it was at the fork.
                at_fork = ctypes.string_at(extent.start, len(extent))
                if count > _SPINS // (2 * _SPIN_SITES) and value != at_fork:
                    return extent.start
        self._intruded |= any(extent.start in self._span for extent, _, _ in seen)
        return None

    def _release(self, word: int) -> bool:
        """Run A until it changes the word that B waits on. False if it never does."""
        start = word - word % 4
        lock = range(start, start + 4)
        held, logged = self._read(lock), len(self._events) + _LEAD_IN
        with self._watch(A, [self._span, lock], reads=True) as watch:
            while isinstance(touch := self._next(watch, self._around.patience), Touch):
                if self._span in touch.spans:
                    self._log(A, touch)
                    del self._events[logged:-1]
                if self._read(lock) != held:
                    return True
        return False

    def _next(self, watch: Watch, allowance: float) -> Touch | Literal["finished"] | Waiting:
        """The thread's next access, unless it sleeps on a futex or uses up ``allowance``."""
        look, then, stops = _FIRST_LOOK, None, watch.stops
        while (event := watch.next(look)) is None:
            if word := self._tracee.awaited(watch.thread):
                return Waiting(word)
            now = procfs.own_time(self._tracee.pid, watch.thread)
            allowance -= (now - (then or now)) / (1 if watch.stops == stops else _STOPPED_SLOWDOWN)
            if allowance < 0:
                return Waiting(None)
            look, then, stops = min(_LAST_LOOK, 1.5 * look), now, watch.stops
        return event

    def _watch(self, thread: int, spans: list[range], reads: bool) -> Watch:
        return self._around.watch(self._tracee, self._tracee.threads[thread], spans, reads)

    def _log(self, thread: int, touch: Touch) -> bool:
        """Record an access, and say whether it changed the variable."""
        value = self._read(self._span)
        changed, self._value = value != self._value, value
        number = int.from_bytes(value, "little") if len(value) <= 8 else None
        wrote = changed or (thread == B and not self._variation.explains)
        self._events.append(self._event(thread, touch, number, wrote))
        self._accesses += thread == A
        return changed

    def _event(self, thread: int, touch: Touch, value: int | None, wrote: bool) -> Event:
        after, stack = touch.registers.rip, None
        if after in self._around.runtime:
            stack = self._tracee.stack(touch.registers, _CALLERS_STACK)
        return Event(thread, after, value, wrote, stack)

    def _read(self, span: range) -> bytes:
        return self._tracee.read(span.start, len(span))
