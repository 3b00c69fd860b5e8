"""What ``validate`` and ``diff`` say of PTX files."""

from dataclasses import dataclass

from ptxstress.model.diagnostics import Diagnostic, Hunk
from ptxstress.model.results import Outcome


@dataclass(frozen=True)
class CheckedFile:
    path: str
    valid: bool
    diagnostics: tuple[Diagnostic, ...]


@dataclass(frozen=True)
class Validation:
    files: tuple[CheckedFile, ...]
    validators: tuple[str, ...]
    """The validators that checked at least one file."""
    interrupted: bool = False

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return 130
        return 0 if all(file.valid for file in self.files) else 1


@dataclass(frozen=True)
class Difference:
    """How the PTX in ``new`` stands to that in ``old``."""

    old: str
    new: str
    outcome: Outcome
    hunks: tuple[Hunk, ...]
    changes: tuple[str, ...] = ()
    """Changes that are valid but wrong, such as a kernel that became a function, in words."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """The errors of ``new``, from validators that ``old`` passes."""

    @property
    def exit_code(self) -> int:
        return 1 if self.outcome in ("different", "invalid") else 0
