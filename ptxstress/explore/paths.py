"""Notes what led up to each access, since the same instruction may behave differently after a hit
in a cache than after a miss."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from ptxstress.explore.sections import Lockset, Section, is_in_a_set_up
from ptxstress.model.schedule import Place
from ptxstress.sensors.accesses import ATOMIC, READ, SMALLEST_ADDRESS, Access

_FEW_FLAGS = 8
"""A compile that puts back more numbers than this is taken to use them as scratch space."""

OwnWrite = Literal["none", "in-this-section", "earlier"]


class Path(NamedTuple):
    own_write: OwnWrite = "none"
    """Whether the compile has already written this location. It tells a cache hit from a miss."""
    previous: Place | None = None
    """With no lock held: the instruction of the compile's previous access. With a lock held: where
    the lock was taken, since an optimiser may merge the ends of two critical sections."""
    is_last: bool = False
    """This is the instruction's last unlocked hit of several, so no later one can repair damage."""
    raised: frozenset[Hashable] = frozenset()
    """The flags and counts that the compile has changed and will put back. Like the locks that it
    holds, they may decide what another compile is let in to do."""


_path = lru_cache(maxsize=1 << 16)(Path)


def paths(accesses: Sequence[Access], locksets: Sequence[Lockset]) -> dict[int, Path]:
    """The path of each data access by index, except in set-ups and the language's library."""
    found: dict[int, Path] = {}
    previous: dict[int, Place] = {}
    written: dict[tuple[int, int], Section | None] = {}
    hits: dict[object, list[int]] = {}
    flags, nothing = _flags(accesses), frozenset[Hashable]()
    raised: dict[int, frozenset[Hashable]] = {}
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
            found[index] = _path(own_write, before, False, raised.get(party, nothing))
            previous[party] = access.site.instruction
            hits.setdefault((party, access.site), []).extend([] if section else [index])
        if access.kind != READ:
            written[where] = section
            if where in flags:
                flags[where] += access.after - access.before
                others = raised.get(party, nothing) - {access.state}
                raised[party] = others | {access.state} if flags[where] else others
    for indices in hits.values():
        if len(indices) > 1:
            found[indices[-1]] = found[indices[-1]]._replace(is_last=True)
    return found


def _flags(accesses: Sequence[Access]) -> dict[tuple[int, int], int]:
    """A zero for each (party, location) at which the party's changes to a number add up to zero."""
    sums = Counter[tuple[int, int]]()
    for access in accesses:
        if access.before != access.after and max(access.before, access.after) < SMALLEST_ADDRESS:
            sums[access.party, access.location] += access.after - access.before
    restored = [where for where, total in sums.items() if not total]
    counts = Counter(party for party, _ in restored)
    return {where: 0 for where in restored if counts[where[0]] <= _FEW_FLAGS}
