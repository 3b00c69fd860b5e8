"""Finds the compiler's own locks that keep its compiles from running side by side."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ptxstress.explore.samples import Sample
from ptxstress.model.shared_state import TOGETHER, OwnLock
from ptxstress.sensors.accesses import Hold
from ptxstress.sensors.native.layout import State
from ptxstress.sensors.native.names import Names

LEAST_SHARE = 0.2
"""A lock held for a smaller share of a compile still lets five threads work at once."""
_MUCH_STATE, _LEAST_SHARE_WITH_MUCH_STATE = 10, 0.01
"""A lock that guards ten variables is listed from a 1% share. A front end's lock may be brief
beside a slow back end, and yet be what its users mean by the compile lock."""
_SAME_SHARE = 0.1


def serialising(names: Names, samples: Sequence[Sample], has_a_cache: bool) -> tuple[OwnLock, ...]:
    """The locks that serialise compiles, longest held first. ``samples`` are one process's."""
    compiled = [each for each in samples if not (has_a_cache and each.age == "repeat")]
    warm = compiled[1:] or compiled
    holds: defaultdict[int, list[tuple[int, Hold]]] = defaultdict(list)
    for sample in warm:
        for hold in sample.holds:
            holds[hold.taking.location].append((sample.compile.module, hold))
    found = {lock.name: lock for lock in _described(names, holds, warm)}
    locks = sorted(found.values(), key=lambda lock: -lock.share)
    while len(locks) > 1 and _are_taken_together(locks[0], locks[1]):
        first, second = locks[0], locks.pop(1)
        name = TOGETHER.join(sorted([*first.parts, second.name]))
        locks[0] = replace(first, name=name, reason=first.reason or second.reason)
    return tuple(locks)


def _are_taken_together(first: OwnLock, second: OwnLock) -> bool:
    """Whether both locks cover most of a compile, so that lifting just one would change nothing."""
    return second.queues_compiles and first.share - second.share < _SAME_SHARE


def _described(
    names: Names, holds: dict[int, list[tuple[int, Hold]]], samples: Sequence[Sample]
) -> Iterator[OwnLock]:
    modules = {sample.compile.module for sample in samples}
    kinds = {sample.touches for sample in samples}
    for its in holds.values():
        shares = [hold.share for _, hold in its]
        share = statistics.median(shares) * len(shares) / len(samples)
        is_common = len({module for module, _ in its}) >= min(2, len(modules))
        taking = its[0][1].taking
        # A lock taken by runtime code is probably a memory pool's, unless it covers most of a
        # compile.
        is_its_own = is_common and (share > 0.5 or not taking.site.is_runtime)
        held = {taking.location, taking.state}
        guarded = {t.state for each in kinds for t in each if t.changes and held & t.locks}
        least = _LEAST_SHARE_WITH_MUCH_STATE if len(guarded) >= _MUCH_STATE else LEAST_SHARE
        if share >= least and is_its_own and isinstance(taking.state, State):
            frame, state = names.frame(taking.site), taking.state
            yield OwnLock(
                names.state(state),
                names.line(taking.site) or frame.function,
                round(share, 2),
                reason="it lies on the heap, so it has no name to lift it by"
                if state.is_heap or not state.place
                else None,
            )
