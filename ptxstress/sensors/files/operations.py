"""Says what one system call does to the files of a view."""

import fcntl
import os
import re
import stat
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ptxstress.files import calls, redirect
from ptxstress.files.installed import is_installed
from ptxstress.files.overlay import Found, Overlay
from ptxstress.native.stopped_call import StoppedCall
from ptxstress.sensors.accesses import ABSENT, EMPTY, FOLDER, FileOperation, Kind
from ptxstress.sensors.files.history import History

FCNTL, FLOCK = 72, 73
_LINKING = (86, 265)
_LSEEK, _NEWFSTATAT, _UTIMENSAT, _STATX = 8, 262, 280, 332
_LOOKS: tuple[tuple[FileOperation, int], ...] = (("looks at", 0),)
WITH_DESCRIPTORS: dict[int, tuple[tuple[FileOperation, int], ...]] = {
    # read, pread, readv, preadv and preadv2
    **dict.fromkeys((0, 17, 19, 295, 327), (("reads", 0),)),
    # write, pwrite, writev, pwritev, pwritev2 and fallocate
    **dict.fromkeys((1, 18, 20, 296, 328, 285), (("writes", 0),)),
    77: (("truncates", 0),),  # ftruncate
    5: _LOOKS,  # fstat
    _LSEEK: _LOOKS,
    **dict.fromkeys((78, 217), (("lists", 0),)),  # getdents and getdents64
    40: (("writes", 0), ("reads", 1)),  # sendfile
    **dict.fromkeys((275, 326), (("writes", 2), ("reads", 0))),  # splice and copy_file_range
    FLOCK: (("locks", 0),),
}
_FILTERED: dict[int, tuple[tuple[FileOperation, int], ...]] = {
    **dict.fromkeys((_NEWFSTATAT, _STATX), _LOOKS),
    **dict.fromkeys((_UTIMENSAT, *calls.CHANGING_A_DESCRIPTOR), (("changes", 0),)),
}
"""Calls that the view's filter stops anyway, and that work on a descriptor if they have no path."""
_OF_LOCKS: dict[int, tuple[tuple[FileOperation, int], ...]] = {
    fcntl.F_GETFD: (("changes", 0),),
    fcntl.F_GETFL: _LOOKS,
}
"""The commands of ``fcntl`` that the agent gives to stand for a lock; see its ``note_range``."""
_BY_USE: dict[calls.Use, tuple[FileOperation, Kind]] = {
    "using": ("looks at", Kind.READ),
    "inspecting": ("looks at", Kind.READ),
    "creating": ("creates", Kind.ATOMIC),
    "replacing": ("renames", Kind.WRITE),
    "moving": ("renames", Kind.WRITE),
    "removing": ("removes", Kind.WRITE),
    "changing": ("changes", Kind.WRITE),
}
_TOUCHING = ("writes", "renames", "changes")
_OVERWRITING = (*_TOUCHING, "truncates")
_OTHER_METADATA = 1 << 31
"""A value only covers a file's contents. This bit shows a change of its mode, times or inode."""
_BYTECODE = re.compile(r"/__pycache__/[^/]*\.pyc(\.\d+)?$")
_FOLDERS_ABOVE, _MOST_LINKS = 16, 3
"""These keep a call's accesses within the room that the agent's report has for them."""
_NEAREST = 3
_MOST_HASHED = 1 << 20


class FileAccess(NamedTuple):
    path: str
    """A path that ends in a slash stands for the folder's listing."""
    kind: Kind
    before: int
    after: int
    only_counts: bool = False


