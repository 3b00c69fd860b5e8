import click

from ptxstress.reports.text_comparison import render
from tests.support.results import PROBE, clean, comparison, excluded, racy, used


def text(*results):
    return " ".join(click.unstyle(render(comparison(*results))).split())


def test_a_recommendation_stands_for_the_cure_and_hides_no_other_advice():
    unwritten = "A bundle could not be written to out: No space left on device."
    said = text(racy(advice=(*racy().advice, unwritten), caveats=(unwritten,)))
    assert "the fastest safe set-up is processes ×2" in said
    assert unwritten in said
    assert "Hold one mutex" not in said


def test_with_no_recommendation_the_cure_is_given():
    said = text(racy(recommendation=None))
    assert "fastest" not in said
    assert "Hold one mutex" in said


def test_each_row_has_its_basis_and_each_speed_up_its_interval():
    assert "no-race-found stress-only 16" in text(clean(basis="stress-only"))
    assert "1.8× (1.7–1.8)" in text(clean())


def test_exclusions_that_are_not_listed_are_counted():
    modules = (*used("a.ll", PROBE), *(excluded(f"bad{n}.ll") for n in range(5)))
    assert "excluded 3 more" in text(clean(modules=modules))
