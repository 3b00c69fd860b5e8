"""Measure the hazards: risky ways in which a build may share or reuse the compiler's objects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ptxstress.api.compare import prefixed
from ptxstress.api.job import (
    NothingUsable,
    make_jobs,
    open_runner,
)
from ptxstress.bundles.store import BundleStore
from ptxstress.compilers.registry import abilities, with_defaults
from ptxstress.hazards import registry
from ptxstress.hazards.base import Hazard
from ptxstress.hazards.measure import measure
from ptxstress.hazards.registry import inputs_for
from ptxstress.inputs.files import Paths
from ptxstress.model.errors import PtxstressError, ToolchainError
from ptxstress.model.hazard_results import HAZARD_THREADS, HazardReport, ToolchainHazards
from ptxstress.model.job import Interrupted, Job
from ptxstress.model.progress import Progress, silent
from ptxstress.model.settings import HAZARDS, Settings, check_names
from ptxstress.model.toolchain import Toolchain
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials.preflight import preflight
from ptxstress.worker import machine


def measure_hazards(
    paths: Paths = (),
    *,
    llvm: str | Sequence[str] = "llvmlite",
    only: Sequence[str] = (),
    settings: Settings | None = None,
    progress: Progress = silent,
) -> HazardReport:
    """Try each hazard, or those named in ``only``, on each toolchain in ``llvm``.

    ``llvm`` may hold lists and ranges, as for ``compare``. A toolchain that cannot run has an
    ``error``. Ctrl-C raises Interrupted with the rows that were finished.
    """
    names = (only,) if isinstance(only, str) else tuple(only)
    check_names("--only", names, HAZARDS)
    hazards = [hazard for hazard in registry.ALL if hazard.name in (names or HAZARDS)]
    jobs = make_jobs(paths, llvm, settings or Settings(threads=HAZARD_THREADS))
    results: dict[str, ToolchainHazards] = {}
    try:
        for number, job in enumerate(jobs):
            shown = prefixed(progress, f"{number + 1}/{len(jobs)} {job.spec}")
            for so_far in _try_toolchain(job, hazards, shown):
                results[job.spec] = so_far
    except KeyboardInterrupt:
        raise Interrupted(HazardReport(tuple(results.values()), interrupted=True)) from None
    return HazardReport(tuple(results.values()))


def _try_toolchain(
    job: Job, hazards: list[Hazard], progress: Progress
) -> Iterator[ToolchainHazards]:
    """Yield the result so far after each step, so that Ctrl-C keeps what has been measured."""
    settings = replace(job.settings, threads=job.settings.levels[-1:])
    assert settings.seed is not None
    result = ToolchainHazards(
        Toolchain(job.spec), settings, settings.seed, machine.cores(), modules=job.unreadable
    )
    yield result
    try:
        result = replace(result, toolchain=resolve(job.spec, progress))
        toolchain = preflight(result.toolchain, settings.compile_options)
        result = replace(
            result, toolchain=toolchain, settings=with_defaults(settings, toolchain, job.modules)
        )
        yield result
        if settings.probes and abilities(toolchain).has_stages:
            own = tuple(probe for hazard in hazards for probe in hazard.probes)
            job = replace(job, modules=job.modules + own)
        with open_runner(job, toolchain, progress) as (runner, statuses):
            result = replace(result, toolchain=runner.toolchain, modules=statuses)
            store = BundleStore(settings.out)
            for hazard in hazards:
                yield result
                row = measure(hazard, inputs_for(runner, hazard, settings), store)
                notes = (store.problem,) if store.problem else ()
                result = replace(result, hazards=(*result.hazards, row), notes=notes)
            yield result
    except NothingUsable as error:
        yield replace(result, modules=error.statuses, error=f"{job.spec}: {error}")
    except PtxstressError as error:
        is_named = isinstance(error, ToolchainError) and result.toolchain.kind is None
        yield replace(result, error=str(error) if is_named else f"{job.spec}: {error}")
