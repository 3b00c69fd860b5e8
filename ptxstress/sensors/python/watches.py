"""Watches one instruction that may write, by comparing its object before and after.

Python code may run in the middle of an instruction, and so may another thread. A watch is paused
for that time, so that it reports only what the instruction itself has changed.
"""

import operator
import re
from collections.abc import Callable, Sequence
from itertools import chain
from types import CellType
from typing import Any

from ptxstress.sensors.python import values
from ptxstress.sensors.python.bytecode import key_of
from ptxstress.sensors.python.journal import Name
from ptxstress.sensors.python.kinds import category_of
from ptxstress.sensors.python.log import Log
from ptxstress.sensors.python.naming import Naming
from ptxstress.sensors.python.values import ABSENT, fingerprint
from ptxstress.sensors.python.wire import WHOLE, Category

RAISED = object()
_SPECIAL = re.compile(r"__\w+__")
_ONE_LOCATION = frozenset(each for each in Category if each >= Category.BOX) | {Category.LOCK}
"""For these, WHOLE stands for the object's own contents and leaves its attributes out."""


class Watch:
    def pause(self) -> None:
        pass

    def resume(self) -> None:
        pass

    def end(self, result: Any = RAISED) -> None:
        self.pause()


class Afterwards(Watch):
    def __init__(self, action: Callable[[Any], None]) -> None:
        self._action = action

    def end(self, result: Any = RAISED) -> None:
        self._action(result)


class Several(Watch):
    def __init__(self, watches: list[Watch]) -> None:
        self._watches = watches

    def pause(self) -> None:
        for each in self._watches:
            each.pause()

    def resume(self) -> None:
        for each in self._watches:
            each.resume()

    def end(self, result: Any = RAISED) -> None:
        for each in self._watches:
            each.end(result)


class OfSlot(Watch):
    """Watches a global, attribute, cell or item. A store counts even if it changes nothing."""

    def __init__(
        self,
        log: Log,
        naming: Naming,
        holder: Any,
        key: Any,
        look: Callable[[], Any],
        name: Callable[[], Name],
        *,
        is_a_store: bool = True,
        heirs: Sequence[type] = (),
        is_a_variable: bool = False,
    ) -> None:
        """``is_a_variable`` marks an attribute or a global, which native code may read by name.
        ``heirs`` are the classes that inherit it."""
        self._log, self._naming, self._holder, self._key = log, naming, holder, key
        self._look, self._name, self._is_a_store = look, name, is_a_store
        self._heirs, self._is_a_variable = heirs, is_a_variable
        self.resume()

    def resume(self) -> None:
        self._before = fingerprint(self._look())

    def pause(self) -> None:
        self._report(is_a_store=False)

    def end(self, result: Any = RAISED) -> None:
        if result is RAISED:  # as ``del`` does once it has found nothing
            self._log.read(self._log.location(self._holder, self._hashed_key))
        self._report(self._is_a_store and result is not RAISED)

    @property
    def _hashed_key(self) -> int:
        return WHOLE if isinstance(self._holder, CellType) else key_of(self._key)

    def report_a_change(self, before: int) -> None:
        """Report a change that came before this watch began."""
        self._before = before
        self.pause()

    def _report(self, is_a_store: bool) -> None:
        log, after = self._log, fingerprint(value := self._look())
        if after != self._before or (is_a_store and value is not ABSENT):
            name, key = self._name(), self._hashed_key
            for holder in filter(log.location, (self._holder, *self._heirs)):
                log.write(log.location(holder, key), self._before, after, name)
                if key != WHOLE and category_of(holder) not in _ONE_LOCATION:
                    log.write_a_part(log.location(holder), key, self._before, after, name)
            if self._is_a_variable and self._before not in (after, fingerprint(ABSENT)):
                is_special = bool(_SPECIAL.fullmatch(self._key)) and type(value) is not str
                log.doubt(log.location(self._holder, key), is_used_unseen=is_special)
            if type(value) is int and values.as_number(self._before) is not None:
                location = log.location(self._holder, key)
                log.numbers.note(location, self._holder, self._key, self._look)
            if value is not ABSENT:
                log.share([value, self._key], self._holder)
                self._naming.remember(value, name)
        self._before = after


