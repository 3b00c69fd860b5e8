import re
from dataclasses import replace
from html.parser import HTMLParser
from itertools import combinations

import pytest
from hypothesis import given, strategies

from ptxstress.model.backtraces import Frame
from ptxstress.model.results import Span
from ptxstress.model.settings import Settings
from ptxstress.reports import html
from ptxstress.reports.html import charts, diff, state_map, timeline
from ptxstress.reports.rows import rows
from tests.support import results as built
from tests.support import states

_VOID = ("meta", "col")


class Page(HTMLParser):
    """The elements and the visible text of a page, which must be well nested."""

    def __init__(self, *results, interrupted=False):
        super().__init__()
        self.source = html.render(built.comparison(*results, interrupted=interrupted))
        self.elements, self._open, self._text = [], [], []
        self.feed(self.source.encode().decode())
        assert not self._open
        self.text = " ".join("".join(self._text).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if tag not in _VOID:
            self._open.append(tag)

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_data(self, data):
        if "body" in self._open:
            self._text.append(data)

    def count(self, class_):
        return sum(class_ in (each.get("class") or "").split() for _, each in self.elements)


def test_a_race_is_shown_verdict_first_and_in_full():
    page = Page(built.racy(modules=(*built.used("a.ll"), built.excluded("new.ll"))))
    assert page.text.startswith("✗ LOCK NEEDED for libLLVM-9.so (basis: traced, 1 module excl")
    for part in (
        "12/800",
        "threads ×16: 1.5%",
        "Cause: counter, accessed by prototype_8",
        "writes 8 (×2) in prototype_8",
        "call (retval0), %rd1, prototype_0;",
        "ptxstress replay out/0001/prototype_8",
        "a.ll: invalid, 15.0 ms",
        "LowerCall",
        "new.ll: it does not parse",
        "800 compiles overlapped.",
    ):
        assert part in page.text
    assert (page.count("chart"), page.count("cross"), page.count("remark")) == (2, 1, 1)


def test_a_clean_row_marks_no_failure():
    page = Page(built.clean())
    assert page.text.startswith("✓ NO RACE FOUND")
    assert page.count("bad") == page.count("cross") == 0
    assert "write no shared memory" in page.text


def test_sixteen_rows_start_with_the_worst_and_every_link_has_a_target():
    page = Page(*built.sixteen().results)
    assert page.text.startswith("✗ STATE LEAK for LLVM 19.1.7. ✗ LOCK NEEDED for LLVM 8.0.1, ")
    assert "* LLVM 12.0.1: left out 1 module that another row used: b.ll" in page.text
    assert "the download failed" in page.text
    assert page.count("panel") == 15
    ids = [each["id"] for _, each in page.elements if "id" in each]
    links = [each["href"] for _, each in page.elements if "href" in each]
    assert len(links) == 16
    assert all(ids.count(link.removeprefix("#")) == 1 for link in links)


def test_locate_has_no_table_or_chart_of_stress_that_it_never_did():
    page = Page(built.racy(modes=(), timeline=()))
    assert page.count("chart") == page.count("numbers") == page.count("timeline") == 0
    assert page.count("interleaving") == page.count("globals") == 1


def test_what_fails_a_run_is_said_above_the_table():
    strict = built.clean(settings=Settings(fail_on=("excluded",)))
    strict = replace(strict, modules=(*strict.modules, built.excluded("new.ll")))
    for page, words in (
        (Page(strict), "as --fail-on asks"),
        (Page(strict, built.clean("14.0.6")), "as --fail-on asks"),
        (Page(built.clean(), interrupted=True), "Interrupted"),
        (Page(built.broken()), "COULD NOT RUN for 17. the download failed"),
        (Page(interrupted=True), "INTERRUPTED"),
    ):
        assert words in page.text.partition("safe threads")[0]


def test_machines_are_named_only_where_rows_differ_in_them():
    assert "build-host" not in Page(built.racy(), built.clean()).source
    assert "build-host" in Page(built.racy(), built.clean(machine="other")).text


@pytest.mark.parametrize("several", [False, True])
def test_users_text_adds_no_markup_and_nothing_is_fetched(several):
    def page(text):
        state = replace(states.MACHINE, reached_from=text, guard=text, locations=(text,))
        crash = built.finding(backtraces=((Frame(text, text, text),),) * 2)
        row = built.hostile(text)
        row = replace(row, shared_state=(*row.shared_state, state), findings=(*row.findings, crash))
        return Page(row, *[built.broken(f"y{text}", text)] * several)

    def outline(page):
        return [(tag, sorted(each)) for tag, each in page.elements if tag not in ("mark", "tspan")]

    attacked = page(built.HOSTILE)
    assert outline(attacked) == outline(page("harmless"))
    assert f"x{built.SPELT_OUT}: {built.SPELT_OUT}" in attacked.text
    assert attacked.source.replace("\n", "").isprintable()
    assert not re.search(r"<script|<link|<img|src=\"|url\(|@import|//\w+\.", attacked.source)


@given(strategies.floats(1e-6, 1e9) | strategies.just(0.0))
def test_a_scale_holds_its_value_in_a_few_steps(highest):
    steps = charts.scale(highest)
    assert steps[0] == 0
    assert steps[-1] >= highest * (1 - 1e-12)
    assert 2 <= len(steps) <= 6


def test_all_panels_share_their_scales():
    slow = built.clean(modes=(built.mode("threads", 16, seconds=2.0),))
    fast, slow = (panel.charts for panel in charts.panels(rows([built.racy(), slow])))
    assert [chart.up for chart in fast] == [chart.up for chart in slow]
    assert [tick.label for tick in fast[0].up] == ["0", "200", "400", "600", "800"]
    [point] = slow[0].series["threads"]
    assert (point.x, point.y, point.label) == (fast[0].series["threads"][1].x, 75, "200")


def test_a_timeline_of_too_many_threads_keeps_those_that_failed():
    spans = [Span(n, 0.5, 1.0, "a.ll", "invalid" if n == 99 else "identical") for n in range(100)]
    shown = timeline.lay_out(spans)
    assert (shown.threads[-1], shown.hidden_threads) == (99, 68)
    last = shown.bars[-1]
    assert (last.lane, last.x, last.width, last.failed) == (31, 50, 50, True)


def test_the_diff_pairs_lines_and_picks_out_the_changed_words():
    _, (old, new), (nothing, extra) = diff.side_by_side(built.finding().hunks[0])
    assert [text for text, differs in old.pieces + new.pieces if differs] == [
        "prototype_0",
        "prototype_8",
    ]
    assert (nothing, extra.number, extra.pieces) == (None, 42, (("ret;", False),))


def test_the_drawing_links_writers_to_state_and_state_to_one_box_for_its_lock():
    drawn = state_map.lay_out(states.EVERYTHING)
    links = [("".join(left.lines), "".join(right.lines)) for left, right in drawn.links]
    machine = "an object reached from `cached_machine`"
    assert links[:3] == [(states.LONG, machine), ("emit", machine), (machine, "no lock seen")]
    assert {("passes", "registry_mutex"), ("annotations", "registry_mutex")} < set(links)
    assert sum(box.lines == ["registry_mutex"] for box in drawn.boxes) == 1
    assert drawn.hidden == 63
    for one, other in combinations(drawn.boxes, 2):
        assert one.x != other.x or one.y + one.height < other.y


def test_the_page_lists_all_state_and_every_backtrace():
    crash = built.finding(backtraces=states.BACKTRACES)
    page = Page(built.racy(shared_state=states.EVERYTHING, findings=(crash,)))
    assert (page.count("state-map"), page.count("frames")) == (1, 2)
    for part in (".bss+0x1140", "at /src/jit.cpp:12", "walk /src/jit.cpp:40 (×30)", "parse"):
        assert part in page.text
