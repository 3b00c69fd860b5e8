"""The reports of ``validate`` and ``diff``."""

from collections.abc import Iterator, Sequence

from ptxstress.model.diagnostics import NOT_CHECKED, Diagnostic
from ptxstress.model.ptx_results import Difference, Validation
from ptxstress.model.words import count, join
from ptxstress.reports.terminal import clip, paint, paragraphs, safe, wrap
from ptxstress.reports.text_finding import hunk_lines

_DIAGNOSTICS = 10
_HUNKS = 5
_HUNK_LINES = 24
_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_MEANINGS = {
    "identical": "the same text",
    "renumbered": "the same, up to a one-to-one renaming of generated labels",
    "reordered": "the same declarations in another valid order",
    "different": "other code",
    "invalid": "it fails a validator that the first file passes",
}


def render_validation(validation: Validation) -> str:
    files = validation.files
    lines = [line for file in files for line in _diagnostic_lines(file.path, file.diagnostics)]
    invalid = sum(not file.valid for file in files)
    total = count(len(files), "file")
    state = f"{invalid:,} of {total} invalid" if invalid else f"{total} valid"
    summary = paint(state, "red" if invalid else "green", bold=True)
    if validation.validators:
        summary += f", by {join(validation.validators)}"
    skipped = sum(any(d.kind == NOT_CHECKED for d in file.diagnostics) for file in files)
    if skipped:
        summary += f"; {skipped:,} not checked by every validator"
    return paragraphs(lines, [summary + ("; interrupted." if validation.interrupted else ".")])


def _diagnostic_lines(path: str, diagnostics: Sequence[Diagnostic]) -> Iterator[str]:
    """In the form that editors jump to, with the validators that agree on one line."""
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
    lines = wrap(f"{_MEANINGS[difference.outcome]}.", f"{difference.outcome}: ", colour, hang=2)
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
