"""Loads a bundle's toolchain and modules into a runner, for both ``replay`` and ``reduce``."""

import os
import shlex
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ptxstress.bundles.bundle import Bundle, narrowed
from ptxstress.compilers.builds import of_program, same_build
from ptxstress.compilers.registry import abilities
from ptxstress.explore.locate import first_race, locate
from ptxstress.explore.located import Located, Race
from ptxstress.model.errors import InputError, ToolchainError
from ptxstress.model.progress import Progress
from ptxstress.model.settings import Settings
from ptxstress.model.toolchain import Toolchain
from ptxstress.programs.runner import open_program
from ptxstress.toolchains.resolve import resolve, resolve_again
from ptxstress.trials.baseline import with_empty_caches
from ptxstress.trials.checker import Checker
from ptxstress.trials.full_caches import Files
from ptxstress.trials.input_check import with_inputs_checked
from ptxstress.trials.preflight import preflight
from ptxstress.trials.runner import Runner, Subject

_BASELINE_ATTEMPTS = 5
"""A bundle's module may fail now and then even when it is compiled alone."""


def load(bundle: Bundle, llvm: str | None, progress: Progress) -> Toolchain:
    """The toolchain ``llvm`` or else the bundle's own, checked against the bundle's settings."""
    if abilities(bundle.toolchain).is_program:
        arguments, folder = _command(bundle, llvm)
        with chdir(folder):
            return replace(of_program(arguments[0]), spec=shlex.join(arguments))
    toolchain = (
        resolve_again(bundle.toolchain, progress) if llvm is None else resolve(llvm, progress)
    )
    try:
        if bundle.stress.lock == "stock" and not abilities(toolchain).own_lock:
            raise ToolchainError("the bundle's trial needs llvmlite's own lock")
        return preflight(toolchain, bundle.options)
    except ToolchainError as error:
        raise ToolchainError(f"{toolchain.spec}: {error}") from None


def _command(bundle: Bundle, other: str | None) -> tuple[list[str], str]:
    """The bundle's command, perhaps with an ``other`` program, and the folder to start it in."""
    try:
        program, *arguments = shlex.split(bundle.toolchain.spec)
    except ValueError:
        raise InputError("the bundle is damaged: its command cannot be read") from None
    if other is not None:
        program = os.path.abspath(other) if os.sep in other else other  # noqa: PTH100
    is_there = bundle.folder and Path(bundle.folder).is_dir()
    return [program, *arguments], str(bundle.folder if is_there else Path.cwd())


def heading(path: str | os.PathLike[str], bundle: Bundle, toolchain: Toolchain) -> dict[str, Any]:
    """The fields of BundleJob, with which the results of ``replay`` and ``reduce`` both start."""
    recorded = bundle.toolchain
    return {
        "bundle": os.fspath(path),
        "kind": bundle.kind,
        "summary": bundle.summary,
        "recorded": recorded,
        "toolchain": toolchain,
        "same_build": same_build(recorded, toolchain) == "same",
    }


@contextmanager
def open_runner(
    bundle: Bundle, toolchain: Toolchain, progress: Progress
) -> Iterator[tuple[Runner, Bundle, tuple[str, ...]]]:
    """Yield a runner with new baselines, the bundle with only the usable modules, and notes.

    There is a note for each module that was left out. Raises InputError if this toolchain cannot
    compile a module that the failure needs.
    """
    if abilities(toolchain).is_program:
        arguments, folder = _command(replace(bundle, toolchain=toolchain), None)
        names, first = bundle.ignore_names, bundle.modules[0].path
        settings = Settings(
            validators=bundle.validators,
            timeout=bundle.timeout,
            ignore_names=names,
            cache_dirs=bundle.options.cache_dirs,
            real_dirs=bundle.options.real_dirs,
            lift=bundle.options.lift,
        )
        with open_program(toolchain, arguments, folder, settings, progress, first) as program:
            program.prepare_for(threads := bundle.stress.threads)
            trial = replace(program.runs(1, threads), in_reverse=bundle.stress.in_reverse)
            yield program, replace(bundle, trial=trial), ()
        return
    with Checker(bundle.validators, abilities(toolchain).is_users_code) as checker:
        subjects: dict[object, Subject] = {}
        reasons: dict[str, str | None] = {}
        missing = [replace(module, salted=False) for module in bundle.modules]
        essential = [bundle.modules[number].key for number in sorted(bundle.essential)]
        how = checker, bundle.timeout, progress, bundle.ignore_names
        files = Files()
        for _ in range(_BASELINE_ATTEMPTS):
            made, statuses, options, found = with_empty_caches(
                toolchain, bundle.options, missing, *how
            )
            bundle, files = replace(bundle, options=options), files | found
            subjects |= {subject.module.key: subject for subject in made}
            reasons |= {status.path: None for status in statuses}
            reasons |= {status.path: status.reason for status in statuses if status.reason}
            missing = [m for m in missing if m.key in essential and m.key not in subjects]
            if not missing:
                break
        else:
            path = missing[0].path
            raise InputError(f"{toolchain.spec} cannot compile {path}: {reasons[path]}")
        notes = tuple(f"{path} was left out: {why}." for path, why in reasons.items() if why)
        kept = [number for number, module in enumerate(bundle.modules) if module.key in subjects]
        bundle = narrowed(bundle, kept)
        usable = tuple(subjects[module.key] for module in bundle.modules)
        runner = Runner(toolchain, bundle.options, usable, *how)
        runner.files = files
        yield with_inputs_checked(runner), bundle, notes


def search(runner: Runner, bundle: Bundle) -> tuple[Located, Race | None]:
    """Search a build's schedules, and pick a race that gives the bundle's kind of failure."""
    threads = max(bundle.stress.threads, len(bundle.schedule.compiles) if bundle.schedule else 0)
    located, kind = locate(runner, threads=threads), bundle.observation.kind
    for race in located.races:
        if race.observation.kind == kind:
            return located, race
    for race in located.races:  # only one proof of each race is kept, of whatever kind
        if same := first_race(runner, race.schedule, kind):
            return located, same
    return located, None
