"""The logic for checking a file that all of NVIDIA's JITs have in common.

A ``Jit`` is one installed copy of ptxas, as a program or inside a library. It only assembles, and
this module interprets its log. What varies between releases, such as the supported architectures
and the functions that the driver provides, is found by assembling a tiny test module.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from ptxstress.model.diagnostics import UNRESOLVED, Diagnostic, errors, jit_crash, not_checked
from ptxstress.ptx import linkage, summary
from ptxstress.ptx.lexical import code_of
from ptxstress.validators.jit_log import JitLog, NotChecked, Remark, no_architecture

_TARGET = re.compile(r"(?:sm|compute)_([0-9]{2,4})([af]?)")
# The oldest architectures that CUDA 12 and CUDA 13 generate code for.
_OLDEST = (50, 75)
_LEADING_LINE_MARKS = re.compile(r"(?:\s*+#\s*+(?:line\s++)?[0-9][^\n]*+)*+")
_LINE_MARK = re.compile(r"#[^\n]*+")
SPILLING = re.compile(r'\.pragma[ \t]*+"enable_smem_spilling"[ \t]*+;')
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
_PROBE_HEADER = ".version 4.0\n.target sm_50\n.address_size 64\n"


class Jit(Protocol):
    """One installed copy of NVIDIA's assembler."""

    @property
    def title(self) -> str:
        """Its name and release, for messages."""

    def __hash__(self) -> int:
        """A JIT must be hashable, since what it supports is cached."""

    def assemble(self, text: str, architecture: str, *, optimise: bool) -> JitLog:
        """Turn ``text`` into a whole program. Raises NotChecked if it cannot be given this text."""


class ReleasedJit(Jit, Protocol):
    """A JIT of which a machine may have several copies."""

    @property
    def release(self) -> tuple[int, int]:
        """The release of its CUDA toolkit, such as (12, 9)."""


SomeJit = TypeVar("SomeJit", bound=ReleasedJit)
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Installed(Generic[SomeJit]):
    """The copies of one JIT that can be used, best first."""

    copies: Sequence[SomeJit]
    lack: str = ""
    """The reason to report if there are no copies."""


def installed(
    name: str, paths: Iterable[Path], load: Callable[[Path], SomeJit]
) -> Installed[SomeJit]:
    """Load the JIT at each of ``paths``, skipping those that cannot be loaded."""
    copies, lack = [], f"{name} is not installed"
    for path in paths:
        try:
            copies.append(load(path))
        except (OSError, AttributeError) as error:  # how ctypes reports a missing function
            lack = f"{name} cannot be used ({error})"
    return Installed(copies, lack)


def newest_first(jits: Installed[SomeJit]) -> Installed[SomeJit]:
    return replace(jits, copies=sorted(jits.copies, key=lambda jit: jit.release, reverse=True))


def check(validator: str, jits: Installed[SomeJit], text: str) -> list[Diagnostic]:
    """The errors and warnings of the first of ``jits`` that can judge ``text``, or one note."""
    try:
        if jits.copies and not starts_as_ptx(text):
            return missing_header(validator)
        return first_answer(
            jits, architectures(text), lambda jit, arch: judge(validator, jit, arch, text)
        )
    except NotChecked as reason:
        return [not_checked(validator, reason)]


def first_answer(
    jits: Installed[SomeJit], choices: list[str], ask: Callable[[SomeJit, str], _Result]
) -> _Result:
    """The first result of ``ask(jit, architecture)``; raises NotChecked if no JIT gives one.

    Every JIT is tried with the first architecture in ``choices`` before any with the second.
    """
    reasons: dict[SomeJit, NotChecked] = {}
    for architecture in choices:
        for jit in jits.copies:
            if jit not in reasons and has_architecture(jit, architecture):
                try:
                    return ask(jit, architecture)
                except NotChecked as reason:
                    reasons[jit] = reason
    for jit in jits.copies:
        raise reasons.get(jit) or no_architecture(jit.title, choices[0])
    raise NotChecked(jits.lack)


