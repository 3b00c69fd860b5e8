"""Find the files under the paths that a user gave, and read them; a stray pipe never blocks."""

import os
import re
import stat
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ptxstress.inputs.text import printable
from ptxstress.model.errors import InputError, UsageError

PathList = Sequence[str | os.PathLike[str]]
Paths = str | os.PathLike[str] | PathList

MAX_BYTES = 256 << 20
OUTPUT_MARKER = ".ptxstress-out"
"""A file of this name marks ptxstress's own output. ``find`` skips subfolders that hold one."""
_INHERITED = re.compile(r"/dev/stdin|/(?:dev|proc/self)/fd/[0-9]+")


class Unusable(Exception):
    """A file cannot be used as input. The message is the reason, such as "it is empty"."""


def as_list(paths: Paths) -> list[str | os.PathLike[str]]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def find(
    paths: PathList, suffixes: tuple[str, ...], hint: str = "", has_headers: bool = False
) -> list[str]:
    """The files named, and those with one of ``suffixes`` below the folders named.

    With no suffixes, that is every file but the hidden ones and those in hidden folders.
    The paths are sorted and spelt as the user gave them, once each however many links lead to
    them. Broken links and folders that cannot be listed are included, so that ``read`` gives the
    reason. Raises InputError for a path that does not exist or a folder with no such file.

    If the files include the headers beside them, a link in another folder counts as another file.
    """
    found: list[str] = []
    for given in paths:
        path = os.fspath(given)
        if not _is_folder(path):
            found.append(path)
        elif below := list(_walk(path, suffixes)):
            found += below
        else:
            wanted = " or ".join(suffixes) or "visible"
            raise InputError(f"{printable(path)} holds no {wanted} file{hint}.")
    distinct: dict[object, str] = {}
    for path in sorted(found):
        distinct.setdefault(
            (_identity(path), has_headers and _identity(str(Path(path).parent))), path
        )
    return list(distinct.values())


def is_wanted(name: str, suffixes: tuple[str, ...]) -> bool:
    """Whether ``find`` would pick a file of this name from a folder."""
    return name.lower().endswith(suffixes) if suffixes else not name.startswith(".")


def check_output_folder(out: str) -> None:
    """Raise a UsageError unless bundles can be written under ``out``. Nothing is left behind."""
    try:
        nearest = next(path for path in (Path(out), *Path(out).parents) if _exists(path))
        if not nearest.is_dir():
            blocker = "" if nearest == Path(out) else f" cannot be made: {nearest}"
            raise UsageError(printable(f"--out {out}{blocker} is not a folder"))
        # Permission bits do not reveal a read-only or full file system, so try a real write.
        Path(tempfile.mkdtemp(prefix=".ptxstress-", dir=nearest)).rmdir()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise UsageError(
            printable(f"--out {out} cannot be written: {cause}; name another folder for bundles")
        ) from None


def _exists(path: Path) -> bool:
    """Like ``Path.exists``, but raises if the name is too long or a parent is inaccessible."""
    try:
        return bool(path.lstat())
    except (FileNotFoundError, NotADirectoryError):
        return False


def read(path: str | os.PathLike[str]) -> bytes:
    """The bytes of a regular file, or of an inherited pipe (``/dev/stdin``), up to ``MAX_BYTES``.

    Raises Unusable for anything else.
    """
    file = Path(path)
    try:
        status = file.stat()
        if stat.S_ISDIR(status.st_mode):
            os.scandir(file).close()
            raise Unusable("it is a folder")
        is_pipe = stat.S_ISFIFO(status.st_mode)
        if not stat.S_ISREG(status.st_mode) and not (is_pipe and _INHERITED.fullmatch(str(file))):
            kind = "a pipe" if is_pipe else "a device or a socket"
            raise Unusable(f"it is {kind}, not a regular file")
        if status.st_size <= MAX_BYTES:
            with file.open("rb") as stream:
                data = stream.read(MAX_BYTES + 1 if is_pipe else -1)
            if len(data) <= MAX_BYTES:
                return data
        raise Unusable(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
    except OSError as error:
        if isinstance(error, FileNotFoundError) and file.is_symlink():
            raise Unusable("it is a link to something that does not exist") from error
        raise Unusable(f"it cannot be read ({error.strerror})") from error


def _is_folder(path: str) -> bool:
    if not path:
        raise InputError("An empty path was given.")
    try:
        return stat.S_ISDIR(Path(path).stat().st_mode)
    except (FileNotFoundError, NotADirectoryError, ValueError) as error:
        raise InputError(f"{printable(path)} does not exist.") from error
    except OSError:
        return False


def _walk(top: str, suffixes: tuple[str, ...]) -> Iterator[str]:
    seen = set()
    pending = [top]
    while pending:
        folder = pending.pop()
        if (identity := _identity(folder)) in seen:
            continue
        seen.add(identity)
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name, reverse=True)
        except OSError:
            yield folder
            continue
        if folder != top and any(entry.name == OUTPUT_MARKER for entry in entries):
            continue
        for entry in entries:
            if not suffixes and entry.name.startswith("."):
                continue
            if _leads_to_folder(entry):
                pending.append(entry.path)
            elif is_wanted(entry.name, suffixes) or _may_be_a_lost_folder(entry):
                yield entry.path


def _leads_to_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _may_be_a_lost_folder(entry: os.DirEntry[str]) -> bool:
    """Whether it is a link to nothing whose name has no dot, such as one to an unmounted disk."""
    return "." not in entry.name and entry.is_symlink() and not os.path.exists(entry)  # noqa: PTH110


def _identity(path: str) -> object:
    try:
        status = Path(path).stat()
    except OSError:
        return path
    # Some network and FUSE file systems give every file the inode 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
