"""An append-only list of code tables and state names, in memory that outlives each snapshot.

The parent reads it for names. A later snapshot reads it, so that no code is analysed twice.
"""

import marshal
import mmap
import struct
from collections.abc import Container
from typing import Literal, NamedTuple

from ptxstress.sensors.errors import Untraceable
from ptxstress.sensors.native.wire import JOURNAL_BYTES

_SIZE = struct.Struct("<Q")


class Code(NamedTuple):
    file: str
    function: str
    is_library: bool
    lines: list[tuple[int, int, int | None]]
    """As ``co_lines`` gives them."""
    table: bytes


class Name(NamedTuple):
    symbol: str
    file: str = ""
    """The file name of the module to which the state belongs."""
    is_librarys: bool = False
    memory: Literal["python", "environment", "file"] = "python"
    is_kept_safe: bool = False
    """Only the library's own code can touch it, whoever calls that, as with an ``lru_cache``."""


class Known:
    """The records of one or more journals, by their keys."""

    def __init__(self) -> None:
        self.codes: dict[int, Code] = {}
        self.names: dict[int, Name] = {}


class Journal:
    def __init__(self, descriptor: int, offset: int, known: Known) -> None:
        self._memory, self.known = mmap.mmap(descriptor, JOURNAL_BYTES, offset=offset), known
        self._read = _SIZE.size
        self._codes: set[int] = set()

    def catch_up(self) -> None:
        while size := _SIZE.unpack_from(self._memory, self._read - _SIZE.size)[0]:
            key, is_code, fields = marshal.loads(self._memory[self._read : self._read + size])
            self._keep(key, (Code if is_code else Name)(*fields))
            self._read += size + _SIZE.size

    def lacks(self, key: int, records: Container[int]) -> bool:
        """Whether ``key`` is missing from one of ``known``'s dicts, even after catching up."""
        if key not in records:
            self.catch_up()
        return key not in records

    def add(self, key: int, record: Code | Name) -> None:
        """Append a record. Its size is written last, so a crash never leaves half a record."""
        self.catch_up()
        data = marshal.dumps((key, isinstance(record, Code), tuple(record)))
        if self._read + len(data) + _SIZE.size > JOURNAL_BYTES:
            raise Untraceable("it runs too much Python code to be recorded")
        self._memory[self._read : self._read + len(data) + _SIZE.size] = data + _SIZE.pack(0)
        _SIZE.pack_into(self._memory, self._read - _SIZE.size, len(data))
        self._read += len(data) + _SIZE.size
        self._keep(key, record)

    def pass_on(self) -> None:
        """Add the code records known from other journals. No other process may be writing."""
        if len(self._codes) < len(self.known.codes):
            for key in self.known.codes.keys() - self._codes:
                self.add(key, self.known.codes[key])

    def _keep(self, key: int, record: Code | Name) -> None:
        if isinstance(record, Code):
            self._codes.add(key)
            self.known.codes.setdefault(key, record)  # the agent may point into the old table
        else:
            self.known.names[key] = record
