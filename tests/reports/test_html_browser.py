"""The page as Chromium shows it."""

import re

import pytest

from ptxstress.reports import html
from tests.support import browser, states
from tests.support import results as built

pytestmark = pytest.mark.slow

FACTS = """view => {
  const page = view.document, all = query => [...page.querySelectorAll(query)];
  all("details").forEach(fold => fold.open = true);
  const behind = element => {
    const colour = view.getComputedStyle(element).backgroundColor;
    return colour == "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  const pairs = all("body *:not(svg *)").map(e => view.getComputedStyle(e).color + behind(e));
  return {
    title: page.title,
    text: page.body.innerText,
    active: all("script, img, iframe, object, link, [onerror]").length,
    fetched: view.performance.getEntriesByType("resource").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    narrowest: Math.min(...all("figure > svg").map(svg => svg.getBoundingClientRect().width)),
    background: behind(page.body),
    pairs: [...new Set(pairs)],
  };
}"""


def show(folder, comparison, **window):
    page = folder / "report.html"
    page.write_text(html.render(comparison), encoding="utf-8")
    return browser.ask(page, FACTS, **window)


def luminances(colours):
    """WCAG's relative luminance of each `rgb(…)` in the text."""
    for colour in re.findall(r"rgb\((.*?)\)", colours):
        parts = [int(part) / 255 for part in colour.split(",")]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
        yield sum(c * weight for c, weight in zip(linear, (0.2126, 0.7152, 0.0722), strict=True))


@pytest.mark.parametrize("others", [(), (built.broken(f"y{built.HOSTILE}", built.HOSTILE),)])
def test_hostile_names_and_diagnostics_stay_text_and_fit_a_phone(tmp_path, others):
    seen = show(tmp_path, built.comparison(built.hostile(), *others), width=360)
    assert seen["title"] == "LOCK NEEDED · ptxstress"
    assert seen["active"] == seen["fetched"] == seen["overflow"] == 0
    assert f"Example: {built.SPELT_OUT}" in seen["text"]
    assert f"Unknown symbol {built.SPELT_OUT} (symbols)" in seen["text"]


@pytest.mark.parametrize(("dark", "width"), [(False, 1200), (True, 360)])
def test_sixteen_rows_fit_and_all_text_has_contrast(tmp_path, dark, width):
    seen = show(tmp_path, built.sixteen(), width=width, dark=dark)
    assert seen["overflow"] == 0
    assert seen["narrowest"] > 150
    assert (next(luminances(seen["background"])) < 0.5) == dark
    for pair in seen["pairs"]:
        darker, lighter = sorted(luminances(pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


def test_each_name_in_the_drawing_of_shared_state_stays_in_its_box(tmp_path):
    page = tmp_path / "report.html"
    page.write_text(html.render(built.comparison(built.racy(shared_state=states.EVERYTHING))))
    room = """view => [...view.document.querySelectorAll(".box")].map(
        box => box.querySelector("rect").getBBox().width - box.querySelector("text").getBBox().width
    )"""
    assert min(browser.ask(page, room)) > 6
