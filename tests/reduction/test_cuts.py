"""The cuts, against LLVM's own parser and verifier."""

import llvmlite.binding as llvm
import pytest

from ptxstress.reduction import cuts
from ptxstress.reduction.outline import parse, render
from tests.support.cli import CORPUS

OLD_STYLE = """\
%0 = type { i32, [2 x i8] }
$f = comdat any
@0 = private constant [4 x i8] c"%0;}"
@v1 = global i32 0

define linkonce_odr i32 @f(i32, %0*, i32 %named) #0 comdat {
  switch i32 %0, label %3 [
    i32 1, label %6
    i32 2, label %5
  ]

; <label>:3:                                      ; preds = %2
  %4 = sdiv i32 %0, %named
  br label %6

; <label>:5:
  br label %6

; <label>:6:
  %7 = phi [1 x i32] [ [i32 1], %2 ], [ [i32 2], %3 ], [ zeroinitializer, %5 ]
  %8 = extractvalue [1 x i32] %7, 0
  ret i32 %8
}

define void @"on one; line"() { ret void }
attributes #0 = { nounwind "key"="#1 {" }
"""


def printed(text):
    """The module as LLVM prints it, or None if it is not valid."""
    with llvm.create_context() as context:
        try:
            with llvm.parse_assembly(text, context) as module:
                module.verify()
                return str(module)
        except RuntimeError:
            return None


def reduced(text, *words):
    def still_fails(outline, what):
        candidate = render(outline)
        return all(word in candidate for word in words) and printed(candidate) is not None

    return render(cuts.reduce(parse(text), still_fails))


@pytest.mark.parametrize("path", sorted(CORPUS.glob("*.ll")), ids=lambda path: path.stem)
def test_an_outline_is_the_same_module(path):
    original = printed(path.read_text())
    for text in (path.read_text(), original):
        again = printed(render(parse(text)))
        assert again is not None
        assert len(again.splitlines()) == len(original.splitlines())


def test_numbered_values_get_names_and_strings_stay():
    text = render(parse(OLD_STYLE))
    assert printed(text)
    assert 'c"%0;}"' in text
    assert "@f(i32 %vv0, %vv0* %vv1, i32 %named)" in text


def test_control_flow_goes():
    text = reduced(OLD_STYLE, "sdiv")
    assert "label" not in text
    assert "phi" not in text


def test_a_phi_keeps_the_edges_that_are_left():
    text = reduced(OLD_STYLE, "phi", "[i32 2]")
    assert "zeroinitializer" not in text
    assert "sdiv" not in text


@pytest.mark.parametrize(
    ("name", "word", "most"),
    [
        ("clang-debug-info", "fmul", 6),
        ("clang-function-table", "load", 6),
        ("clang-matrix-multiply", "call void @llvm.nvvm.barrier0", 7),
        ("clang-unoptimised", "icmp", 6),
        ("numba-tally", "atomicrmw", 6),
        ("shader-network-large", "call i32 %trace", 7),
        ("annotations", '!"maxntidx"', 5),
    ],
)
def test_little_is_left_around_what_matters(name, word, most):
    text = reduced((CORPUS / f"{name}.ll").read_text(), word)
    assert text.count("\n") <= most, text
    assert "target triple" in text
    assert " undef(" not in text
