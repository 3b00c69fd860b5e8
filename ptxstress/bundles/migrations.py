"""Brings what earlier releases wrote in ``bundle.json`` to today's form."""

from dataclasses import asdict, dataclass
from typing import Any

from ptxstress.model.schedule import USED_THREADS, Compile, Place, Preemption, Schedule, Variable


@dataclass(frozen=True)
class _ByVariable:
    """A schedule that sets the first thread aside after so many accesses to one variable."""

    library: str
    offset: int
    size: int
    access: int
    first: int
    second: int
    warm_up: tuple[int, ...] = ()
    place: int = 0
    """Not 0 for a variable on the heap, and ``offset`` is then that of code which writes it."""
    onward: Any = None
    """Not None if the thread goes on from there, to an object that it has published."""


def migrate_schedule(document: dict[str, Any]) -> None:
    """One on the heap keeps its compiles, and ``replay`` finds its preemption by a search.

    Raises msgspec's ValidationError if it is damaged.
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