class Operation:
    """What a system call is about to do to files. It is false if it touches nothing watched."""

    def __init__(self, overlay: Overlay, history: History, call: StoppedCall) -> None:
        self._history, self._is_linking = history, call.number in _LINKING
        self._overlay, self._kinds, self._before = overlay, dict[str, Kind](), dict[str, int]()
        self.name: FileOperation = "looks at"
        self.lock: str | None = None
        """For ``flock``, the path of the file."""
        self.private_name: str | None = None
        """The path, if the call creates it exclusively and with mode 0600 or 0700."""
        self.paths: redirect.Paths | None = None
        with suppress(OSError):  # the call itself will fail in the same way
            self.paths = [*redirect.paths(overlay, call)]
            for argument, _, found in self.paths:
                name, kind = _of_a_path(call, argument)
                self._add(found, name, kind)
                self._add_what_it_depends_on(found, argument.use)
                if name in ("truncates", "changes") and not self._is_linking:
                    self._add_other_names(overlay.using(found), name)
                mode = call.integer((argument.flags or argument.position) + 1)
                if name == "creates" and mode in (stat.S_IRWXU, stat.S_IRUSR | stat.S_IWUSR):
                    self.private_name = found.path
            for name, position in () if self.paths else _uses_of_descriptors(call):
                self._of_a_descriptor(name, call.file(position))
                if name in _OVERWRITING:
                    self._add_other_names(call.link_to_file(position), name)
        for path in [each.path for *_, each in self.paths or () if each.path in self._kinds]:
            self._add_folders_above(path)

    def __bool__(self) -> bool:
        return bool(self._kinds or self.lock)

    @property
    def may_write(self) -> bool:
        return any(kind != Kind.READ for kind in self._kinds.values())

    def _add(self, found: Found, name: FileOperation, kind: Kind) -> None:
        """Note an access. Reads of installed software are skipped, until some call writes there."""
        if kind != Kind.READ:
            self._history.written.add(found.path)
        is_unchanged = found.is_below and found.path not in self._history.written
        is_fixed = is_unchanged and is_installed(found.path)
        if not (found.is_real or is_fixed or _BYTECODE.search(found.path)):
            self.name = self.name if self._kinds else name
            path = f"{found.path}/" if name == "lists" else found.path
            self._kinds[path], self._before[path] = kind, self._value(found)

    def _add_other_names(self, real: str, name: FileOperation) -> None:
        for found in self._history.names_of(real)[:_MOST_LINKS]:
            self._add(found, name, Kind.WRITE)

    def _add_what_it_depends_on(self, found: Found, use: calls.Use) -> None:
        """Add reads of the links on the way, and of the listing of a folder that must be empty."""
        for link in found.links[:_MOST_LINKS]:
            if link not in self._kinds:
                self._add(self._find(link), "looks at", Kind.READ)
        if use in ("removing", "replacing") and self._before.get(found.path) == FOLDER:
            self._add(found, "lists", Kind.READ)

    def _of_a_descriptor(self, name: FileOperation, real: str) -> None:
        if not os.path.isabs(real) or not os.path.lexists(real):  # a pipe, or a deleted file
            return
        found = self._find(real)
        if name == "locks":
            self.name, self.lock = name, found.path
        else:
            self._add(found, name, Kind.WRITE if name in _OVERWRITING else Kind.READ)

    def _add_folders_above(self, path: str) -> None:
        """Add reads of the folders above a path, which the call needs to exist. Beyond the nearest
        few, only those count that some call has written."""
        is_there = self._before[path] != ABSENT
        for distance in range(_FOLDERS_ABOVE):
            if not (path := path.rpartition("/")[0]):
                return
            if path not in self._kinds and (distance < _NEAREST or path in self._history.written):
                self._kinds[path] = Kind.READ
                self._before[path] = FOLDER if is_there else self._value(self._find(path))
            is_there |= self._before.get(path, ABSENT) != ABSENT

    def _find(self, path: str) -> Found:
        return self._overlay.find(path, follows=False)

    def accesses(self, has_succeeded: bool) -> Iterator[FileAccess]:
        """The call's accesses. If it ``may_write``, ask for them only after it has returned."""
        for path, kind in reversed(self._kinds.items()):
            before = self._before[path]
            after = before if kind == Kind.READ else self._value(self._find(path))
            if has_succeeded and self.name in _TOUCHING and kind != Kind.READ and before == after:
                after ^= _OTHER_METADATA
            if has_succeeded and self._is_linking and kind != Kind.READ:
                self._history.note_a_link(path)
            is_write = before != after or (has_succeeded and self.name in _OVERWRITING)
            yield FileAccess(path, kind if is_write else Kind.READ, before, after)
            if (before == ABSENT) != (after == ABSENT):  # entries of one listing do not conflict
                yield FileAccess(f"{os.path.dirname(path)}/", Kind.ATOMIC, 1, 2, only_counts=True)

    def _value(self, found: Found) -> int:
        try:
            status = os.lstat(real := self._overlay.using(found))
            if stat.S_ISDIR(status.st_mode):
                return FOLDER
            if not status.st_size:
                return EMPTY
            if stat.S_ISLNK(status.st_mode):
                data = os.fsencode(os.readlink(real))
            elif found.is_below or status.st_size > _MOST_HASHED:
                data = b"%d %d" % (status.st_size, status.st_mtime_ns)
            else:
                with open(real, "rb", buffering=0) as file:
                    data = file.readall()
        except OSError:
            return ABSENT
        return max(zlib.crc32(data) >> 1, EMPTY + 1)


def _uses_of_descriptors(call: StoppedCall) -> tuple[tuple[FileOperation, int], ...]:
    if call.number == _LSEEK and call.integer(2) < os.SEEK_END:  # which ignores the file's size
        return ()
    if call.number == FCNTL:
        return _OF_LOCKS.get(call.integer(1), ())
    return WITH_DESCRIPTORS.get(call.number) or _FILTERED.get(call.number, ())


def _of_a_path(call: StoppedCall, argument: calls.PathArgument) -> tuple[FileOperation, Kind]:
    if argument.use != "opening":
        return _BY_USE[argument.use]
    flags = redirect.flags_of(call, argument)
    if flags & os.O_CREAT and flags & os.O_EXCL:
        return "creates", Kind.ATOMIC
    if flags & os.O_TRUNC:
        return "truncates", Kind.WRITE
    return "opens", Kind.WRITE if flags & os.O_CREAT else Kind.READ