class OfAttributes(Watch):
    """Watches all the attributes of an object that is handed to native code."""

    def __init__(self, owner: Any, slot_of: Callable[[Any, str], OfSlot]) -> None:
        self._owner, self._slot_of = owner, slot_of
        self.resume()

    def resume(self) -> None:
        self._before = values.of_attributes(self._owner)

    def pause(self) -> None:
        old, new = self._before, values.of_attributes(self._owner)
        for name in old | new if old != new else ():
            if old.get(name) != new.get(name):
                self._slot_of(self._owner, name).report_a_change(old.get(name, fingerprint(ABSENT)))
        self._before = new


class OfMapping(Watch):
    """Watches all the items of a dict or a set."""

    def __init__(self, log: Log, naming: Naming, mapping: Any) -> None:
        self._log, self._naming, self._mapping = log, naming, mapping
        log.read(log.location(mapping))
        self.resume()

    def resume(self) -> None:
        self._before = values.items_of(self._mapping)

    def pause(self) -> None:
        log, mapping, old = self._log, self._mapping, self._before
        new = values.items_of(mapping)
        are_same = map(operator.is_, chain(old, old.values()), chain(new, new.values()))
        for key in () if len(old) == len(new) and all(are_same) else old | new:
            if (before := old.get(key, ABSENT)) is not (after := new.get(key, ABSENT)):
                change = fingerprint(before), fingerprint(after), self._naming.of_item(mapping, key)
                log.write(log.location(mapping, key_of(key)), *change)
                log.write_a_part(log.location(mapping), key_of(key), *change)
                log.share([key, after], mapping)
        self._before = new


class OfBox(Watch):
    """Watches the contents of a list, or of any other object that is one location."""

    def __init__(self, log: Log, naming: Naming, box: Any, is_kept_safe: bool = False) -> None:
        self._log, self._naming, self._box, self._is_kept_safe = log, naming, box, is_kept_safe
        log.read(log.location(box))
        self.resume()

    def resume(self) -> None:
        self._before = values.of_contents(self._box)

    def pause(self) -> None:
        log, box = self._log, self._box
        if (after := values.of_contents(box)) != self._before:
            name = self._naming.of_object(box)._replace(is_kept_safe=self._is_kept_safe)
            log.write(log.location(box), self._before, after, name)
            log.share(box, box)
        self._before = after


class OfCache(OfBox):
    """Watches a call of an ``lru_cache``.

    Filling such a cache is safe. But a function that depends on more than its arguments may give
    another result once its entry has been dropped, and that is a write to the entry.
    """

    def __init__(
        self, log: Log, naming: Naming, cache: Any, entry: int, results: dict[int, int]
    ) -> None:
        """``results`` has the latest result for the location of each entry."""
        super().__init__(log, naming, cache, is_kept_safe=True)
        self._entry, self._results = entry, results
        log.read(entry)

    def end(self, result: Any = RAISED) -> None:
        self.pause()
        if result is not RAISED:
            self._log.share([result], self._box)
            before = self._results.get(self._entry, after := fingerprint(result))
            self._results[self._entry] = after
            if before != after:
                self._log.write(self._entry, before, after, self._naming.of_object(self._box))


class OfProcess(Watch):
    """Watches a variable of the C environment, the working directory, or a global setting."""

    def __init__(self, log: Log, part: str | bytes, look: Callable[[], Any], name: Name) -> None:
        self._log, self._part, self._look, self._name = log, part, look, name
        self._before = fingerprint(look())

    def end(self, result: Any = RAISED) -> None:
        log, change = self._log, (self._before, fingerprint(self._look()), self._name)
        log.write(log.of_the_process(self._part), *change)
        log.write_a_part(log.of_the_process(""), key_of(self._part), *change)


class OfSettings(OfProcess):
    """Watches a call that seldom changes the setting. Once one does, any code may depend on it."""

    def end(self, result: Any = RAISED) -> None:
        if fingerprint(self._look()) != self._before:
            super().end(result)
            self._log.doubt(self._log.of_the_process(self._part), is_used_unseen=True)
