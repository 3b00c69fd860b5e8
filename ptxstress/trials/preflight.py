"""Checks, before any long work, that a toolchain loads and honours every setting."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from ptxstress.compilers import builds, lifting
from ptxstress.compilers.registry import abilities
from ptxstress.inputs.modules import probes
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import Module
from ptxstress.model.settings import DEFAULT_CPU, CompileOptions
from ptxstress.model.shared_state import OwnLock
from ptxstress.model.toolchain import LiftedVariable, Toolchain
from ptxstress.native import symbols
from ptxstress.ptx import summary
from ptxstress.trials.execute import LOAD_PATIENCE
from ptxstress.trials.views import worker_for
from ptxstress.worker.client import Worker
from ptxstress.worker.death import WorkerDied
from ptxstress.worker.queries import Identify, Identity, ListOptions, TimeOwnLock


def preflight(toolchain: Toolchain, options: CompileOptions) -> Toolchain:
    """Load the toolchain and return it with its details filled in, or raise a ToolchainError.

    LLVM itself only warns of an unknown CPU or feature, and says nothing of an unknown option.
    """
    able = abilities(toolchain)
    if not able.is_users_code and set(options.lift) - {able.own_lock}:
        raise ToolchainError("--lift cannot be honoured: this compiler has no such lock")
    names, options = options.lift, replace(options, lift=())
    toolchain = builds.with_cxx_runtime(toolchain)
    if options.llvm_options and abilities(toolchain).has_stages:
        _check_option_names(toolchain, options.llvm_options)
    with worker_for(toolchain, options) as worker:
        try:
            found: Identity
            [found] = worker.perform(Identify(toolchain, options), LOAD_PATIENCE)
        except WorkerDied as died:
            _check_complaints(worker.stderr, options)
            raise ToolchainError(f"with these settings, loading and trying it {died}") from None
        if not abilities(toolchain).is_users_code:
            _check_complaints(worker.stderr, options)
    cpu = found.cpu.replace("compute_", "sm_")
    if found.ptx and (target := summary.target(found.ptx.decode(errors="replace"))) != cpu:
        raise ToolchainError(f"--cpu {cpu} did not take effect: the output's .target is {target}")
    toolchain = builds.with_libraries(found.toolchain, found.loaded)
    return replace(toolchain, lifted=tuple(lifted_variables(toolchain, lifting.parts(names))))


def lifted_variables(toolchain: Toolchain, names: Iterable[str]) -> Iterator[LiftedVariable]:
    """Yield the addresses of the native locks among ``names``. Other names may be Python locks."""
    paths = [each.path for each in toolchain.loads or ()]
    if not abilities(toolchain).is_python:
        paths.insert(0, str(toolchain.library))
    for name in names:
        for path in paths:
            for span in filter(None, symbols.library(path).variables(name)):
                yield LiftedVariable(name, path, span.start, len(span))


def own_lock(toolchain: Toolchain, options: CompileOptions) -> OwnLock | None:
    """Time the compiler's built-in lock, such as llvmlite's, in one compile. None if that fails."""
    task = TimeOwnLock(toolchain, options, probes()[0])
    with Worker() as worker, suppress(WorkerDied, ToolchainError):
        found: list[OwnLock | None] = list(worker.perform(task, LOAD_PATIENCE))
        return found[0]
    return None


def first_use(
    toolchain: Toolchain, options: CompileOptions, module: Module
) -> tuple[Toolchain, bytes | None]:
    """Compile in a new process. Return the toolchain with the libraries it loaded, and the PTX.

    ``module`` must be known to compile, so this comes after the baselines.
    """
    with worker_for(toolchain, options) as worker:
        try:
            [found] = worker.perform(Identify(toolchain, options, module), LOAD_PATIENCE)
        except WorkerDied:
            return replace(toolchain, loads=None), None
    toolchain = replace(toolchain, keeps_threads=found.keeps_threads)
    return builds.with_libraries(toolchain, found.loaded), found.ptx


def _check_complaints(stderr: str, options: CompileOptions) -> None:
    if "is not a recognized processor" in stderr:
        cpu = options.cpu or DEFAULT_CPU
        raise ToolchainError(f"--cpu {cpu} cannot be honoured: this LLVM does not know that CPU")
    if found := re.search(r"'(.*)' is not a recognized feature", stderr):
        raise ToolchainError(f"--features cannot be honoured: this LLVM does not know {found[1]}")
    if found := re.search(r"for the (-.* option: .*)", stderr):
        raise ToolchainError(f"--llvm-option cannot be honoured: for the {found[1]}")


def known_options(toolchain: Toolchain) -> dict[str, bool]:
    """The name of each option that this LLVM lists, and whether it takes a value."""
    with Worker() as worker:
        try:
            [listing] = worker.perform(ListOptions(toolchain), LOAD_PATIENCE)
        except WorkerDied as died:
            raise ToolchainError(f"listing its options {died}") from None
    options = re.findall(r"^\s+--?([^\s=\[]+)(=?)", listing, re.MULTILINE)
    return {name: bool(equals) for name, equals in options}


def _check_option_names(toolchain: Toolchain, options: tuple[str, ...]) -> None:
    known = known_options(toolchain)
    for option in options:
        name, equals, _ = option.lstrip("-").partition("=")
        if not option.startswith("-"):
            problem = f"an option starts with a dash, as in -{option}"
        elif name not in known:
            problem = "this LLVM has no such option"
        elif known[name] and not equals:
            problem = f"it takes a value, as in {option}=VALUE"
        else:
            continue
        raise ToolchainError(f"--llvm-option {option} cannot be honoured: {problem}")
