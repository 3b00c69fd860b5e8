"""How often the default settings clear a known fault, or blame its healthy twin.

The built-in probes are off: the faults are injected, and the toy compilers cannot compile them.
Runs go side by side, one for each core, so each also meets a busy machine.
"""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import ptxstress
from benchmarks.measure import Row

FAULTY_RUNS, HEALTHY_RUNS = 20, 100
_TOYS = "tests.support.misleading:"


class Case(NamedTuple):
    name: str
    spec: str
    modules: tuple[str, ...] = ("one", "two")


_LARGE = ("large", "one", "two")
_FAULTY = (
    Case("Racy, with a constant for each process", f"{_TOYS}racy_with_a_stamp"),
    Case("1 in 5 compiles of one large module", f"{_TOYS}racy_in_the_large_module", _LARGE),
    Case("First use, 2 in 5 processes", f"{_TOYS}racy_in_first_use"),
    Case("Racy behind `lru_cache`", f"{_TOYS}racy_behind_lru_cache"),
    Case("Racy behind a cache on disk", f"{_TOYS}racy_behind_a_disk_cache"),
    Case("Ignores its input", f"{_TOYS}ignores_its_input"),
)
_TWINS = (
    Case("", f"{_TOYS}healthy_with_a_stamp"),
    Case("", f"{_TOYS}healthy_in_the_large_module", _LARGE),
    Case("", f"{_TOYS}guarded_in_first_use"),
    Case("", f"{_TOYS}healthy_behind_lru_cache"),
)
_STRAYS = tuple(
    Case("", f"{_TOYS}{name}")
    for name in ("one_stray_error", "one_stray_interrupt", "stray_errors")
)
_INJECTED = {
    "heap-object": "An object on the heap",
    "lazy-set-up": "Lazy set-up",
    "module-cache": "A cache filled at a module's first compile",
    "rare-path": "A path that one module takes",
    "c-library": "The C library's own state",
    "published-object": "An object that one compile publishes for another",
    "cached-machine": "A cached target machine",
}
"""Each wraps LLVM, with a window too narrow for stress."""


def measure(folder: Path, repeats: int) -> Iterator[Row]:
    build = import_module("tests.support.faults").build
    injected, locked = (
        [
            Case(text, str(build(name + twin, folder, "14")), ("one", "rare"))
            for name, text in _INJECTED.items()
        ]
        for twin in ("", "-locked")
    )
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for case in (*_FAULTY, *injected):
            verdicts = Counter(pool.map(_verdict, [case] * FAULTY_RUNS))
            yield _row(case.name, verdicts, "no-race-found", "cleared")
        healthy = [*_TWINS, *locked, *_STRAYS]
        cases = [healthy[number % len(healthy)] for number in range(HEALTHY_RUNS)]
        found = list(zip(cases, pool.map(_verdict, cases), strict=True))
    for name, has_strays in (("Healthy twins", False), ("Healthy, with stray failures", True)):
        verdicts = Counter(verdict for case, verdict in found if (case in _STRAYS) == has_strays)
        yield _row(name, verdicts, "lock-needed", "blamed")


def _verdict(case: Case) -> str:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SIGNALS"] = folder  # where the toys keep their caches and marks
        modules = import_module("tests.support.compilers").write_modules(
            Path(folder), *case.modules
        )
        settings = ptxstress.Settings(probes=False, out=f"{folder}/out")
        result = ptxstress.run(modules, llvm=case.spec, settings=settings)
        return result.verdict or "could not run"


def _row(name: str, verdicts: Counter[str], wrong: str, word: str) -> Row:
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    result = f"{verdicts[wrong]} of {verdicts.total()} {word}"
    return Row(name, counts, "–", result, "0", not verdicts[wrong])
