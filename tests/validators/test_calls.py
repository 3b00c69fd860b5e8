import pytest

from ptxstress.model.diagnostics import Diagnostic
from ptxstress.validators.calls import check
from tests.support.ptx_samples import HEADER, RACED, SERIAL, VALID, jit_errors, kernel

F = ".extern .func (.param .b32 r) f(.param .b32 a);"
G = ".extern .func g();"
VARIADIC = ".extern .func v(.param .b32 a, .param .align 8 .b8 rest[]);"
COUNT, TYPE = "Call has wrong number of parameters", "Type of argument does not match"

ACCEPTED = {
    "registers": kernel("call (%r1), f, (%f1);", F),
    "constants and a sink": kernel("call (_), f, ((1+2)*3);", F),
    "empty lists": kernel("call (), g, (); call g;", G),
    "variadic": kernel("{ .param .align 8 .b8 x[24]; call v, (1, x); } call v, (1);", VARIADIC),
    "list of targets": kernel("T: .calltargets g; call %rd1, (), T;", G),
    "table of targets": kernel("call %rd1, (), table;", G + ".global .u64 table[1] = {g};"),
    "innermost declaration": kernel(".reg .b64 x; { .reg .b32 x; call (x), f, (x); }", F),
    "vector register": kernel(".reg .v2 .b16 x; call (%r1), f, (x);", F),
}

REJECTED = {
    "too few": (kernel("call (%r1), f;", F), COUNT),
    "too many": (kernel("call (%r1), f, (1, 2);", F), COUNT),
    "result dropped": (kernel("call f, (1);", F), COUNT),
    "result invented": (kernel("call (%r1), g;", G), COUNT),
    "variadic with nothing": (kernel("call v;", VARIADIC), COUNT),
    "list of targets": (kernel("T: .calltargets g; call %rd1, (1), T;", G), COUNT),
    "wide argument": (kernel("call (%r1), f, (%rd1);", F), TYPE),
    "narrow result": (kernel("call (%h1), f, (1);", F), TYPE),
    "no prototype": (kernel("call %rd1, ();"), "requires call prototype"),
    "kernel": (kernel("call k, (1, 2);"), "Illegal call target"),
    "label for a prototype": (kernel("L: call %rd1, L;"), "Call target not recognized"),
    "direct with a prototype": (kernel("p: .callprototype _; call g, p;", G), "must be register"),
    "declared otherwise": (
        HEADER + ".func h(.param .b32 a); .func h(.param .b64 a) { ret; }",
        "Inconsistent prototypes of 'h', parameter types differ",
    ),
}

LAYOUTS = [
    ".b16 x",
    ".b32 x",
    ".b64 x",
    ".align 2 .b32 x",
    ".align 8 .b32 x",
    ".b32 x[2]",
    ".align 4 .b8 x[4]",
    ".align 4 .b8 x[8]",
    ".align 8 .b8 x[8]",
]


@pytest.mark.parametrize("text", (VALID | ACCEPTED).values(), ids=VALID | ACCEPTED)
def test_what_the_jit_accepts(text):
    assert check(text) == []
    assert jit_errors(text) == []


@pytest.mark.parametrize(("text", "words"), REJECTED.values(), ids=REJECTED)
def test_what_the_jit_rejects(text, words):
    (diagnostic,) = check(text)
    assert (diagnostic.severity, diagnostic.kind) == ("error", "call-mismatch")
    assert words in diagnostic.message
    assert jit_errors(text)


@pytest.mark.parametrize("formal", LAYOUTS)
@pytest.mark.parametrize("call", ["call f, (x);", "call (x), g;", "call %rd1, (x), p;"])
def test_layouts_fit_exactly_when_the_jit_says_so(formal, call):
    declarations = f".extern .func f(.param {formal}); .extern .func (.param {formal}) g();"
    prototype = f"p: .callprototype _ (.param {formal.replace('x', '_')});"
    blocks = [f"{{ .param {actual}; {call} }}" for actual in LAYOUTS]
    text = kernel("\n".join([prototype, *blocks]), declarations)
    assert {each.line for each in check(text)} == {each.line for each in jit_errors(text)}


def test_the_message_says_what_does_not_fit():
    message = (
        "Type of argument does not match formal parameter '_': "
        "argument 2, 'param1', is 8 bytes, where 'prototype_0' has 4 bytes"
    )
    text = SERIAL.replace(".param .b32 param1", ".param .b64 param1", 1)
    assert check(text) == [Diagnostic("calls", "error", 34, message, "call-mismatch")]


def test_an_unknown_prototype_is_left_to_symbols():
    assert check(RACED) == []


def test_text_that_cannot_be_read_is_not_passed():
    assert [each.kind for each in check(SERIAL[:900])] == ["invalid-ptx"]
