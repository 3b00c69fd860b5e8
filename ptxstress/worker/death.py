"""How a worker ended when it did not finish its task."""

import re
import signal
from dataclasses import dataclass
from typing import Literal

from ptxstress.model.backtraces import Backtrace

Cause = Literal["crash", "timeout", "flood", "memory", "killed"]

_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
_NO_MEMORY = re.compile(r"out of memory|std::bad_alloc|^MemoryError|can't start new thread", re.M)


@dataclass(frozen=True)
class Death:
    cause: Cause
    """``memory`` and ``killed`` say something of the machine, and nothing of the compiler."""
    description: str
    stderr: str
    backtraces: tuple[Backtrace, ...] = ()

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


def from_status(status: int, stderr: str) -> Death:
    """The death of a process that ended by itself with a ``subprocess`` return code."""
    if status >= 0:
        how = f"exit status {status}"
    elif -status in set(signal.Signals):
        how = signal.Signals(-status).name
    else:
        how = f"signal {-status}"
    if -status in _FROM_OUTSIDE:
        return Death("killed", f"was killed by {how}, from outside or for lack of memory", stderr)
    if _NO_MEMORY.search(stderr[-2000:]):
        return Death("memory", f"ran out of memory ({how})", stderr)
    return Death("crash", f"crashed with {how}", stderr)
