"""Remembers where a compiler keeps its whole numbers, so that a ``Skip`` can change them."""

from collections.abc import Callable
from types import CellType, SimpleNamespace
from typing import Any, Protocol

from ptxstress.sensors.python.wire import LASTING


class Number(Protocol):
    value: int


class Numbers:
    def __init__(self) -> None:
        self._slots: dict[int, _Slot] = {}

    def note(self, location: int, holder: Any, key: Any, look: Callable[[], Any]) -> None:
        """Only a holder that has been there from the start is kept, since it then cannot die."""
        if location & LASTING and location not in self._slots:
            self._slots[location] = _Slot(holder, key, look)

    def at(self, location: int) -> Number:
        """The number at a location, or one that nothing uses if there is none."""
        slot = self._slots.get(location)
        return slot if slot and type(slot.value) is int else SimpleNamespace(value=0)


class _Slot:
    def __init__(self, holder: Any, key: Any, look: Callable[[], Any]) -> None:
        self._holder, self._key, self._look = holder, key, look

    @property
    def value(self) -> Any:
        return self._look()

    @value.setter
    def value(self, number: int) -> None:
        """Store the number without running any of the compiler's code."""
        holder, key = self._holder, self._key
        if isinstance(holder, CellType):
            holder.cell_contents = number
        elif isinstance(holder, dict) and dict.__contains__(holder, key):
            dict.__setitem__(holder, key, number)
        elif isinstance(holder, type):
            type.__setattr__(holder, key, number)
        else:
            object.__setattr__(holder, key, number)
