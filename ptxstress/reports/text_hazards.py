"""The report of ``hazards``: a table for each toolchain, then what to do about each row."""

from ptxstress.model.hazard_results import HazardReport, HazardResult, ToolchainHazards
from ptxstress.model.settings import HAZARDS
from ptxstress.model.words import join
from ptxstress.reports import phrases
from ptxstress.reports.terminal import paint, paragraphs, quoted, safe, table, wrap
from ptxstress.reports.text_finding import excerpt
from ptxstress.reports.text_result import exclusion_lines

_COLOURS = {"found": "red", "found (drift)": "yellow", "not-found": "green", "undecided": "yellow"}


def render(report: HazardReport) -> str:
    """The report. It leaves out why a toolchain could not run, which the CLI prints."""
    results = [result for result in report.results if result.hazards or result.excluded]
    return paragraphs(
        *(block for result in results for block in _toolchain(result)),
        _overview([result for result in results if result.hazards]),
        ["Interrupted: hazards that are not listed were not tried to the end."]
        * report.interrupted,
    )


def _toolchain(result: ToolchainHazards) -> list[list[str]]:
    if not result.hazards:
        return [exclusion_lines(result) if len(result.excluded) > 1 else []]
    rows = [
        [
            hazard.name,
            _painted(hazard),
            _share(hazard.failures, hazard.trials),
            _share(hazard.control_failures, hazard.control_trials),
        ]
        for hazard in result.hazards
    ]
    return [
        wrap(phrases.headline(result), hang=2),
        table(["hazard", "status", "processes affected", "controls failed"], rows, left=2),
        *(_found(hazard) for hazard in result.hazards if hazard.finding),
        [line for hazard in result.hazards if not hazard.finding for line in _other(hazard)],
        exclusion_lines(result),
        [line for sentence in _closing(result) for line in wrap(sentence)],
    ]


def _status(hazard: HazardResult) -> str:
    if hazard.finding and hazard.finding.severity == "warning":
        return "found (drift)"
    return "undecided" if hazard.inconclusive else hazard.status


def _painted(hazard: HazardResult) -> str:
    return paint(_status(hazard), _COLOURS.get(_status(hazard)))


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,}" if whole else "-"


def _found(hazard: HazardResult) -> list[str]:
    finding = hazard.finding
    assert finding
    lines = wrap(hazard.advice or "", f"{hazard.name}: ", _COLOURS[_status(hazard)], hang=2)
    lines += wrap(f"{finding.summary}, for example {finding.module}", "  ", hang=4)
    details = [diagnostic.message for diagnostic in finding.diagnostics[:1]]
    details += finding.notes
    for detail in details:
        lines += wrap(detail, "  ", hang=4)
    if finding.hunks and finding.severity == "error":
        lines += excerpt(finding.hunks, finding.diagnostics)
    if hazard.bundle:
        lines.append(f"  replay: ptxstress replay {quoted(hazard.bundle)}")
    return lines


def _other(hazard: HazardResult) -> list[str]:
    lead = "Undecided" if hazard.inconclusive else "Not tried"
    return wrap(hazard.advice or f"{lead}: {hazard.reason}.", f"{hazard.name}: ", hang=2)


def _closing(result: ToolchainHazards) -> list[str]:
    sentences = list(result.notes)
    answered = {hazard.name for hazard in result.hazards if hazard.status != "not-applicable"}
    if open_ := [n for n in result.settings.fail_on if n in HAZARDS and n not in answered]:
        sentences.append(f"--fail-on names {join(open_)}, for which this run has no answer.")
    if result.failed_on:
        sentences.append(f"Failing, as --fail-on asks, on {join(result.failed_on)}.")
    return sentences


def _overview(results: list[ToolchainHazards]) -> list[str]:
    """Several toolchains side by side."""
    if len(results) < 2:
        return []
    columns = [{hazard.name: _painted(hazard) for hazard in result.hazards} for result in results]
    rows = [
        [name, *(column.get(name, "-") for column in columns)]
        for name in HAZARDS
        if any(name in column for column in columns)
    ]
    header = ["hazard", *(safe(result.toolchain.spec) for result in results)]
    return table(header, rows, left=len(header))
