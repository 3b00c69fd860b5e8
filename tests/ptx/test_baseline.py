import re

import pytest

from ptxstress.ptx import baseline
from ptxstress.ptx.baseline import Baseline
from ptxstress.ptx.template import template_of
from tests.support.ptx_samples import (
    HEADER,
    LLVM,
    RACED,
    RENUMBERED,
    SAMPLES,
    SERIAL,
    VALID,
    compiled,
    function,
    indirect_call,
    jit_errors,
    kernel,
)

A, B = ".global .u32 a = 1;\n", ".global .u32 b = 2;\n"
TABLE = ".global .u64 table[2] = {a, b};\n"
F, G = function("f", ""), function("g", "\tcall f;\n")


def classify(old, new):
    return Baseline(old).classify(new)


def test_outputs_of_a_real_race():
    assert classify(SERIAL, SERIAL) == "identical"
    assert classify(SERIAL, RENUMBERED) == "renumbered"
    assert classify(SERIAL, RACED) == "different"


@pytest.mark.parametrize("name", ["llvm9-serial", "llvm22-serial", "llvm23-serial", "nvcc"])
def test_new_call_numbers_are_judged_without_parsing(name, monkeypatch):
    monkeypatch.setattr(baseline, "resolve", None)
    output = re.sub(r"(prototype_|callseq )", r"\g<1>7", VALID[name])
    assert classify(VALID[name], output) == "renumbered"
    assert classify(VALID[name], output.replace("prototype_7", "prototype_8", 1)) == "different"


def test_calls_may_share_a_number_inside_their_own_braces():
    for name in ("llvm9-serial", "llvm22-serial"):
        output = LLVM[name].replace("prototype_2", "prototype_1")
        assert classify(LLVM[name], output) == classify(output, LLVM[name]) == "renumbered"
        assert jit_errors(output) == []


def test_calls_may_not_share_a_number_in_one_scope():
    output = LLVM["llvm23-serial"].replace("prototype_2", "prototype_1")
    assert classify(LLVM["llvm23-serial"], output) == "different"
    assert jit_errors(output)


def test_an_inner_prototype_may_not_hide_the_one_that_is_used():
    def module(inner):
        return kernel(
            "prototype_1: .callprototype _ ();\n"
            f"{{ prototype_{inner}: .callprototype _ (.param .b32 _);\n"
            "call %rd1, (), prototype_1; }"
        )

    assert classify(module(2), module(3)) == "renumbered"
    assert classify(module(2), module(1)) == "different"


def test_a_number_from_another_block_is_broken_even_if_it_exists():
    old = kernel(indirect_call(0) + indirect_call(1))
    assert classify(old, kernel(indirect_call(0) + indirect_call(1, used=0))) == "different"


@pytest.mark.parametrize(
    "before",
    [".visible .global .u32 prototype_1;", ".visible .func prototype_1() { ret; }"],
)
def test_a_users_name_is_not_a_label(before):
    old = kernel(indirect_call(0), before)
    assert classify(old, old.replace("prototype_1", "prototype_2")) == "different"
    assert classify(old, old.replace("prototype_0", "prototype_5")) == "renumbered"


@pytest.mark.parametrize(
    ("declaration", "name"),
    [
        (".reg .b32 prototype_<4>;", "prototype_3"),
        (".reg .b32 t1;", "t1"),
        ("", "%r1"),
        ("", "A7"),
    ],
)
def test_a_label_may_not_take_a_name_that_is_in_use(declaration, name):
    def module(label):
        return kernel(f"{label}: .callprototype _ (); call %rd1, (), {label}; {declaration}")

    assert classify(module("prototype_9"), module(name)) == "different"


def test_labels_in_a_range_of_targets_keep_their_numbers():
    old = VALID["unusual-layout"]
    swapped = old.replace("W0:", "W:").replace("W1:", "W0:").replace("W:", "W1:")
    assert classify(old, swapped) == "different"
    assert classify(old, old.replace("END9", "END3")) == "renumbered"


def test_labels_are_followed_into_debug_sections():
    old = VALID["clang-debug"]
    assert classify(old, old.replace("$L__tmp", "$L__tmp9")) == "renumbered"
    assert classify(old, old.replace("__local_depot", "__local_depot9")) == "renumbered"
    assert classify(old, old.replace("$L__func_end0:", "$L__func_end9:")) == "different"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (A + B + TABLE, B + A + TABLE),
        (A + F + G, F + G + A),
        (".func f();\n" + A + G + F, A + ".func f();\n" + F + G),
        (function("f", indirect_call(0)) + A, A + function("f", indirect_call(8))),
        (
            function("f", ".shared .b8 x[4];\n.shared .b8 y[4];\n"),
            function("f", ".shared .b8 y[4];\n.shared .b8 x[4];\n"),
        ),
    ],
)
def test_valid_orders(old, new):
    old, new = (HEADER + text.replace(".func f();", ".visible .func f();") for text in (old, new))
    assert classify(old, new) == "reordered"
    assert jit_errors(new) == []


