"""Saves the changes in a view, and later goes back to them.

A restored file keeps its inode, so a process that has it open still has the right file.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ptxstress.files.overlay import Overlay


class _Entry(NamedTuple):
    status: os.stat_result
    contents: bytes | None
    """None unless the entry is a readable regular file."""


Checkpoint = dict[str, _Entry]
"""By real path, with each folder before its entries."""


def save(overlay: Overlay) -> Checkpoint:
    saved: Checkpoint = {}
    for path, status in _walk(overlay.upper):
        with suppress(FileNotFoundError):  # a thread of the compiler's may still be at work
            if not stat.S_ISDIR(status.st_mode):
                with suppress(FileExistsError):
                    os.link(path, _keepsake(overlay, status), follow_symlinks=False)
            saved[path] = _Entry(status, _contents(path, status))
    return saved


def restore(overlay: Overlay, saved: Checkpoint) -> None:
    kept = {}
    for path, status in _walk(overlay.upper):
        if path in saved and _identity(saved[path].status) == _identity(status):
            kept[path] = status
        elif stat.S_ISDIR(status.st_mode):
            shutil.rmtree(path, ignore_errors=True)
        else:
            with suppress(FileNotFoundError):
                os.remove(path)
    for path, (status, contents) in saved.items():
        if path not in kept and stat.S_ISDIR(status.st_mode):
            os.mkdir(path)
        elif path not in kept:
            os.link(_keepsake(overlay, status), path, follow_symlinks=False)
        now = kept.get(path) or os.lstat(path)
        is_other = contents is not None and _contents(path, now) != contents
        if contents is not None and is_other:
            os.chmod(path, stat.S_IRWXU)
            with open(path, "wb") as file:
                file.write(contents)
        if is_other or now.st_mode != status.st_mode:
            os.chmod(path, stat.S_IMODE(status.st_mode))
        if contents is not None and (is_other or now.st_mtime_ns != status.st_mtime_ns):
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _walk(path: str) -> Iterator[tuple[str, os.stat_result]]:
    with suppress(FileNotFoundError):
        yield path, (status := os.lstat(path))
        if stat.S_ISDIR(status.st_mode):
            if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(path, stat.S_IMODE(status.st_mode) | stat.S_IRWXU)
            for name in os.listdir(path):
                yield from _walk(f"{path}/{name}")


def _identity(status: os.stat_result) -> int:
    return 0 if stat.S_ISDIR(status.st_mode) else status.st_ino


def _keepsake(overlay: Overlay, status: os.stat_result) -> str:
    """The path of a hard link that keeps a file's inode alive if the compiler removes the file."""
    return f"{overlay.root}/{status.st_ino}"


def _contents(path: str, status: os.stat_result) -> bytes | None:
    if not (stat.S_ISREG(status.st_mode) and status.st_mode & stat.S_IRUSR):
        return None
    if not status.st_size:
        return b""
    with open(path, "rb") as file:
        return file.read()
