from math import comb

import pytest

from ptxstress.judgement.statistics import chance, upper_bound


def test_the_upper_bound_is_the_rate_that_would_pass_one_time_in_twenty():
    assert (1 - upper_bound(300)) ** 300 == pytest.approx(0.05)
    assert upper_bound(0) == 1


@pytest.mark.parametrize(("failures", "trials", "clean"), [(5, 5, 20), (1, 400, 4000), (3, 9, 0)])
def test_chance_is_the_hypergeometric_tail(failures, trials, clean):
    exact = comb(trials, failures) / comb(trials + clean, failures)
    assert chance(failures, trials, clean) == pytest.approx(exact)
