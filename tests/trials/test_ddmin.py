from hypothesis import given
from hypothesis import strategies as st

from ptxstress.trials.ddmin import shrink


@given(st.sets(st.integers(0, 99)))
def test_keeps_exactly_what_is_needed(needed):
    assert shrink(range(100), needed.issubset) == sorted(needed)


def test_where_any_item_will_do_no_large_candidate_is_tried():
    sizes = []

    def any_item(items):
        sizes.append(len(items))
        return bool(items)

    assert shrink(range(5000), any_item) == [0]
    assert max(sizes) == 1


def test_a_test_that_says_no_keeps_everything():
    assert shrink("abc", lambda items: False) == ["a", "b", "c"]
