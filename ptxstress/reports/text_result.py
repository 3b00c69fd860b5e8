"""The report of ``run`` and ``locate``, made to fit about one screen."""

from ptxstress.model.hazard_results import ToolchainHazards
from ptxstress.model.results import Result
from ptxstress.reports import phrases
from ptxstress.reports.rows import mode_table
from ptxstress.reports.terminal import clip, paragraphs, table, wrap
from ptxstress.reports.text_finding import finding_lines
from ptxstress.reports.text_state import state_lines

VERDICT_COLOURS = {
    "state-leak": "red",
    "lock-needed": "red",
    "inconclusive": "yellow",
    "no-race-found": "green",
    None: "magenta",
}
_EXCLUSIONS = 5


def render(result: Result, verbose: bool = False) -> str:
    """The report. After an error it shows what was measured, and the CLI prints the error."""
    if result.error and not result.modes:
        return paragraphs(exclusion_lines(result) if len(result.excluded) > 1 else [])
    return paragraphs(
        wrap(phrases.headline(result), hang=2),
        table(*mode_table(result)) if result.modes else [],
        state_lines(result, verbose),
        *(finding_lines(finding) for finding in result.findings),
        exclusion_lines(result),
        [] if result.error else _verdict(result),
    )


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
    if result.interrupted and result.verdict != "inconclusive":  # whose advice says so
        lines += wrap(phrases.PARTIAL)
    if result.failed_on:
        lines += wrap(phrases.failing_on(result))
    for sentence in result.advice:
        lines += wrap(sentence)
    if result.evidence:
        lines += wrap(" ".join(result.evidence), "Evidence: ", hang=2)
    return lines