LATE = function("f", "\tbra a;\na:\n")
WITH_PERCENT = ".global .u32 %v;\n", function("f", "\tld.global.u32 %r1, [%v];\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (HEADER + A + B + TABLE, HEADER + A + TABLE + B),
        (HEADER + F + G, HEADER + G + F),
        (HEADER + ".visible .func f();\n" + F, HEADER + F + ".visible .func f();\n"),
        (HEADER + LATE + A, HEADER + A + LATE),
        (HEADER + "".join(WITH_PERCENT), HEADER + "".join(reversed(WITH_PERCENT))),
        (HEADER + A, HEADER.replace(".address", A + ".address")),
    ],
)
def test_invalid_orders(old, new):
    assert classify(old, new) == "different"
    assert jit_errors(old) == []
    assert jit_errors(new)


@pytest.mark.parametrize("prefix", ["@g", "@"])
def test_the_orders_in_which_llvm_writes_a_tables_globals(prefix):
    ir = (SAMPLES / "global-order.ll").read_text().replace("@g", prefix)
    ir = ir.replace("addrspace(1) global i32", "internal addrspace(1) global i32")
    reference = Baseline(compiled(ir))
    assert all(reference.classify(compiled(ir)) != "different" for _ in range(8))
    assert reference.classify(compiled(ir.replace("global i32 8", "global i32 9"))) == "different"


def test_unnamed_globals_are_numbered_in_the_order_that_they_are_written():
    def module(values, table, linkage=""):
        lines = [f"{linkage} .global .u32 __unnamed_{n} = {v};" for n, v in enumerate(values, 1)]
        names = ", ".join(f"__unnamed_{number}" for number in table)
        return kernel("", "\n".join([*lines, f".visible .global .u64 t[3] = {{{names}}};"]))

    old = module([10, 20, 30], [1, 2, 3])
    assert classify(old, module([30, 10, 20], [2, 3, 1])) == "reordered"
    assert classify(old, module([30, 10, 20], [1, 2, 3])) == "different"
    exported = module([10, 20, 30], [1, 2, 3], ".visible")
    assert classify(exported, module([30, 10, 20], [2, 3, 1], ".visible")) == "different"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("%r2, 1;", "%r2, 2;"),
        ("sm_70", "sm_75"),
        ("shade", "shade2"),
        ("\tret;\n", ""),
        ("\n}", "\n"),
        ("Back-End", "Back-Énd"),
        ("Back-End", "Back\0End"),
        ("\tret;", "\vret;"),
        ("\tret;", "\tret; // }\n}//"),
        ("64\n\n\t// .globl\tshade\n\n", "64"),
        (".version 6.0", ".version\n6.0"),
        ("\tst.param.b32 \t[param1+0], %r1;\n", ""),
        ("\tmov.u32 \t%r1, 0;", "//\tmov.u32 \t%r1, 0;"),
    ],
)
def test_anything_else_is_different(old, new):
    assert classify(SERIAL, RENUMBERED.replace(old, new)) == "different"


def test_strings_count_and_comments_do_not():
    old = VALID["unusual-layout"]
    assert classify(old, old.replace("a // b", "a // c")) == "different"
    assert classify(old, old.replace("Legal PTX", "PTX")) == "renumbered"


@pytest.mark.parametrize("saved", [SERIAL.replace("\n", "\r\n"), SERIAL + "\0", SERIAL.rstrip()])
def test_how_a_file_was_saved_does_not_count(saved):
    assert classify(SERIAL, saved) == "identical"
    assert classify(saved, RENUMBERED) == "renumbered"
    assert classify(saved, RACED) == "different"


@pytest.mark.parametrize("name", ["llvm9-serial", "llvm22-serial", "llvm23-serial", "nvcc"])
def test_what_is_judged_at_a_glance_is_judged_alike_by_parsing(name, monkeypatch):
    template = template_of(VALID[name])
    output = re.sub(r"(prototype_|callseq )(\d+)", lambda m: m[1] + m[2].rjust(3, "7"), VALID[name])
    assert template.fits(output) is True
    assert template.fits(output.replace("prototype_7", "prototype_8", 1)) is False
    assert template.fits(output.replace("prototype_7", "prototype_", 1)) is False
    assert template.fits(output.replace("prototype_7", "prototype_x", 1)) is None
    monkeypatch.setattr(baseline, "template_of", lambda text: None)
    parsing = Baseline(VALID[name])
    for place in range(len(output)):
        for character in "9x\N{SUPERSCRIPT TWO}":
            changed = output[:place] + character + output[place + 1 :]
            if (fits := template.fits(changed)) is not None:
                assert parsing.classify(changed) == ("renumbered" if fits else "different")
