import difflib
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptxstress.ptx import align
from ptxstress.ptx.diff import MAX_LINES, hunks
from tests.support.ptx_samples import (
    HEADER,
    LLVM,
    RACED,
    RENUMBERED,
    SERIAL,
    VALID,
    function,
    indirect_call,
)


def changes(old, new, limit=None):
    return [
        (hunk.function, line.tag, line.text.strip())
        for hunk in hunks(old, new, limit)
        for line in hunk.lines
        if line.tag != " "
    ]


def calls(numbers):
    return "".join(map(indirect_call, numbers))


def test_identical_texts_have_no_hunks():
    assert hunks(SERIAL, SERIAL) == hunks(SERIAL, SERIAL.replace("\n", "\r\n") + "\0") == []


def test_a_raced_output_shows_the_broken_call_and_nothing_else():
    (hunk,) = hunks(SERIAL, RACED)
    assert hunk.function == "shade"
    changed = [(x.old, x.new, x.text.split(":")[0].strip()) for x in hunk.lines if x.tag != " "]
    assert changed == [
        (51, None, "prototype_1"),
        (None, 51, "prototype_11"),
        (58, None, ", prototype_1;"),
        (None, 58, ", prototype_12;"),
    ]


def test_a_broken_call_far_from_its_prototype():
    old = LLVM["llvm23-serial"]
    new = old.replace("prototype_", "prototype_5").replace("prototype_53;", "prototype_50;")
    assert [text[-13:] for _, _, text in changes(old, new)] == [" prototype_3;", "prototype_50;"]


def test_a_real_change_is_not_drowned_by_new_numbers_or_a_new_order():
    first, second = ".global .u32 a;\n", ".global .u32 b;\n"
    old = first + second + function("f", calls(range(9))) + function("g", calls([9, 10]))
    body = calls([30]) + "\texit;\n" + calls([30])
    new = second + first + function("g", body) + function("f", calls(range(20, 29)))
    assert changes(HEADER + old, HEADER + new) == [("g", "+", "exit;")]


def test_an_added_label_does_not_shift_the_others():
    old = function("f", "\tbra L1;\nL0:\n\tbra L0;\nL1:\n")
    new = function("f", "L0:\n\ttrap;\n\tbra L2;\nL1:\n\tbra L1;\nL2:\n")
    assert changes(HEADER + old, HEADER + new) == [("f", "+", "L0:"), ("f", "+", "trap;")]


def test_a_label_defined_twice_is_shown():
    old = HEADER + function("f", "L1:\n\texit;\nL2:\n")
    assert changes(old, old.replace("L2", "L1")) == [("f", "-", "L2:"), ("f", "+", "L1:")]


def test_renumbering_is_shown_when_there_is_nothing_else():
    assert changes(SERIAL, RENUMBERED)[:2] == [
        ("shade", "-", "{ // callseq 0, 0"),
        ("shade", "+", "{ // callseq 4, 0"),
    ]


def test_a_move_is_shown_ahead_of_renumbering():
    variable = ".global .u32 a;"
    old = HEADER + variable + "\n" + function("f", calls([0]))
    new = HEADER + function("f", calls([5])) + variable
    assert changes(old, new) == [(None, "-", variable), (None, "+", variable)]


def test_a_missing_function_is_named():
    old = HEADER + function("f", "") + function("g", "") + function("h", "")
    found = changes(old, old.replace(function("g", ""), ""))
    assert {(name, tag) for name, tag, _ in found} == {("g", "-")}


def test_a_truncated_output_shows_what_is_lost():
    found = changes(SERIAL, RENUMBERED[: RENUMBERED.index("\tst.global")])
    assert [text for _, _, text in found] == ["st.global.f32 \t[%rd3], %f8;", "ret;", "}"]


@pytest.mark.parametrize("new", ["", "not PTX\nat all", "\0", VALID["nvcc"], RACED, RENUMBERED])
def test_line_numbers_are_real(new):
    found = hunks(SERIAL, new)
    assert found
    for hunk in found:
        assert len(hunk.lines) <= MAX_LINES
        for line in hunk.lines:
            source, number = (new, line.new) if line.new else (SERIAL, line.old)
            assert source.split("\n")[number - 1] == line.text


def test_a_long_change_is_cut_into_hunks_and_none_of_it_is_lost():
    old = HEADER + function("f", "".join(f"\tmov.u32 %r1, {n};\n" for n in range(500)))
    new = old.replace("mov.u32", "mov.b32")
    assert len(changes(old, new)) == 1000
    assert hunks(old, new, 2) == hunks(old, new)[:2]
    assert hunks(old, new, 0) == []


@given(st.lists(st.sampled_from("abcdefgh"), max_size=150), st.data())
def test_matches_are_equal_lines_in_order(old, data):
    new = data.draw(st.lists(st.sampled_from("abcdxyz"), max_size=150))
    pairs = list(align.matches(old, new))
    assert all(old[i] == new[j] for i, j in pairs)
    assert all(a[0] < b[0] and a[1] < b[1] for a, b in pairwise(pairs))


def test_matching_recovers_after_a_long_insertion_among_repeated_lines():
    old = ["start", *["a", "b"] * 100, "end"]
    new = ["START", *["x"] * 500, *["a", "b"] * 100, "END"]
    assert len(list(align.matches(old, new))) == 200


@pytest.mark.parametrize("line", ["\tmov.u32 %r1, {};\n", "\tmov.u32 %r1, {};\n\texit;\n"])
def test_the_work_given_to_difflib_grows_linearly(line, monkeypatch):
    work = []

    class Counting(difflib.SequenceMatcher):
        def get_matching_blocks(self):
            work[-1] += len(self.a) * len(self.b)
            return super().get_matching_blocks()

    monkeypatch.setattr(align, "SequenceMatcher", Counting)
    for size in (300, 3000):
        work.append(0)
        old = HEADER + function("f", "".join(map(line.format, range(size))))
        assert len(changes(old, old.replace("%r1,", "%r2,"))) == 2 * size
    assert work[1] <= 12 * work[0]
