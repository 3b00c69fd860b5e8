"""Looks for damage in a thread's own storage, which is never recorded.

Suppose that each thread keeps a copy of a registry, and a schedule leaves one copy out of date.
Both outputs may be right. Only a later compile on that same thread can show the damage, so the
schedule is repeated on threads that go on to compile more.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from ptxstress.explore.frontier import LONGEST_RING
from ptxstress.explore.pairing import other_used_thread
from ptxstress.explore.samples import Sample, distinct
from ptxstress.model.schedule import Schedule
from ptxstress.sensors.accesses import Site


def copied_states(samples: Sequence[Sample]) -> set[Hashable]:
    """The states of which a thread seems to remember something. A module always accesses them in
    some way on a new thread, but does not always do so on a used one."""
    always: dict[tuple[int, str, bool], set[tuple[Site, Hashable]]] = {}
    for each in distinct(samples):
        uses = {(touch.site, touch.state) for touch in each.touches if touch.is_ordinary}
        key = each.compile.module, each.age, each.is_on_used_thread
        always[key] = always.get(key, uses) & uses
    return {
        state
        for (module, age, is_used), uses in always.items()
        for _, state in (() if is_used else uses - always.get((module, age, True), uses))
    }


def going_on(one: Schedule, can_repeat: bool) -> Schedule:
    """The schedule on threads that outlive it. A program's second thread takes the next jobs."""
    if not can_repeat:
        return replace(one, times=LONGEST_RING)
    first = one.first._replace(thread=one.first.thread or other_used_thread(one.second))
    second = one.second._replace(thread=other_used_thread(first))
    return replace(one, first=first, second=second)
