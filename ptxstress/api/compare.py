"""Stress several toolchains under several settings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ptxstress.api.investigation import investigate
from ptxstress.api.job import Spec, make_jobs, with_seed
from ptxstress.inputs.files import Paths
from ptxstress.model.job import Interrupted, Job
from ptxstress.model.progress import Progress, silent
from ptxstress.model.results import Comparison, Result
from ptxstress.model.settings import Settings


def compare(
    paths: Paths = (),
    *,
    llvm: Spec | Sequence[Spec],
    settings: Settings | None = None,
    cpus: str | Sequence[str] = (),
    opts: Sequence[int] = (),
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Do ``run`` for each toolchain in ``llvm`` at each of ``cpus`` and ``opts``, with one seed.

    ``llvm`` may hold lists and ranges, as in ``"8..11,llvmlite"``. The rows run one after another,
    or on the Dask cluster at ``scheduler``. A row that cannot run has an ``error``.
    """
    if isinstance(cpus, str):
        cpus = [cpu.strip() for cpu in cpus.split(",")]
    settings = replace(with_seed(settings or Settings()), speeds=True)
    targets: Sequence[str | None] = cpus or [settings.cpu]
    levels: Sequence[int | None] = opts or [settings.opt]
    jobs = [
        replace(job, settings=replace(job.settings, cpu=cpu, opt=opt))
        for job in make_jobs(paths, llvm, settings)
        for cpu in dict.fromkeys(targets)
        for opt in dict.fromkeys(levels)
    ]
    rows: dict[int, Result] = {}
    try:
        for number, result in _run(jobs, scheduler, progress):
            rows[number] = result
    except KeyboardInterrupt:
        raise Interrupted(_in_order(rows, interrupted=True)) from None
    return _in_order(rows, interrupted=False)


def _in_order(rows: dict[int, Result], interrupted: bool) -> Comparison:
    return Comparison(tuple(rows[number] for number in sorted(rows)), interrupted)


def _run(
    jobs: list[Job], scheduler: str | None, progress: Progress
) -> Iterator[tuple[int, Result]]:
    """Yield each job's index and its result."""
    if scheduler is not None:
        from ptxstress.cluster.dispatch import run_on_cluster

        yield from run_on_cluster(jobs, scheduler, progress, investigate)
        return
    for number, job in enumerate(jobs):
        try:
            yield (
                number,
                investigate(job, prefixed(progress, f"{number + 1}/{len(jobs)} {job.spec}")),
            )
        except Interrupted as interrupt:
            yield number, interrupt.partial
            raise


def prefixed(progress: Progress, prefix: str) -> Progress:
    """``progress``, with ``prefix`` before the name of each step."""
    return lambda step, done, total: progress(type(step)(f"{prefix}: {step}"), done, total)
