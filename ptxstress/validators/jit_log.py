"""Reads the logs of ptxas and nvlink, which are inside every one of NVIDIA's JITs."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ptxstress.inputs.text import printable
from ptxstress.model.diagnostics import Diagnostic

_REMARK = re.compile(
    r"^(?:ptxas (?:[^\n;]*, line (\d+); )?|nvlink |@[EW]@)?(error|fatal|warning) *: *(.*\S)",
    re.MULTILINE,
)
_LINE_AT_END = re.compile(r"(?<=encountered) on line (\d+)$")
# Messages to ignore: summaries, the tool's own failures, and its refusal to compile pre-ABI PTX to
# an object file.
_NOT_ABOUT_THE_CODE = (
    "Ptx assembly aborted due to errors",
    "merge_elf failed",
    "Internal error",
    "Could not open",
    "Output file",
    "'Compile only(-c)' requires",
)
_VERSION = re.compile(r"Unsupported \.version (\d+)\.(\d+); current version is '(\d+)\.(\d+)'")
_UNKNOWN_TARGET = re.compile(r"Unsupported \.target '((?:sm|compute)_\d+[a-z]?)'")
_UNDEFINED = re.compile(r"(?:Undefined reference to|Unresolved extern \w+) '([^']*)'")
_UNKNOWN_SYMBOL = re.compile(
    r"(?:Unknown symbol|Invalid initial value symbol|Unresolved extern function) '(.*)'"
)
_REGISTERS = re.compile(r"with max regcount of \d+ calls function")
_CALL_MISMATCH = re.compile(
    r"instruction 'call'|^Call has wrong|^Call to .* requires|match formal parameter|[cC]all target"
    r"|^Prototype doesn't match"
)


class NotChecked(Exception):
    """A JIT cannot judge this file. The message is the reason, as a clause."""


class Remark(NamedTuple):
    """One error or warning, in NVIDIA's words."""

    line: int | None
    is_error: bool
    message: str

    @property
    def undefined(self) -> str | None:
        """The symbol's name, if this remark reports an undefined reference; otherwise None."""
        match = _UNDEFINED.match(self.message)
        return match and match[1]

    @property
    def is_due_to_linking(self) -> bool:
        """Whether a callee has more registers than its kernel allows. A linker compiles each
        function apart, but a real load compiles the whole file and makes the callee fit."""
        return bool(_REGISTERS.search(self.message))

    def diagnostic(self, validator: str, prototypes: frozenset[str] = frozenset()) -> Diagnostic:
        """This remark as a diagnostic. ``prototypes`` are the names used as call prototypes."""
        if self.is_error:
            return Diagnostic(validator, "error", self.line, self.message, self._kind(prototypes))
        return Diagnostic(validator, "warning", self.line, self.message, "jit-warning")

    def _kind(self, prototypes: frozenset[str]) -> str:
        if unknown := _UNKNOWN_SYMBOL.match(self.message):
            return "unknown-prototype" if unknown[1] in prototypes else "unknown-symbol"
        if self.message.startswith(("Duplicate definition", "Multiple definition")):
            return "duplicate-symbol"
        return "call-mismatch" if _CALL_MISMATCH.search(self.message) else "invalid-ptx"


@dataclass(frozen=True)
class JitLog:
    """What a JIT answered: whether it took the code, and all that it logged."""

    accepted: bool
    text: str
    crashed: bool = False

    @cached_property
    def remarks(self) -> list[Remark]:
        """The log's errors and warnings about the code, without duplicates."""
        found = []
        for line, severity, message in _REMARK.findall(self.text):
            if late := _LINE_AT_END.search(message):
                line, message = late[1], message[: late.start()]
            if not message.startswith(_NOT_ABOUT_THE_CODE):
                number = int(line) if line else None
                found.append(Remark(number, severity != "warning", printable(message)))
        return list(dict.fromkeys(found))

    @property
    def lacks_a_definition(self) -> bool:
        return any(remark.is_error and remark.undefined for remark in self.remarks)

    @property
    def may_blame_the_options(self) -> bool:
        """Whether ``-O0`` may be to blame: it failed, but not at a line or only at linking."""
        errors = [remark for remark in self.remarks if remark.is_error]
        is_explained = any(r.line for r in errors) or (errors and all(r.undefined for r in errors))
        return not self.accepted and not is_explained

    @property
    def refuses_spilling(self) -> bool:
        return "'enable_smem_spilling' is not allowed for per-function" in self.text

    def raise_if_not_judged(self, title: str) -> None:
        """Raise NotChecked where a failure lies with the JIT, which ``title`` names."""
        if version := _VERSION.search(self.text):
            major, minor, known_major, known_minor = map(int, version.groups())
            if (major, minor) > (known_major, known_minor):
                raise too_old(title, (major, minor), (known_major, known_minor))
        if target := _UNKNOWN_TARGET.search(self.text):
            raise no_architecture(title, target[1])
        if "Memory allocation failure" in self.text:
            raise NotChecked(f"{title} ran out of memory")
        if not self.accepted and not any(remark.is_error for remark in self.remarks):
            lines = (" ".join(x.split()) for x in self.text.splitlines() if "warning" not in x)
            gist = next(filter(None, lines), "it gave no reason")[:200]
            raise NotChecked(f"{title} failed without blaming the file ({printable(gist)})")


def too_old(title: str, needed: tuple[int, int], known: tuple[int, int]) -> NotChecked:
    """The reason for a file whose ``.version`` is newer than the JIT."""
    return NotChecked(
        "the file is PTX {}.{}, and {} reads up to {}.{}".format(*needed, title, *known)
    )


def no_architecture(title: str, architecture: str) -> NotChecked:
    """The reason for a file whose ``.target`` the JIT does not know."""
    return NotChecked(f"{title} has no architecture for {architecture}")
