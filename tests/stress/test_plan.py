from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from ptxstress.model.trial import Trial
from ptxstress.stress.plan import deal

sizes = st.lists(st.integers(0, 2_000_000), min_size=1, max_size=40)


def costs(sizes):
    return {module: 4000 + size for module, size in enumerate(sizes)}


def test_a_module_that_needs_compiles_gets_them_however_large():
    steps = Trial(deal(costs([2_000, 1_000_000]), 400, least={1: 66}), 1).round(0)
    assert 66 <= Counter(step.module for step in steps)[1] <= 69


@given(sizes, st.integers(1, 400), st.integers(0, 99))
def test_a_round_starts_with_every_module_once(sizes, length, seed):
    steps = Trial(deal(costs(sizes), length), 1, seed).round(0)
    assert sorted(step.module for step in steps[: len(sizes)]) == list(range(len(sizes)))
    assert len(steps) == max(length, len(sizes))


def test_a_huge_module_starts_first_and_does_not_starve_the_others():
    steps = Trial(deal(costs([2_000, 1_000_000, 2_000, 8_000]), 400), 1, 7).round(3)
    copies = Counter(step.module for step in steps)
    assert steps[0].module == 1
    assert copies[1] <= 2
    assert copies[0] > 1.9 * copies[3] > 100


@given(st.integers(0, 50), st.integers(0, 50))
def test_the_seed_fixes_the_order(start, length):
    deck = deal(costs([1, 2, 3, 4, 5]), 12)
    whole = Trial(deck, 100, seed=5).steps(0, 100)
    assert Trial(deck, 100, seed=5).steps(start, start + length) == whole[start : start + length]
    assert Trial(deck, 100, seed=6).steps(0, 100) != whole
