"""Stress one toolchain, or trace it."""

from ptxstress.api.investigation import investigate
from ptxstress.api.job import make_job
from ptxstress.inputs.files import Paths
from ptxstress.model.progress import Progress, silent
from ptxstress.model.results import Result
from ptxstress.model.settings import Settings


def run(
    paths: Paths = (),
    *,
    llvm: str | None = None,
    settings: Settings | None = None,
    progress: Progress = silent,
) -> Result:
    """Compile the modules under ``paths`` in every mode, trace the toolchain, and give a verdict.

    Without ``llvm`` that is llvmlite, or the JIT's whole pipeline for a folder from ``capture``.
    A toolchain that cannot run, or a corpus with no usable module, gives a result with an
    ``error`` and no verdict. A path that does not exist raises InputError.
    """
    return investigate(make_job(paths, llvm, settings or Settings()), progress)


def find_shared_state(
    paths: Paths = (),
    *,
    llvm: str | None = None,
    settings: Settings | None = None,
    progress: Progress = silent,
) -> Result:
    """Like ``run``, but with only the search and no stress. This is the ``locate`` command."""
    return investigate(make_job(paths, llvm, settings or Settings()), progress, stress=False)
