"""Decides which real file stands for a path in a view.

The *lower* tree is the user's file system, and the *upper* tree is a temporary folder with the
changes. An entry in the upper tree that has the sticky bit means "look below": such a folder holds
only what was added to the user's, and such a file is a placeholder for the user's. A folder gets a
placeholder for each of its entries when it is listed, or when one of them is removed.

All of that is on disk, so several processes can serve one view.
"""

import errno
import fcntl
import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import NamedTuple

LOG = "log"
"""The name of the file that lists the paths read from the lower tree, and the paths written."""
_BELOW = stat.S_ISVTX
_MOST_LINKS = 40


class Found(NamedTuple):
    """The result of resolving a path in a view."""

    path: str
    """Absolute, with symbolic links resolved."""
    mode: int = 0
    """The mode of the path's entry in the upper tree, or 0 if there is none."""
    is_below: bool = True
    """Nothing in the upper tree hides what the lower tree has at this path."""
    is_plain: bool = True
    """The kernel would resolve the given path to the same file, with no redirection."""
    is_real: bool = False
    """The path is outside the view and is used as it is, like those in /proc."""
    links: tuple[str, ...] = ()
    """The symbolic links that were followed on the way."""


class Overlay:
    """The lower and upper trees of one view.

    Each method named in ``calls.Use`` prepares the upper tree for that use of a path. It returns
    the real path to give the kernel, or raises the OSError with which the call should fail.
    """

    def __init__(self, root: str, real: Collection[str]) -> None:
        self.root, self.upper = root, f"{root}/u"
        self._users_folders = tuple(f"{folder}/" for folder in real)
        self._real = {"/proc", "/sys", root, *real}
        self._logged: set[str] = set()
        self.writes = 0
        """How many files were made, or opened to be written."""

    def begin(self, hidden: Iterable[str]) -> None:
        """Make the upper tree. Each ``hidden`` folder starts empty, and each such file absent."""
        _make_folder(self.upper, 0o755)
        self._log("")
        for path in hidden:
            if (found := self.find(path)).is_below and not found.is_real and os.path.exists(path):
                self._make_parents(os.path.dirname(path))
                if os.path.isdir(path):
                    shutil.rmtree(self.upper + path, ignore_errors=True)
                    os.mkdir(self.upper + path)
                else:
                    self._complete(os.path.dirname(path))
                    os.remove(self.upper + path)

    def as_seen(self, path: str) -> str:
        """The path by which the compiler knows a real file: without the upper tree's prefix."""
        is_upper = path.startswith(self.upper) and path[len(self.upper) :][:1] in ("", "/")
        return path[len(self.upper) :] or "/" if is_upper else path

    def find(self, path: str, follows: bool = True) -> Found:
        """Resolve an absolute path. ``follows`` says whether its last link is followed too."""
        seen = self.as_seen(path)
        names, links, is_plain = seen.split("/")[::-1], list[str](), seen is path
        here, mode, is_below = "", _BELOW, True
        while names:
            if (name := names.pop()) in ("", "."):
                continue
            target = os.path.dirname(here) or "/" if name == ".." else None
            if not target:
                parent, here = here, f"{here}/{name}"
                if here in self._real or (parent == "/dev" and name != "shm"):
                    return Found("/".join([here, *names[::-1]]), is_plain=is_plain, is_real=True)
                if mode := mode and mode_of(self.upper + here):
                    is_below = bool(mode & _BELOW)
                    is_plain &= is_below
                if names or follows:
                    target = _link(here) if is_below else self._upper_link(here, mode)
            if target:
                links += [here] * (name != "..")
                if len(links) > _MOST_LINKS:
                    raise _error(errno.ELOOP)
                names += (target if target[0] == "/" else f"{parent}/{target}").split("/")[::-1]
                here, mode, is_below = "", _BELOW, True
        return Found(here or "/", mode if here else 0, is_below, is_plain, links=tuple(links))

    def _upper_link(self, path: str, mode: int) -> str | None:
        return os.readlink(self.upper + path) if stat.S_ISLNK(mode) else None

    def using(self, found: Found) -> str:
        return found.path if found.is_below else self.upper + found.path

    def inspecting(self, found: Found) -> str:
        """Prefers a folder's upper copy, which has the new times and is what ``opening`` gives."""
        return self.upper + found.path if stat.S_ISDIR(found.mode) else self.using(found)

    def opening(self, found: Found, flags: int) -> str:
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            return self.changing(found)
        writes = flags & (os.O_WRONLY | os.O_RDWR | os.O_TRUNC) and not flags & os.O_PATH
        if stat.S_ISDIR(found.mode):
            self._complete(found.path)
            return self.upper + found.path
        if not found.is_below:
            if writes:
                self._note_write(found)
            return self.upper + found.path
        mode = mode_of(found.path)
        if flags & os.O_CREAT and (flags & os.O_EXCL or not mode):
            return self.creating(found)
        if stat.S_ISREG(mode) and not flags & (os.O_TRUNC | os.O_WRONLY):
            self._log(f"r{found.path}")
        if writes and stat.S_ISREG(mode):
            _require_writable(found.path)
            self._note_write(found)
            return self.changing(found)
        return found.path

    def creating(self, found: Found) -> str:
        if found.is_below and mode_of(found.path):
            raise _error(errno.EEXIST)
        return self.replacing(found)

    def replacing(self, found: Found) -> str:
        self._note_write(found)
        self._uncover(found)
        return self.upper + found.path

    def removing(self, found: Found) -> str:
        if found.is_below:
            os.lstat(found.path)
        self._uncover(found)
        return self.upper + found.path

    def moving(self, found: Found) -> str:
        self._copy_tree(found.path)
        return self.removing(self.find(found.path, follows=False))

    def changing(self, found: Found) -> str:
        if found.is_below:
            mode = os.lstat(found.path).st_mode
            self._make_parents(found.path if stat.S_ISDIR(mode) else os.path.dirname(found.path))
            if not stat.S_ISDIR(mode):
                self._copy(found.path)
        return self.upper + found.path

    def _uncover(self, found: Found) -> None:
        """Prepare to replace or remove a path, so that the lower entry cannot show again."""
        parent = self.find(os.path.dirname(found.path))
        if parent.is_below:
            _require_writable(f"{parent.path}/")
            self._make_parents(parent.path)
            if mode_of(found.path):
                self._complete(parent.path)
        if stat.S_ISDIR(mode_of(self.upper + found.path)):
            self._complete(found.path)

    def _make_parents(self, folder: str) -> None:
        if not mode_of(self.upper + folder):
            self._make_parents(os.path.dirname(folder))
            _make_folder(self.upper + folder, os.stat(folder).st_mode)

    def _complete(self, folder: str) -> None:
        """Give an upper folder a placeholder for each lower entry, and clear its sticky bit."""
        with self._alone():
            if not (mode := mode_of(self.upper + folder)) & _BELOW:
                return
            for entry in os.scandir(folder):
                with suppress(FileExistsError, FileNotFoundError):
                    if entry.is_symlink():
                        os.symlink(os.readlink(entry), self.upper + entry.path)
                    elif entry.is_dir():
                        _make_folder(self.upper + entry.path, entry.stat().st_mode)
                    else:
                        os.mknod(self.upper + entry.path, stat.S_IFREG | _BELOW | 0o600)
            os.chmod(self.upper + folder, stat.S_IMODE(mode) & ~_BELOW)

    def _copy(self, path: str) -> None:
        with self._alone():
            if (mode := mode_of(self.upper + path)) and not mode & _BELOW:
                return  # another process has just done it
            copy = f"{self.root}/copy"
            shutil.copy2(path, copy, follow_symlinks=False)
            os.replace(copy, self.upper + path)

    def _copy_tree(self, path: str) -> None:
        self.changing(self.find(path, follows=False))
        if stat.S_ISDIR(mode_of(self.upper + path)):
            self._complete(path)
            for name in os.listdir(self.upper + path):
                self._copy_tree(f"{path}/{name}")

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with open(f"{self.root}/{LOG}", "ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def note_real_write(self, found: Found) -> None:
        """Log a write outside the view, unless it is to a device or a file of the kernel."""
        if found.path.startswith(self._users_folders):
            self._log(f"w{found.path}")

    def _note_write(self, found: Found) -> None:
        self.writes += 1
        self._log(f"w{found.path}")

    def _log(self, entry: str) -> None:
        if entry not in self._logged:
            self._logged.add(entry)
            with open(f"{self.root}/{LOG}", "ab") as file:
                file.write(os.fsencode(entry) + b"\0")


def mode_of(path: str) -> int:
    """The mode from ``lstat``, or 0 if the path does not exist."""
    try:
        return os.lstat(path).st_mode
    except OSError:
        return 0


@lru_cache(maxsize=1 << 14)
def _link(path: str) -> str | None:
    try:
        return os.readlink(path)
    except OSError:
        return None


def _make_folder(path: str, like: int) -> None:
    with suppress(FileExistsError):
        os.mkdir(path, stat.S_IMODE(like) | stat.S_IRWXU | _BELOW)


def _require_writable(path: str) -> None:
    os.stat(path)
    if not os.access(path, os.W_OK):
        raise _error(errno.EACCES)


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))
