"""What ``validate`` and ``diff`` say of PTX files."""

from dataclasses import dataclass

from ptxstress.model.diagnostics import NOT_CHECKED, Diagnostic, Hunk
from ptxstress.model.results import Outcome


@dataclass(frozen=True)
class Unit:
    """One of the files that are linked into a program."""

    path: str
    text: str
    is_valid: bool
    """Whether the file is valid alone. If one is not, linking would only repeat its errors."""


@dataclass(frozen=True)
class CheckedFile:
    path: str
    valid: bool
    """Whether no validator found an error."""
    diagnostics: tuple[Diagnostic, ...]
    jit_checked: bool = True
    """Whether a JIT could check the file. If not, ``valid`` does not promise that it will load."""


@dataclass(frozen=True)
class Validation:
    files: tuple[CheckedFile, ...]
    validators: tuple[str, ...]
    """The validators that checked at least one file."""
    interrupted: bool = False
    linked: bool | None = None
    """Whether a JIT could check the files as one program; None if that was not asked for."""
    fail_on: tuple[str, ...] = ()

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return 130
        is_unchecked = self.linked is False or not all(file.jit_checked for file in self.files)
        if is_unchecked and NOT_CHECKED in self.fail_on:
            return 1
        return 0 if all(file.valid for file in self.files) else 1


@dataclass(frozen=True)
class Difference:
    """The result of comparing the PTX in ``new`` with that in ``old``."""

    old: str
    new: str
    outcome: Outcome
    hunks: tuple[Hunk, ...]
    changes: tuple[str, ...] = ()
    """Changes that are valid but wrong, such as a kernel that became a function, in words."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """The errors of ``new``, from validators that ``old`` passes."""
    ignore_names: tuple[str, ...] = ()
    suggested_ignore_names: str | None = None
    """Where only the names of visible symbols differ, a pattern that would cover them too."""
    renamed: tuple[tuple[str, str], ...] = ()
    """The functions and variables that have another name in ``new``, if nothing else differs."""

    @property
    def exit_code(self) -> int:
        return 1 if self.outcome in ("different", "invalid") else 0
