"""Check and compare PTX files, whoever made them."""

import os
from collections.abc import Sequence
from pathlib import Path

from ptxstress.api.job import Interrupted, Paths, as_list
from ptxstress.inputs import ptx_files
from ptxstress.model.diagnostics import NOT_CHECKED, Diagnostic
from ptxstress.model.errors import InputError, UsageError
from ptxstress.model.progress import Progress, silent
from ptxstress.model.ptx_results import CheckedFile, Difference, Validation
from ptxstress.model.results import Outcome
from ptxstress.model.settings import VALIDATORS, check_names
from ptxstress.ptx import changes
from ptxstress.ptx.baseline import Baseline
from ptxstress.ptx.diff import hunks
from ptxstress.trials.checker import Checker, errors

_ALWAYS_THERE = ("symbols", "calls")


def validate(
    paths: Paths, *, validators: Sequence[str] = (), progress: Progress = silent
) -> Validation:
    """Check each ``.ptx`` file under ``paths``. One that cannot be read as PTX is invalid."""
    names = _names(validators)
    if not as_list(paths):
        raise UsageError("nothing to validate: give a PATH")
    found = ptx_files.find(as_list(paths))
    files: list[CheckedFile] = []
    with Checker(names) as checker:
        try:
            for path in found:
                progress("validating", len(files), len(found))
                files.append(_check(path, checker))
        except KeyboardInterrupt:
            partial = Validation(tuple(files), tuple(checker.used), interrupted=True)
            raise Interrupted(partial) from None
        return Validation(tuple(files), tuple(checker.used))


def _names(validators: Sequence[str]) -> tuple[str, ...]:
    names = (validators,) if isinstance(validators, str) else tuple(validators)
    check_names("--validator", names, VALIDATORS)
    return names


def _check(path: Path, checker: Checker) -> CheckedFile:
    try:
        diagnostics = _judge(ptx_files.read(path), checker)
    except InputError as error:
        reason = str(error).removeprefix(f"{path}: ")
        diagnostics = [Diagnostic("input", "error", None, reason, "unreadable")]
    return CheckedFile(str(path), not errors(diagnostics), tuple(diagnostics))


def _judge(text: str, checker: Checker) -> list[Diagnostic]:
    """Where no validator asked for can check ``text``, the static ones do: silence is no pass."""
    diagnostics = checker.check(text)
    silent = {found.validator for found in diagnostics if found.kind == NOT_CHECKED}
    if (asked := set(checker.asked) - {"stores"}) and asked <= silent:
        checker.used.update(dict.fromkeys(_ALWAYS_THERE))
        diagnostics += Checker(_ALWAYS_THERE).check_static(text)
    return diagnostics


def diff(
    old: str | os.PathLike[str], new: str | os.PathLike[str], *, validators: Sequence[str] = ()
) -> Difference:
    """Classify the PTX file ``new`` against ``old``, as a run does an output and its baseline."""
    names = _names(validators)
    before, after = (_ascii(ptx_files.read(Path(path))) for path in (old, new))
    outcome: Outcome = Baseline(before).classify(after)
    described: tuple[str, ...] = ()
    faults: list[Diagnostic] = []
    if outcome == "different":
        described = tuple(change.message for change in changes.describe(before, after))
        with Checker(names) as checker:
            if faults := errors(_judge(after, checker)):
                failed_before = {fault.validator for fault in errors(_judge(before, checker))}
                faults = [fault for fault in faults if fault.validator not in failed_before]
        outcome = "invalid" if faults else outcome
    shown = tuple(hunks(before, after))
    return Difference(os.fspath(old), os.fspath(new), outcome, shown, described, tuple(faults))


def _ascii(text: str) -> str:
    """Accents in a comment are an editor's doing here, not a compiler's, and change nothing."""
    return text.encode("ascii", "backslashreplace").decode()
