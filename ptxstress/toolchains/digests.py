"""SHA-256 of libraries, cached so that a run need not read 200 MB to identify its toolchain."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from ptxstress.model.errors import ToolchainError
from ptxstress.toolchains import cache

_WORTH_REMEMBERING = 1 << 20


def sha256(path: Path) -> str:
    """The file's digest. A cache that cannot be read or written only costs time."""
    try:
        with path.open("rb") as file:
            stat = os.fstat(file.fileno())
            if stat.st_size < _WORTH_REMEMBERING:
                return hashlib.file_digest(file, "sha256").hexdigest()
            # ctime catches a rebuild that is copied over the file with its mtime kept.
            stamp = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"
            memo = cache.root() / "digests" / hashlib.sha256(os.fsencode(path)).hexdigest()
            digest = _recall(memo, stamp)
            if digest is None:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
                with suppress(OSError):
                    memo.parent.mkdir(parents=True, exist_ok=True)
                    memo.write_text(f"{digest} {stamp}\n")
            return digest
    except OSError as error:
        raise ToolchainError(f"{path} cannot be read: {error.strerror}.") from error


def _recall(memo: Path, stamp: str) -> str | None:
    """The cached digest, if its stamp matches. The stamp is last, so a partial write never does."""
    try:
        digest, _, seen = memo.read_text().partition(" ")
    except (OSError, ValueError):
        return None
    return digest if seen == f"{stamp}\n" else None
