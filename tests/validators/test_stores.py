from pathlib import Path

import pytest

from ptxstress.model.diagnostics import Diagnostic
from ptxstress.validators.stores import MAX_BRANCHES, check
from tests.support.ptx_samples import HEADER, REGISTERS, SERIAL, VALID, compiled, jit_errors, kernel

CORPUS = Path(__file__).parents[2] / "corpus"
START = "ld.param.u64 %rd1, [out]; ld.param.u32 %r2, [n]; mov.u32 %r1, %tid.x; "
STORE = "st.global.u32 [%rd1], %r1;"
IF_FIRST = "setp.ne.u32 %p1, %r1, 0; "
OWN = "mad.wide.u32 %rd2, %r1, 4, %rd1; "
DECLARATIONS = ".shared .u32 tile[64]; .extern .func (.reg .b32 r) f(.reg .b32 a);"

RACES = {
    "lane": "rem.u32 %r1, %r1, 32;" + STORE,
    "global": STORE,
    "shared": "st.shared.u32 [tile+8], %r1;",
    "generic": "st.u32 [%rd1], %r1;",
    "computed": "cvt.rn.f32.u32 %f1, %r1; mul.f32 %f2, %f1, %f1; st.global.f32 [%rd1], %f2;",
    "loaded": OWN + "ld.global.u32 %r3, [%rd2]; st.global.u32 [%rd1], %r3;",
    "part of a vector": "st.global.v2.u32 [%rd1], {%r2, %r1};",
    "one address for each block": "mov.u32 %r3, %ctaid.x; mad.wide.u32 %rd1, %r3, 4, %rd1;" + STORE,
    "after the threads meet again": IF_FIRST + "@%p1 bra L; add.u32 %r2, %r2, 1; L:" + STORE,
    "after a barrier": "bar.sync 0;" + STORE,
    "under a test that all threads pass": "setp.eq.u32 %p1, %r2, 0; @%p1 ret;" + STORE,
    "in a uniform loop": f"L: {STORE} add.u64 %rd1, %rd1, 4; sub.u32 %r2, %r2, 1;"
    "setp.ne.u32 %p1, %r2, 0; @%p1 bra L;",
    "in an endless loop": f"L: {STORE} bra L;",
    "register used again": "mov.u32 %r2, %r1; mov.u32 %r1, 0; bra L; L: st.u32 [%rd1], %r2;",
}

SILENT = {
    "own address": OWN + "st.global.u32 [%rd2], %r1;",
    "same value": "st.global.u32 [%rd1], %r2;",
    "block index": "mov.u32 %r1, %ctaid.x;" + STORE,
    "predicate": IF_FIRST + "@!%p1" + " " + STORE,
    "branch": f"{IF_FIRST} @%p1 bra L; {STORE} L:",
    "nested branch": f"{IF_FIRST} @%p1 bra L; setp.eq.u32 %p2, %r2, 0; @%p2 bra L; {STORE} L:",
    "early return": IF_FIRST + "@%p1 ret;" + STORE,
    "others spin for ever": f"{IF_FIRST} @!%p1 bra M; L: bra L; M: {STORE}",
    "jump table": f"T: .branchtargets A, B; brx.idx %r1, T; A: {STORE} B:",
    "one thread in the block": "mov.u32 %r3, %ntid.x; setp.ne.u32 %p1, %r3, 1; @%p1 ret;" + STORE,
    "atomic": "atom.global.exch.b32 %r3, [%rd1], %r1; red.global.add.u32 [%rd1], %r1;",
    "relaxed": "st.relaxed.gpu.global.u32 [%rd1], %r1; st.volatile.u32 [%rd1], %r1;",
    "under a lock": "L: atom.global.cas.b32 %r3, [%rd1+4], 0, 1;"
    "setp.ne.u32 %p1, %r3, 0; @%p1 bra L;" + STORE,
    "after a call": "call (%r3), f, (%r2);" + STORE,
    "slot from an atomic": "atom.global.add.u64 %rd1, [%rd1], 4;" + STORE,
    "address chosen by a branch": IF_FIRST + "@%p1 bra L; add.u64 %rd1, %rd1, 4; L:" + STORE,
    "address chosen by a predicate": IF_FIRST + "@%p1 add.u64 %rd1, %rd1, 4;" + STORE,
    "address loaded for each thread": OWN + "ld.global.u64 %rd1, [%rd2];" + STORE,
    "local": ".local .u32 own; mov.u64 %rd1, own; cvta.local.u64 %rd1, %rd1; st.u32 [%rd1], %r1;",
    "broadcast": "shfl.sync.idx.b32 %r1, %r1, 0, 31, -1;" + STORE,
    "summed over the warp": "shfl.sync.bfly.b32 %r3, %r1, 1, 31, -1; add.u32 %r1, %r1, %r3;"
    + STORE,
    "warp index": "shr.u32 %r1, %r1, 5;" + STORE,
    "clamped": "min.u32 %r1, %r1, %r2;" + STORE,
    "remainder by a number that may be one": "rem.u32 %r1, %r1, %r2;" + STORE,
    "all bits set": "or.b32 %r1, %r1, 0xffffffff;" + STORE,
    "cancelled": "sub.u32 %r1, %r1, %r1;" + STORE,
    "overwritten": "bra L; L: mov.u32 %r1, 7; bra M; M:" + STORE,
    "hidden register": "{ .reg .b32 %r2; mov.u32 %r2, %tid.x; } st.global.u32 [%rd1], %r2;",
    "unreachable": "ret;" + STORE,
}


