"""The agent's log, and its table of shared objects, as the sensor's Python code uses them."""

import ctypes
import os
from ctypes import byref, c_bool, c_char_p, c_int, c_uint64, c_void_p, py_object
from pathlib import Path
from typing import Any

from ptxstress.sensors.accesses import Kind
from ptxstress.sensors.python.journal import Journal, Name
from ptxstress.sensors.python.numbers import Numbers
from ptxstress.sensors.python.wire import WHOLE, Reach, Request

_BITS = 1 << 64


class Log:
    def __init__(self, agent: Path, journal: Journal) -> None:
        self.library = library = ctypes.PyDLL(str(agent))  # calls through PyDLL keep the GIL
        self._journal = journal
        self.withheld: set[int] = set()
        """The ids of objects for which ``share`` does nothing, such as half-imported modules."""
        self.numbers = Numbers()
        self._request = library.ptxstress_request
        self._request.argtypes = [c_uint64] * 5
        library.ptxstress_python_location.argtypes = [py_object, c_uint64]
        library.ptxstress_python_location.restype = c_uint64
        library.ptxstress_process_location.argtypes = [c_char_p]
        library.ptxstress_process_location.restype = c_uint64
        library.ptxstress_python_holder.argtypes = [py_object]
        library.ptxstress_python_holder.restype = c_void_p
        library.ptxstress_python_share.argtypes = [py_object, py_object, c_bool, c_bool]
        library.ptxstress_python_alias.argtypes = [py_object, py_object]
        library.ptxstress_python_read_attribute.argtypes = [py_object, c_uint64]
        library.ptxstress_python_read_inside.argtypes = [c_void_p, c_uint64, c_int]

    def location(self, owner: Any, key: int = WHOLE) -> int:
        """The location of one key of an object, or of all its contents. 0 if it is not shared."""
        found: int = self.library.ptxstress_python_location(py_object(owner), key)
        return found

    def of_the_process(self, name: str | bytes) -> int:
        """An environment variable's location. "" is all of them, and "=" the working directory."""
        found: int = self.library.ptxstress_process_location(os.fsencode(name))
        return found

    def holder(self, held: Any) -> Any:
        """The object through which ``held`` became shared, or None."""
        address = self.library.ptxstress_python_holder(py_object(held))
        return ctypes.cast(address, py_object).value if address else None

    def share(self, values: Any, holder: Any = None, *, is_loading: bool = False) -> None:
        """Mark as shared every object that can be reached from the container ``values``."""
        if id(holder) in self.withheld:
            return
        is_lasting = is_loading and holder is not None
        self.library.ptxstress_python_share(
            py_object(values), py_object(holder), is_loading, is_lasting
        )

    def alias(self, alias: Any, original: Any) -> None:
        """Give ``alias`` the locations of ``original``, which is shared."""
        self.share([alias], original)
        self.library.ptxstress_python_alias(py_object(alias), py_object(original))

    def read(self, location: int, name: Name | None = None) -> None:
        if location:
            self._request(Request.READ, location, 0, 0, self._state(name) if name else 0)

    def read_attribute(self, owner: Any, key: int) -> None:
        self.library.ptxstress_python_read_attribute(py_object(owner), key)

    def read_inside(self, arguments: list[Any], reach: Reach) -> None:
        self.library.ptxstress_python_read_inside(byref(py_object(arguments)), 1, reach)

    def write(self, location: int, before: int, after: int, name: Name) -> None:
        self._request(Request.WRITE, location, before, after, self._state(name))

    def write_a_part(self, whole: int, key: int, before: int, after: int, name: Name) -> None:
        """Log a change of one key as an addition to the whole container's location. Additions
        commute, so they conflict with reads of the whole, but not with each other."""
        if before != after:
            change = (hash((key, after)) - hash((key, before))) % _BITS
            self._request(Request.ADD, whole, change, 0, self._state(name))

    def want(self, lock: int, name: Name) -> None:
        """The thread is about to take the lock, and may have to wait."""
        self._request(Request.WANT, lock, 0, 0, self._state(name))

    def operate(self, lock: int, kind: Kind, name: Name, flags: int = 0) -> None:
        self._request(Request.OPERATION, lock, kind, flags, self._state(name))

    def doubt(self, location: int, is_used_unseen: bool) -> None:
        """Have the agent guess at unseen reads of the location; see ``python_cells.c``.
        It ``is_used_unseen`` if the interpreter itself reads it."""
        self._request(Request.DOUBT, location, is_used_unseen, 0, 0)

    def mark(self, table: int, index: int) -> None:
        """Note the index of a store in a list or a buffer; see ``explore/twins.py``."""
        self._request(Request.MARK, table, index % _BITS, 0, 0)

    def escape(self) -> None:
        """Report that some of the compiler's Python code will run untraced."""
        self._request(Request.ESCAPE, 0, 0, 0, 0)

    def _state(self, name: Name) -> int:
        if self._journal.lacks(key := hash(name) % (_BITS >> 2), self._journal.known.names):
            self._journal.add(key, name)
        return key
