"""Which spare schedules the cross-check runs, on a made-up clock."""

import math

import pytest

from ptxstress.explore import spare
from ptxstress.explore.frontier import Candidate
from ptxstress.model.schedule import Compile, Place, Preemption, Schedule


def candidate(hit, preemptions=1, warm_up=()):
    steps = (Preemption(Place("toy.so", 1), None, hit),) * preemptions
    return Candidate(Schedule(Compile(0), Compile(1), warm_up, steps), is_called_for=False)


@pytest.fixture
def cross_check(monkeypatch):
    """Runs the cross-check as if each schedule took ``seconds``. Returns those that it ran."""
    clock = [0.0]
    monkeypatch.setattr(spare, "monotonic", lambda: clock[0])
    monkeypatch.setattr(spare, "SAMPLE_SECONDS", 2.0)
    monkeypatch.setattr(spare, "SWEEP_SECONDS", 20.0)

    def cross_check(candidates, seconds, crowding=1.0, deadline=math.inf):
        kept, ran = spare.Spare(), []
        for each in candidates:
            kept.add(each)
        for batch in kept.batches(crowding, deadline):
            clock[0] += seconds * len(batch)
            ran += batch
        return set(ran)

    return cross_check


SINGLES = [candidate(hit) for hit in range(1000)]


def test_cheap_schedules_with_one_preemption_are_all_run(cross_check):
    doubles = [candidate(hit, 2) for hit in range(4000)]
    ran = cross_check(SINGLES + doubles, 0.01)
    assert ran.issuperset(SINGLES)
    assert 0 < len(ran.intersection(doubles)) <= 208


def test_dear_schedules_are_only_sampled(cross_check):
    assert 0 < len(cross_check(SINGLES, 0.05)) <= 48


def test_a_busy_machine_sweeps_what_an_idle_one_would(cross_check):
    assert cross_check(SINGLES, 0.05, crowding=5) == set(SINGLES)


def test_the_sweep_keeps_to_the_deadline(cross_check):
    assert len(cross_check(SINGLES, 0.01, deadline=6)) < 600


def test_a_repeat_after_another_warm_up_is_not_swept(cross_check):
    later = [candidate(hit, warm_up=(Compile(2),)) for hit in range(1000)]
    ran = cross_check(SINGLES + later, 0.01)
    assert ran.issuperset(SINGLES)
    assert not ran.issuperset(later)
