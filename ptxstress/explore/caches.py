"""Tells from the recorded compiles whether a cache answers them, and so hides the compiler.

A cache in memory shows in the work of a compile, which is counted in calls and does not depend on
the machine's load. A cache on disk shows as an older file that holds the compile's output.
"""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ptxstress.explore.survey import Age, Sample
from ptxstress.model.schedule import USED_THREADS, Compile
from ptxstress.sensors.native.lane import Lane
from ptxstress.sensors.native.session import Session

_LESS_WORK = 10
"""Warm data saves a compile up to half of its calls, and a cache nearly all."""
_LOOKUP_CALLS, _CALLS_A_BYTE = 50_000, 10
"""The most that a lookup takes. LLVM makes hundreds of calls for each byte of PTX."""
_LARGEST_FILE = 64 << 20


def answer(session: Session, samples: Sequence[Sample]) -> bool:
    """Whether most modules' repeats come from a cache that varying the input does not defeat."""
    by_module: defaultdict[int, list[Sample]] = defaultdict(list)
    for sample in samples:
        by_module[sample.compile.module].append(sample)
    baselines = {module: session.runner.subjects[module].baseline for module in by_module}
    if statistics.median_low(_is_on_disk(by_module[m], baselines[m]) for m in by_module):
        return True
    # A process's first compile also pays for the set-up, so it is compared only if no other can be.
    warm = {m: its for m, its in by_module.items() if any(each.age == "first" for each in its)}
    hits = {}
    for module, its in (warm or by_module).items():
        most = _least_work(its, "first" if warm else "cold") // _LESS_WORK
        if len(warm) < 2:
            most = min(most, _LOOKUP_CALLS + _CALLS_A_BYTE * len(baselines[module]))
        if 0 < _least_work(its, "repeat") < most:
            hits[module] = most
    if 2 * len(hits) <= len(warm or by_module):
        return False
    module, most = next(iter(hits.items()))
    if not session.runner.subjects[module].module.salted:
        return True
    one = Compile(module, USED_THREADS[0])
    [run] = session.perform([partial(Lane.record, warm_up=(one,), one=one, is_salted=True)])
    return run.work < most


def _least_work(samples: Sequence[Sample], age: Age) -> int:
    return min((each.work for each in samples if each.age == age), default=0)


def _is_on_disk(samples: Sequence[Sample], ptx: bytes) -> bool:
    for path in map(Path, {path for each in samples for path in each.older_files}):
        with suppress(OSError):
            if (
                len(ptx) // 2 <= path.stat().st_size < _LARGEST_FILE
                and ptx.strip() in path.read_bytes()
            ):
                return True
    return False
