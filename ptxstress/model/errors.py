"""The errors that a user can act on. Each message is one sentence that names the cause."""

import sys
from typing import Literal

Gap = Literal["time", "machine", "compiler", "bug"]
"""Why a search is not complete: the time ran out, this machine cannot trace, this compiler cannot
be traced, or ptxstress failed."""


class PtxstressError(Exception):
    """The job could not be done. The command line prints the message and exits with 2."""


class UsageError(PtxstressError):
    """A setting or an argument is wrong."""


class InputError(PtxstressError):
    """A file cannot be read, or is not what the job needs."""


class ToolchainError(PtxstressError):
    """A toolchain cannot be found, downloaded or loaded, or cannot honour a setting."""


def require_linux(what: str) -> None:
    if sys.platform != "linux":
        raise UsageError(f"{what} needs Linux, as in WSL or a container; validate and diff do not")
