"""Brings in a third compile where a lock is replaced while another compile waits for it.

Suppose that each compile opens a lock file, locks it, and removes it when it is done. One after the
other, two compiles hold different locks, so their accesses look unguarded. Side by side, the second
waits for the first's lock, and nothing goes wrong. But a *newcomer* would make a new lock, and work
beside the compile that still has the old one.

So the first compile is preempted just before it takes its lock. The second thread compiles twice,
and is then preempted too, at the conflicts of its second compile. Since a cache may answer that
one, this is repeated with a third module in the first of the two.
"""

from collections.abc import Hashable, Sequence
from itertools import takewhile

from ptxstress.explore.conflicts import Cut
from ptxstress.sensors.accesses import Access, Kind


def old_lock(cut: Cut, accesses: Sequence[Access]) -> Access | None:
    """For a run that was preempted only at this cut: where the first compile took a lock that has
    kept the other from a conflict, although the two had no lock in common when they ran in turn."""
    others = [each for each in accesses if each.job != cut.access.job]
    before = [*takewhile(lambda each: each.kind is not Kind.BLOCKED, others)]
    unguarded = {each.second.site for each in cut.conflicts if each.manner == "plain"}
    if len(before) == len(others) or unguarded <= {each.site for each in before}:
        return None
    wait = others[len(before)]
    own = takewhile(lambda each: each.kind is not Kind.PREEMPTED, accesses)
    taken = [a for a in own if a.kind is Kind.ACQUIRE and a.location == wait.location]
    return taken[-1] if taken and taken[-1].site == wait.site else None


def cuts(of_the_run: Sequence[Cut], states: frozenset[Hashable]) -> list[Cut]:
    """The second thread's last cut at each instruction that conflicts on these states."""
    its = (cut for cut in of_the_run if (cut.depth, cut.access.job) == (1, 2))
    last = {cut.code: cut for cut in its if not states.isdisjoint(cut.states)}
    return sorted(last.values(), key=lambda cut: cut.index)
