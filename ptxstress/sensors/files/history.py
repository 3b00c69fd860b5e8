"""What earlier calls have done to a view's files, where that changes what a later call means."""

import os
from collections import defaultdict
from contextlib import suppress

from ptxstress.files.overlay import Found, Overlay


class History:
    """It outlasts each trial, while the files do not."""

    def __init__(self, overlay: Overlay) -> None:
        self._overlay = overlay
        self.written: set[str] = set()
        """The paths that some call has written, or tried to."""
        self._names: defaultdict[int, set[str]] = defaultdict(set)
        """By inode, the paths that a call of ``link`` has had."""

    def note_a_link(self, path: str) -> None:
        self._names[self._inode(self._overlay.find(path, follows=False))].add(path)

    def names_of(self, real: str) -> list[Found]:
        """The hard links that still lead to this file, which may be an entry of ``/proc/*/fd``."""
        with suppress(OSError):
            inode = os.stat(real).st_ino if self._names else 0
            paths = sorted(self._names.get(inode, ()))
            found = (self._overlay.find(path, follows=False) for path in paths)
            return [each for each in found if self._inode(each) == inode]
        return []

    def _inode(self, found: Found) -> int:
        with suppress(OSError):
            return os.lstat(self._overlay.using(found)).st_ino
        return -1
