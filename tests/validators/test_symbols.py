import pytest

from ptxstress.model.diagnostics import Diagnostic
from ptxstress.validators.symbols import check
from tests.support.ptx_samples import HEADER, RACED, SERIAL, VALID, jit_errors, kernel

PROTOTYPE = "p: .callprototype _ ();"
G = ".extern .func g();"
H = ".func h() { ret; }"

ACCEPTED = {
    "prototype in an outer block": kernel(PROTOTYPE + "{ call %rd1, (), p; }"),
    "prototype hidden by another": kernel(f"{PROTOTYPE} {{ {PROTOTYPE} call %rd1, p; }}"),
    "label further down": kernel("{ bra L; } L:"),
    "one label in two blocks": kernel("{ bra L; L: } { bra L; L: }"),
    "label that hides a function": kernel("g: bra g;", G),
    "label named like an opcode": kernel("bra call; call: bra ret; ret:"),
    "branch targets": kernel("T: .branchtargets A, B; brx.idx %r1, T; A: B:"),
    "registers with no percent sign": kernel(".reg .pred q<2>; @!q1 ret; mov.u32 %r1, WARP_SZ;"),
    "range hidden in part": kernel(".reg .b32 q<5>; { .reg .b32 q<2>; mov.u32 q4, q1; }"),
    "declaration, then definition": kernel("call h;", ".func h(); .func h();", H),
    "declaration inside a body": kernel("call g;", f".func h() {{ {G} ret; }}"),
    "external variable, then its definition": HEADER
    + ".extern .global .u32 v; .visible .global .u32 v; .extern .global .u32 v;",
    "parameter named like its function": HEADER + ".func h(.param .b32 h) { ret; }",
    "masks in an initialiser": HEADER + ".global .u32 v; .global .u8 q[1] = {0xFF(generic(v))};",
    "unknown name in a debug section": HEADER + ".section .debug_info { .b64 nowhere }",
    "deep nesting": kernel("{" * 1000 + "bra L;" + "}" * 1000 + "L:"),
}

REJECTED = {
    "prototype after its use": (kernel("call %rd1, (), p;" + PROTOTYPE), 7, "unknown-prototype"),
    "prototype out of scope": (kernel(f"{{ {PROTOTYPE} }}\ncall %rd1, p;"), 8, "unknown-prototype"),
    "callee": (kernel("call nowhere;"), 7, "unknown-symbol"),
    "callee further down": (kernel("call h;", after=H), 7, "unknown-symbol"),
    "callee never defined": (kernel("call h;", ".func h();"), 4, "unknown-symbol"),
    "callee's register": (kernel(PROTOTYPE + "call %rd9, p;"), 7, "unknown-symbol"),
    "label": (kernel("bra nowhere;"), 7, "unknown-symbol"),
    "label in an inner block": (kernel("bra L; { L: ret; }"), 7, "unknown-symbol"),
    "label in another function": (kernel("bra L;", ".func h() { L: ret; }"), 7, "unknown-symbol"),
    "branch to a function": (kernel("bra g; g:", G), 7, "unknown-symbol"),
    "branch target": (kernel("T: .branchtargets A,\nB; A:"), 8, "unknown-symbol"),
    "call target": (kernel("T: .calltargets nowhere;"), 7, "unknown-symbol"),
    "variable": (kernel("ld.global.u32 %r1, [v+4];"), 7, "unknown-symbol"),
    "guard": (kernel("@q ret;"), 7, "unknown-symbol"),
    "past the end of a range": (kernel(".reg .b32 q<2>; mov.u32 q2, 0;"), 7, "unknown-symbol"),
    "initialiser": (HEADER + ".global .u64 p = v;\n.global .u32 v;", 4, "unknown-symbol"),
    "alias": (HEADER + ".visible .func a();\n.alias a, h;", 5, "unknown-symbol"),
    "two labels": (kernel("L: ret;\nL:"), 8, "duplicate-symbol"),
    "two prototypes": (kernel(f"{PROTOTYPE}\n{PROTOTYPE}"), 8, "duplicate-symbol"),
    "label and parameter": (kernel("out:"), 7, "duplicate-symbol"),
    "register in a range": (kernel(".reg .b32 %r1;"), 7, "duplicate-symbol"),
    "two ranges": (kernel(".reg .b32 %r<2>;"), 7, "duplicate-symbol"),
    "two functions": (f"{HEADER}{H}\n{H}", 5, "duplicate-symbol"),
    "declaration after definition": (f"{HEADER}{H}\n.func h();", 5, "duplicate-symbol"),
    "function and variable": (f"{HEADER}{H}\n.global .u32 h;", 5, "duplicate-symbol"),
    "truncated": (SERIAL[: SERIAL.index("\tret;")], 97, "invalid-ptx"),
    "not PTX": ("define void @f() { ret void }", 1, "invalid-ptx"),
}


@pytest.mark.parametrize("text", (VALID | ACCEPTED).values(), ids=VALID | ACCEPTED)
def test_what_the_jit_accepts(text):
    assert check(text) == []
    assert jit_errors(text) == []


@pytest.mark.parametrize(("text", "line", "kind"), REJECTED.values(), ids=REJECTED)
def test_what_the_jit_rejects(text, line, kind):
    assert [(each.line, each.kind) for each in check(text)] == [(line, kind)]
    assert jit_errors(text)


def test_whether_a_variable_may_name_itself_is_left_to_the_jit():
    assert check(HEADER + ".global .u64 p[2] = {p, generic(p)};") == []


def test_the_race_in_the_words_of_the_jit():
    message = "Unknown symbol 'prototype_12'"
    assert check(RACED) == [Diagnostic("symbols", "error", 58, message, "unknown-prototype")]
    assert message in [each.message for each in jit_errors(RACED)]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text + "\0",
        lambda text: text.rstrip(),
        lambda text: text.replace("Back-End", "Back-Énd"),
    ],
)
def test_files_as_people_save_them(save):
    assert check(save(SERIAL)) == []
    assert check(save(RACED)) == check(RACED)
