"""The parts of the search that need no tracing."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptxstress.locate import instructions, selection
from ptxstress.locate.plan import plan
from ptxstress.locate.records import Attempt, Census, Point, Site, Write
from ptxstress.locate.variables import Variable, cluster
from ptxstress.locate.watch import slots
from ptxstress.model.module import Module
from ptxstress.trials.runner import Subject


def write(start, size, site, manner="plain"):
    return Write(range(start, start + size), Site(site), manner)


def test_neighbours_stay_apart_unless_one_instruction_fills_them():
    apart = [write(0, 4, site=1), write(4, 4, site=2, manner="atomic")]
    buffer = [write(start, 1, site=3) for start in range(8, 40)]
    variables = cluster({0: apart, 1: [*buffer, write(16, 8, site=4)], 2: apart[:1]})
    assert [(v.span, v.writers, set(v.manners)) for v in variables] == [
        (range(4), (0, 2), {"plain"}),
        (range(4, 8), (0,), {"atomic"}),
        (range(8, 40), (1,), {"plain"}),
    ]


def test_many_scattered_stores_of_one_instruction_are_one_table():
    scattered = [write(64 * n, 8, site=1) for n in range(100)]
    assert [v.span for v in cluster({0: scattered})] == [range(64 * 99 + 8)]
    assert len(cluster({0: scattered[:3]})) == 3


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(1, 16), st.integers(0, 3))))
def test_each_write_lies_in_exactly_one_variable(stores):
    writes = [write(*store) for store in stores]
    variables = cluster({0: writes})
    for made in writes:
        [home] = [v for v in variables if set(v.span) & set(made.span)]
        assert set(made.span) <= set(home.span) and made.site in home.sites


@given(st.integers(0, 64), st.integers(1, 7))
def test_debug_registers_cover_a_span_exactly(start, size):
    pieces = slots(range(start, start + size))
    assert [byte for piece in pieces for byte in piece] == list(range(start, start + size))
    assert all(piece.start % len(piece) == 0 for piece in pieces)


@pytest.mark.parametrize(
    ("code", "width", "manner", "repeated"),
    [
        ("8307 01", 4, "plain", False),  # add dword [rdi], 1
        ("f0 48 ff07", 8, "blind", False),  # lock inc qword [rdi]
        ("f0 0fc107", 4, "atomic", False),  # lock xadd [rdi], eax
        ("8607", 1, "atomic", False),  # xchg [rdi], al
        ("c5fe7f07", 32, "plain", False),  # vmovdqu [rdi], ymm0
        ("62e17f297f00", None, "plain", False),  # vmovdqu8 [rax] {k1}, ymm16
        ("f3 48 ab", 8, "plain", True),  # rep stosq
        ("f2 0f1107", 8, "plain", False),  # movsd [rdi], xmm0
        ("06", None, "plain", False),
    ],
)
def test_stores_are_decoded(code, width, manner, repeated):
    found = instructions.decode(bytes.fromhex(code))
    assert (found.width, found.manner, found.repeated) == (width, manner, repeated)


def census(*sites, values=()):
    points = (Point(n + 1, Site(site), sites[:n].count(site)) for n, site in enumerate(sites))
    return Census(tuple(points), values)


def variable(writers, manner="plain"):
    return Variable(range(4), frozenset({Site(1)}), frozenset({manner}), writers)


def test_each_instruction_is_tried_in_one_module_against_other_values():
    censuses = {0: census(1, 2, values=(7,)), 1: census(1, values=(7,)), 2: census(1, values=(8,))}
    attempts = plan(variable((0, 1, 2)), censuses)
    assert attempts == [Attempt(1, 0, 2), Attempt(2, 0, 2), Attempt(1, 0, 0), Attempt(2, 0, 0)]


def test_a_module_that_only_reads_meets_a_writer_in_both_roles():
    attempts = plan(variable((0,)), {0: census(1), 1: census(2)})
    assert set(attempts) == {Attempt(1, 0, 0), Attempt(1, 0, 1), Attempt(1, 1, 0)}


def test_a_statistic_gets_one_schedule_until_something_loads_it():
    assert len(plan(variable((0,), "blind"), {0: census(1, 1, 1)})) == 1
    assert len(plan(variable((0,), "blind"), {0: census(1, 1, 1, 2)})) == 4


def subject(size, *features, probe=False):
    return Subject(Module("m", b"", probe), bytes(size), 0.0, "", frozenset(features))


def test_the_smallest_modules_that_cover_the_features_are_chosen():
    big = 100_000
    subjects = [subject(9 * big, "a", "b"), subject(2 * big, "b"), subject(big, "a")]
    assert selection.choose(subjects) == [2, 1]
    assert selection.choose([*subjects, subject(10 * big, "c", "b")]) == [2, 3]
    assert len(selection.choose([subject(size, "a") for size in range(2000)])) == 8


def test_one_of_the_users_modules_is_always_chosen():
    subjects = [subject(10, "a", probe=True), subject(900_000, "a"), subject(800_000, "a")]
    assert selection.choose(subjects) == [0, 2]
