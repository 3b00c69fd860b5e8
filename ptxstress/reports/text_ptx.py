"""The reports of ``validate`` and ``diff``."""

import shlex
from collections.abc import Iterator, Sequence

from ptxstress.model.diagnostics import UNRESOLVED, Diagnostic, is_checked
from ptxstress.model.ptx_results import CheckedFile, Difference, Validation
from ptxstress.model.words import count, join
from ptxstress.reports.terminal import clip, paint, paragraphs, safe, wrap
from ptxstress.reports.text_finding import hunk_lines

_DIAGNOSTICS = 10
_HUNKS = 5
_HUNK_LINES = 24
_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_MEANINGS = {
    "identical": "the same text",
    "renumbered": "the same, up to a one-to-one renaming of generated names",
    "reordered": "the same declarations in another valid order",
    "different": "other code",
    "invalid": "it fails a validator that the first file passes",
}
_ONLY_NAMES = "the same code, but for the names of visible symbols"


def render_validation(validation: Validation) -> str:
    files = validation.files
    lines = [line for file in files for line in _diagnostic_lines(file.path, file.diagnostics)]
    clauses = "; ".join(_summary(validation))
    return paragraphs(lines, [f"{clauses}."])


def _summary(validation: Validation) -> Iterator[str]:
    """Yield the summary's clauses. A file that no chosen JIT could read never counts as valid."""
    files = validation.files
    invalid = sum(not file.valid for file in files)
    passed = [file for file in files if file.valid]
    unread = sum(not (file.jit_checked or is_checked(file.diagnostics)) for file in passed)
    total, by = count(len(files), "file"), join(validation.validators)
    if invalid:
        yield paint(f"{invalid:,} of {total} invalid", "red", bold=True) + f", by {by}" * bool(by)
        if unread:
            yield f"{unread:,} more not checked by any JIT"
    elif unread:
        yield paint(f"{unread:,} of {total} not checked by any JIT", "yellow", bold=True)
        rest = len(files) - unread
        yield f"{rest:,} valid, by {by}" if rest else f"no error found by {by}"
    elif validation.linked is False:
        yield paint(f"{total} not checked as one program", "yellow", bold=True)
        yield f"no error found in each alone by {by}"
    else:
        state = f"{total} valid" + " as one program" * bool(validation.linked)
        yield paint(state, "green", bold=True) + f", by {by}" * bool(by)
    if partly := sum(file.jit_checked and not is_checked(_own(file)) for file in files):
        yield f"{partly:,} not checked by every validator"
    if unlinked := sum(any(d.kind == UNRESOLVED for d in file.diagnostics) for file in passed):
        yield f"{count(unlinked, 'file')} must be linked with others, which --whole-program checks"
    if validation.interrupted:
        yield "interrupted"
    elif validation.exit_code and not invalid:
        yield "failed by --fail-on not-checked"


def _own(file: CheckedFile) -> Iterator[Diagnostic]:
    """The file's own diagnostics, without those from linking."""
    return (found for found in file.diagnostics if found.validator != "link")


def _diagnostic_lines(path: str, diagnostics: Sequence[Diagnostic]) -> Iterator[str]:
    """Yield ``file:line: severity: message`` lines, merging validators that say the same."""
    said: dict[tuple[int | None, str, str], list[str]] = {}
    for found in diagnostics:
        said.setdefault((found.line, found.severity, found.message), []).append(found.validator)
    for (line, severity, message), validators in list(said.items())[:_DIAGNOSTICS]:
        place = f"{safe(path)}:{line}" if line else safe(path)
        label = paint(severity, _COLOURS[severity], bold=True)
        who = ", ".join(dict.fromkeys(validators))
        yield f"{place}: {label}: {clip(safe(message), 400)} [{who}]"
    if len(said) > _DIAGNOSTICS:
        yield f"{safe(path)}: … and {len(said) - _DIAGNOSTICS:,} more, in --json"


def render_difference(difference: Difference) -> str:
    colour = "red" if difference.exit_code else "green"
    suggestion = difference.suggested_ignore_names
    meaning = _ONLY_NAMES if suggestion else _MEANINGS[difference.outcome]
    lines = wrap(f"{meaning}.", f"{difference.outcome}: ", colour, hang=2)
    lines += _name_lines(difference)
    lines += _diagnostic_lines(difference.new, difference.diagnostics)
    for change in difference.changes[:_DIAGNOSTICS]:
        lines += wrap(change, "  ", hang=4)
    excerpts = []
    for hunk in difference.hunks[:_HUNKS]:
        shown = list(hunk_lines(hunk))
        rest = [f"… and {len(shown) - _HUNK_LINES:,} more lines"] * (len(shown) > _HUNK_LINES)
        excerpts.append(shown[:_HUNK_LINES] + rest)
    hidden = len(difference.hunks) - _HUNKS
    return paragraphs(lines, *excerpts, [f"… and {hidden:,} more hunks, in --json"] * (hidden > 0))


def _name_lines(difference: Difference) -> Iterator[str]:
    """Yield the lines on renamed symbols. They are not wrapped, so that options can be copied."""
    for old, new in difference.renamed[:_DIAGNOSTICS]:
        yield f"  {clip(safe(old), 200)} is now {clip(safe(new), 200)}"
    if (hidden := len(difference.renamed) - _DIAGNOSTICS) > 0:
        yield f"  … and {hidden:,} more names, in --json"
    if difference.ignore_names:
        yield f"  Names were compared with {_options(difference.ignore_names)}"
    if pattern := difference.suggested_ignore_names:
        yield f"  If your front end generates these names, add {_options([pattern])}"


def _options(patterns: Sequence[str]) -> str:
    return safe(" ".join(f"--ignore-names {shlex.quote(pattern)}" for pattern in patterns))
