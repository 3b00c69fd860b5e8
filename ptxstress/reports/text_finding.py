"""One finding as a few lines of text."""

from collections.abc import Iterable, Iterator, Sequence

from ptxstress.model.diagnostics import Diagnostic, Hunk
from ptxstress.model.results import Finding
from ptxstress.model.shared_state import Interleaving
from ptxstress.model.words import join
from ptxstress.reports import phrases
from ptxstress.reports.terminal import clip, paint, quoted, safe, width, wrap
from ptxstress.reports.text_backtraces import backtrace_lines

_EXCERPT_LINES = 6
_COLOURS = {"error": "red", "warning": "yellow", "-": "red", "+": "green"}


def finding_lines(finding: Finding) -> list[str]:
    """An error with its example, cause and bundle; a warning more briefly."""
    is_error = finding.severity == "error"
    lines = wrap(finding.summary, f"{finding.severity}: ", _COLOURS[finding.severity], hang=2)
    if finding.diagnostics:
        lines += wrap(_first_diagnostic(finding), "  ", hang=4)
    elif is_error and finding.module and finding.kind != "state-leak":
        lines += wrap(f"for example {finding.module}", "  ", hang=4)
    for note in finding.notes:
        lines += wrap(note, "  ", hang=4)
    if finding.hunks and finding.kind != "drift":
        lines += excerpt(finding.hunks, finding.diagnostics)
    lines += backtrace_lines(finding.backtraces)
    if finding.cause:
        lines += wrap(finding.cause, "  cause:  ")
    if finding.interleaving and finding.interleaving.accesses:
        lines += _interleaving_lines(finding.interleaving)
    if finding.bundle and is_error:
        lines.append(f"  replay: ptxstress replay {quoted(finding.bundle)}")
    elif finding.bundle:
        lines.append(f"  example: {quoted(finding.bundle)}")
    return lines


def _first_diagnostic(finding: Finding) -> str:
    """The first message, with every validator that gave one of its kind."""
    first = finding.diagnostics[0]
    agreeing = dict.fromkeys(d.validator for d in finding.diagnostics if d.kind == first.kind)
    place = f", PTX line {first.line}" if first.line else ""
    return f"{finding.module}{place}: {first.message} ({join(list(agreeing))})"


def excerpt(hunks: Sequence[Hunk], diagnostics: Sequence[Diagnostic]) -> list[str]:
    """The changed lines of the hunk that holds the first error, or else of the first hunk."""
    wanted = diagnostics[0].line if diagnostics else None
    holding = (hunk for hunk in hunks if wanted and any(line.new == wanted for line in hunk.lines))
    hunk = next(holding, hunks[0])
    changed = [place for place, line in enumerate(hunk.lines) if line.tag != " "]
    removed = [place for place in changed if hunk.lines[place].tag == "-"]
    added = [place for place in changed if hunk.lines[place].tag == "+"]
    half = _EXCERPT_LINES // 2
    shown = sorted(removed[:half] + added[:half])
    lines = list(
        hunk_lines(Hunk(hunk.function, tuple(hunk.lines[place] for place in shown)), "    ")
    )
    if len(shown) < len(changed):
        lines.append(f"    … and {len(changed) - len(shown):,} more changed lines")
    return lines


def hunk_lines(hunk: Hunk, indent: str = "") -> Iterator[str]:
    """The function's name, then each line with its real number in the old and the new file."""
    yield indent + paint(
        f"in {safe(hunk.function)}:" if hunk.function else "at file scope:", "cyan"
    )
    digits = max((len(str(line.old or line.new)) for line in hunk.lines), default=1)
    for line in hunk.lines:
        numbers = f"{line.old or '':>{digits}} {line.new or '':>{digits}}"
        text = f"{indent}{numbers} {line.tag} {safe(' '.join(line.text[:1000].split()))}"
        yield paint(clip(text.rstrip(), width()), _COLOURS.get(line.tag))


def _interleaving_lines(interleaving: Interleaving) -> Iterable[str]:
    """The "forced" table. A row has one access, so a long one may run into the other column."""
    cells = [(access.thread, safe(phrases.access(access))) for access in interleaving.accesses]
    who = "process" if interleaving.in_processes else "thread"
    widest = max([len(f"{who} A"), *(len(text) for thread, text in cells if thread == "A")])
    column = min(widest, (width() - 12) // 2) + 2
    yield "  forced: " + paint(f"{who + ' A':{column}}{who} B", bold=True)
    for thread, text in cells:
        yield " " * (10 if thread == "A" else 10 + column) + text
