"""How a compile came to each of its accesses, as far as that makes a case of its own."""

from collections.abc import Sequence
from typing import NamedTuple

from ptxstress.explore.sections import Lockset, Section, is_in_a_set_up
from ptxstress.model.schedule import Place
from ptxstress.sensors.accesses import Access, Kind


class Path(NamedTuple):
    previous: Place | None = None
    """The instruction of the compile's access before. It tells a cache's hit from its miss."""
    is_again: bool = False
    """The compile wrote this location outside the present section, and may expect its own value."""
    is_last: bool = False
    """It is the last of several hits of its instruction, so no later one repairs what it breaks."""


def paths(accesses: Sequence[Access], locksets: Sequence[Lockset]) -> dict[int, Path]:
    """By index, for the accesses to data outside set-ups and the language's library."""
    found: dict[int, Path] = {}
    previous: dict[int, Place] = {}
    written: dict[tuple[int, int], Section | None] = {}
    hits: dict[object, list[int]] = {}
    for index, access in enumerate(accesses):
        is_plain = not (access.is_internal or access.only_counts or is_in_a_set_up(locksets[index]))
        if access.kind <= Kind.ATOMIC and is_plain:
            where = access.party, access.location
            section = next((s for s in locksets[index][::-1] if s.kind != "claim"), None)
            is_again = where in written and (section is None or written[where] is not section)
            found[index] = Path(previous.get(access.party), is_again)
            previous[access.party] = access.site.instruction
            hits.setdefault((access.party, access.site), []).append(index)
            if access.kind != Kind.READ:
                written[where] = section
    for *earlier, last in hits.values():
        if earlier:
            found[last] = found[last]._replace(is_last=True)
    return found
