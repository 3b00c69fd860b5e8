"""The cores and memory that workers may use."""

import math
import os
import re
import resource
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ptxstress.model.errors import UsageError

MEMORY_VARIABLE = "PTXSTRESS_WORKER_MEMORY_MB"
_SAMPLE_SECONDS = 0.1
_CGROUP_MOUNT = re.compile(r"^(?:\S+ ){3}(\S+) (\S+) .* - cgroup(2?) \S* (\S+)$", re.MULTILINE)
_OCTAL = re.compile(r"\\([0-7]{3})")


def core_numbers() -> frozenset[int]:
    """The cores that this process may run on."""
    has_affinity = hasattr(os, "sched_getaffinity")
    return frozenset(os.sched_getaffinity(0) if has_affinity else range(os.cpu_count() or 1))


def cores() -> int:
    """How many cores this process can keep busy, given the CPU quota of its cgroups."""
    count = len(core_numbers())
    return min(count, _limits()[0] or count)


def crowding() -> float:
    """Wall time over processor time for a short busy loop: 1 on a free core, 2 on a shared one."""
    start, used = time.monotonic(), time.thread_time()
    while time.thread_time() - used < _SAMPLE_SECONDS:
        pass
    return max(1.0, (time.monotonic() - start) / _SAMPLE_SECONDS)


def memory_limit() -> int:
    """The resident bytes at which a worker is stopped. The default is half the memory."""
    if megabytes := os.environ.get(MEMORY_VARIABLE):
        if not megabytes.isdecimal() or not int(megabytes):
            raise UsageError(f"{MEMORY_VARIABLE} must be a number above 0, not {megabytes!r}")
        return int(megabytes) << 20
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(total, _limits()[1] or total) // 2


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
def _limits() -> tuple[int | None, int | None]:
    return cgroup_limits(Path("/proc/self"))


def cgroup_limits(process: Path) -> tuple[int | None, int | None]:
    """The tightest cgroup limits, in cores and in bytes, on a process such as ``/proc/self``.

    Slurm and systemd set them on a group somewhere above the process's own.
    """
    quotas, sizes = [], []
    for group in _cgroups(process):
        quota = _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(quota) == 2:
            quotas.append(math.ceil(quota[0] / quota[1]))
        sizes += _numbers(group, "memory.max", "memory.high", "memory.limit_in_bytes")
    return min(quotas, default=None), min(sizes, default=None)


def _cgroups(process: Path) -> Iterator[Path]:
    """The folders of a process's cgroups and of their ancestors, in cgroup v1 and v2."""
    memberships = re.findall(r"^\d+:([^:]*):(.*)", _text(process / "cgroup"), re.MULTILINE)
    for root, mount, is_v2, options in _CGROUP_MOUNT.findall(_text(process / "mountinfo")):
        root, mount = (_OCTAL.sub(lambda m: chr(int(m[1], 8)), each) for each in (root, mount))
        for controllers, path in memberships:
            if not controllers if is_v2 else set(controllers.split(",")) <= set(options.split(",")):
                # A container may see only its own group, at the mount point.
                is_below = Path(path).is_relative_to(root) and ".." not in Path(path).parts
                own = Path(path).relative_to(root) if is_below else Path()
                yield from (Path(mount, group) for group in (own, *own.parents))


def _numbers(group: Path, *files: str) -> list[int]:
    """The numbers in these files. "max" and -1, which mean no limit, are left out."""
    return [int(word) for file in files for word in _text(group / file).split() if word.isdecimal()]


def _text(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""
