from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from ptxstress.judgement.speed import ceiling, recommend, speedup
from tests.support.results import mode


def timed(name, low, high):
    return replace(mode(name, 2), speedup=(low + high) / 2, speedup_interval=(low, high))


def test_nine_slices_leave_out_one_outlier_at_each_end():
    assert speedup([0.2, 1.7, 1.8, 1.8, 1.9, 1.9, 1.9, 1.95, 3.8], 2) == (1.9, (1.7, 1.95))


def test_under_six_slices_there_is_no_figure():
    assert speedup([1.9] * 5, 2) is None
    assert speedup([1.0, 1.9, 1.9, 1.9, 1.9, 1.9], 2) == (1.9, (1.0, 1.9))


@given(st.lists(st.floats(0.01, 50), min_size=6, max_size=60), st.integers(1, 8))
def test_nothing_is_above_the_cores_or_above_one_under_a_lock(ratios, cores):
    for name, most in (("threads", cores), ("processes", cores), ("locked", 1), ("stock", 1)):
        middle, (low, high) = speedup(ratios, ceiling(name, 16, cores))
        assert low <= middle <= high <= most


def test_a_set_up_is_recommended_only_where_intervals_part():
    serial, locked = timed("serial", 1, 1), timed("locked", 0.9, 1)
    assert recommend("no-race-found", [serial, timed("threads", 0.9, 1.9)]) is None
    assert recommend("lock-needed", [locked, timed("processes", 1, 2)]) is None
    assert recommend("lock-needed", [locked, timed("processes", 1.5, 2)]).mode == "processes"
    assert recommend("inconclusive", [serial, timed("threads", 1.5, 2)]) is None


def test_of_two_that_tie_the_simpler_is_named_with_the_other():
    modes = [timed("serial", 1, 1), timed("threads", 1.5, 1.8), timed("processes", 1.7, 2)]
    best = recommend("no-race-found", modes)
    assert (best.mode, best.as_fast) == ("threads", ("processes ×2",))
    modes[2] = timed("processes", 1.9, 2)
    assert recommend("no-race-found", modes).mode == "processes"
