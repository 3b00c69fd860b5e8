"""One self-contained page: no script, nothing fetched, and charts as inline SVG."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ptxstress.model import backtraces, words
from ptxstress.model.results import Comparison, Verdict
from ptxstress.prose import state
from ptxstress.reports import phrases, rows, text_state
from ptxstress.reports.html import charts, diff, state_map, timeline
from ptxstress.reports.terminal import quoted, safe

_WORST_FIRST: tuple[Verdict | None, ...] = (
    "state-leak",
    "lock-needed",
    None,
    "inconclusive",
    "no-race-found",
)


def render(comparison: Comparison) -> str:
    """The page. Users' text is escaped, and its control characters are spelt out."""
    templates = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(
        phrases=phrases,
        tables=rows,
        words=words,
        state_words=state,
        text_state=text_state,
        state_map=state_map,
        runs=backtraces.runs,
        quoted=quoted,
        side_by_side=diff.side_by_side,
        timeline_of=timeline.lay_out,
    )
    lines = rows.rows(comparison.results)
    return templates.get_template("page.html").render(
        comparison=comparison,
        rows=lines,
        groups=_by_verdict(lines),
        panels=charts.panels(lines),
        several_machines=len({result.machine for result in comparison.results} - {""}) > 1,
    )


def _printable(value: object) -> object:
    return safe(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _by_verdict(lines: Sequence[rows.Row]) -> list[list[rows.Row]]:
    groups = ([row for row in lines if row.result.verdict == v] for v in _WORST_FIRST)
    return list(filter(None, groups))
