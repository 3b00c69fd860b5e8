"""Looks into an object that a compile allocates and publishes, which no trace can see.

It lies in A's own arena or stack. So A is parked at the store that publishes it, and those are
closed while B compiles. Then A is followed, alone, through each field that B has touched.
"""

from ptxstress.model.shared_state import Onward
from ptxstress.tracing.memory import POINTER, SCRIBBLE
from ptxstress.tracing.page_watch import PageWatch
from ptxstress.tracing.parking import A, B, Parking, Surroundings, Waiting
from ptxstress.tracing.records import Event, Intrusion, Switch, Untraceable, Variation
from ptxstress.tracing.spans import Spans
from ptxstress.tracing.tracee import Tracee
from ptxstress.tracing.watch import Touch, slots

_MOST_TOUCHES = 20_000
"""About two seconds of stops."""
_TOO_BUSY = "an object that a compile publishes is used too often to be followed"


class Survey(Parking):
    """Finds the fields that B touches: one for each of its instructions."""

    def __init__(self, tracee: Tracee, around: Surroundings, switch: Switch, stored: range) -> None:
        super().__init__(tracee, around, switch, Variation())
        self._stored, self._own = stored, Spans(tracee.set_apart())
        self._touches = self._word = self._target = self._published_at = 0
        self.intrusions: dict[int, Intrusion] = {}

    def run(self) -> None:
        if not self._publish():
            return
        words = self._stored[-self._stored.start % POINTER :: POINTER]
        if word := next((word for word in words if self._pointer(word) in self._own), None):
            self._word, self._target, self._published_at = word, self._pointer(word), self._accesses
            self._hand_over()

    def _watch_b(self, allowance: float, spins: bool = True) -> Waiting | None:
        with PageWatch(self._tracee, self._tracee.threads[B], list(self._own), True) as watch:
            while isinstance(touch := self._next(watch, allowance), Touch):
                self._touches += 1
                if self._touches > _MOST_TOUCHES:
                    raise Untraceable(_TOO_BUSY)
                if touch.registers.rip not in self._around.foreign:
                    self._note(touch)
        return None if touch == "finished" else touch

    def _note(self, touch: Touch) -> None:
        known = self.intrusions.get(touch.registers.rip)
        if known is None or (touch.stored and not known.event.wrote):
            field = slots(touch.extents[0])[0]
            onward = Onward(self._word - self._span.start, field.start - self._target, len(field))
            self.intrusions[touch.registers.rip] = Intrusion(
                self._switch._replace(access=self._published_at, ends=(), onward=onward),
                self._event(B, touch, None, touch.stored is not None),
                touch.stored or "plain",
            )


class Following(Parking):
    """Lists A's accesses to a field, until A frees the object or puts the old pointer back."""

    def __init__(self, tracee: Tracee, around: Surroundings, switch: Switch) -> None:
        super().__init__(tracee, around, switch, Variation())
        self.accesses: list[Event | None] = []
        """None stands for one that is not the compiler's."""

    def run(self) -> None:
        onward = self._switch.onward
        assert onward
        start = self._span.start + onward.pointer
        word, unpublished = range(start, start + POINTER), self._pointer(start)
        if not self._go_onward(onward):
            return
        with self._watch(A, [self._span, word], reads=True) as watch:
            while isinstance(touch := watch.next_unless_hung(self._around.patience), Touch):
                if self._pointer(start) == unpublished or set(self._read(self._span)) == {SCRIBBLE}:
                    return
                if len(self.accesses) > _MOST_TOUCHES:
                    raise Untraceable(_TOO_BUSY)
                if self._span in touch.spans:
                    self._log(A, touch)
                    is_foreign = touch.registers.rip in self._around.foreign
                    self.accesses.append(None if is_foreign else self._events[-1])
