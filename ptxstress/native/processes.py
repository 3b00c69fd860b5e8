"""What /proc says of a tree of processes. One that has gone has nothing to say."""

from contextlib import suppress
from pathlib import Path


def descendants(pid: int) -> list[int]:
    """The process's children, theirs, and so on."""
    children: dict[int, list[int]] = {}
    for each in _numbered(Path("/proc")):
        with suppress(OSError, IndexError):
            fields = Path(f"/proc/{each}/stat").read_bytes().rpartition(b")")[2].split()
            children.setdefault(int(fields[1]), []).append(each)
    found = children.pop(pid, [])
    for child in found:
        found += children.pop(child, [])
    return found


def threads(pid: int) -> list[int]:
    return _numbered(Path(f"/proc/{pid}/task"))


def process_of(thread: int) -> int:
    return _status(thread, b"Tgid") or thread


def peak_address_space(thread: int) -> int:
    """The most bytes that the thread's process has had mapped."""
    return _status(thread, b"VmPeak") << 10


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
