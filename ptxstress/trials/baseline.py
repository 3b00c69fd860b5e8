"""Makes the baselines: compiles each module alone in a new process, and validates the output."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache

from ptxstress.compilers.registry import abilities
from ptxstress.files.view import Footprint
from ptxstress.ir import features as ir
from ptxstress.model.diagnostics import Diagnostic, errors
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import Module, ModuleStatus, is_bitcode
from ptxstress.model.progress import Progress, silent
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials import kernels
from ptxstress.trials.checker import Checker
from ptxstress.trials.execute import LOAD_PATIENCE, Done, Lost, Workload
from ptxstress.trials.first_compiles import BrokenByFork, first_compiles, output_alone
from ptxstress.trials.full_caches import Files, Outputs, hide_full_caches
from ptxstress.trials.runner import Runner, Subject
from ptxstress.worker.client import Worker
from ptxstress.worker.death import WorkerDied
from ptxstress.worker.queries import Disassemble

_PATIENCE = 60.0
_IR_BYTES_PER_SECOND = 20_000
_STEP = "compiling and validating baselines"


def establish(
    toolchain: Toolchain,
    options: CompileOptions,
    modules: Sequence[Module],
    checker: Checker,
    timeout: float | None = None,
    progress: Progress = silent,
    footprint: Footprint | None = None,
) -> tuple[tuple[Subject, ...], list[ModuleStatus]]:
    """Return the usable modules with their baselines, and the status of every module."""
    checker.start()
    sizes = [len(module.data) for module in modules]
    patience = tuple(timeout or _PATIENCE + size / _IR_BYTES_PER_SECOND for size in sizes)
    workload = Workload(
        toolchain, options, tuple(modules), (None,) * len(modules), patience, footprint
    )
    try:
        fates, remarks = _compile_and_check(workload, checker, progress)
    except BrokenByFork:
        toolchain = replace(toolchain, survives_fork=False)
        workload = replace(workload, toolchain=toolchain)
        fates, remarks = _compile_and_check(workload, checker, progress)
    texts = _texts(toolchain, [modules[number] for number in sorted(remarks)])
    features = {path: ir.features(text) for path, text in texts.items()}
    subjects, statuses = [], []
    for number, module in enumerate(modules):
        made = _subject(module, fates[number], texts.get(module.path, ""), remarks.get(number, []))
        if isinstance(made, Subject):
            found = features.get(module.path, frozenset())
            subjects.append(replace(made, features=found, survives_fork=toolchain.survives_fork))
            statuses.append(ModuleStatus(module.path, module.probe, "used"))
        else:
            statuses.append(ModuleStatus(module.path, module.probe, "excluded", made))
    return tuple(subjects), statuses


def with_empty_caches(
    toolchain: Toolchain,
    options: CompileOptions,
    modules: Sequence[Module],
    checker: Checker,
    timeout: float | None,
    progress: Progress,
    ignore_names: tuple[str, ...],
) -> tuple[tuple[Subject, ...], list[ModuleStatus], CompileOptions, Files]:
    """Like ``establish``, but hide any full cache on disk. Also return the options that do so."""

    @cache
    def baselines(
        options: CompileOptions,
    ) -> tuple[tuple[Subject, ...], list[ModuleStatus], Footprint]:
        how = checker, timeout, progress, (footprint := Footprint())
        return *establish(toolchain, options, modules, *how), footprint

    def attempt(options: CompileOptions) -> tuple[Outputs, Footprint]:
        with suppress(ToolchainError):  # the compiler may not even load with a file hidden
            subjects, _, footprint = baselines(options)
            return {each.module.key: each.baseline for each in subjects}, footprint
        return {}, Footprint()

    baselines(options)
    options, files = hide_full_caches(options, attempt, ignore_names)
    return *baselines(options)[:2], options, files


def despite_forks(runner: Runner, unforked: bytes | None) -> Runner:
    """Return a runner that never forks, with new baselines, if forking changes the output.

    In a fork, a compiler may quietly fall back to a default because it cannot reach its device.
    ``unforked`` is the first module's output in a newly started process. Both that and the forked
    output must be reproduced, since an output that varies by itself says nothing about forks.
    """
    first, forking = runner.subjects[0], runner.toolchain
    if not forking.survives_fork or unforked in (None, first.baseline):
        return runner
    fresh = replace(forking, survives_fork=False)
    for toolchain, before in ((fresh, unforked), (forking, first.baseline)):
        if output_alone(toolchain, runner.options, first.module, runner.patience(0)) != before:
            return runner
    modules = [subject.module for subject in runner.subjects]
    subjects, _ = establish(
        fresh, runner.options, modules, runner.checker, runner.timeout, runner.progress
    )
    # If a module fails here, it keeps its old baseline, and the trials will show the fault.
    renewed = {subject.module.key: subject for subject in subjects}
    return runner.on(tuple(renewed.get(old.module.key, old) for old in runner.subjects), fresh)


def _compile_and_check(
    workload: Workload, checker: Checker, progress: Progress
) -> tuple[dict[int, Done | Lost], dict[int, list[Diagnostic]]]:
    """Compile each module. Return the results, and the validators' remarks on each output."""
    fates: dict[int, Done | Lost] = {}
    remarks: dict[int, list[Diagnostic]] = {}
    checked: dict[bytes, list[Diagnostic]] = {}
    progress(_STEP, 0, len(workload.modules))
    with closing(first_compiles(workload)) as compiles:
        for number, fate in compiles:  # the worker compiles on while each is validated
            fates[number] = fate
            if isinstance(fate, Done) and (output := fate.report.output):
                if output not in checked:  # optimising often changes nothing
                    checked[output] = checker.check(output.decode(errors="replace"))
                remarks[number] = checked[output]
            progress(_STEP, len(fates), len(workload.modules))
    return fates, remarks


def _subject(
    module: Module, fate: Done | Lost, text: str, remarks: list[Diagnostic]
) -> Subject | str:
    """The module as a subject, or the reason to exclude it."""
    if isinstance(fate, Lost):
        return f"compiled alone, it {fate.death.explanation}"
    report = fate.report
    if not report.output:
        return report.refusal or "the compiler returned no PTX"
    # A function turned into a kernel is the compiler's fault: warn of it, and keep the module.
    found = errors(remarks)
    if found and not kernels.undeclared(text, report.output.decode(errors="replace")):
        return f"compiled alone, its PTX is {found[0].as_invalid}"
    seconds = report.end - report.start
    return Subject(module, report.output, seconds, text, frozenset(), tuple(remarks))


def _texts(toolchain: Toolchain, modules: list[Module]) -> dict[str, str]:
    """The IR text of each module, by path. Bitcode that cannot be disassembled has none."""
    modules = list({module.path: module for module in modules if module.is_ir}.values())
    bitcode = [module for module in modules if is_bitcode(module.data)]
    texts = {m.path: m.data.decode(errors="replace") for m in modules if not is_bitcode(m.data)}
    if bitcode:
        reader = toolchain if abilities(toolchain).has_stages else resolve("llvmlite")
        task = Disassemble(reader, tuple(module.data for module in bitcode))
        try:
            with Worker() as worker:
                for module, text in zip(bitcode, worker.perform(task, LOAD_PATIENCE), strict=True):
                    texts[module.path] = text or ""
        except WorkerDied:
            pass  # the text only serves to describe a module
    return texts
