"""The programs and libraries that a live process has loaded."""

import mmap
import os
from pathlib import Path
from typing import NamedTuple


class Mapped(NamedTuple):
    path: str
    span: range
    """From the file's first page to its last. Zero-filled data may go on beyond."""


def code_files(pid: int) -> list[Mapped]:
    """Each mapped file with code in it, by address. Raises OSError if the process is gone."""
    found: list[Mapped] = []
    with_code: set[int] = set()
    mapped_to = 0
    for line in Path(f"/proc/{pid}/maps").read_bytes().splitlines():
        addresses, access, offset, _, _, *name = line.split(maxsplit=5)
        if not name or not name[0].startswith(b"/"):
            continue
        path = os.fsdecode(name[0])
        start, stop = (int(address, 16) for address in addresses.split(b"-"))
        # Offset 0 again means a second copy of the file, unless only its first page has been
        # mapped so far: several segments of a small file can begin in that page.
        begins_again = not int(offset, 16) and mapped_to > mmap.PAGESIZE
        mapped_to = int(offset, 16) + stop - start
        if found and found[-1].path == path and not begins_again:
            start = found.pop().span.start
        found.append(Mapped(path, range(start, stop)))
        if b"x" in access:
            with_code.add(start)
    return [file for file in found if file.span.start in with_code]
