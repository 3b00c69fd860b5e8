"""Writes a report atomically, so that a failed write leaves the earlier report intact."""

import errno
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from ptxstress.model.errors import UsageError

_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/\w+)/fd/[0-9]+")


def check(file: str) -> None:
    """Raise a UsageError if ``file`` cannot be written, so that a run fails before it starts."""
    path = Path(file)
    try:
        if path.is_dir() or file.endswith("/"):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if not is_special(path):
            with _staging(path).open("w") as probe:
                Path(probe.name).unlink()
    except OSError as error:
        raise _cannot_write(file, error) from None


def write(file: str, content: str | bytes) -> None:
    path = Path(file)
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        if is_special(path):
            path.write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise _cannot_write(file, error) from None


def _replace(path: Path, data: bytes) -> None:
    staging = _staging(path)
    try:
        staging.write_bytes(data)
        with suppress(FileNotFoundError):
            shutil.copymode(path, staging)
        staging.replace(path)
    finally:
        staging.unlink(missing_ok=True)


def is_special(path: Path) -> bool:
    """Whether it is a device, a pipe or an open descriptor, which must be written in place."""
    return path.exists() and (not path.is_file() or bool(_DESCRIPTOR.fullmatch(str(path))))


def _staging(path: Path) -> Path:
    with suppress(FileExistsError):  # if the parent is a file, open gives the better error
        path.parent.mkdir(parents=True)
    return path.with_name(f".ptxstress-{os.getpid()}.tmp")


def _cannot_write(file: str, error: OSError) -> UsageError:
    return UsageError(f"cannot write {file}: {error.strerror}")
