"""The cores and memory that workers may use."""

import math
import os
import resource
from contextlib import suppress
from functools import cache
from pathlib import Path

from ptxstress.model.errors import UsageError

MEMORY_VARIABLE = "PTXSTRESS_WORKER_MEMORY_MB"
_LOOKS = 5


def cores() -> int:
    """The cores that this process may run on, a container's CPU quota included."""
    has_affinity = hasattr(os, "sched_getaffinity")
    count = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return min(count, _cpu_quota() or count)


def memory_limit() -> int:
    """The resident bytes at which a worker is stopped: half the memory, unless the user says."""
    if megabytes := os.environ.get(MEMORY_VARIABLE):
        if not megabytes.isdecimal() or not int(megabytes):
            raise UsageError(f"{MEMORY_VARIABLE} must be a number above 0, not {megabytes!r}")
        return int(megabytes) << 20
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total // 2


def resident_bytes(pid: int) -> int:
    """The memory of a process or of its largest descendant; 0 where the system does not say."""
    try:
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except (OSError, IndexError):
        return 0
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        children = []
    return max([own, *(resident_bytes(int(child)) for child in children)])


def cpu_ticks(pid: int) -> int:
    """The clock ticks that a process has computed for; 0 where the system does not say."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return int(fields[11]) + int(fields[12])
    except (OSError, IndexError):
        return 0


def is_asleep(pid: int) -> bool:
    """Whether no thread of a childless process wants a core, at each of a few looks."""
    tasks = Path(f"/proc/{pid}/task")
    try:
        for task in [*tasks.iterdir()] * _LOOKS:
            state = (task / "stat").read_bytes().rpartition(b")")[2].split()[0]
            if state != b"S" or (task / "children").read_bytes():
                return False
    except (OSError, IndexError):
        return False
    return True


def allow_more_open_files() -> bool:
    """Double this process's limit on open files, if the system lets it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * soft if hard == resource.RLIM_INFINITY else min(2 * soft, hard)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    except (OSError, ValueError):
        return False
    return wanted > soft


@cache
def _cpu_quota() -> int | None:
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return math.ceil(int(quota) / int(period))
    except (OSError, ValueError):  # no such file, or the quota is "max"
        return None
