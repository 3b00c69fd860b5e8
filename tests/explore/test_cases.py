"""Which accesses are one case, from made-up recordings."""

from functools import cache

import pytest

from ptxstress.explore.cases import Cases
from ptxstress.explore.paths import Path
from ptxstress.explore.samples import Sample, Touch
from ptxstress.model.schedule import Compile, Place
from ptxstress.sensors.accesses import SMALLEST_ADDRESS, Site

CHECK, SET, POINTER, CREATE, NOTE, INLINE = 1, 2, 3, 4, 5, 100


def place(number):
    return Place("toy.so", number)


@cache
def site(instruction, caller=0):
    return Site(place(instruction), place(1000 + caller))


def read(state, where, value=0):
    return Touch(state, state, where, False, value, False, True, False)


def locked_write(state, where, value):
    return Touch(state, state, where, True, value, True, False, False, is_from_zero=True)


def statistics(count):
    """Each statistic's code checks its flag, and calls one function to register it."""
    touches = {locked_write("lock", site(CREATE), SMALLEST_ADDRESS)}
    for n in range(count):
        touches |= {
            read(f"flag {n}", site(INLINE + n)),
            read(f"flag {n}", site(CHECK, n)),
            read("lock", site(POINTER, n), SMALLEST_ADDRESS),
            locked_write("note", site(NOTE, n), SMALLEST_ADDRESS + n)._replace(is_bare=True),
            locked_write(f"flag {n}", site(SET), 1),
        }
    return Cases([Sample([Compile(0)], 0, "cold", False, frozenset(touches), {}, {}, 0.0)])


@pytest.mark.parametrize(("count", "expected"), [(3, 3), (12, 1)])
def test_many_callers_are_one_case_only_for_state_that_is_written_once(count, expected):
    cases = statistics(count)

    def of_all(instruction, state):
        return {cases.of(site(instruction, n), state, 0, False) for n in range(count)}

    assert (len(of_all(POINTER, "lock")), len(of_all(NOTE, "note"))) == (expected, count)
    assert cases.of(site(POINTER, 50), "lock", 0, False) not in of_all(POINTER, "lock")


@pytest.mark.parametrize(("count", "expected"), [(3, 3), (12, 1)])
def test_it_does_not_matter_which_flag_of_a_family_was_read_just_before(count, expected):
    cases = statistics(count)
    paths = {cases.path("note", Path(previous=place(INLINE + n))) for n in range(count)}
    assert len(paths) == expected
    assert cases.path("note", Path(previous=place(POINTER))) not in paths
