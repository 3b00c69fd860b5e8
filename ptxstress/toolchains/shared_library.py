"""Tell from its headers whether a file is a shared library that this machine can load."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from ptxstress.inputs import kinds
from ptxstress.toolchains import advice

_ELF = b"\x7fELF"
_DAMAGED = "is truncated or damaged"
_PROGRAM = f"is a program, not a shared library; {advice.PROGRAM}"


def problem(path: Path) -> str | None:
    """Why ``path`` cannot be loaded, as the rest of a sentence about it; None if it can."""
    if not path.is_file():
        return "is not a regular file"
    with path.open("rb") as file:
        head = file.read(kinds.HEAD)
        kind = kinds.identify(head)
        if kind == kinds.STATIC_LIBRARY:
            return f"is {kind}; {advice.STATIC}"
        if sys.platform == "darwin" and kind == kinds.MACH_O:
            return None
        if head.startswith(_ELF) and kind != kinds.CUBIN:
            return _elf_problem(file)
    if not head:
        return "is empty"
    if head.startswith(b"#!"):
        return _PROGRAM
    what = f"is {kind}, not a shared library" if kind else "is not a shared library"
    return f"{what}; --llvm takes the path of one, or {advice.FORMS}"


def exports(path: Path, name: str) -> bool:
    """Whether a shared library defines the symbol ``name`` for others to use."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile
    from elftools.elf.hash import ELFHashSection, GNUHashSection

    with suppress(ELFError, OSError), path.open("rb") as file:
        for section in ELFFile(file).iter_sections():
            if isinstance(section, GNUHashSection | ELFHashSection):
                symbol = section.get_symbol(name)
                return symbol is not None and symbol["st_shndx"] != "SHN_UNDEF"
    return False


def _elf_problem(file: BinaryIO) -> str | None:
    from elftools.common.exceptions import ELFError
    from elftools.elf.dynamic import DynamicSegment
    from elftools.elf.elffile import ELFFile
    from elftools.elf.enums import ENUM_DT_FLAGS_1

    def machine(elf: ELFFile) -> tuple[object, ...]:
        return elf["e_machine"], elf.elfclass, elf.little_endian

    try:
        elf = ELFFile(file)
        with suppress(ELFError), Path(sys.executable).open("rb") as python:
            if machine(elf) != machine(ELFFile(python)):
                return f"is built for another machine ({elf.get_machine_arch()})"
        if elf["e_type"] == "ET_REL":
            return f"is an object file; {advice.STATIC}"
        if elf["e_type"] != "ET_DYN":
            return _PROGRAM
        size = os.fstat(file.fileno()).st_size
        for segment in elf.iter_segments():
            if segment["p_offset"] + segment["p_filesz"] > size:
                return _DAMAGED
            if isinstance(segment, DynamicSegment):
                flags = segment.iter_tags("DT_FLAGS_1")
                if any(tag["d_val"] & ENUM_DT_FLAGS_1["DF_1_PIE"] for tag in flags):
                    return _PROGRAM
    except (ELFError, OSError, OverflowError, ValueError):  # the last three from bad offsets
        return _DAMAGED
    return None
