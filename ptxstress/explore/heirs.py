"""Pairs a compile that builds an object with one that uses it later, its *heir*.

A compile may build a table, share it, and only then fill it. A recording of one compile omits the
accesses to its own objects, so only a run of two compiles can show that conflict.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from ptxstress.explore.pairing import Pair, other_used_thread
from ptxstress.explore.samples import Inheritance, Sample, Touch, Use, cold_touches
from ptxstress.model.schedule import NEW_THREAD, Compile
from ptxstress.sensors.accesses import Site


def pairs(samples: Sequence[Sample], found: Sequence[Pair], can_repeat: bool) -> list[Pair]:
    """The pairs to add to those ``found``. If ``can_repeat`` is false, as for a program's jobs, no
    module is paired with itself."""
    if not can_repeat:
        return [*_of_jobs(samples, found)]
    return [*_with_themselves(samples, found), *_with_their_makers(samples)]


def _with_themselves(samples: Sequence[Sample], found: Sequence[Pair]) -> Iterator[Pair]:
    """In a new process the heir may build the object itself. So each instruction that uses such an
    object needs a module in some cold pair."""
    cold = {each.compile.module: each for each in samples if each.age == "cold"}
    in_cold = (pair for pair in found if pair.sample.age == "cold")
    paired = {one.module for pair in in_cold for one in (pair.sample.compile, pair.partner)}
    firsts = [each for each in samples if each.age == "first"]
    covered = {use for s in firsts if s.compile.module in paired for use, _ in s.inherits}
    for heir in firsts:
        new = {use for use, _ in heir.inherits} - covered
        if new and (module := heir.compile.module) in cold:
            covered |= new
            yield _pair(cold[module], Compile(module), new)


def _with_their_makers(samples: Sequence[Sample]) -> Iterator[Pair]:
    """Some objects are only built by certain modules, so each heir also meets the real maker. One
    module stands for all that write with the same instructions, as when each adds to a cache."""
    cold, covered = cold_touches(samples), defaultdict[Hashable, set[Use]](set)
    for maker, heir, uses in _inheritances(samples):
        kind = _writers(maker.touches)
        if not maker.position and kind <= _writers(cold[heir.compile.module]):
            continue  # the heir would build the object in the same way
        if new := uses - covered[kind]:
            covered[kind] |= new
            is_used = maker.is_on_used_thread and heir.is_on_used_thread
            thread = other_used_thread(maker.compile) if is_used else NEW_THREAD
            yield _pair(maker, Compile(heir.compile.module, thread), new)


def _of_jobs(samples: Sequence[Sample], found: Sequence[Pair]) -> Iterator[Pair]:
    """No job of a program stands for another, so every maker meets its heirs."""
    paired = {(pair.sample.compile.module, pair.partner.module) for pair in found}
    covered: defaultdict[int, set[Use]] = defaultdict(set)
    for maker, heir, uses in _inheritances(samples):
        two = job, later = maker.compile.module, heir.compile.module
        new = uses - covered[job]
        covered[job] |= new
        if new and two not in paired:
            paired.add(two)
            yield _pair(maker, Compile(later), new)


def _pair(sample: Sample, partner: Compile, uses: set[Use]) -> Pair:
    return Pair(sample, partner, frozenset(state for _, state in uses), frozenset())


def _inheritances(samples: Sequence[Sample]) -> Iterator[tuple[Sample, Sample, set[Use]]]:
    """Yield each maker and heir, with the uses of the maker's objects that the heir is the first in
    its history to make."""
    at = {(id(sample.history), sample.position): sample for sample in samples}
    seen: defaultdict[int, set[Inheritance]] = defaultdict(set)
    for heir in samples:
        uses: defaultdict[int, set[Use]] = defaultdict(set)
        for each in heir.inherits - (known := seen[id(heir.history)]):
            if 0 <= each.maker < heir.position:  # a helper may use its own job's object
                known.add(each)
                uses[each.maker].add(each.use)
        for position in sorted(uses):
            yield at[id(heir.history), position], heir, uses[position]


def _writers(touches: frozenset[Touch]) -> frozenset[Site]:
    """The code that changes shared state. A set-up's writes to the heap are left out, since most
    cold recordings do not keep them."""
    kept = (t for t in touches if not (t.is_coarse and isinstance(t.location, tuple)))
    return frozenset(touch.site for touch in kept if touch.changes)
