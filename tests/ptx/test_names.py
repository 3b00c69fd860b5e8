"""Renamed symbols: what is harmless, what must still show, and the pattern that is suggested."""

import re

import pytest

from ptxstress.ptx import changes
from ptxstress.ptx.baseline import Baseline
from ptxstress.ptx.diff import hunks
from ptxstress.ptx.names import suggest
from tests.support.ptx_samples import (
    HEADER,
    RACED,
    RENUMBERED,
    SAMPLES,
    SERIAL,
    jit_errors,
    kernel,
)

FIRST, SECOND = ((SAMPLES / f"misjudged/name-{n}.ptx").read_text() for n in (0, 1))


def classify(old, new, *ignore_names):
    return Baseline(old, ignore_names).classify(new)


def calling(first, second, calls, linkage="", end="{ ret; }"):
    functions = "".join(f"{linkage} .func {name}() {end}\n" for name in (first, second))
    return kernel("".join(f"call {name};\n" for name in calls), functions)


def test_private_variables_functions_and_parameters_may_be_renamed():
    assert classify(FIRST, SECOND) == "renumbered"
    assert classify(FIRST, SECOND.replace("part_TAG", "p9f3a")) == "renumbered"
    assert classify(FIRST, SECOND.replace("\n", "\r\n")) == "renumbered"
    assert classify(FIRST, SECOND.replace("div.rn", "div.rz")) == "different"


def test_a_private_function_may_be_declared_ahead_and_named_like_an_opcode():
    def module(name):
        head = f".func {name}(.param .b32 {name}_param_0)"
        return kernel(f"add.u32 %r1, 1, 2; call {name}, (%r1);", f"{head};", head + "{ ret; }")

    old, new = module("add"), module("add_1")
    assert classify(old, new) == classify(new, old) == "renumbered"
    assert jit_errors(new) == []


@pytest.mark.parametrize("names", ["bc", "ba"])
def test_names_may_shift_along_or_change_places(names):
    assert classify(calling("a", "b", "aba"), calling(*names, names + names[0])) == "renumbered"


@pytest.mark.parametrize("calls", ["dcd", "cdd", "cdx", "cda"])
def test_a_swapped_wrong_or_undefined_callee_shows_through_a_renaming(calls):
    assert classify(calling("a", "b", "aba"), calling("c", "d", calls)) == "different"


@pytest.mark.parametrize("names", [("f_1", "f_2"), ("f_3", "f_4")])
def test_swapped_external_callees_show_even_inside_the_pattern(names):
    old = calling("f_1", "f_2", ("f_1", "f_2"), ".extern", ";")
    assert classify(old, calling(*names, names, ".extern", ";"), r"_\d+") != "different"
    assert classify(old, calling(*names, names[::-1], ".extern", ";"), r"_\d+") == "different"


def test_two_symbols_may_not_become_one():
    assert classify(calling("a", "b", "ab"), calling("c", "c", "cc")) == "different"


def test_a_name_may_not_escape_from_the_register_that_hid_it():
    def module(outer):
        return kernel(f".reg .b64 v; mov.u64 %rd1, {outer};", f".global .u32 {outer} = 1;")

    assert classify(module("v"), module("w")) == "different"
    assert classify(module("u"), module("w")) == "renumbered"


def test_private_variables_may_move_and_be_renamed_at_once():
    def module(a, b, order):
        lines = [f".global .u32 {a} = 1;\n", f".global .u32 {b} = 2;\n"][::order]
        return HEADER + "".join(lines) + ".visible .global .u64 t[2] = {%s};\n"

    old = module("s0", "s1", 1) % "s0, s1"
    assert classify(old, module("s2", "s3", -1) % "s2, s3") == "reordered"
    assert classify(old, module("s2", "s3", -1) % "s3, s2") == "different"


def test_kernels_may_move_and_be_renamed_at_once():
    def module(*kernels):
        return HEADER + "".join(
            f".visible .entry {name}(.param .u32 {name}_param_0) {{ .reg .b32 %r<2>;\n"
            f"ld.param.u32 %r1, [{name}_param_0]; add.u32 %r1, %r1, {addend}; ret; }}\n"
            for name, addend in kernels
        )

    old = module(("blur_1", 7), ("scan_2", 9))
    assert classify(old, module(("scan_3", 9), ("blur_4", 7)), r"_\d+") == "reordered"
    assert classify(old, module(("scan_3", 7), ("blur_4", 9)), r"_\d+") == "different"


