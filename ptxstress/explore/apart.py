"""Marks two modules as a case apart, whose cuts are tried even if others have had the same ones."""

from collections.abc import Hashable, Set
from dataclasses import replace
from typing import NamedTuple

from ptxstress.explore.conflicts import Cut
from ptxstress.model.schedule import Preemption, Schedule


class Apart(NamedTuple):
    """Says which cuts those are. By default there are none."""

    is_everywhere: bool = False
    states: frozenset[Hashable] = frozenset()
    like: tuple[Preemption, ...] = ()
    """For each of these in turn: the cut at the same hit of its instruction, and one other hit."""

    def goals(self, one: Schedule, cut: Cut, usual: Set[Hashable]) -> set[Hashable]:
        """The goals that a cut has for these two modules, besides its ``usual`` ones."""
        modules, found = (one.first.module, one.second.module), set[Hashable]()
        is_wanted = not cut.depth and (self.is_everywhere or not self.states.isdisjoint(cut.states))
        if is_wanted and not any(c.in_set_ups[0] for c in cut.conflicts if c.manner != "once"):
            found |= {(goal, modules) for goal in usual}
        for wanted in self.like[cut.depth : cut.depth + 1]:
            if replace(own := cut.preemption, hit=wanted.hit, address=wanted.address) == wanted:
                found.add((self.like, cut.depth, modules, own.hit == wanted.hit))
        return found
