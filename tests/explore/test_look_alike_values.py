"""A write must count as a change even if Python gives the old and the new value the same hash."""

import pytest

from ptxstress.sensors.python.values import ABSENT, fingerprint
from tests.support.searches import racy

SOURCE = """
mode = -1
def compile(job):
    global mode
    mode = -2 if job == b"3" else -1
    work()
    seen = mode
    mode = -1
    return _ptx(int(job), -seen)
"""


def test_different_values_have_different_fingerprints():
    masks = [1 << bit for bit in range(128)]
    values = [
        -1,
        -2,
        0,
        False,
        True,
        0.0,
        -0.0,
        "",
        b"",
        "a",
        b"a",
        "-0x1",
        (),
        (-1,),
        (-2,),
        None,
        ABSENT,
    ]
    assert len({*map(fingerprint, [*values, *masks])}) == len(values) + len(masks)


@pytest.mark.parametrize("text", ["-7", "2**70", "0.5", "'a' * 99", "b'a' * 99", "(1, ('a', -1))"])
def test_equal_values_have_one_fingerprint(text):
    one, other = eval(text), eval(text)
    assert fingerprint(one) == fingerprint(other)


def test_a_race_between_minus_one_and_minus_two_is_named(locate_source, no_cross_check):
    assert [*racy(locate_source(SOURCE))] == ["toy.mode"]


DEEP = """
import sys
def walk(depth):
    return depth and walk(depth - 1)
def compile(job):
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, 5000))
    try:
        return _ptx(int(job), walk(1200 if job == b"4" else 5))
    finally:
        sys.setrecursionlimit(before)
"""


@pytest.mark.slow
def test_a_limit_that_is_put_back_under_the_one_module_that_needs_it(locate_source, no_cross_check):
    assert [*racy(locate_source(DEEP))] == ["the recursion limit"]
