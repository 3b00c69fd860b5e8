import pytest

from ptxstress.ptx.changes import Change, describe
from tests.support.ptx_samples import HEADER, LLVM, RACED, SERIAL, VALID, function, kernel


@pytest.mark.parametrize(
    ("old", "new", "kind", "message"),
    [
        (
            SERIAL,
            SERIAL.replace(".entry", ".func"),
            "kernel-became-func",
            "kernel 'shade' became a .func, which cannot be launched",
        ),
        (
            SERIAL.replace(".entry", ".func"),
            SERIAL,
            "func-became-kernel",
            "function 'shade' became an .entry, which cannot be called",
        ),
        (
            kernel(""),
            kernel("", directives=".maxntid 64 .minnctapersm 2"),
            "launch-bounds",
            "the launch bounds of kernel 'k' changed from none"
            " to .maxntid 64, 1, 1 .minnctapersm 2",
        ),
        (
            kernel(""),
            kernel("").replace(".u32 n", ".align 4 .b8 n[12]"),
            "signature",
            "the signature of kernel 'k' changed from (.u64, .u32) to (.u64, .align 4 .b8[12])",
        ),
        (
            HEADER + ".func f() { ret; }",
            HEADER + ".func (.param .b32 r) f() { ret; }",
            "signature",
            "the signature of function 'f' changed from () to () -> .b32",
        ),
        (
            SERIAL,
            SERIAL.replace(".address_size 64", ""),
            "pointer-size",
            "pointers changed from 64 to 32 bits",
        ),
        (
            kernel("mov.u64 %rd1, tile;", ".shared .b8 tile[8];"),
            kernel("mov.u32 %r1, tile;", ".shared .b8 tile[8];"),
            "pointer-size",
            "pointers to .shared changed from 64 to 32 bits",
        ),
        (SERIAL, HEADER, "missing-function", "kernel 'shade' is no longer defined"),
        (
            HEADER + function("f", ""),
            HEADER + ".extern .func f();",
            "missing-function",
            "function 'f' is no longer defined",
        ),
        (SERIAL, SERIAL + function("f", ""), "added-function", "function 'f' is new"),
    ],
)
def test_each_change_has_its_words(old, new, kind, message):
    assert describe(old, new) == [Change(kind, message)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (SERIAL, RACED),
        (SERIAL, LLVM["llvm23-serial"]),
        (SERIAL, SERIAL.replace("shade_param_0", "first")),
        (SERIAL, SERIAL[:900]),
        (kernel("", directives=".maxntid 0x40"), kernel("", directives=".maxntid 64, 1, 1")),
        (VALID["nvcc"], VALID["nvcc"] + "\n"),
    ],
)
def test_other_differences_have_none(old, new):
    assert describe(old, new) == []
