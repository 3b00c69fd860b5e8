"""One sentence for each way in which a download fails."""

import errno
import os
import re
from collections.abc import Iterable

from ptxstress.model.errors import ToolchainError
from ptxstress.toolchains import cache
from ptxstress.toolchains.specs import Release

_SECRET = re.compile(r"(?<=://)[^/\s]+@|(?<=/t/)[^/\s]+/")
_LONGEST_CAUSE = 300


def download_failed(release: Release, source: str, cause: str) -> ToolchainError:
    """The error for a download that broke off. Passwords and tokens in URLs are left out."""
    if os.strerror(errno.ENOSPC) in cause:
        cause = f"no space is left in {cache.root().parent}; free some, or set PTXSTRESS_CACHE"
    cause = " ".join(_SECRET.sub("", cause).split())[:_LONGEST_CAUSE].rstrip(". ")
    return ToolchainError(f"{_title(release)} could not be downloaded from {source}: {cause}.")


def unknown_version(release: Release, source: str, versions: Iterable[str]) -> ToolchainError:
    """The error for a version that the source lacks, with those that it has."""
    ordered = sorted(set(versions), key=lambda version: Release(release.package, version).numbers)
    offer = f"it has {', '.join(ordered)}" if ordered else "it offers no version at all"
    return ToolchainError(f"{source} has no {_title(release)} for this machine; {offer}.")


def _title(release: Release) -> str:
    return f"{'LLVM' if release.package == 'llvm' else release.package} {release.version}"
