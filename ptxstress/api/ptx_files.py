"""Check and compare PTX files, whoever made them."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ptxstress.inputs import ptx_files
from ptxstress.inputs.files import Paths, as_list
from ptxstress.inputs.text import printable
from ptxstress.model.diagnostics import NOT_CHECKED, UNRESOLVED, Diagnostic, errors, is_checked
from ptxstress.model.errors import InputError, UsageError
from ptxstress.model.job import Interrupted
from ptxstress.model.progress import Progress, silent
from ptxstress.model.ptx_results import CheckedFile, Difference, Unit, Validation
from ptxstress.model.results import Outcome
from ptxstress.model.settings import Settings, check_names
from ptxstress.ptx import changes, names
from ptxstress.ptx.baseline import Baseline
from ptxstress.ptx.diff import hunks
from ptxstress.validators.checker import StaticChecker

_ALWAYS_THERE = ("symbols", "calls")


def validate(
    paths: Paths,
    *,
    validators: Sequence[str] = (),
    progress: Progress = silent,
    whole_program: bool = False,
    fail_on: Sequence[str] = (),
) -> Validation:
    """Check each ``.ptx`` file under ``paths``. One that cannot be read as PTX is invalid.

    With ``whole_program`` the files are also linked together. With ``not-checked`` in ``fail_on``
    the exit code is 1 if no JIT could read some file.
    """
    settings = Settings(validators=_several(validators))
    validators = settings.validators
    if whole_program and not StaticChecker(validators).has_a_jit:
        validators += ("jit",)  # a linker cannot say which file has an error of its own
    gates = _several(fail_on)
    check_names("--fail-on", gates, (NOT_CHECKED,))
    if not as_list(paths):
        raise UsageError("nothing to validate: give a PATH")
    found = ptx_files.find(as_list(paths))
    files: list[CheckedFile] = []
    texts: list[str] = []
    linked = None
    with _checker(validators) as checker:
        try:
            for path in found:
                progress("validating", len(files), len(found))
                file, text = _check(path, checker)
                files.append(file)
                texts += [text] * whole_program
            if whole_program:
                progress("linking", 0, 1)
                files, linked = _link(files, texts, checker)
        except KeyboardInterrupt:
            partial = Validation(tuple(files), tuple(checker.used), True, None, gates)
            raise Interrupted(partial) from None
        return Validation(tuple(files), tuple(checker.used), False, linked, gates)


def _checker(validators: tuple[str, ...]) -> StaticChecker:
    if sys.platform != "linux":
        return StaticChecker(validators)
    from ptxstress.trials.checker import Checker

    return Checker(validators)


def _several(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _check(path: Path, checker: StaticChecker) -> tuple[CheckedFile, str]:
    """The result for one file, and its text."""
    try:
        text = ptx_files.read(path)
    except InputError as error:
        reason = str(error).removeprefix(f"{printable(str(path))}: ")
        unreadable = Diagnostic("input", "error", None, reason, "unreadable")
        return CheckedFile(str(path), False, (unreadable,), jit_checked=False), ""
    found = [*_judge(text, checker), *_encoding_warning(path)]
    is_jit_checked = checker.is_jit_checked(found)
    return CheckedFile(str(path), not errors(found), tuple(found), is_jit_checked), text


def _encoding_warning(path: Path) -> Iterator[Diagnostic]:
    """Warn of an encoding that NVIDIA's tools refuse. The validators only see the decoded text."""
    if path.is_file():  # a pipe cannot be read again
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.read(4))
        if encoding != "utf-8":
            form = "with a byte-order mark" if encoding == "utf-8-sig" else f"as {encoding.upper()}"
            message = f"saved {form}, which NVIDIA's tools refuse: save it as plain ASCII"
            yield Diagnostic("input", "warning", None, message, "encoding")


def _link(
    files: list[CheckedFile], texts: list[str], checker: StaticChecker
) -> tuple[list[CheckedFile], bool]:
    """Link the files. Return them with the linker's diagnostics, and whether a JIT checked them."""
    units = [Unit(file.path, text, file.valid) for file, text in zip(files, texts, strict=True)]
    placed = checker.link(units)
    is_read = is_checked(diagnostic for _, diagnostic in placed)
    found = [[d for d in file.diagnostics if not is_read or d.kind != UNRESOLVED] for file in files]
    # Invalid files are never linked, and one file alone has only had its own check.
    linked = is_read and all(file.valid and (file.jit_checked or len(files) > 1) for file in files)
    for index, diagnostic in placed:
        found[index].append(diagnostic)
    return [
        replace(file, valid=not errors(diagnostics), diagnostics=tuple(diagnostics))
        for file, diagnostics in zip(files, found, strict=True)
    ], linked


def _judge(text: str, checker: StaticChecker) -> list[Diagnostic]:
    """Check ``text``. If only JITs were chosen and none can read it, use the static validators."""
    diagnostics = checker.check(text)
    if checker.has_only_jits and not checker.is_jit_checked(diagnostics):
        checker.used.update(dict.fromkeys(_ALWAYS_THERE))
        diagnostics += StaticChecker(_ALWAYS_THERE).check_static(text)
    return diagnostics


def diff(
    old: str | os.PathLike[str],
    new: str | os.PathLike[str],
    *,
    validators: Sequence[str] = (),
    ignore_names: Sequence[str] = (),
) -> Difference:
    """Classify the PTX file ``new`` against ``old``, as a run does an output and its baseline.

    ``ignore_names`` are regular expressions for the parts of names that a front end generates.
    """
    settings = Settings(validators=_several(validators), ignore_names=_several(ignore_names))
    patterns = settings.ignore_names
    before, after = ptx_files.read(Path(old)), ptx_files.read(Path(new))
    outcome: Outcome = Baseline(before, patterns).classify(after)
    described: tuple[str, ...] = ()
    faults: list[Diagnostic] = []
    suggestion = names.suggest(before, after, patterns) if outcome == "different" else None
    if outcome == "different" and not suggestion:
        described = tuple(change.message for change in changes.describe(before, after, patterns))
        with _checker(settings.validators) as checker:
            if faults := errors(_judge(after, checker)):
                failed_before = {fault.validator for fault in errors(_judge(before, checker))}
                faults = [fault for fault in faults if fault.validator not in failed_before]
        outcome = "invalid" if faults else outcome
    renamed: list[tuple[str, str]] = []
    if suggestion or outcome in ("renumbered", "reordered"):
        renamed = names.renamed(before, after, (*patterns, *filter(None, [suggestion])))
    return Difference(
        os.fspath(old),
        os.fspath(new),
        outcome,
        tuple(hunks(before, after, None, patterns)),
        described,
        tuple(faults),
        patterns,
        suggestion,
        tuple(renamed),
    )
