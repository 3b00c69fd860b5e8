"""One toolchain under one set of settings, as plain data that can travel to another machine."""

import os
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from ptxstress.inputs import modules as inputs
from ptxstress.model.errors import InputError, UsageError
from ptxstress.model.module import Module, ModuleStatus
from ptxstress.model.progress import Progress
from ptxstress.model.settings import Settings
from ptxstress.model.toolchain import Toolchain
from ptxstress.trials.baseline import establish
from ptxstress.trials.checker import Checker
from ptxstress.trials.runner import Runner

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
T = TypeVar("T")


class Interrupted(KeyboardInterrupt, Generic[T]):
    """Ctrl-C ended the job. ``partial`` holds what had been measured."""

    def __init__(self, partial: T) -> None:
        super().__init__()
        self.partial = partial


@dataclass(frozen=True)
class Job:
    spec: str
    settings: Settings
    """With a seed."""
    modules: tuple[Module, ...]
    """The user's modules, then the probes."""
    unreadable: tuple[ModuleStatus, ...]
    """The files that were excluded before any compiler saw them."""


def as_list(paths: Paths) -> list[str | os.PathLike[str]]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def make_job(paths: Paths, spec: str, settings: Settings) -> Job:
    """Read the modules, add the probes and fix the seed."""
    paths = as_list(paths)
    if not paths and not settings.probes:
        raise UsageError("nothing to compile: give a PATH, or leave out --no-probes")
    if os.path.lexists(settings.out) and not Path(settings.out).is_dir():
        raise UsageError(f"--out {settings.out} is not a folder")
    modules, unreadable = inputs.load(paths) if paths else ([], [])
    if settings.probes:
        modules += inputs.probes()
    if settings.seed is None:
        settings = replace(settings, seed=random.SystemRandom().randrange(100_000))
    return Job(str(spec), settings, tuple(modules), tuple(unreadable))


class NothingUsable(InputError):
    """Every module that counts was excluded; ``statuses`` say why."""

    def __init__(self, statuses: tuple[ModuleStatus, ...]) -> None:
        own = [status for status in statuses if not status.probe] or list(statuses)
        more = f" (and {len(own) - 1:,} more)" if len(own) > 1 else ""
        super().__init__(f"no module is usable: {own[0].path}: {own[0].reason}{more}")
        self.statuses = statuses


@contextmanager
def open_runner(
    job: Job, toolchain: Toolchain, progress: Progress
) -> Iterator[tuple[Runner, tuple[ModuleStatus, ...]]]:
    """The job's usable modules on a toolchain that passed preflight, and every module's status.

    Raises NothingUsable if the user gave modules and none of them has a baseline.
    """
    settings, options = job.settings, job.settings.compile_options
    gave_modules = bool(job.unreadable) or any(not module.probe for module in job.modules)
    with Checker(settings.validators) as checker:
        subjects, compiled = establish(
            toolchain, options, job.modules, checker, settings.timeout, progress
        )
        statuses = tuple(sorted([*job.unreadable, *compiled], key=lambda status: status.probe))
        if not subjects or (gave_modules and all(subject.module.probe for subject in subjects)):
            raise NothingUsable(statuses)
        yield Runner(toolchain, options, subjects, checker, settings.timeout, progress), statuses
