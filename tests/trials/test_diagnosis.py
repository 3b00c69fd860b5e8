"""Causes from counts alone, with the counts made by hand."""

import pytest

from ptxstress.model.trial import Step, Trial
from ptxstress.trials.classifier import Observation
from ptxstress.trials.diagnosis import diagnose
from ptxstress.trials.history import History
from ptxstress.trials.survey import Survey
from ptxstress.trials.tally import Example, Tally

TRIAL = Trial(((Step(0),),), 1)


def example(module, outcome, age=0):
    return Example(Observation(module, outcome, outcome), TRIAL, age, age)


def tally(compiles, failures=(), outcome="crashed", first_at=0):
    """`compiles` of each of two modules, of which `failures[module]` fail from `first_at` on."""
    made, left = Tally(), dict(enumerate(failures))
    for age in range(2 * compiles):
        fails = age >= first_at and left.get(age % 2, 0) > 0
        left[age % 2] = left.get(age % 2, 0) - fails
        made.add(example(age % 2, outcome if fails else "identical", age), None)
    return made


def causes(fresh=None, histories=None, **modes):
    survey = Survey({(mode, 1): made for mode, made in modes.items()}, fresh or Tally())
    survey.histories = histories or {}
    return [(found.cause, dict(found.counts)) for found in diagnose(survey)]


@pytest.mark.parametrize(
    ("serial", "locked", "cause"),
    [(200, 200, "race"), (199, 200, "too-rare"), (200, 199, "too-rare")],
)
def test_a_race_takes_controls_that_would_predict_ten_failures(serial, locked, cause):
    found = causes(threads=tally(100, (2, 3)), serial=tally(serial), locked=tally(locked))
    assert found == [(cause, {0: 2, 1: 3})]


@pytest.mark.parametrize(("serial", "cause"), [(200, "too-rare"), (400, "race")])
def test_the_serial_control_must_outlive_the_first_failure(serial, cause):
    threads = tally(800, (400, 400), first_at=600)
    assert causes(threads=threads, serial=tally(serial), locked=tally(200))[0][0] == cause


def test_a_rare_failure_is_no_race_just_because_serial_had_it_in_another_module():
    found = causes(threads=tally(100, (1, 1)), serial=tally(2000, (5, 0)), locked=tally(2000))
    assert [cause for cause, _ in found] == ["unrepeatable"]


def test_one_serial_failure_is_no_leak_until_a_history_repeats_it():
    serial, fresh = tally(200, (1,)), tally(20)
    assert causes(fresh, serial=serial) == [("unrepeatable", {0: 1})]
    history = {"crashed": History((1,), example(0, "crashed"), 5, 5, True)}
    assert causes(fresh, history, serial=serial) == [("leak", {0: 1})]
    assert causes(tally(20, (1,)), history, serial=serial) == [("flaky", {0: 1})]


def test_different_output_counts_for_nothing_in_a_nondeterministic_module():
    found = causes(
        tally(100, (50, 0), "different"),
        threads=tally(100, (50, 50), "different"),
        serial=tally(100, (50, 0), "different"),
        locked=tally(100, (50, 0), "different"),
    )
    assert found == [("nondeterministic", {0: 150}), ("race", {1: 50})]


@pytest.mark.parametrize(
    ("mode", "cause"),
    [("locked", "despite-lock"), ("stock", "despite-lock"), ("processes", "between-processes")],
)
def test_a_failure_in_another_mode_is_never_lost(mode, cause):
    assert causes(serial=tally(100), **{mode: tally(100, (3,))}) == [(cause, {0: 3})]


@pytest.mark.parametrize(("in_flight", "is_race"), [((1, 0), False), ((1, 1), True)])
def test_a_module_that_dies_by_itself_does_not_frame_an_older_compile(in_flight, is_race):
    threads = tally(100)
    for _ in range(20):
        seen = Observation(1, "crashed", "crashed", in_flight=in_flight)
        threads.add(Example(seen, TRIAL, 0, 0), None)
    calm = tally(200, (20, 0))
    found = causes(tally(20, (2, 0)), threads=threads, serial=calm, locked=calm)
    assert (("race", {1: 20}) in found) == is_race


def test_a_serial_process_that_failed_throughout_is_one_observation():
    assert causes(tally(20), serial=tally(100, (100,))) == [("unrepeatable", {0: 100})]
    assert causes(tally(20), serial=tally(100, (99,))) == [("leak", {0: 99})]


def test_a_failure_seen_only_in_fresh_processes_is_never_lost():
    assert causes(tally(20, (1,)), threads=tally(100)) == [("flaky", {0: 1})]
