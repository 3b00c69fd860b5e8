"""Decides when a further preemption could show more than it does alone."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ptxstress.explore.conflicts import Conflict
from ptxstress.sensors.accesses import READ, WRITE, Kind, Site

PREEMPTIONS = 2
UNLOCKED = ("plain", "lost-update")


class Earlier(NamedTuple):
    """What the choice of a further preemption needs to know about an earlier one."""

    case: Hashable
    code: Hashable
    rank: int
    """These two are its cut's."""
    near: frozenset[Hashable]
    """The states accessed at its cut, and at the few cuts before and after it."""
    put_off: frozenset[Site]
    """The sites whose conflicts it puts off. By then they may meet other entries of a table."""
    own: frozenset[Hashable]
    """The states of its own conflicts, and of the locks that those hold."""
    is_unlocked: bool
    has_bare_write: bool
    is_the_librarys: bool
    is_a_late_wake: bool
    counters: frozenset[Hashable]
    """The counters from which it may give both compiles the same number."""
    checked: frozenset[Hashable]
    """The states that its compile has already read, and that the other changes for a while."""
    reordered: Sequence[Hashable]
    """If it buffers stores: their states, and that of the read which overtakes them."""

    def is_combined_with(self, conflict: Conflict) -> bool:
        """Whether a second preemption at ``conflict`` could show more after this one than alone.

        It can only if this preemption leaves something half done on which the conflict depends. So
        the two must be on the same state or under the same lock, or one must be on data that has no
        lock. The language's library is trusted to synchronise its own calls, but not the stretch
        between two of Python's that save and restore something, as ``catch_warnings`` does.

        A number that both compiles have may be their key to any other state. They then also meet in
        whatever the other compile has undone by its end, such as its entry in a list.
        """
        if conflict.is_the_librarys and self.is_the_librarys:
            is_restored = conflict.first.changes and conflict.first.state in self.checked
            return is_restored and conflict.manner == "plain" and bool(conflict.first.point)
        if conflict.first.kind == Kind.WAIT:  # it may be waiting for the half-done work
            return True
        if self.counters and _undoes_a_write(conflict):
            return True
        is_near = conflict.first.state in self.near or conflict.second.site in self.put_off
        if self.has_bare_write or conflict.has_bare_write:
            is_unlocked = conflict.manner in UNLOCKED and not conflict.is_the_librarys
            return is_near or (self.is_unlocked and is_unlocked)
        is_under_one_lock = is_near and not self.own.isdisjoint(conflict.locks)
        return is_under_one_lock or not self.own.isdisjoint([conflict.first.state])


def is_undone(conflict: Conflict) -> bool:
    """Whether the first access reads what the other compile changes only for a while."""
    return not conflict.lasts and conflict.first.kind is not WRITE and conflict.second.changes


def _undoes_a_write(conflict: Conflict) -> bool:
    """Whether the first access changes again what its compile has written, and the second reads."""
    return (
        conflict.follows_its_own_write and conflict.first.changes and conflict.second.kind is READ
    )


def leaves_a_file_half_done(conflict: Conflict, lineage: Sequence[Earlier]) -> bool:
    """Whether a third preemption here would let the other compile read a half-written file.

    Writing a file takes several calls, and a compile may repair a file that it finds half written.
    It takes one more preemption for it to see the other's partial write after its own repair.
    """
    first, second = conflict[:2]
    is_a_second_write = first.changes and bool(conflict.path and conflict.path.own_write != "none")
    is_on_one_file = bool(first.site.operation) and all(first.state in e.own for e in lineage)
    is_next = len(lineage) == PREEMPTIONS and conflict.manner in UNLOCKED
    return is_next and is_on_one_file and is_a_second_write and second.kind == Kind.READ
