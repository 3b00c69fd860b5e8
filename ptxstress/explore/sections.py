"""Finds the critical sections in a run, and so the lockset of each access."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

from ptxstress.sensors.accesses import ADDRESSES, ATOMIC, READ, WRITE, Access, Kind

Sort = Literal["lock", "shared", "once", "claim"]

_OPENERS: dict[Kind, Sort] = {
    Kind.ACQUIRE: "lock",
    Kind.SHARE: "shared",
    Kind.ONCE_BEGIN: "once",
}


@dataclass(eq=False)
class Section:
    """One stretch in which a thread holds a lock. ``start`` and ``end`` index the accesses."""

    lock: int
    state: Hashable
    kind: Sort
    """A ``claim`` is a possible home-made lock: a word that a thread atomically changed from zero,
    and later changed again. A spin lock looks like that, but so does a count of users, and only a
    schedule can tell them apart. Inside the C library, a claim is taken to be a lock."""
    start: int
    end: int
    is_in_a_set_up: bool
    """The section is a one-time set-up, or lies inside one."""


Lockset = tuple[Section, ...]
"""The critical sections that a thread is in, outermost first."""


def locksets(accesses: Sequence[Access]) -> list[Lockset]:
    """For each access, the sections that its thread is in as it makes the access."""
    claims, broken = _claims(accesses), _broken_file_locks(accesses) | _reset_locks(accesses)
    held: defaultdict[int, Lockset] = defaultdict(tuple)
    found, edges = [], {*claims, *claims.values()}
    for index, access in enumerate(accesses):
        kind, thread = access.kind, access.thread
        found.append(sections := held[thread])
        if (kind <= ATOMIC and index not in edges) or access.location in broken:
            continue
        if kind in _OPENERS or index in claims:
            sort = _OPENERS.get(kind, "lock" if access.is_internal else "claim")
            end, is_inside = claims.get(index, len(accesses)), is_in_a_set_up(sections)
            section = Section(
                access.location, access.state, sort, index, end, is_inside or sort == "once"
            )
            held[thread] += (section,)
            continue
        # One thread may release what another has taken.
        for holder in (thread, *held) if kind == Kind.RELEASE else (thread,):
            if held[holder] and (ended := _ended_by(access, index, held[holder])):
                ended.end = index
                held[holder] = tuple(section for section in held[holder] if section is not ended)
                break
    return found


def _ended_by(access: Access, index: int, sections: Lockset) -> Section | None:
    for section in reversed(sections):
        is_release = access.kind == Kind.RELEASE and section.lock == access.location
        if is_release or section.end == index:
            return section
    return None


def _broken_file_locks(accesses: Sequence[Access]) -> set[int]:
    """The file locks that guard nothing, because their file is removed or replaced in the run. The
    next compile then locks a different file of the same name."""
    on_files = [access for access in accesses if access.site.operation]
    gone = {each.state for each in on_files if each.site.operation in ("removes", "renames")}
    return {each.location for each in on_files if each.kind in _OPENERS and each.state in gone}


def _reset_locks(accesses: Sequence[Access]) -> set[int]:
    """The locks that guard nothing, because one compile takes them and another then overwrites
    them, or unlocks them when they are free. It could as well have done so while they were held."""
    takers, depths, found = dict[int, int](), Counter[int](), set[int]()
    for access in (each for each in accesses if each.kind is not READ):
        if (kind := access.kind) in _OPENERS:
            takers[access.location] = access.party
            depths[access.location] += 1
        elif (lock := access.location) in takers:
            is_reset = kind is WRITE or (kind is Kind.RELEASE and not depths[lock])
            depths[lock] -= kind is Kind.RELEASE and not is_reset
            if is_reset and takers[lock] != access.party:
                found.add(lock)
    return found


def _claims(accesses: Sequence[Access]) -> dict[int, int]:
    """Map the index at which each claim starts to the index at which it ends; see ``Section``."""
    taken: dict[tuple[int, int], int] = {}
    found = {}
    atomics = {access.location for access in accesses if access.kind is ATOMIC}
    for index, access in enumerate(accesses if atomics else ()):
        if access.location in atomics and READ < access.kind <= ATOMIC and access.changes:
            key = access.thread, access.location
            if key in taken:
                found[taken.pop(key)] = index
            elif access.kind is ATOMIC and not access.before and not access.only_counts:
                taken[key] = index
    return found


def excludes(section: Section, others: Lockset) -> bool:
    """Whether a thread in one of the ``others`` cannot be in this section at the same time."""
    return any(
        other.lock == section.lock and not other.kind == section.kind == "shared"
        for other in others
    )


def is_in_a_set_up(lockset: Lockset) -> bool:
    return bool(lockset) and lockset[-1].is_in_a_set_up


def shares_an_object(write: Access, held: Lockset) -> bool:
    """Whether the write stores an address under a lock, and so may share the compile's object."""
    return bool(held) and write.after in ADDRESSES and not held[-1].is_in_a_set_up


def protects_a_write(lockset: Lockset) -> bool:
    return any(section.kind != "shared" for section in lockset)
