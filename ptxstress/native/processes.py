"""Reads facts about processes and threads from /proc. One that has ended gives an empty result."""

import os
from contextlib import suppress
from pathlib import Path

_LOOKS = 5
_STATE, _PARENT, _USER_TICKS, _SYSTEM_TICKS = 0, 1, 11, 12  # after the name; proc_pid_stat(5)


def descendants(pid: int) -> list[int]:
    """The process's children, theirs, and so on."""
    children: dict[int, list[int]] = {}
    for each in _numbered(Path("/proc")):
        if fields := _stat(f"/proc/{each}"):
            children.setdefault(int(fields[_PARENT]), []).append(each)
    found = children.pop(pid, [])
    for child in found:
        found += children.pop(child, [])
    return found


def threads(pid: int) -> list[int]:
    return _numbered(Path(f"/proc/{pid}/task"))


def process_of(thread: int) -> int:
    return _status(thread, b"Tgid") or thread


def tracer_of(pid: int) -> int:
    """The id of the process that traces ``pid``, or 0 if none does."""
    return _status(pid, b"TracerPid")


def cpu_seconds(thread: int) -> float | None:
    """The processor time of one thread, or None if the system does not report it."""
    try:
        return int(Path(f"/proc/{thread}/schedstat").read_bytes().split()[0]) / 1e9
    except (OSError, IndexError):
        return None


def peak_address_space(thread: int) -> int:
    """The most bytes that the thread's process has had mapped."""
    return _status(thread, b"VmPeak") << 10


def resident_bytes(pid: int) -> int:
    """The largest resident size among a process and its descendants. It is cheap enough to poll."""
    own, children = 0, []
    with suppress(OSError, IndexError):
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return max([own, *(resident_bytes(int(child)) for child in children)])


def cpu_ticks(pid: int) -> int:
    """The processor time of a process and its living descendants, in clock ticks."""
    stats = filter(None, (_stat(f"/proc/{each}") for each in (pid, *descendants(pid))))
    return sum(int(fields[_USER_TICKS]) + int(fields[_SYSTEM_TICKS]) for fields in stats)


def is_asleep(pid: int) -> bool:
    """Whether all threads of a process and its descendants sleep, in each of several samples."""
    tasks = [f"/proc/{each}/task/{n}" for each in (pid, *descendants(pid)) for n in threads(each)]
    return bool(tasks) and all(_stat(task)[: _STATE + 1] == [b"S"] for task in tasks * _LOOKS)


def is_thread_asleep(thread: int) -> bool:
    """Whether a thread sleeps or has ended. Disk waits and ptrace stops count as running."""
    return _stat(f"/proc/{thread}")[: _STATE + 1] not in ([b"R"], [b"D"], [b"t"])


def _stat(folder: str) -> list[bytes]:
    try:
        return Path(folder, "stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return []


def _status(thread: int, field: bytes) -> int:
    with suppress(OSError):
        for line in Path(f"/proc/{thread}/status").read_bytes().splitlines():
            name, _, value = line.partition(b":")
            if name == field:
                return int(value.split()[0])
    return 0


def _numbered(folder: Path) -> list[int]:
    try:
        return sorted(int(entry.name) for entry in folder.iterdir() if entry.name.isdecimal())
    except OSError:
        return []
