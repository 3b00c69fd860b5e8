"""Predicts where the processor's own reordering would change what a read sees.

Suppose that A raises its flag and then reads B's, while B raises its own and then reads A's. In any
order of those four accesses, one of them sees the other's flag. But without a fence, A's read may
complete while its store still waits in the core's store buffer, and then neither does. x86 reorders
ordinary accesses in no other way, and this one needs such a pair of accesses on both sides.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import product

from ptxstress.explore.conflicts import Conflict, Cut
from ptxstress.explore.sections import Lockset, excludes
from ptxstress.sensors.accesses import ATOMIC, READ, Access, Kind
from ptxstress.sensors.native.wire import MOST_BUFFERED

_Indices = defaultdict[int, dict[Hashable, int]]
"""For each location, one access for each party and each set of locks that it holds there."""


def cuts(accesses: Sequence[Access], held: Sequence[Lockset]) -> Iterator[Cut]:
    """Yield a ``buffered`` cut at each read that can overtake a store to some effect.

    The other compile may make its two accesses anywhere in the run, but not under a lock that the
    reader holds. It may only make them after a preemption, as when it registers to wait for a lock.
    The first compile's cuts therefore have no preemption before them, and the second's have the one
    that has let it start.
    """
    locks = {each: frozenset((s.lock, s.kind) for s in each) for each in set(held)}
    first_writes, last_uses = _Indices(dict), _Indices(dict)
    for index, access in enumerate(accesses):
        if access.kind <= ATOMIC and not access.point:
            last_uses[access.location][access.party, locks[held[index]]] = index
            if access.changes:
                first_writes[access.location].setdefault((access.party, locks[held[index]]), index)

    @cache
    def can_meet(own: Lockset, others: Lockset) -> bool:
        """A claim keeps nobody out, since it may be what is at fault."""
        return not any(excludes(each, others) for each in own if each.kind != "claim")

    def beside(read: int, others: dict[Hashable, int]) -> Iterator[int]:
        """Yield those accesses that another compile could make while one is at that read."""
        for other in others.values():
            if accesses[other].party != accesses[read].party and can_meet(held[read], held[other]):
                yield other

    for index, depth, stores in _reads_with_stores_pending(accesses) if first_writes else ():
        read, conflicts = accesses[index], list[Conflict]()
        for write, store in product(beside(index, first_writes[read.location]), stores):
            location = accesses[store].location
            for use in beside(index, last_uses[location]) if location != read.location else ():
                if use > write and accesses[use].party == accesses[write].party:
                    conflicts += _conflict(accesses, store, use), _conflict(accesses, index, write)
        if conflicts:
            yield Cut(index, read, "buffered", depth, conflicts)


def _conflict(accesses: Sequence[Access], own: int, other: int) -> Conflict:
    return Conflict(accesses[own], accesses[other], "plain", own, has_bare_write=True)


def _reads_with_stores_pending(accesses: Sequence[Access]) -> Iterator[tuple[int, int, list[int]]]:
    """Yield the index of each such read, the depth of its cut, and the indices of its stores."""
    stores, preemptions = list[int](), 0
    for index, access in enumerate(accesses):
        preemptions += access.kind is Kind.PREEMPTED
        if access.follows_a_fence or access.point:
            stores = []
        if access.kind is READ:
            if stores and (access.job == 1 or (access.job, preemptions) == (2, 1)):
                yield index, access.job - 1, stores[-MOST_BUFFERED:]
        elif access.kind < ATOMIC and access.changes and not access.point:
            stores.append(index)
