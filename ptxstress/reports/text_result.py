"""The report of ``run`` and ``locate``, made to fit about one screen."""

from collections.abc import Sequence

from ptxstress.model.hazard_results import ToolchainHazards
from ptxstress.model.results import Result
from ptxstress.model.shared_state import SharedState
from ptxstress.model.words import join
from ptxstress.reports import phrases
from ptxstress.reports.rows import mode_table
from ptxstress.reports.terminal import clip, paint, paragraphs, safe, table, width, wrap
from ptxstress.reports.text_finding import finding_lines

VERDICT_COLOURS = {
    "state-leak": "red",
    "lock-needed": "red",
    "inconclusive": "yellow",
    "no-race-found": "green",
    None: "magenta",
}
_EXCLUSIONS = 5
_GLOBALS = 24
_CLASS_COLOURS = {"racy": "red", "unsynchronised": "yellow"}


def render(result: Result) -> str:
    """The report. Of a result with an error, only what was measured: the CLI prints the error."""
    if result.error and not result.modes:
        return paragraphs(exclusion_lines(result) if len(result.excluded) > 1 else [])
    return paragraphs(
        wrap(phrases.headline(result), hang=2),
        table(*mode_table(result)) if result.modes else [],
        _globals(result),
        *(finding_lines(finding) for finding in result.findings),
        exclusion_lines(result),
        [] if result.error else _verdict(result),
    )


def _globals(result: Result) -> list[str]:
    states = result.shared_state
    if not states:
        return [phrases.NO_GLOBALS] * (result.audit.status == "complete")
    if not result.modes:
        return _globals_table(states)
    # A run has more to say, so the harmless ones get a line for each class.
    lines = _globals_table([state for state in states if state.class_ in _CLASS_COLOURS])
    for class_ in ("atomic", "guarded", "lock"):
        if names := [_short(state.symbol) for state in states if state.class_ == class_]:
            lines += wrap(join(names, _GLOBALS), f"globals written, {class_}: ", hang=2)
    return lines


def _globals_table(states: Sequence[SharedState]) -> list[str]:
    if not states:
        return []
    symbols = [clip(safe(_short(state.symbol)), width() // 2) for state in states]
    room = width() - max(14, *map(len, symbols)) - max(len(s.class_) for s in states) - 4
    rows = [
        [
            symbol,
            paint(state.class_, _CLASS_COLOURS.get(state.class_)),
            clip(safe(", ".join(map(_short, state.accessors))), room),
        ]
        for symbol, state in zip(symbols, states, strict=True)
    ]
    return table(["global written", "class", "accessed by"], rows, left=3)


def _short(name: str) -> str:
    return name.replace("(anonymous namespace)::", "").removeprefix("llvm::")


def exclusion_lines(result: Result | ToolchainHazards) -> list[str]:
    excluded, lines = result.excluded, []
    for module in excluded[:_EXCLUSIONS]:
        reason = clip(module.reason or "", 300)
        lines += wrap(f"{module.path}: {reason}", "excluded: ", "yellow", hang=2)
    if len(excluded) > _EXCLUSIONS:
        lines.append(f"… and {len(excluded) - _EXCLUSIONS:,} more exclusions, in --json")
    return lines


def _verdict(result: Result) -> list[str]:
    lead, colour = f"{phrases.verdict_words(result)} ", VERDICT_COLOURS[result.verdict]
    lines = wrap(phrases.verdict_subject(result), lead, colour, hang=2)
    if result.failed_on:
        lines += wrap(phrases.failing_on(result))
    for sentence in result.advice:
        lines += wrap(sentence)
    if result.evidence:
        lines += wrap(" ".join(result.evidence), "Evidence: ", hang=2)
    return lines
