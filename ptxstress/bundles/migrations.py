"""Converts older forms of ``bundle.json`` to the current one."""

from dataclasses import asdict, dataclass
from typing import Any

from ptxstress.model.schedule import USED_THREADS, Compile, Place, Preemption, Schedule, Variable


@dataclass(frozen=True)
class _ByVariable:
    """An older form of schedule: preempt the first thread after ``access`` uses of a variable."""

    library: str
    offset: int
    size: int
    access: int
    first: int
    second: int
    warm_up: tuple[int, ...] = ()
    place: int = 0
    """Non-zero for a variable on the heap. ``offset`` then locates code that writes it."""
    onward: Any = None
    """Not None if the preemption comes later, at an object that the thread has published."""


def migrate_schedule(document: dict[str, Any]) -> None:
    """Convert a ``_ByVariable`` schedule in place. Raises msgspec's ValidationError if damaged.

    A schedule on the heap keeps only its compiles, and ``replay`` searches for its preemption.
    """
    import msgspec

    if not isinstance(stored := document.get("schedule"), dict) or "access" not in stored:
        return
    old = msgspec.convert(stored, _ByVariable)
    is_exact = not old.place and not old.onward
    schedule = Schedule(
        Compile(old.first),
        Compile(old.second),
        tuple(Compile(module, USED_THREADS[0]) for module in old.warm_up),
        (Preemption(None, hit=old.access, moment="after"),) if is_exact else (),
        variable=None if old.place else Variable(Place(old.library, old.offset), old.size),
    )
    document["schedule"] = asdict(schedule)
