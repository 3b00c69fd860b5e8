from pathlib import Path

import llvmlite.binding as llvm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptxstress.ir import features as ir

CORPUS = Path(__file__).parents[2] / "corpus"
TYPES = "%pair = type { i32, i32 }\n"


def function(body="", parameters=""):
    return f"{TYPES}define void @f({parameters}) {{\n  {body}\n  ret void\n}}\n"


def annotated(entry):
    return function() + f"!nvvm.annotations = !{{!0}}\n!0 = !{{void ()* @f, {entry}}}\n"


# Each feature, text that has it, and similar text that does not.
CASES = [
    ("indirect calls", function("call void %p(ptr @g)"), function("call void @g(ptr %p)")),
    ("indirect calls", function("call %pair %p ()"), function("call %pair (i32, ...) @g(i32 0)")),
    (
        "indirect calls",
        function('tail call void\n %"p q"()'),
        function("%call = add i32 %recall, 1"),
    ),
    (
        "direct calls",
        function("call void bitcast (ptr @g to ptr)()"),
        function("call void @llvm.trap()"),
    ),
    ("intrinsics", function("call void @llvm.trap()"), "declare void @llvm.trap()"),
    ("inline assembly", function('call void asm "", ""()'), function("call void @asm()")),
    ("printf", function("call i32 @vprintf(ptr @s, ptr null)"), "declare i32 @vprintf(ptr, ptr)"),
    ("recursion", function('call void @"f"()'), function("call void %p(ptr @f)")),
    (
        "recursion",
        function("call void @g()") + "define void @g() { call void @f() ret void }",
        function("call void @g()") + "define void @g() { call void @h() ret void }",
    ),
    ("struct arguments", function("", "i8 %a, %pair %p"), function("", "i8 %a, %pair* %p")),
    ("struct arguments", function("", "ptr byval(%pair) %p"), function("", "ptr sret(%pair) %p")),
    (
        "struct arguments",
        function("", "<{ <2 x i8> }> %p"),
        function("", "{ i8, %pair } (%pair)* %p"),
    ),
    (
        "struct arguments",
        function("call void %p({ i8 } undef)"),
        function("", "%pair addrspace(1)* %p"),
    ),
    (
        "vector arguments",
        function("", "<4 x float> %v"),
        function("", "<4 x float>* %v, <{ i8 }> %s"),
    ),
    ("globals", "@g = global i32 0", "@llvm.used = appending global [1 x ptr] [ptr @f]"),
    (
        "tables of pointers",
        "@t = constant [1 x ptr] [\n ptr @f\n]\n@u = global i8 0",
        "@t = global i8 0\n@u = global i8 0",
    ),
    ("tables of pointers", "@t = global ptr @f", "@t = global ptr null\n" + function()),
    ("shared memory", "@s = addrspace(3) global i8 undef", "@s = addrspace(1) global i8 0"),
    ("constant memory", "@s = addrspace(4) global i8 0", "@s = constant i8 0"),
    (
        "atomics",
        function("atomicrmw add ptr %p, i32 1 monotonic"),
        function("atomic: br label %atomic"),
    ),
    ("branches", function("br i1 %c, label %a, label %b"), function("br label %switch")),
    ("float division", function("%q = fdiv float %a, %b"), function("%fdiv = sdiv i32 %a, %b")),
    ("stack variables", function("%a = alloca i32"), function("%alloca = add i32 1, 1")),
    ("debug info", "!0 = distinct !DICompileUnit(language: DW_LANG_C)", "!0 = !{}"),
    ("annotations", annotated('!"kernel", i32 1'), function() + '!0 = !{ptr @f, !"kernel", i32 1}'),
    ("launch bounds", annotated('!"maxntidx", i32 64'), annotated('!"kernel", i32 1')),
    (
        "launch bounds",
        'attributes #0 = { "nvvm.maxntid"="64" }',
        'attributes #0 = { "a"="nvvm.maxntid" }',
    ),
]


@pytest.mark.parametrize(("feature", "present", "absent"), CASES, ids=[case[0] for case in CASES])
def test_feature(feature, present, absent):
    assert feature in ir.features(present)
    assert feature not in ir.features(absent)
    commented = "".join(f"; {line}\n" for line in present.splitlines())
    quoted = '!0 = !{!"' + present.replace('"', "\\22") + '"}'
    assert ir.features(commented) == ir.features(quoted) == frozenset()


def test_kernels_and_what_may_be_dropped():
    text = """
        define void @typed(void ()* %p) { ret void }
        define internal void @"opaque; \\22x\\22"() { ret void }
        define linkonce_odr ptx_kernel void @by_convention() { ret void }
        define weak_odr cc 71 void @by_number() { ret void }
        define private void @switched_off() { ret void }
        define void @bounded() { ret void }
        define void @unlisted(i32 %internal) { ret void }
        declare void @declared()
        ; define ptx_kernel void @commented() { ret void }
        !nvvm.annotations = !{!0, !1, !2}
        !nvvm.annotations = !{!3, !4, !5}
        !0 = !{void (void ()*)* @"typed", !"kernel", i32 1}
        !1 = distinct !{ptr @"opaque; \\22x\\22", !"maxntidx", i32 8,
                        !"kernel", i32 1}
        !2 = !{ptr @switched_off, !"kernel", i32 0}
        !3 = !{ptr @declared, !"kernel", i32 1}
        !4 = !{ptr @bounded, !"maxntidx", i32 1}
        !5 = !{null, !"kernel", i32 1}
        !6 = !{ptr @unlisted, !"kernel", i32 1}
    """
    assert ir.kernels(text) == {"typed", 'opaque; "x"', "by_convention", "by_number"}
    assert ir.discardable(text) == {'opaque; "x"', "by_convention", "switched_off"}


def test_the_corpus_reads_the_same_after_llvm_has_rewritten_it():
    for path in sorted(CORPUS.glob("*.ll")):
        text = path.read_text()
        rewritten = str(llvm.parse_assembly(text, llvm.create_context()))
        assert ir.kernels(text) == ir.kernels(rewritten) != frozenset(), path
        assert ir.discardable(text) == ir.discardable(rewritten), path
        # LLVM turns annotations into attributes, and some intrinsics into instructions.
        assert ir.features(text) ^ ir.features(rewritten) <= {"annotations", "intrinsics"}, path


WORDS = 'define call @f %p "s" "0" " ; ( ) { } < > = , !0 !{ !nvvm.annotations \\ \udce9'


@given(st.lists(st.sampled_from([*WORDS.split(), " ", "\n"])).map("".join))
def test_broken_text_never_raises(text):
    assert ir.features(text) <= {case[0] for case in CASES}
    assert ir.kernels(text) == ir.discardable(text) == frozenset()
