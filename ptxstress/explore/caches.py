"""Tells from the recorded compiles whether a cache answers them, and so hides the compiler.

A cache shows in the work of a compile, which is counted in calls and does not depend on the
machine's load. It is on disk if a repeat reads a file that the module's first compile has written.
"""

from collections import defaultdict
from collections.abc import Sequence

from ptxstress.explore.samples import Age, Sample
from ptxstress.judgement import caching
from ptxstress.judgement.caching import NO_CACHE, Cache, Cost
from ptxstress.model.schedule import USED_THREADS, Compile
from ptxstress.sensors.native.session import Session

_LOOKUP_CALLS, _CALLS_A_BYTE = 50_000, 10
"""The most calls that a cache lookup takes. LLVM makes hundreds for each byte of PTX."""


def find(session: Session, samples: Sequence[Sample]) -> Cache:
    """The cache that answers repeats even when they are salted."""
    by_module: defaultdict[int, list[Sample]] = defaultdict(list)
    for sample in samples:
        by_module[sample.compile.module].append(sample)
    subjects = session.runner.subjects
    # A process's first compile includes one-time set-up, so it is used only if there is no other.
    warm = {m: its for m, its in by_module.items() if any(each.age == "first" for each in its)}
    costs = {}
    for module, its in (warm or by_module).items():
        first = _least_work(its, "first" if warm else "cold")
        if len(warm) < 2:
            lookup = _LOOKUP_CALLS + _CALLS_A_BYTE * len(subjects[module].baseline)
            first = min(first, caching.CHEAPER * lookup)
        costs[module] = Cost(first, _least_work(its, "repeat") or first)
    if not (cached := caching.cached(costs, range(len(subjects)))):
        return NO_CACHE
    module = next(m for m, cost in costs.items() if m in cached and cost.drops())
    if subjects[module].module.salted:
        one = Compile(module, USED_THREADS[0])
        if not costs[module]._replace(repeat=session.record((one,), one, salt="salt").work).drops():
            return NO_CACHE
    return Cache("disk" if _is_on_disk(by_module[module]) else "memory", frozenset(cached))


def _least_work(samples: Sequence[Sample], age: Age) -> int:
    return min((each.work for each in samples if each.age == age), default=0)


def _is_on_disk(samples: Sequence[Sample]) -> bool:
    firsts = (sample for sample in samples if sample.age != "repeat")
    writes = {t for each in firsts for t in each.touches if t.site.operation and t.changes}
    repeats = {t for sample in samples if sample.age == "repeat" for t in sample.touches}
    if not any(touch.site.operation == "reads" for touch in repeats):
        # The file that is read may lie in a folder that was renamed into place.
        writes = {touch for touch in writes if touch.site.operation == "renames"}
    return not {touch.state for touch in writes}.isdisjoint(touch.state for touch in repeats)
