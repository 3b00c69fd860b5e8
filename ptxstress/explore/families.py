"""Finds *families*, which are many variables that the search treats as one.

LLVM has a flag for each of its statistics. The code that bumps a statistic reads the flag, and the
first time it calls a function that takes a lock and sets the flag. Each of a hundred statistics
thus has the same conflicts as every other.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable

from ptxstress.explore.samples import Touch
from ptxstress.model.schedule import Place

_MANY = 8


class Families:
    """Variables are a family if one instruction sets them all, from zero and under a lock, and no
    other changes them. That instruction stands for the family."""

    def __init__(self, touches: Collection[Touch]) -> None:
        self.setters = _setters(touches)
        """For each variable in a family, the instruction that sets it."""
        self.readers: dict[Place | None, Place] = {}
        """For each instruction that reads such a variable and no other, the family."""
        callers: defaultdict[Place, set[Place | None]] = defaultdict(set)
        others = {touch.site.instruction for touch in touches if touch.state not in self.setters}
        for touch in touches:
            if not (touch.writes or touch.site.instruction in others):
                self.readers[touch.site.instruction] = self.setters[touch.state]
                callers[touch.site.instruction].add(touch.site.caller)
        self.callers = {each for its in callers.values() if len(its) >= _MANY for each in its}
        """The calls to a function that sets up a variable of a family, if there are many. What it
        reads of other write-once state, such as the pointer to its lock, is the same for each."""


def _setters(touches: Collection[Touch]) -> dict[Hashable, Place]:
    writers: defaultdict[Hashable, set[Place | None]] = defaultdict(set)
    for touch in touches:
        if touch.changes and touch.state and not touch.site.operation:
            is_alike = touch.is_from_zero and not (touch.is_bare or touch.only_counts)
            writers[touch.state].add(touch.site.instruction if is_alike else None)
    members: defaultdict[Place, list[Hashable]] = defaultdict(list)
    for state, its in writers.items():
        if len(its) == 1 and (instruction := its.pop()):
            members[instruction].append(state)
    return {state: by for by, states in members.items() if len(states) >= _MANY for state in states}
