"""Turn the log of ptxas, which is inside every one of NVIDIA's JITs, into diagnostics."""

import re
from dataclasses import dataclass

from ptxstress.inputs.text import printable
from ptxstress.model.diagnostics import Diagnostic
from ptxstress.validators.jit_support import NotChecked

_REMARK = re.compile(
    r"^ptxas (?:[^\n;]*, line (\d+); )?(error|fatal|warning) *: *(.*\S)", re.MULTILINE
)
_LINE_AT_END = re.compile(r"(?<=encountered) on line (\d+)$")
# A summary, and the refusal to make a linkable object of valid PTX from before the ABI.
_NOT_FAULTS = ("Ptx assembly aborted due to errors", "'Compile only(-c)' requires")
_VERSION = re.compile(r"Unsupported \.version (\d+)\.(\d+); current version is '(\d+)\.(\d+)'")
_UNKNOWN_TARGET = re.compile(r"Unsupported \.target '((?:sm|compute)_\d+[a-z]?)'")
_UNKNOWN_SYMBOL = re.compile(
    r"(?:Unknown symbol|Invalid initial value symbol|Unresolved extern function) '(.*)'"
)
_CALL_MISMATCH = re.compile(
    r"instruction 'call'|^Call has wrong|^Call to .* requires|match formal parameter|[cC]all target"
)
_CALL = re.compile(r"call(?<![\w$%.]call)(?![\w$])(?:\.uni)?([^;]*+)")
_ARGUMENT_LIST = re.compile(r"\([^()]*+\)")


@dataclass(frozen=True)
class Attempt:
    """What a JIT answered: whether it took the code, and all that it logged."""

    accepted: bool
    log: str

    @property
    def failed_after_parsing(self) -> bool:
        """Whether no line was to blame, so that the options may be."""
        remarks = _REMARK.findall(self.log)
        return not self.accepted and not any(line and s != "warning" for line, s, _ in remarks)


def diagnostics(validator: str, title: str, attempt: Attempt, code: str) -> list[Diagnostic]:
    """The errors and warnings of ``attempt`` on ``code``, in the JIT's own words.

    Raises NotChecked where the failure lies with the JIT, which ``title`` names, and not the file.
    """
    _raise_if_not_judged(title, attempt.log)
    remarks = dict.fromkeys(_REMARK.findall(attempt.log))
    prototypes = set() if attempt.accepted else _prototypes(code)
    found = []
    for line, severity, message in remarks:
        if message.startswith(_NOT_FAULTS):
            continue
        if late := _LINE_AT_END.search(message):
            line, message = late[1], message[: late.start()]
        number, message = int(line) if line else None, printable(message)
        if severity == "warning":
            found.append(Diagnostic(validator, "warning", number, message, "jit-warning"))
        else:
            kind = _kind(message, prototypes)
            found.append(Diagnostic(validator, "error", number, message, kind))
    if not attempt.accepted and not any(diagnostic.severity == "error" for diagnostic in found):
        raise NotChecked(f"{title} failed without blaming the file ({_gist(attempt.log)})")
    return found


def missing_header(validator: str) -> list[Diagnostic]:
    """The error for text that a JIT turns away before ptxas can see it."""
    message = "PTX must start with .version and .target directives"
    return [Diagnostic(validator, "error", None, message, "invalid-ptx")]


def _raise_if_not_judged(title: str, log: str) -> None:
    if version := _VERSION.search(log):
        major, minor, known_major, known_minor = map(int, version.groups())
        if (major, minor) > (known_major, known_minor):
            raise too_old(title, (major, minor), (known_major, known_minor))
    if target := _UNKNOWN_TARGET.search(log):
        raise no_architecture(title, target[1])
    if "Memory allocation failure" in log:
        raise NotChecked(f"{title} ran out of memory")


def too_old(title: str, needed: tuple[int, int], known: tuple[int, int]) -> NotChecked:
    """The reason for a file whose ``.version`` is newer than the JIT."""
    return NotChecked(
        "the file is PTX {}.{}, and {} reads up to {}.{}".format(*needed, title, *known)
    )


def no_architecture(title: str, architecture: str) -> NotChecked:
    """The reason for a file whose ``.target`` the JIT does not know."""
    return NotChecked(f"{title} has no architecture for {architecture}")


def _kind(message: str, prototypes: set[str]) -> str:
    if unknown := _UNKNOWN_SYMBOL.match(message):
        return "unknown-prototype" if unknown[1] in prototypes else "unknown-symbol"
    if message.startswith("Duplicate definition"):
        return "duplicate-symbol"
    return "call-mismatch" if _CALL_MISMATCH.search(message) else "invalid-ptx"


def _prototypes(code: str) -> set[str]:
    """The names that stand where an indirect call has its prototype, whatever they look like."""
    names = set()
    for call in _CALL.findall(code):
        operands = _ARGUMENT_LIST.sub("", call).replace(",", " ").split()
        if len(operands) == 2:
            names.add(operands[1])
    return names


def _gist(log: str) -> str:
    lines = (" ".join(line.split()) for line in log.splitlines() if "warning" not in line)
    return next(filter(None, lines), "it gave no reason")[:200]
