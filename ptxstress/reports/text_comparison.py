"""The report of ``compare``."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from ptxstress.model.results import Comparison, ModeResult
from ptxstress.model.words import count, join
from ptxstress.reports import phrases
from ptxstress.reports.rows import HEADER, LEGEND, MARK, NONE, Row, rows
from ptxstress.reports.terminal import paint, paragraphs, quoted, safe, table, wrap
from ptxstress.reports.text_result import VERDICT_COLOURS

_EXCLUSIONS = 2


def render(comparison: Comparison) -> str:
    lines = rows(comparison.results)
    if not lines:
        return "Interrupted before the first toolchain had a result.\n"
    caveats = [line for caveat in phrases.caveats(comparison) for line in wrap(caveat)]
    return paragraphs(
        wrap(phrases.comparison_headline(comparison.results), hang=2),
        _table(lines),
        _sweep(lines),
        _findings(lines),
        _grouped(lines, _advice) + caveats + [phrases.PARTIAL] * comparison.interrupted,
    )


def _table(lines: list[Row]) -> list[str]:
    header = list(HEADER)
    cells = [
        [safe(row.name), paint(row.cells[1], VERDICT_COLOURS[row.result.verdict]), *row.cells[2:]]
        for row in lines
    ]
    if len({row.result.machine for row in lines}) > 1:
        header.append("machine")
        for row, line in zip(lines, cells, strict=True):
            line.append(safe(row.result.machine) or NONE)
    marks = _grouped(lines, lambda row: filter(None, [row.other_modules]), f"{MARK} ")
    return [*table(header, cells, left=3), *wrap(LEGEND), *marks]


def _sweep(lines: list[Row]) -> list[str]:
    levels = lines[0].result.settings.levels
    if len(levels) < 2:
        return []
    cells = []
    for row in lines:
        by_level = {mode.workers: mode for mode in row.result.modes if mode.mode == "threads"}
        cells.append([safe(row.name), *(_level(by_level.get(level)) for level in levels)])
    return table(["failed, per second", *(count(level, "thread") for level in levels)], cells)


def _level(mode: ModeResult | None) -> str:
    return f"{phrases.failure_rate(mode)} {mode.per_second:5,.0f}" if mode else NONE


def _findings(lines: list[Row]) -> list[str]:
    text = []
    for row in lines:
        result = row.result
        if result.error:
            reason = result.error.removeprefix(f"{result.toolchain.spec}: ")
            text += wrap(f"{row.name}: {reason}", "error: ", "red", hang=2)
        racy = [state.symbol for state in result.shared_state if state.class_ == "racy"]
        for finding in result.findings:
            if finding.severity == "error":
                cause = f"; racy: {join(racy, 3)}" if racy and finding.interleaving else ""
                text += wrap(f"{row.name}: {finding.summary}{cause}", "error: ", "red", hang=2)
                if finding.bundle:
                    text.append(f"  replay: ptxstress replay {quoted(finding.bundle)}")
    return text + _grouped(lines, _warnings, "warning: ", "yellow")


def _warnings(row: Row) -> Iterable[str]:
    """Yield the row's warnings and exclusions. Drift is left out, since it has its own column."""
    for finding in row.result.findings:
        if finding.severity == "warning" and finding.kind != "drift":
            yield finding.summary
    excluded = row.result.excluded
    for module in excluded[:_EXCLUSIONS]:
        yield f"excluded {module.path}: {module.reason}"
    if len(excluded) > _EXCLUSIONS:
        yield f"excluded {len(excluded) - _EXCLUSIONS:,} more, listed in --json"
    if row.result.failed_on:
        yield f"failing, as --fail-on asks, on {join(row.result.failed_on)}"


def _advice(row: Row) -> Iterable[str]:
    result = row.result
    if best := result.recommendation:
        tie = f" ({join(best.as_fast)} could not be told from it)" if best.as_fast else ""
        yield f"the fastest safe set-up is {phrases.recommended(best)}{tie}."
        if result.lock_scope == "first-use":
            yield "one compile before any thread starts cures it too."
        elif result.lock_scope == "compile":
            yield "the lock must cover the whole compile."
    if result.verdict:
        yield from result.caveats if best else result.advice
    if result.audit.status in ("unavailable", "partial"):
        yield f"tracing was {result.audit.status}: {result.audit.reason}."


def _grouped(
    lines: list[Row], say: Callable[[Row], Iterable[str]], lead: str = "", colour: str | None = None
) -> list[str]:
    """Each sentence once, after the names of all the rows that it holds for."""
    holders: defaultdict[str, list[str]] = defaultdict(list)
    for row in lines:
        for sentence in say(row):
            holders[sentence].append(row.name)
    text = []
    for sentence, names in holders.items():
        who = "all rows" if len(names) == len(lines) > 1 else join(names)
        text += wrap(f"{who}: {sentence}", lead, colour, hang=2)
    return text
