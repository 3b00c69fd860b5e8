"""How a worker ended when it did not finish its task."""

import re
import resource
import signal
from dataclasses import dataclass
from typing import Literal

from ptxstress.model.backtraces import Backtrace

Cause = Literal["crash", "timeout", "flood", "memory", "killed"]

_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
_NO_MEMORY = re.compile(r"out of memory|std::bad_alloc|^MemoryError|can't start new thread", re.M)
_NO_ADDRESSES = re.compile(r"[Cc]annot allocate memory|failed to map segment|cannot map zero-fill")
"""Messages that imply a lack of memory only under ``ulimit -v``, since they have other causes."""
_HEADROOM = 64 << 20
"""A thread's heap grows by this much at a time, so with less left an allocation may fail."""


@dataclass(frozen=True)
class Death:
    cause: Cause
    """``memory`` and ``killed`` are the machine's doing, and say nothing about the compiler."""
    description: str
    stderr: str
    backtraces: tuple[Backtrace, ...] = ()
    is_by_signal: bool = False
    """For a crash: false if the process exited, as it does after an exception in Python."""

    @property
    def explanation(self) -> str:
        """The description, with the last thing that the worker printed."""
        lines = [line.strip() for line in self.stderr.splitlines() if line.strip()]
        if self.cause != "crash" or not lines:
            return self.description
        return f"{self.description}: {lines[-1][:200]}"


class WorkerDied(Exception):
    def __init__(self, death: Death) -> None:
        super().__init__(death.explanation)
        self.death = death


def hang(seconds: float, stderr: str) -> Death:
    return Death("timeout", f"hung: nothing finished in {seconds:.3g} s", stderr)


def from_status(status: int, stderr: str, address_space: int = 0) -> Death:
    """The death of a process that ended by itself with a ``subprocess`` return code.

    ``address_space`` is the most bytes that it had mapped, where that is known.
    """
    if status >= 0:
        how = f"exit status {status}"
    elif -status in set(signal.Signals):
        how = signal.Signals(-status).name
    else:
        how = f"signal {-status}"
    if -status in _FROM_OUTSIDE:
        return Death("killed", f"was killed by {how}, from outside or for lack of memory", stderr)
    if limit := limit_reached(stderr[-2000:], address_space):
        return Death("memory", f"ran out of memory ({how}) {limit}", stderr)
    if _NO_MEMORY.search(stderr[-2000:]):
        return Death("memory", f"ran out of memory ({how})", stderr)
    return Death("crash", f"crashed with {how}", stderr, is_by_signal=status < 0)


def limit_reached(message: str, address_space: int = 0) -> str | None:
    """A phrase that names the ``ulimit -v`` limit, if one is set and the failure points to it."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY:
        return None
    is_near = address_space > max(limit - _HEADROOM, 0)
    if not (is_near or _NO_MEMORY.search(message) or _NO_ADDRESSES.search(message)):
        return None
    return f"under the limit of {limit >> 20:,} MiB on address space (ulimit -v {limit >> 10})"
