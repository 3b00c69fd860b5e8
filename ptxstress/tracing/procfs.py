"""What the kernel says of a thread."""

import os
import time
from pathlib import Path

from ptxstress.tracing.records import MachineUnfit

_SYS_FUTEX = "202"
_FUTEX_WAITS = (0, 6, 9, 13)  # WAIT, LOCK_PI, WAIT_BITSET, LOCK_PI2


def require_system_calls() -> None:
    """Without them a thread that waits for a lock would pass for one that is slow."""
    if not _fields(os.getpid(), os.getpid(), "syscall"):
        raise MachineUnfit(
            "this system has no /proc/PID/task/TID/syscall, as under gVisor, "
            "so the tracer cannot see which lock a thread waits for"
        )


def futex(pid: int, thread: int) -> int | None:
    """The word on which the thread sleeps."""
    call = _fields(pid, thread, "syscall")
    if call[:1] == [_SYS_FUTEX] and int(call[2], 16) & 0x7F in _FUTEX_WAITS:
        return int(call[1], 16)
    return None


def own_time(pid: int, thread: int) -> float:
    """A clock that stands still while the thread waits for a core."""
    queued = _fields(pid, thread, "schedstat")[1:2]
    return time.monotonic() - (int(queued[0]) / 1e9 if queued else 0.0)


def _fields(pid: int, thread: int, name: str) -> list[str]:
    try:
        return Path(f"/proc/{pid}/task/{thread}/{name}").read_text().split()
    except OSError:
        return []
