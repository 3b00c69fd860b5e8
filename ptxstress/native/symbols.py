"""Names and source lines for the addresses of a file. They label findings, and decide nothing.

An ``offset`` is a virtual address in the ELF file: the address in a process less the load bias.
"""

import os
import re
import threading
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ptxstress.model.backtraces import Frame
from ptxstress.native import debugger
from ptxstress.native.demangling import demangle, without_signature

if TYPE_CHECKING:
    import drgn

_ANYWHERE = range(1 << 40, 1 << 41)
_NEIGHBOURS = 8  # symbols to look back over, past aliases and empty markers
_ADDRESS = attrgetter("address")


class Symbol(NamedTuple):
    name: str
    """Demangled."""
    span: range
    """The offsets that the symbol covers."""


class Library:
    """A program or shared library on disk. What cannot be read is left unnamed."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.name = Path(path).name
        self._program = debugger.new_program()
        module = debugger.load(self._program, path, _ANYWHERE, debug=True)
        self._bias = module.loaded_file_bias or 0
        self._has_lines = module.debug_file_path is not None
        self._using_program = threading.Lock()
        # drgn reads the whole table for each address, 4 ms in libLLVM, so it is sorted once.
        self._symbols = sorted(self._program.symbols(), key=_ADDRESS)
        self.frames = cache(self._frames)

    def symbol(self, offset: int) -> Symbol | None:
        """The function or variable that covers the offset."""
        address = offset + self._bias
        end = bisect_right(self._symbols, address, key=_ADDRESS)
        covering = [
            symbol
            for symbol in self._symbols[max(0, end - _NEIGHBOURS) : end]
            if address < symbol.address + symbol.size and symbol.kind.name != "TLS"
        ]
        if not covering:
            return None
        found = min(covering, key=_plainness)
        start = found.address - self._bias
        return Symbol(demangle(found.name), range(start, start + found.size))

    def variables(self, name: str) -> Iterator[range]:
        """The offsets of each variable with this name, as ``symbol`` or ``place`` spells it."""
        section, _, offset = name.partition("+0x")
        for each, span in self._sections if re.fullmatch("[0-9a-f]+", offset) else ():
            if each == section:
                yield span[int(offset, 16) :][:1]
        last = name.rpartition("::")[2]
        for symbol in self._symbols:
            if (
                symbol.kind.name == "OBJECT"
                and last in symbol.name
                and demangle(symbol.name) == name
            ):
                yield range(symbol.address - self._bias, symbol.address - self._bias + symbol.size)

    def place(self, offset: int) -> str:
        """``section+0xoffset``, for what has no symbol."""
        for name, span in self._sections:
            if offset in span:
                return f"{name}+{offset - span.start:#x}"
        return f"{self.name}+{offset:#x}"

    def blame(self, offset: int) -> Frame:
        """The frame to show for an instruction: the innermost that was not inlined from a header of
        the system or of LLVM, since the compiler's author cannot act on those."""
        frames = self.frames(offset)
        return next((frame for frame in frames if not frame.is_from_a_foreign_header), frames[-1])

    def plain_frame(self, offset: int) -> Frame:
        """A frame with no source line. It uses only the symbol table, which is much quicker."""
        symbol = self.symbol(offset)
        return Frame(without_signature(symbol.name) if symbol else self.place(offset), self.name)

    def _frames(self, offset: int) -> tuple[Frame, ...]:
        """The functions that contain an instruction: the inlined ones first, then the outermost."""
        lines = self._lines(offset)
        symbol = self.symbol(offset)
        host, location = lines.pop() if lines else (None, None)
        host = without_signature(symbol.name) if symbol else host or self.place(offset)
        inlined = (Frame(without_signature(name or host), self.name, at) for name, at in lines)
        return (*inlined, Frame(host, self.name, location))

    def _lines(self, offset: int) -> list[tuple[str | None, str | None]]:
        if not self._has_lines:
            return []
        with self._using_program:
            try:
                found = self._program.source_location(offset + self._bias)
                return [(line.name(), _file_and_line(line)) for line in found]
            except Exception:  # no line here, or damaged DWARF, which has no finer class
                return []

    @cached_property
    def _sections(self) -> list[tuple[str, range]]:
        from elftools.common.exceptions import ELFError
        from elftools.elf.constants import SH_FLAGS
        from elftools.elf.elffile import ELFFile

        try:
            with Path(self._path).open("rb") as file:
                return [
                    (each.name, range(each["sh_addr"], each["sh_addr"] + each["sh_size"]))
                    for each in ELFFile(file).iter_sections()
                    if each["sh_flags"] & SH_FLAGS.SHF_ALLOC
                    and not each["sh_flags"] & SH_FLAGS.SHF_TLS
                ]
        except (OSError, ELFError):
            return []


def _plainness(symbol: "drgn.Symbol") -> tuple[int, int, str]:
    """A sort key: the innermost symbol first, and ``malloc`` before its alias ``__libc_malloc``."""
    return -symbol.address, len(symbol.name.partition("@")[0]), symbol.name


def _file_and_line(line: "drgn.SourceLocation") -> str | None:
    return f"{os.path.normpath(line.filename)}:{line.line}" if line.filename and line.line else None


def library(path: str) -> Library:
    """The ``Library`` for a path. It is cached until the file's inode or time changes."""
    try:
        status = Path(path).stat()
    except OSError:
        return _read(path, None)
    return _read(path, (status.st_ino, status.st_mtime_ns))


@lru_cache(maxsize=32)
def _read(path: str, version: object) -> Library:
    return Library(path)
