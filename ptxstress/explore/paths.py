"""Notes what led up to each access, since the same instruction may behave differently after a hit
in a cache than after a miss."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from ptxstress.explore.sections import Lockset, Section, is_in_a_set_up
from ptxstress.model.schedule import Place
from ptxstress.sensors.accesses import ATOMIC, READ, Access

OwnWrite = Literal["none", "in-this-section", "earlier"]


class Path(NamedTuple):
    own_write: OwnWrite = "none"
    """Whether the compile has already written this location. It tells a cache hit from a miss."""
    previous: Place | None = None
    """With no lock held: the instruction of the compile's previous access. With a lock held: where
    the lock was taken, since an optimiser may merge the ends of two critical sections."""
    is_last: bool = False
    """This is the instruction's last unlocked hit of several, so no later one can repair damage."""


_path = lru_cache(maxsize=1 << 16)(Path)


def paths(accesses: Sequence[Access], locksets: Sequence[Lockset]) -> dict[int, Path]:
    """The path of each data access by index, except in set-ups and the language's library."""
    found: dict[int, Path] = {}
    previous: dict[int, Place] = {}
    written: dict[tuple[int, int], Section | None] = {}
    hits: dict[object, list[int]] = {}
    for index, (access, held) in enumerate(zip(accesses, locksets, strict=True)):
        if access.kind > ATOMIC or access.is_internal or (held and is_in_a_set_up(held)):
            continue
        party = access.party
        section = next((s for s in reversed(held) if s.kind != "claim"), None) if held else None
        own_write: OwnWrite = "none"
        if (where := (party, access.location)) in written:
            own_write = "in-this-section" if section and written[where] is section else "earlier"
        if not access.only_counts:
            before = (
                accesses[section.start].site.in_the_compiler if section else previous.get(party)
            )
            found[index] = _path(own_write, before)
            previous[party] = access.site.instruction
            hits.setdefault((party, access.site), []).extend([] if section else [index])
        if access.kind != READ:
            written[where] = section
    for indices in hits.values():
        if len(indices) > 1:
            found[indices[-1]] = found[indices[-1]]._replace(is_last=True)
    return found
