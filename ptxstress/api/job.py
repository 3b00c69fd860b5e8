"""Makes a job from paths and settings, and a runner with the baselines from a job."""

import os
import random
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ptxstress.compilers.registry import abilities, abilities_of
from ptxstress.injected.jits import JITS
from ptxstress.inputs import modules as inputs
from ptxstress.inputs import pipelines
from ptxstress.inputs.files import Paths, as_list, check_output_folder
from ptxstress.inputs.text import printable
from ptxstress.model.errors import InputError, UsageError
from ptxstress.model.job import Job
from ptxstress.model.module import Module, ModuleStatus, own_or_probes
from ptxstress.model.options import DEFAULT_COMPILER
from ptxstress.model.progress import Progress
from ptxstress.model.settings import Settings
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.words import join
from ptxstress.toolchains.specs import expand
from ptxstress.trials.baseline import with_empty_caches
from ptxstress.trials.checker import Checker
from ptxstress.trials.input_check import with_inputs_checked
from ptxstress.trials.runner import Runner

Spec = str | int | os.PathLike[str]

DEFAULT_PIPELINE = "default<O2>"


def with_seed(settings: Settings) -> Settings:
    if settings.seed is not None:
        return settings
    return replace(settings, seed=random.SystemRandom().randrange(100_000))


def input_kind(spec: str, settings: Settings) -> inputs.Takes:
    able = abilities_of(spec)
    if settings.raw and not able.is_users_code:
        raise UsageError(
            f"--raw is for your own function, as library.so:symbol or module:function, not {spec}"
        )
    return "any" if settings.raw and able.takes != "calls" else able.takes


def default_compiler(paths: Paths) -> str:
    """The default compiler. For a folder from ``capture`` that is the script's whole pipeline."""
    if (manifest := pipelines.find(as_list(paths))) is None:
        return DEFAULT_COMPILER
    pipeline, is_own = pipelines.read(manifest)
    if not is_own:
        scripts = join([printable(script.file) for script in pipeline.scripts])
        raise UsageError(
            f"{manifest} would run {scripts}, and you did not capture it here as it stands. To "
            f"allow that, pass --llvm {shlex.quote(str(manifest))}; or choose a back end"
        )
    return str(manifest)


def _job_of_a_pipeline(paths: Paths, spec: str, settings: Settings) -> Job:
    manifest = Path(spec).expanduser()
    found = pipelines.find(as_list(paths)) if paths else manifest
    if found is None or not found.samefile(manifest):
        raise UsageError(f"{spec} compiles only its own kernels; give its folder, or no PATH")
    named = pipelines.read(manifest)[0].named_calls()
    calls = {name: script.calls[key] for name, (script, key) in named.items()}
    patterns = (pattern for call in calls.values() for pattern in JITS[call.jit].name_patterns)
    names = tuple(dict.fromkeys((*settings.ignore_names, *patterns)))
    modules = tuple(
        Module(name, name.encode(), is_ir=False, captured=calls[name].ptx) for name in sorted(calls)
    )
    return Job(spec, with_seed(replace(settings, ignore_names=names)), modules, ())


def make_job(paths: Paths, spec: str | None, settings: Settings) -> Job:
    """Read the modules, add the probes and fix the seed."""
    spec = default_compiler(paths) if spec is None else str(spec)
    paths, takes = as_list(paths), input_kind(spec, settings)
    check_output_folder(settings.out)
    if takes == "calls":
        return _job_of_a_pipeline(paths, spec, settings)
    if not paths and takes != "ir":
        raise UsageError("nothing to compile: give a PATH, since the built-in probes are LLVM IR")
    if not paths and not settings.probes:
        raise UsageError("nothing to compile: give a PATH, or leave out --no-probes")
    modules, unreadable = inputs.load(paths, takes) if paths else ([], [])
    if takes != "ir":
        modules = [replace(module, is_ir=False) for module in modules]
    elif settings.probes:
        modules += inputs.probes()
    return Job(spec, with_seed(settings), tuple(modules), tuple(unreadable))


class NothingUsable(InputError):
    """All of the user's modules were excluded, or all probes if none. ``statuses`` say why."""

    def __init__(self, statuses: tuple[ModuleStatus, ...]) -> None:
        own = own_or_probes(statuses)
        more = f" (and {len(own) - 1:,} more)" if len(own) > 1 else ""
        super().__init__(f"no module is usable: {own[0].path}: {own[0].reason}{more}")
        self.statuses = statuses


def make_jobs(paths: Paths, llvm: Spec | Sequence[Spec], settings: Settings) -> list[Job]:
    """A job for each toolchain in the lists and ranges of ``llvm``, all with one seed."""
    lists = [llvm] if isinstance(llvm, str | int | os.PathLike) else llvm
    specs = dict.fromkeys(spec for item in lists for spec in expand(str(item)))
    if not specs:
        raise UsageError("--llvm names no toolchain")
    # The files are read only once for each kind of input, since a pipe cannot be read twice.
    settings = with_seed(settings)
    kinds = {
        spec: spec if (its := input_kind(spec, settings)) == "calls" else its for spec in specs
    }
    readers = {kind: spec for spec, kind in kinds.items()}
    read = {kind: make_job(paths, spec, settings) for kind, spec in readers.items()}
    return [replace(read[kinds[spec]], spec=spec) for spec in specs]


def optimised(job: Job, toolchain: Toolchain) -> tuple[Module, ...]:
    """A copy of each module that is optimised first, unless the user chose the passes."""
    if job.settings.passes or not abilities(toolchain).has_stages:
        return ()
    return tuple(replace(module, passes=DEFAULT_PIPELINE) for module in job.modules)


@contextmanager
def open_runner(
    job: Job, toolchain: Toolchain, progress: Progress, variants: Sequence[Module] = ()
) -> Iterator[tuple[Runner, tuple[ModuleStatus, ...]]]:
    """Make the baselines, and yield a runner of the usable modules and every file's status.

    The toolchain must have passed preflight. The ``variants`` that get a baseline are added. Raises
    NothingUsable if the user gave modules and none of them gets one.
    """
    settings, options = job.settings, job.settings.compile_options
    gave_modules = bool(job.unreadable) or any(not module.probe for module in job.modules)
    with Checker(settings.validators, abilities(toolchain).is_users_code) as checker:
        how = checker, settings.timeout, progress, settings.ignore_names
        modules = [*job.modules, *variants]
        subjects, compiled, options, found = with_empty_caches(toolchain, options, modules, *how)
        files = compiled[: len(job.modules)]
        used = {status.path for status in files if status.status == "used"}
        subjects = tuple(subject for subject in subjects if subject.module.path in used)
        statuses = tuple(sorted([*job.unreadable, *files], key=lambda status: status.probe))
        if not subjects or (gave_modules and all(subject.module.probe for subject in subjects)):
            raise NothingUsable(statuses)
        runner = Runner(toolchain, options, subjects, *how)
        runner.files = found
        yield with_inputs_checked(runner), statuses