@pytest.mark.parametrize("body", RACES.values(), ids=RACES)
def test_races(body):
    text = kernel(START + body, DECLARATIONS)
    assert [(each.severity, each.line) for each in check(text)] == [("warning", 7)]
    assert jit_errors(text) == []


@pytest.mark.parametrize("body", SILENT.values(), ids=SILENT)
def test_silent(body):
    text = kernel(START + body, DECLARATIONS)
    assert check(text) == []
    assert jit_errors(text) == []


@pytest.mark.parametrize(("bounds", "warnings"), [("1", 0), ("1, 1, 1", 0), ("1, 8", 1), ("16", 1)])
def test_launch_bounds_of_one_thread(bounds, warnings):
    assert len(check(kernel(START + STORE, directives=f".maxntid {bounds}"))) == warnings


def test_a_device_function_is_not_judged():
    assert (
        check(f"{HEADER}.func g(.param .u64 out, .param .u32 n) {{{REGISTERS}{START}{STORE}}}")
        == []
    )


def test_text_that_cannot_be_read_is_not_an_error():
    assert [(each.severity, each.kind) for each in check(SERIAL[:900])] == [("note", "not-checked")]


def test_a_kernel_with_too_many_branches_says_so():
    (note,) = check(kernel(START + "L: " + "@%p1 bra L;" * (MAX_BRANCHES + 1) + STORE))
    assert note.message == "not checked: kernel 'k' has more than 2,000 branches"


@pytest.mark.parametrize("name", VALID)
def test_silent_on_every_producer(name):
    assert check(VALID[name]) == []


def test_the_example_as_llvm_compiles_it():
    text = compiled("""
        target triple = "nvptx64-nvidia-cuda"
        declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
        define ptx_kernel void @last(i32* %out) {
          %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
          store i32 %id, i32* %out
          ret void
        }""")
    message = (
        "In kernel 'last', every thread stores its own %r1 to the one address [%rd2],"
        " with no guard and no atomic"
    )
    line = text.count("\n", 0, text.index("st.global")) + 1
    assert check(text) == [Diagnostic("stores", "warning", line, message, "unguarded-store")]


@pytest.mark.parametrize("path", sorted(CORPUS.glob("*.[lb][lc]")), ids=lambda path: path.name)
def test_silent_on_the_corpus(path):
    assert check(compiled(path.read_bytes() if path.suffix == ".bc" else path.read_text())) == []
