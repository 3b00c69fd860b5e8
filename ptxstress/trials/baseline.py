"""Compiles each module first in a process of its own, and validates the output."""

from collections.abc import Sequence
from contextlib import closing

from ptxstress.inputs import ir
from ptxstress.model.errors import PtxstressError
from ptxstress.model.module import Module, ModuleStatus, is_bitcode
from ptxstress.model.progress import Progress, silent
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.trial import Step, Trial
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials import kernels
from ptxstress.trials.bench import Subject
from ptxstress.trials.checker import Checker, errors
from ptxstress.trials.execute import LOAD_PATIENCE, Done, Lost, Rig, execute
from ptxstress.trials.preflight import LLVM_KINDS
from ptxstress.worker.client import Worker
from ptxstress.worker.death import WorkerDied
from ptxstress.worker.queries import Disassemble

_PATIENCE = 60.0
_IR_BYTES_PER_SECOND = 20_000
_ATTEMPTS = 3


def establish(
    toolchain: Toolchain,
    options: CompileOptions,
    modules: Sequence[Module],
    checker: Checker,
    timeout: float | None = None,
    progress: Progress = silent,
) -> tuple[tuple[Subject, ...], list[ModuleStatus]]:
    """Return the usable modules with their baselines, and the status of every module."""
    fates = first_compiles(toolchain, options, modules, timeout, progress)
    texts = _texts(toolchain, [m for m, fate in zip(modules, fates, strict=True) if _output(fate)])
    subjects, statuses = [], []
    for number, (module, fate) in enumerate(zip(modules, fates, strict=True)):
        progress("validating baselines", number, len(modules))
        made = _subject(module, fate, texts.get(module.path, ""), checker)
        if isinstance(made, Subject):
            subjects.append(made)
            statuses.append(ModuleStatus(module.path, module.probe, "used"))
        else:
            statuses.append(ModuleStatus(module.path, module.probe, "excluded", made))
    return tuple(subjects), statuses


def first_compiles(
    toolchain: Toolchain,
    options: CompileOptions,
    modules: Sequence[Module],
    timeout: float | None = None,
    progress: Progress = silent,
) -> list[Done | Lost]:
    """The fate of each module when it is the first that its process compiles."""
    data = tuple(module.data for module in modules)
    patience = tuple(timeout or _PATIENCE + len(ir) / _IR_BYTES_PER_SECOND for ir in data)
    rig = Rig(toolchain, options, data, (None,) * len(data), patience)
    fates: dict[int, Done | Lost] = {}
    for _ in range(_ATTEMPTS):
        steps = tuple(Step(number) for number in range(len(data)) if number not in fates)
        if not steps:
            break
        with closing(execute(rig, Trial((steps,), len(steps), batch=1))) as events:
            for event in events:
                if isinstance(event, Done):
                    fates[event.report.module] = event
                # A kill from outside is not the module's fault, so it gets another attempt.
                elif event.modules and event.death.cause != "killed":
                    fates[event.modules[0]] = event
                progress("compiling baselines", len(fates), len(data))
    for number, module in enumerate(modules):
        if number not in fates:
            raise PtxstressError(
                f"{module.path}: its worker was killed {_ATTEMPTS} times, "
                "from outside or for lack of memory"
            )
    return [fates[number] for number in range(len(data))]


def _output(fate: Done | Lost) -> bytes | None:
    return fate.report.output if isinstance(fate, Done) else None


def _subject(module: Module, fate: Done | Lost, text: str, checker: Checker) -> Subject | str:
    """The module as a subject, or the reason to exclude it."""
    if isinstance(fate, Lost):
        return f"compiled alone, it {fate.death.explanation}"
    report = fate.report
    if not report.output:
        return report.refusal or "the compiler returned no PTX"
    ptx = report.output.decode(errors="replace")
    diagnostics = checker.check(ptx)
    # A function turned into a kernel is the compiler's fault: warn of it, and keep the module.
    if (found := errors(diagnostics)) and not kernels.undeclared(text, ptx):
        first = found[0]
        where = f", line {first.line}" if first.line else ""
        return f"compiled alone, its PTX is invalid ({first.validator}{where}): {first.message}"
    seconds = report.end - report.start
    return Subject(module, report.output, seconds, text, ir.features(text), tuple(diagnostics))


def _texts(toolchain: Toolchain, modules: list[Module]) -> dict[str, str]:
    """The IR text of each module, by path. Bitcode that no LLVM at hand can read has none."""
    bitcode = [module for module in modules if is_bitcode(module.data)]
    texts = {m.path: m.data.decode(errors="replace") for m in modules if not is_bitcode(m.data)}
    if bitcode:
        reader = toolchain if toolchain.kind in LLVM_KINDS else resolve("llvmlite")
        task = Disassemble(reader, tuple(module.data for module in bitcode))
        try:
            with Worker() as worker:
                for module, text in zip(bitcode, worker.perform(task, LOAD_PATIENCE), strict=True):
                    texts[module.path] = text or ""
        except WorkerDied:
            pass  # the text only serves to describe a module
    return texts
