import pytest

from ptxstress.model.ptx_results import Unit
from ptxstress.validators import jit, nvjitlink, ptxas, whole_program
from tests.support.jit_cases import HEADER, MISJUDGED

CALLER = ".extern .func f();\n.visible .entry k() { call f; }"
CALLEE = "\n.visible .func f() { ret; }"
TILE = ".shared .b8 t[30000]; st.volatile.shared.b8 [t], 1;"

LINKS = {
    "function": (CALLER, CALLEE),
    "weak twice, and strong": (CALLER, *[CALLEE.replace("visible", "weak")] * 2, CALLEE),
    "common twice": [".common .global .u32 v;"] * 2,
    "private twice": [".global .u32 v; .func f() { ret; }"] * 2,
    "function of the driver": (
        ".extern .func free(.param .b64 p); .entry k() { .param .b64 p; call free, (p); }",
        "",
    ),
}
# The units, and the unit, the line and the kind of the one error.
FAILS = {
    "missing": ((CALLER, ""), (0, 4, "unresolved-symbol")),
    "only private": ((CALLEE.replace(".visible", ""), CALLER), (1, 4, "unresolved-symbol")),
    "function twice": ((CALLER, CALLEE, CALLEE), (2, 5, "duplicate-symbol")),
    "another prototype": (
        (CALLEE.replace("f()", "f(.param .b32 a)"), CALLER),
        (1, 4, "call-mismatch"),
    ),
    "another size": (
        (".extern .global .u64 v; .entry k() { st.global.u64 [v], 1; }", ".visible .global .u8 v;"),
        (0, 4, "invalid-ptx"),
    ),
    "too much together": (
        (CALLEE.replace("ret;", TILE), CALLER.replace("call", TILE + "call")),
        (1, 5, "invalid-ptx"),
    ),
}


def link(*texts):
    return whole_program.check([Unit(f"{n}.ptx", text, True) for n, text in enumerate(texts)])


@pytest.mark.parametrize("case", LINKS)
def test_units_that_link(case):
    assert link(*(HEADER + code for code in LINKS[case])) == []


@pytest.mark.parametrize("case", FAILS)
def test_units_that_do_not(case):
    codes, expected = FAILS[case]
    found = link(*(HEADER + code for code in codes))
    assert [(unit, d.line, d.kind) for unit, d in found if d.severity == "error"] == [expected]
    assert "unit" not in found[0][1].message


def test_a_double_definition_names_both_places_even_with_no_jit(monkeypatch):
    for module in (nvjitlink, ptxas):
        monkeypatch.setattr(module, "installed", lambda: jit.Installed([]))
    (unit, error), (_, note) = link(MISJUDGED["unit-a"], MISJUDGED["unit-b"])
    assert (unit, error.line, note.kind) == (1, 4, "not-checked")
    assert error.message == "Multiple definition of 'status', first defined at 0.ptx:4"


def test_units_that_no_jit_can_read_are_not_said_to_link():
    too_new = HEADER.replace("7.0", "99.0")
    assert [d.kind for _, d in link(too_new + CALLER, too_new + CALLEE)] == ["not-checked"]
    assert [d.kind for _, d in link(too_new + CALLER)] == ["unresolved-symbol"]