def test_a_zeroed_variable_that_the_back_end_has_named_may_be_renumbered():
    old, new = (f"{HEADER}.global .u32 __unnamed_{number};" for number in (1, 2))
    assert classify(old, new) == "renumbered"


@pytest.mark.parametrize(
    "declaration",
    [
        ".visible .global .u32 NAME;",
        ".weak .func NAME() { ret; }",
        ".extern .func NAME();",
        ".entry NAME() { ret; }",
        ".global .texref NAME;",
        ".const .align 4 .b8 NAME[16];",
        ".global .align 4 .u32 NAME;",
    ],
)
def test_a_visible_name_counts_unless_the_pattern_covers_it(declaration):
    old, new, other = (HEADER + declaration.replace("NAME", n) for n in ("f", "f__1", "g__1"))
    assert classify(old, new) == "different"
    assert classify(old, new, r"__\d+") == "renumbered"
    assert classify(old, other, r"__\d+") == "different"
    assert classify(old, other, "^[fg]", r"__\d+") == "renumbered"


def test_the_race_shows_under_any_pattern():
    assert classify(SERIAL, RENUMBERED.replace("shade", "other"), ".+") == "renumbered"
    assert classify(SERIAL, RACED.replace("shade", "other"), ".+") == "different"
    assert suggest(SERIAL, RACED.replace("shade", "shade_1")) is None


@pytest.mark.parametrize(
    ("first", "second", "later"),
    [
        (
            "_kernel_f_s0_x_block_id_x",
            "_kernel_f__1_s0_x_block_id_x",
            "_kernel_f__27_s0_x_block_id_x",
        ),
        ("_kernel_f__1_s0", "_kernel_f__2_s0", "_kernel_f_s0"),
        ("_kernel_f0_s0_v1", "_kernel_f3_s0_v7", "_kernel_f12_s0_v100"),
        ("k", "k1", "k20"),
        ("k$1", "k$2", "k$33"),
        ("k_3fa9c1d2_cuda", "k_0be417aa_cuda", "k_12345678_cuda"),
        ("k_12345678", "k_87654321", "k_abcdef12"),
        ("k_3fa9c1d2_1", "k_0be417aa_2", "k_77aa77aa_10"),
        ("_ZN4kernB2v1Ei", "_ZN4kernB2v2Ei", "_ZN4kernB3v10Ei"),
        ("k_xQzt_f", "k_Lmwp_f", "k_Rr9u_f"),
        ("k_blur", "k_sharpen", "k_blur"),
    ],
)
def test_the_suggestion_covers_the_next_name_and_not_another_kernel(first, second, later):
    old, new, following = (SERIAL.replace("shade", name) for name in (first, second, later))
    pattern = suggest(old, new)
    assert classify(old, new, pattern) == "renumbered"
    assert classify(old, following, pattern) != "different"
    assert classify(old, SERIAL.replace("shade", second.replace("k", "q")), pattern) == "different"
    assert suggest(old, new, (pattern,)) is None


def test_the_suggestion_leaves_numbers_that_did_not_change():
    old, new = (SERIAL.replace("shade", name) for name in ("_kernel_f_s0", "_kernel_f__1_s0"))
    assert re.findall(suggest(old, new), "_kernel_g__5_s1") == ["__5"]


def test_nothing_is_suggested_for_private_names_or_another_external_callee():
    assert suggest(FIRST, SECOND) is None
    old = calling("__nv_sinf", "g", ["__nv_sinf"], ".extern", ";")
    assert suggest(old, old.replace("sinf", "cosf")) is None


def test_the_excerpt_shows_the_real_change_and_not_the_new_names():
    new = SECOND.replace("part_TAG", "other").replace("go", "go_1").replace("div.rn", "div.rz")
    found = hunks(FIRST, new, ignore_names=(r"_\d+",))
    assert [line.text.split()[0] for h in found for line in h.lines if line.tag != " "] == [
        "div.rn.f32",
        "div.rz.f32",
    ]
    assert changes.describe(FIRST, new, (r"_\d+",)) == []
