"""Default runs on the whole pipelines of JITs that have a front end in Python."""

import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import HERE, Row, call, result_of, spread

_JOBS = 4
_CASES = (
    ("warp-lang==1.14.0", "warp_job", "lock-needed", 300),
    ("warp-lang==1.20.1", "warp_job", "no-race-found", 300),
    ("cupy-cuda12x==14.3.0", "cupy_job", None, None),
    ("torch==2.16.0", "inductor_job", None, None),
    ("triton==3.9.0", "triton_job", None, None),
    ("numba-cuda[cu12]==0.30.*", "numba_job", None, None),
)
"""A package, its compile function, and the verdict and the seconds that are asked of it, if any."""


def measure(folder: Path, repeats: int) -> Iterator[Row]:
    shutil.copytree(HERE.parent / "tests" / "samples" / "jits", folder, dirs_exist_ok=True)
    (folder / "jobs").mkdir()
    for job in map(str, range(_JOBS)):
        (folder / "jobs" / job).write_text(job)
    for number, (package, module, verdict, limit) in enumerate(_CASES):
        packages = folder / f"packages-{number}"
        call([sys.executable, "-m", "pip", "install", "-q", "--target", packages, package], folder)
        # A site folder's .pth files count too, and numba-cuda has one.
        (packages / "sitecustomize.py").write_text(
            f"import site; site.addsitedir({str(packages)!r})"
        )
        prefix = ["env", f"PYTHONPATH={packages}", f"XDG_CACHE_HOME={packages}/cache"]
        prefix += [f"TRITON_CACHE_DIR={packages}/cache"]
        arguments = ["run", "--llvm", f"{module}:compile_ptx", "--raw", "jobs"]
        times, verdicts, racy = [], set(), set()
        for _ in range(repeats):
            start, result = time.perf_counter(), result_of(arguments, folder, prefix)
            times.append(time.perf_counter() - start)
            verdicts.add(result["verdict"])
            racy |= {each["symbol"] for each in result["shared_state"] if each["class"] == "racy"}
        is_right = verdicts == {verdict} if verdict else "inconclusive" not in verdicts
        yield Row(
            f"Default `run` on {package}",
            spread(times, "s"),
            "",
            ", ".join([*sorted(verdicts), *sorted(racy)]),
            f"{verdict} within {limit} s" if limit else "a verdict",
            is_right and max(times) <= (limit or max(times)),
        )
