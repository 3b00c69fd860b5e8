"""Names for addresses. They label what was found, and decide nothing."""

import re
import struct
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from ptxstress.locate.records import Image, Site

_NEIGHBOURS = 8  # symbols to look back over, past aliases and empty markers
_SORTED_FRAME_TABLE = b"\x01\x1b\x03\x3b"
_SHF_ALLOC, _SHF_TLS = 0x2, 0x400
_SYMBOL_KINDS = (1, 2, 10)  # object, function, indirect function
_OPERATOR = re.compile(r"\boperator\b(?:\(\)|[^(]*)")


class Names:
    """Looks up the addresses of one worker."""

    def __init__(self, images: Sequence[Image]) -> None:
        self._images = images
        self.function = cache(self._function)

    def variable(self, address: int) -> tuple[str, bool]:
        """The demangled symbol, or ``section+0xoffset``; and whether it is a symbol."""
        image = next(image for image in self._images if image.holds(address))
        table, offset = _table(image.path), address - image.base
        symbol = table.symbol(offset)
        return (demangle(symbol), True) if symbol else (table.place(offset), False)

    def _function(self, site: Site) -> str:
        """The function of the toolchain that made an access, or had the C runtime make it."""
        address = (site.caller or site.after) - 1
        image = next((image for image in self._images if image.runs(address)), None)
        if image is None:
            return "generated code"
        table, offset = _table(image.path), address - image.base
        if symbol := table.symbol(offset):
            return without_signature(demangle(symbol))
        return table.place(table.function_start(offset))


class _Table:
    """The sections and symbols of one file. What cannot be read is left unnamed."""

    def __init__(self, path: str) -> None:
        from elftools.common.exceptions import ELFError
        from elftools.elf.elffile import ELFFile

        self._name = Path(path).name
        self._sections: list[tuple[str, range]] = []
        self._entries = self._strings = self._frames = b""
        self._frames_at = 0
        try:
            with Path(path).open("rb") as file:
                elf = ELFFile(file)
                # Only the headers: pyelftools parses hash tables and symbols far too slowly.
                headers = [elf._get_section_header(n) for n in range(elf.num_sections())]
                named = {elf._get_section_name(header): header for header in headers}

                def contents(name: str) -> bytes:
                    if name not in named:
                        return b""
                    file.seek(named[name].sh_offset)
                    return file.read(named[name].sh_size)

                self._sections = [
                    (name, range(header.sh_addr, header.sh_addr + header.sh_size))
                    for name, header in named.items()
                    if header.sh_flags & (_SHF_ALLOC | _SHF_TLS) == _SHF_ALLOC
                ]
                tables = (".symtab", ".strtab") if ".symtab" in named else (".dynsym", ".dynstr")
                self._entries, self._strings = map(contents, tables)
                self._frames = contents(".eh_frame_hdr")
                self._frames_at = named[".eh_frame_hdr"].sh_addr if self._frames else 0
        except (OSError, ELFError):
            pass
        words = memoryview(self._entries[: len(self._entries) // 24 * 24]).cast("Q")
        self._starts = words[1::3].tolist()
        self._order = sorted(range(len(self._starts)), key=self._starts.__getitem__)

    def symbol(self, offset: int) -> str | None:
        end = bisect_right(self._order, offset, key=self._starts.__getitem__)
        for index in reversed(self._order[max(0, end - _NEIGHBOURS) : end]):
            name, info, start, size = struct.unpack_from("<IB3xQQ", self._entries, 24 * index)
            if offset < start + size and info & 0xF in _SYMBOL_KINDS:
                return self._strings[name : self._strings.find(0, name)].decode(errors="replace")
        return None

    def function_start(self, offset: int) -> int:
        """From the unwinder's table, which stripping leaves in place."""
        if not self._frames.startswith(_SORTED_FRAME_TABLE) or len(self._frames) % 4:
            return offset
        starts = memoryview(self._frames).cast("i")[3::2]
        index = bisect_right(starts, offset - self._frames_at)
        return self._frames_at + starts[index - 1] if index else offset

    def place(self, offset: int) -> str:
        for name, span in self._sections:
            if offset in span:
                return f"{name}+{offset - span.start:#x}"
        return f"{self._name}+{offset:#x}"


def preload(path: str | None) -> None:
    """Do the slow part of naming addresses in a library ahead of time."""
    if path:
        _table(str(Path(path).resolve()))
    demangle("")


def _table(path: str) -> _Table:
    try:
        version = Path(path).stat().st_mtime_ns
    except OSError:
        version = 0
    return _read_table(path, version)


@lru_cache(maxsize=8)
def _read_table(path: str, version: int) -> _Table:
    return _Table(path)


@cache
def demangle(symbol: str) -> str:
    """The source name, without the suffix of a compiler's clone or of a local static."""
    import cxxfilt

    symbol = re.split(r"(?<=.)[.@]", symbol, maxsplit=1)[0]
    try:
        return re.sub(r"\[abi:\w+\]", "", cxxfilt.demangle(symbol))
    except cxxfilt.Error:
        return symbol


def without_signature(function: str) -> str:
    """A demangled function without its return type, template arguments and parameter lists."""
    function = function.replace("(anonymous namespace)::", "")
    operators = iter(_OPERATOR.findall(function))
    function = _OPERATOR.sub("\0", function)
    changed = 1
    while changed:
        function, changed = re.subn(
            r"<[^<>()]*>|\([^()]*\)(?: const| volatile| &&?)*", "", function
        )
    return re.sub("\0", lambda _: next(operators), function.rpartition(" ")[2])
