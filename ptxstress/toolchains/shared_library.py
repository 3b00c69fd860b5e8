"""Tell from its headers whether a file is a shared library that this machine can load."""

import os
import struct
import sys
from pathlib import Path
from typing import BinaryIO

from ptxstress.inputs import kinds

RECIPE = "link a shared library by the recipe for static builds in docs/toolchains.md"

_ELF = b"\x7fELF"
_MACHINES = {3: "x86", 21: "PowerPC", 22: "s390", 40: "Arm", 62: "x86-64", 183: "AArch64"}
_ET_REL, _ET_DYN = 1, 3
_PT_LOAD, _PT_DYNAMIC = 1, 2
_DT_FLAGS_1, _DF_1_PIE = 0x6FFFFFFB, 0x08000000
_PROGRAM = "is a program, not a shared library"


def problem(path: Path) -> str | None:
    """Why ``path`` cannot be loaded, as the rest of a sentence about it; None if it can."""
    if not path.is_file():
        return "is not a regular file"
    with path.open("rb") as file:
        head = file.read(kinds.HEAD)
        kind = kinds.identify(head)
        if kind == kinds.STATIC_LIBRARY:
            return f"is {kind}; {RECIPE}"
        if sys.platform == "darwin" and kind == kinds.MACH_O:
            return None
        if head.startswith(_ELF) and kind != kinds.CUBIN:
            try:
                return _elf_problem(head, file)
            except (struct.error, OverflowError, ValueError):
                return "is truncated or damaged"
    if not head:
        return "is empty"
    return f"is {kind}, not a shared library" if kind else "is not a shared library"


def _elf_problem(head: bytes, file: BinaryIO) -> str | None:
    with Path(sys.executable).open("rb") as python:
        ours = python.read(20)
    elf_type, machine = struct.unpack_from("<HH" if head[5:6] == b"\1" else ">HH", head, 16)
    if ours.startswith(_ELF) and (head[4:6], head[18:20]) != (ours[4:6], ours[18:20]):
        name = _MACHINES.get(machine, f"ELF machine {machine}")
        return f"is built for another machine ({name})"
    if elf_type == _ET_REL:
        return f"is an object file; {RECIPE}"
    if elf_type != _ET_DYN:
        return _PROGRAM
    table, entry_size, count = struct.unpack_from("=Q14xHH", head, 32)
    file_size = os.fstat(file.fileno()).st_size
    for index in range(count):
        file.seek(min(table + index * entry_size, file_size))
        segment, offset, size = struct.unpack("=I4xQ16xQ", file.read(40))
        if segment in (_PT_LOAD, _PT_DYNAMIC) and offset + size > file_size:
            return "is truncated or damaged"
        if segment == _PT_DYNAMIC:
            file.seek(offset)
            if dict(struct.iter_unpack("=QQ", file.read(size))).get(_DT_FLAGS_1, 0) & _DF_1_PIE:
                return _PROGRAM
    return None
