from dataclasses import replace

import click

from ptxstress.api.advice import advise
from ptxstress.reports.text_comparison import render
from tests.support.results import PROBE, clean, comparison, excluded, finding, racy, used


def text(*results):
    return " ".join(click.unstyle(render(comparison(*map(advise, results)))).split())


def test_a_recommendation_does_not_hide_the_other_advice():
    unwritten = "A bundle could not be written to out: No space left on device."
    said = text(racy(findings=(finding(PROBE),), advice=(unwritten,), lock_helps=False))
    assert "the fastest safe set-up is processes ×2" in said
    assert unwritten in said
    assert "Only the built-in probes failed" in said
    assert "Some failures remain even under the lock" in said
    assert "Hold one mutex" not in said


def test_the_only_set_up_measured_is_not_called_the_fastest():
    row = racy(advice=())
    said = text(replace(row, modes=tuple(m for m in row.modes if m.mode != "processes")))
    assert "fastest" not in said
    assert "Hold one mutex" in said


def test_exclusions_that_are_not_listed_are_counted():
    modules = (*used("a.ll", PROBE), *(excluded(f"bad{n}.ll") for n in range(5)))
    assert "excluded 3 more" in text(clean(modules=modules))
