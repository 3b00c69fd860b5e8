"""What validators and the diff say about PTX."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "note"]

NOT_CHECKED = "not-checked"
"""The kind of the note left by a validator that is missing, or too old for the file."""

UNRESOLVED = "unresolved-symbol"
"""The kind of a remark on an external symbol that neither the code nor the driver defines."""


@dataclass(frozen=True)
class Diagnostic:
    """One remark of one validator. Only an ``error`` makes a file invalid."""

    validator: str
    severity: Severity
    line: int | None
    message: str
    kind: str
    """A stable slug, such as ``unknown-prototype``, shared by all faults of one sort."""

    @property
    def as_invalid(self) -> str:
        """The error as text that completes the sentence "the file is ..."."""
        where = f", line {self.line}" if self.line else ""
        return f"invalid ({self.validator}{where}): {self.message}"


@dataclass(frozen=True)
class HunkLine:
    """A line of a diff, with its real line number in each file that holds it."""

    tag: Literal[" ", "-", "+"]
    old: int | None
    new: int | None
    text: str


@dataclass(frozen=True)
class Hunk:
    """A run of changed lines with its context, and the function that it lies in."""

    function: str | None
    lines: tuple[HunkLine, ...]


def not_checked(validator: str, reason: object) -> Diagnostic:
    """The note of a validator that could not judge the code."""
    return Diagnostic(validator, "note", None, f"not checked: {reason}", NOT_CHECKED)


def jit_crash(validator: str) -> Diagnostic:
    """The error for code on which a JIT that otherwise works crashes."""
    return Diagnostic(
        validator, "error", None, "NVIDIA's assembler crashes on this file", "jit-crash"
    )


def is_checked(diagnostics: Iterable[Diagnostic]) -> bool:
    """Whether every validator behind these remarks could judge the code."""
    return all(diagnostic.kind != NOT_CHECKED for diagnostic in diagnostics)


def errors(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]
