"""Pairs two accesses that were each recorded after a different history.

Suppose that a module rebuilds a table in its second compile, and another only reads the table in
its third. An ordinary pair follows the history of one of the two, and the other then does not do
what it was recorded to do. So the later history is used with the first module *held back*: it has
been compiled just as often as before its own access, and other modules take its further turns.

The ordinary pairs meet most such conflicts anyway. These pairs therefore name their ``meetings``,
and only run if one of those is left.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ptxstress.explore.pairing import Pair, may_conflict, other_used_thread, share_no_lock
from ptxstress.explore.samples import Sample, Touch, cold_touches, distinct
from ptxstress.model.schedule import NEW_THREAD, Compile


class _Partner(NamedTuple):
    module: int
    compiles: int
    """How often the module had been compiled before."""
    is_on_used_thread: bool


def pairs(samples: Sequence[Sample]) -> Iterator[Pair]:
    """Yield pairs for each two sites that conflict, if one is not reached in a new process.

    A module may not do again what it was recorded to do, since that can depend on more than its own
    compiles. So each of the two sites gets a pair of its own, in each history that reaches it.
    """
    cold = cold_touches(samples)
    partners, taken = _partners(samples), set[Hashable]()
    for sample in (each for each in distinct(samples) if each.age != "cold"):
        own = sample.compile.module
        at_once = {touch.site for touch in cold.get(own, ())}
        chosen: defaultdict[_Partner, list[tuple[Touch, Touch]]] = defaultdict(list)
        for touch in (t for t in sample.touches if not (t.is_coarse or t.site in at_once)):
            for partner, other in partners.get(touch.location, ()):
                conflicts = may_conflict(touch, other) and (touch.changes or other.changes)
                attempt = id(sample.history), touch.site, other.site
                if partner.module == own or not conflicts or attempt in taken:
                    continue
                if partner.compiles <= _compiles_before(sample, partner.module):
                    taken.add(attempt)
                    chosen[partner].append((touch, other))
        yield from (_pair(sample, partner, chosen[partner]) for partner in sorted(chosen))


def without(modules: Collection[int], sample: Sample, after: int = 0) -> list[Compile]:
    """The history up to the sample, in which each of the ``modules`` gives way to others
    ``after`` so many compiles. Every other compile keeps its position and its thread, since the
    sample's access may depend on either. A skip is dropped, since its count may have moved."""
    earlier, own = sample.history[: sample.position], sample.compile.module
    others = [each.module for each in earlier if each.module not in (own, *modules)]
    fillers, seen, history = itertools.cycle(others or [own]), Counter[int](), []
    for each in earlier:
        seen[each.module] += 1
        gives_way = each.module in modules and seen[each.module] > after
        history.append(Compile(next(fillers) if gives_way else each.module, each.thread))
    return [*history, sample.compile]


def _partners(samples: Sequence[Sample]) -> dict[Hashable, list[tuple[_Partner, Touch]]]:
    """By location, the earliest compiles to make each access. Two modules are kept for each, since
    a module is not paired with itself. A cold compile's writes are set-up, and are left out."""
    found: defaultdict[Hashable, list[tuple[_Partner, Touch]]] = defaultdict(list)
    modules: defaultdict[Hashable, set[int]] = defaultdict(set)
    for sample in distinct(samples):
        module = sample.compile.module
        for touch in (t for t in sample.touches if t.is_ordinary):
            known = modules[touch.location, touch.site, touch.changes]
            if len(known) < 2 and not (module in known or (touch.writes and sample.age == "cold")):
                known.add(module)
                before = _compiles_before(sample, module) if sample.age == "repeat" else 0
                partner = _Partner(module, before, sample.is_on_used_thread)
                found[touch.location].append((partner, touch))
    return found


def _compiles_before(sample: Sample, module: int) -> int:
    return sum(each.module == module for each in sample.history[: sample.position])


def _pair(sample: Sample, partner: _Partner, conflicts: list[tuple[Touch, Touch]]) -> Pair:
    again = replace(sample, history=without([partner.module], sample, partner.compiles))
    pair = held_back(again, partner.module, partner.is_on_used_thread, conflicts)
    return replace(pair, meetings=frozenset(frozenset([a.site, b.site]) for a, b in conflicts))


def held_back(
    sample: Sample, module: int, is_on_used_thread: bool, conflicts: list[tuple[Touch, Touch]]
) -> Pair:
    """The pair of a sample and a module that was held back from the sample's history."""
    return Pair(
        sample,
        Compile(module, other_used_thread(sample.compile) if is_on_used_thread else NEW_THREAD),
        frozenset(touch.state for touch, _ in conflicts),
        frozenset(touch.state for touch, other in conflicts if share_no_lock(touch, other)),
        is_periodic=True,
    )
