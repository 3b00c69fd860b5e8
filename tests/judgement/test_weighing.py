import random

import pytest

from ptxstress.judgement.weighing import weigh
from ptxstress.model.faults import Fault, Runs

A, B, CRASH = Fault("different", 0), Fault("different", 1), Fault("crashed", None)


def runs(total, *faults, failing=None):
    failing = total if failing is None else failing
    return Runs.of([faults] * failing + [()] * (total - failing))


def test_it_asks_for_repeats_and_then_for_just_enough_controls():
    assert weigh([A], runs(4, A), Runs()).answer == "needs-repeats"
    asked = weigh([A], runs(5, A), runs(3))
    assert (asked.answer, asked.more) == ("needs-controls", 5)
    assert weigh([A], runs(5, A), runs(7)).answer == "needs-controls"
    assert weigh([A], runs(5, A), runs(8)).answer == "real"


def test_one_failure_is_never_enough():
    assert weigh([A], runs(1, A), runs(10**6), can_repeat=False).answer == "too-rare"


def test_a_suspect_that_the_control_has_or_that_is_excused_is_innocent():
    assert weigh([A], runs(9, A), runs(99, A, failing=1)).answer == "in-control"
    assert weigh([A], runs(9, A), runs(99), excused=[A]).answer == "in-control"


def test_kinds_that_the_control_lacks_are_pooled_and_others_stand_alone():
    repeats = Runs.of([[A], [B], [CRASH], [A], [CRASH]])
    assert weigh([A], repeats, runs(8)).faults == {A, B, CRASH}
    assert weigh([A], repeats, runs(8, B)).answer == "needs-repeats"
    assert weigh([A], runs(9, A, B), runs(9, B)).faults == {A}


def test_the_machine_is_never_a_suspect():
    killed = Fault("killed", None)
    assert weigh([killed], runs(9, killed), runs(99)).answer == "in-control"


@pytest.mark.parametrize("rate", [0.02, 0.2, 0.5])
def test_a_failure_that_has_nothing_to_do_with_the_cause_seldom_passes(rate):
    """With the stopping rules that the experiments use. 1 in 1,000 would be 2 of these."""
    chance, passed = random.Random(1), 0
    for _ in range(2000):
        repeats, failures = [], 0
        while failures < 5 and len(repeats) < 200:
            failures += (failed := chance.random() < rate)
            repeats.append([A] * failed)
        asked = weigh([A], Runs.of(repeats), Runs(), can_repeat=False)
        passed += asked.answer == "needs-controls" and chance.random() < (1 - rate) ** asked.more
    assert passed <= 7
