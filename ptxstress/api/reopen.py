"""Puts a bundle back on a runner: what ``replay`` and ``reduce`` both start with."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ptxstress.bundles.bundle import Bundle, narrowed
from ptxstress.compilers.registry import abilities
from ptxstress.locate.search import Located, Race, first_race, locate
from ptxstress.model.errors import InputError, PtxstressError, ToolchainError
from ptxstress.model.progress import Progress
from ptxstress.model.toolchain import Toolchain
from ptxstress.toolchains import digests, specs
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials.baseline import establish
from ptxstress.trials.checker import Checker
from ptxstress.trials.preflight import preflight
from ptxstress.trials.runner import Runner, Subject

_BASELINE_ATTEMPTS = 5
"""A bundle's module may fail now and then even when it is compiled alone."""


def load(bundle: Bundle, llvm: str | None, progress: Progress) -> Toolchain:
    """The toolchain ``llvm`` or else the bundle's own, checked against the bundle's settings."""
    toolchain = _own(bundle.toolchain, progress) if llvm is None else resolve(llvm, progress)
    try:
        if bundle.stress.lock == "stock" and not abilities(toolchain).has_own_lock:
            raise ToolchainError("the bundle's trial needs llvmlite's own lock")
        return preflight(toolchain, bundle.options)
    except ToolchainError as error:
        raise ToolchainError(f"{toolchain.spec}: {error}") from None


def _own(recorded: Toolchain, progress: Progress) -> Toolchain:
    """A name is resolved again. A path may have been relative, so its library stands for it."""
    spec, library = recorded.spec, recorded.library
    if spec in ("llvmlite", "nvvm") or specs.parse_release(spec):
        return resolve(spec, progress)
    is_there = library is not None and specs.is_path(library)
    if abilities(recorded).is_users_code:
        found = resolve(spec)
        if found.library is None and library and is_there:
            return Toolchain(spec, "function", library, digests.sha256(Path(library)))
        return found
    if library and is_there:
        return replace(resolve(library), spec=spec)
    if specs.is_path(spec):
        return resolve(spec)
    raise ToolchainError(
        f"the bundle's toolchain, {library or spec}, is not on this machine; name it with --llvm"
    )


def heading(path: str | os.PathLike[str], bundle: Bundle, toolchain: Toolchain) -> dict[str, Any]:
    """The fields of a BundleJob."""
    recorded = bundle.toolchain
    same_function = not abilities(recorded).is_users_code or toolchain.spec == recorded.spec
    return {
        "bundle": os.fspath(path),
        "kind": bundle.kind,
        "summary": bundle.summary,
        "recorded": recorded,
        "toolchain": toolchain,
        "same_build": bool(recorded.sha256)
        and toolchain.sha256 == recorded.sha256
        and same_function,
    }


@contextmanager
def open_runner(
    bundle: Bundle, toolchain: Toolchain, progress: Progress
) -> Iterator[tuple[Runner, Bundle, tuple[str, ...]]]:
    """A runner with new baselines, the bundle cut down to its modules, and a note on each other.

    Raises InputError if this toolchain cannot compile a module that the failure needs.
    """
    with Checker(bundle.validators) as checker:
        subjects: dict[str, Subject] = {}
        reasons: dict[str, str | None] = {}
        missing = list(bundle.modules)
        essential = [bundle.modules[number].path for number in sorted(bundle.essential)]
        for _ in range(_BASELINE_ATTEMPTS):
            made, statuses = establish(
                toolchain, bundle.options, missing, checker, bundle.timeout, progress
            )
            subjects |= {subject.module.path: subject for subject in made}
            reasons |= {status.path: status.reason for status in statuses}
            missing = [m for m in missing if m.path in essential and m.path not in subjects]
            if not missing:
                break
        else:
            path = missing[0].path
            raise InputError(f"{toolchain.spec} cannot compile {path}: {reasons[path]}")
        notes = tuple(f"{path} was left out: {why}." for path, why in reasons.items() if why)
        kept = [number for number, module in enumerate(bundle.modules) if module.path in subjects]
        bundle = narrowed(bundle, kept)
        ordered = [subjects[module.path] for module in bundle.modules]
        for number in bundle.principals:
            ordered[number] = always_traced(ordered[number])
        runner = Runner(
            toolchain, bundle.options, tuple(ordered), checker, bundle.timeout, progress
        )
        yield runner, bundle, notes


def always_traced(subject: Subject) -> Subject:
    """A search traces enough modules to cover every feature, so give this one its own."""
    return replace(subject, features=subject.features | {subject.module.path})


def search(runner: Runner, kind: str) -> tuple[Located, Race | None]:
    """Search a build's schedules, and pick a race that gives this kind of failure."""
    located = locate(runner)
    for race in located.races:
        if race.observation.kind == kind:
            return located, race
    for race in located.races:  # the search stopped at its first proof, of whatever kind
        with suppress(PtxstressError):
            if same := first_race(runner, race.schedule, kind):
                return located, same
    return located, None
