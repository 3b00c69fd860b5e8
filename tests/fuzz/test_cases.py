"""Inputs that the fuzzer found, and long ones on which a careless pattern would never finish."""

from pathlib import Path

import pytest

from tests.fuzz.target import exercise, texts
from tests.support.ptx_samples import HEADER, kernel

CASES = sorted((Path(__file__).parent / "cases").iterdir())
LENGTH = 50_000

# Each is a start, and a piece that is repeated after it.
FLOODS = [
    ("", " "),
    ("", "\n"),
    ("", "/*"),
    ("", '"'),
    ("", "#\n"),
    ("", "a"),
    ("", ".a"),
    ("", ".visible "),
    ("", ".reg\n"),
    ("", ".entry "),
    ("", ".entry a("),
    ("", ".entry a .b "),
    ("", ".target a,"),
    ("", ".section a"),
    ("", ".branchtargets "),
    ("", "p: .callprototype\n"),
    ("", "call "),
    ("", "prototype_1"),
    ("", "{"),
    ("", "{{a}"),
    ("", "mov.u32 a"),
    (".func f()", " .a 1,"),
    (".func f()", ' .pragma "a"'),
    (".global ", ".attribute("),
    (".global .u32 a", "[1]"),
    (".global .u32 a = ", "{"),
    (".global .u32 a = ", "a "),
    (".alias ", "a "),
    (".loc 1", ", inlined_at 1"),
    ("call f, (", ") "),
    ("call ", "("),
    ("st.u32 ", "["),
    ("bra", " .uni"),
    ("mov.u32 %r", "9"),
]


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.name)
def test_found_case(path):
    exercise(*texts(path.read_bytes()))


@pytest.mark.parametrize(("start", "piece"), FLOODS, ids=map(repr, FLOODS))
def test_flood(start, piece):
    flood = start + piece * (LENGTH // len(piece))
    exercise(HEADER + flood, kernel(flood + ";"))
    exercise(HEADER, HEADER + flood)
