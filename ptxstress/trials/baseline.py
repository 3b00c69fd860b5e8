"""Compiles each module first in a process of its own, and validates the output."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from ptxstress.compilers.registry import abilities
from ptxstress.ir import features as ir
from ptxstress.model.diagnostics import Diagnostic, errors
from ptxstress.model.errors import PtxstressError
from ptxstress.model.module import Module, ModuleStatus, is_bitcode
from ptxstress.model.progress import Progress, silent
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.trial import Step, Trial
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials import kernels
from ptxstress.trials.checker import Checker
from ptxstress.trials.execute import LOAD_PATIENCE, Done, Lost, Workload, execute
from ptxstress.trials.runner import Subject
from ptxstress.worker.client import Worker
from ptxstress.worker.death import WorkerDied
from ptxstress.worker.queries import Disassemble

_PATIENCE = 60.0
_IR_BYTES_PER_SECOND = 20_000
_ATTEMPTS = 3
_STEP = "compiling and validating baselines"


def establish(
    toolchain: Toolchain,
    options: CompileOptions,
    modules: Sequence[Module],
    checker: Checker,
    timeout: float | None = None,
    progress: Progress = silent,
) -> tuple[tuple[Subject, ...], list[ModuleStatus]]:
    """Return the usable modules with their baselines, and the status of every module."""
    checker.start()
    fates: dict[int, Done | Lost] = {}
    remarks: dict[int, list[Diagnostic]] = {}
    checked: dict[bytes, list[Diagnostic]] = {}
    progress(_STEP, 0, len(modules))
    with closing(_first_compiles(toolchain, options, modules, timeout)) as compiles:
        for number, fate in compiles:  # the worker compiles on while each is validated
            fates[number] = fate
            if isinstance(fate, Done) and (output := fate.report.output):
                if output not in checked:  # optimising often changes nothing
                    checked[output] = checker.check(output.decode(errors="replace"))
                remarks[number] = checked[output]
            progress(_STEP, len(fates), len(modules))
    texts = _texts(toolchain, [modules[number] for number in sorted(remarks)])
    features = {path: ir.features(text) for path, text in texts.items()}
    subjects, statuses = [], []
    for number, module in enumerate(modules):
        made = _subject(module, fates[number], texts.get(module.path, ""), remarks.get(number, []))
        if isinstance(made, Subject):
            subjects.append(replace(made, features=features.get(module.path, frozenset())))
            statuses.append(ModuleStatus(module.path, module.probe, "used"))
        else:
            statuses.append(ModuleStatus(module.path, module.probe, "excluded", made))
    return tuple(subjects), statuses


def _first_compiles(
    toolchain: Toolchain, options: CompileOptions, modules: Sequence[Module], timeout: float | None
) -> Generator[tuple[int, Done | Lost], None, None]:
    """The fate of each module when it is the first that its process compiles, largest first."""
    data = tuple(module.data for module in modules)
    patience = tuple(timeout or _PATIENCE + len(ir) / _IR_BYTES_PER_SECOND for ir in data)
    workload = Workload(toolchain, options, tuple(modules), (None,) * len(data), patience)
    left = dict.fromkeys(sorted(range(len(data)), key=lambda number: -len(data[number])))
    for _ in range(_ATTEMPTS):
        if not left:
            return
        with closing(
            execute(workload, Trial((tuple(map(Step, left)),), len(left), batch=1))
        ) as events:
            for event in events:
                if isinstance(event, Done):
                    number = event.report.module
                elif event.modules and event.death.cause != "killed":
                    number = event.modules[0]
                else:  # a kill from outside is not the module's fault, so it gets another attempt
                    continue
                del left[number]
                yield number, event
    for number in left:
        raise PtxstressError(
            f"{modules[number].path}: its worker was killed {_ATTEMPTS} times, "
            "from outside or for lack of memory"
        )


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
    """The IR text of each module, by path. Bitcode that no LLVM at hand can read has none."""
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