def judge(validator: str, jit: Jit, architecture: str, text: str) -> list[Diagnostic]:
    """The diagnostics of ``jit`` for ``text``. Raises NotChecked if the JIT itself is at fault."""
    text = source(text)
    log = jit.assemble(text, architecture, optimise=False)
    if log.refuses_spilling:
        # The pragma needs a whole program, but a linker first compiles each input to an object.
        text = SPILLING.sub("", text)
        log = jit.assemble(text, architecture, optimise=False)
    # Unoptimised code is quicker to get, but may overrun a limit that a real load would keep.
    if log.may_blame_the_options:
        log = jit.assemble(text, architecture, optimise=True)
    if log.crashed:
        return [jit_crash(validator)]
    log.raise_if_not_judged(jit.title)
    prototypes = frozenset() if log.accepted else summary.prototypes(text)
    imports = linkage.imports(text)
    remarks = (r for r in _with_address_size(log.remarks, text) if r.undefined not in imports)
    found = [r.diagnostic(validator, prototypes) for r in remarks if not r.is_due_to_linking]
    if not errors(found):
        if any(remark.is_due_to_linking for remark in log.remarks):
            raise NotChecked(f"{jit.title} cannot fit a called function to its kernel's registers")
        undefined = {remark.undefined for remark in log.remarks}
        for symbol in imports.values():
            if symbol.is_used and (
                symbol.name in undefined or not is_provided(jit, architecture, symbol)
            ):
                message = f"'{symbol.name}' is not defined here, so the file must be linked to load"
                found.append(Diagnostic(validator, "warning", symbol.line, message, UNRESOLVED))
        found += _accent(validator, jit, text)
    return found


def _with_address_size(remarks: list[Remark], text: str) -> Iterator[Remark]:
    """``remarks`` with the warning about ``.address_size`` dropped, or turned into an error.

    Every JIT warns when it takes addresses to be 32 bits wide. If the file states no size, that is
    due only to the architecture we chose. If it states 32, ptxas rejects it but a linker never gets
    that far, so the warning becomes an error unless there already is one.
    """
    for remark in remarks:
        if "mismatches with .address_size" not in remark.message:
            yield remark
        elif summary.has_short_addresses(text) and not any(each.is_error for each in remarks):
            yield remark._replace(is_error=True)


def _accent(validator: str, jit: Jit, text: str) -> Iterator[Diagnostic]:
    if not text.isascii() and (match := _NOT_ASCII.search(text)):
        message = f"{jit.title} takes this non-ASCII character, but other releases refuse it"
        line = text.count("\n", 0, match.start()) + 1
        yield Diagnostic(validator, "warning", line, message, "non-ascii")


@cache
def has_architecture(jit: Jit, architecture: str) -> bool:
    probe = _PROBE_HEADER + ".visible .entry k() { ret; }"
    return jit.assemble(probe, architecture, optimise=False).accepted


def is_provided(jit: Jit, architecture: str, symbol: linkage.LinkedName) -> bool:
    """Whether the driver defines ``symbol``, as it does ``vprintf``.

    This links a test module, as the file's own link ignores symbols used only by uncalled code.
    """
    return symbol.is_function and _links(jit, architecture, symbol.name)


@cache
def _links(jit: Jit, architecture: str, function: str) -> bool:
    code = f".extern .func {function}(); .visible .entry {function}_() {{ call {function}; }}"
    return not jit.assemble(_PROBE_HEADER + code, architecture, optimise=False).lacks_a_definition


def source(text: str) -> str:
    """``text`` without the preprocessor's line marks ahead of ``.version``, and otherwise as it is.

    ptxas accepts these marks, but they stop nvJitLink from recognising the text as PTX.
    """
    code = code_of(text)
    marks = _LEADING_LINE_MARKS.match(code)
    for mark in _LINE_MARK.finditer(code, 0, marks.end() if marks else 0):
        if text[mark.start() : mark.end()].isascii():
            text = text[: mark.start()] + " " * len(mark[0]) + text[mark.end() :]
    return text.partition("\0")[0]


def starts_as_ptx(text: str) -> bool:
    """Whether a JIT will pass ``text`` on to ptxas, and not turn it away as unknown data."""
    code = code_of(source(text))
    return code.lstrip().startswith(".version") and summary.version(code) is not None


def missing_header(validator: str) -> list[Diagnostic]:
    """The error for text that a JIT turns away before ptxas can see it."""
    message = "PTX must start with .version and .target directives"
    return [Diagnostic(validator, "error", None, message, "invalid-ptx")]


def encode(text: str) -> bytes:
    """``text`` as bytes. What cannot be encoded stays outside ASCII, for the JIT to refuse."""
    return text.encode("utf-8", "surrogatepass")


def target(text: str) -> tuple[int, str] | None:
    """The number and the suffix of the file's architecture: ``(90, "a")`` for ``sm_90a``."""
    match = _TARGET.fullmatch(summary.target(text) or "")
    return match and (int(match[1]), match[2])


def architectures(*texts: str) -> list[str]:
    """The architectures to try, best first: the newest target in ``texts``, then later ones."""
    # With no readable target any architecture will do, and the JIT says what is wrong.
    number, suffix = max(filter(None, map(target, texts)), default=(_OLDEST[-1], ""))
    return [f"sm_{number}{suffix}", *(f"sm_{oldest}" for oldest in _OLDEST if oldest > number)]
