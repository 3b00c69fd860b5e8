"""Tells from the recorded compiles whether a cache answers them, and so hides the compiler.

A cache shows in the work of a compile, which is counted in calls and does not depend on the
machine's load. It is on disk if a repeat reads a file that the module's first compile has written.
"""

from collections import defaultdict
from collections.abc import Sequence

from ptxstress.explore.samples import Age, Sample
from ptxstress.model.evidence import Cache
from ptxstress.model.schedule import USED_THREADS, Compile
from ptxstress.sensors.native.session import Session
from ptxstress.trials.input_check import cached_among

_LESS_WORK = 10
"""A repeat with so many times fewer calls is a cache hit. Warm data saves at most half of them."""
_LOOKUP_CALLS, _CALLS_A_BYTE = 50_000, 10
"""The most calls that a cache lookup takes. LLVM makes hundreds for each byte of PTX."""


def find(session: Session, samples: Sequence[Sample]) -> tuple[Cache, frozenset[int]]:
    """The kind of cache that answers repeats even when they are salted, and the modules that it
    answers. If it answers most of them, it is taken to answer all."""
    by_module: defaultdict[int, list[Sample]] = defaultdict(list)
    for sample in samples:
        by_module[sample.compile.module].append(sample)
    subjects = session.runner.subjects
    # A process's first compile includes one-time set-up, so it is used only if there is no other.
    warm = {m: its for m, its in by_module.items() if any(each.age == "first" for each in its)}
    hits = {}
    for module, its in (warm or by_module).items():
        most = _least_work(its, "first" if warm else "cold") // _LESS_WORK
        if len(warm) < 2:
            most = min(most, _LOOKUP_CALLS + _CALLS_A_BYTE * len(subjects[module].baseline))
        if 0 < _least_work(its, "repeat") < most:
            hits[module] = most
    cached = set(range(len(subjects)))
    if 2 * len(hits) <= len(warm or by_module):
        works = {
            m: (_least_work(its, "first"), _least_work(its, "repeat")) for m, its in warm.items()
        }
        cached = cached_among(works) & hits.keys()
    if not cached:
        return "none", frozenset()
    module, most = next(hit for hit in hits.items() if hit[0] in cached)
    one = Compile(module, USED_THREADS[0])
    if subjects[module].module.salted and session.record((one,), one, salt="salt").work >= most:
        return "none", frozenset()
    return "disk" if _is_on_disk(by_module[module]) else "memory", frozenset(cached)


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
