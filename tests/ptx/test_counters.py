"""Numbers in generated names that go up from one compile to the next."""

import pytest

from ptxstress.ptx import counters
from ptxstress.ptx.baseline import Baseline
from tests.support.jit_cases import GOOD


def ptx(name, value=0):
    return (
        ".version 6.0\n.target sm_70\n.address_size 64\n"
        f".visible .entry {name}()\n{{\n.reg .b32 r;\nmov.u32 r, {value};\nret;\n}}\n"
    )


@pytest.mark.parametrize(
    ("series", "later", "another"),
    [
        (
            ["_ZN4mainB2v1B4cw51E", "_ZN4mainB2v2B4cw51E", "_ZN4mainB2v7B4cw51E"],
            "_ZN4mainB4v130B4cw51E",
            "_ZN4mainB2v1B4cw52E",
        ),
        (["tile4_smem", "tile4_smem_1", "tile4_smem_2"], "tile4_smem_31", "tile8_smem_1"),
        (["_ZN1kE4smem", "_ZN1kE6smem_1", "_ZN1kE6smem_2"], "_ZN1kE7smem_10", "_ZN1jE4smem"),
        (["blur3_f__1", "blur3_f__4", "blur3_f__9"], "blur3_f__100", "blur5_f__1"),
        (["matmul_128", "matmul_128_1", "matmul_128_2"], "matmul_128_31", "matmul_64_3"),
        (["relu_f32_1", "relu_f32_2", "relu_f32_3"], "relu_f32_40", "relu_f16_4"),
        (["_Z8conv2d_1Pf", "_Z8conv2d_2Pf", "_Z8conv2d_3Pf"], "_Z9conv2d_10Pf", "_Z8conv3d_1Pf"),
        (["tile4_ab1", "tile4_ab2", "tile4_ab3"], "tile4_ab10", "tile8_ab1"),
    ],
)
def test_a_counter_is_covered_however_far_it_goes_and_no_other_number_is(series, later, another):
    baseline = Baseline(ptx(series[0]), tuple(counters.of([*map(ptx, series)], ())))
    assert baseline.classify(ptx(later)) == "renumbered"
    assert baseline.classify(ptx(another)) == "different"


@pytest.mark.parametrize(
    "outputs",
    [
        [ptx("k_3"), ptx("k_1"), ptx("k_2")],
        [ptx("k_1"), ptx("k_2"), ptx("k_2")],
        [ptx("k_1", 1), ptx("k_2", 2), ptx("k_3", 3)],
        [ptx("a"), ptx("b"), ptx("c")],
        [ptx("k"), ptx("k"), ptx("k")],
    ],
    ids=["falls", "stands still", "the code differs too", "no number", "no change"],
)
def test_anything_else_is_no_counter(outputs):
    assert counters.of(outputs, ()) == []


def test_a_pattern_spares_the_names_that_never_counted():
    def calling(kernel, callee):
        text = ptx(kernel).replace("ret;", f"call.uni {callee}, ();\nret;")
        return text.replace(".visible", f".extern .func {callee}();\n.visible")

    outputs = [calling(f"k_{n}", "block_32") for n in (1, 2, 3)]
    [pattern] = counters.of(outputs, ())
    steady = counters.steady_names([outputs, [ptx("k_32")] * 3], (pattern,))
    baseline = Baseline(outputs[0], (counters.sparing(pattern, steady),))
    assert baseline.classify(calling("k_32", "block_32")) == "renumbered"
    assert baseline.classify(calling("k_4", "block_64")) == "different"


@pytest.mark.parametrize("counter", ["block_32_v{}", "block_32_v1{}"])
def test_a_pattern_spares_a_steady_number_in_a_name_that_counts(counter):
    modules = [[ptx(name.format(n)) for n in (1, 2, 3)] for name in ("k_1{}", counter)]
    found = tuple(pattern for outputs in modules for pattern in counters.of(outputs, ()))
    patterns = tuple(counters.sparing(p, counters.steady_names(modules, found)) for p in found)
    kernel, block = (Baseline(outputs[0], patterns) for outputs in modules)
    assert kernel.classify(ptx("k_1")) == block.classify(ptx("block_32_v40")) == "renumbered"
    assert block.classify(ptx("block_64_v4")) == "different"


def test_a_parameter_that_takes_the_name_of_a_calls_argument_is_no_mere_renaming():
    assert "shade_param_1" in GOOD
    assert Baseline(GOOD).classify(GOOD.replace("shade_param_1", "other")) == "renumbered"
    assert Baseline(GOOD).classify(GOOD.replace("shade_param_1", "param1")) == "different"


@pytest.mark.parametrize("name", ["$", "function_name", "inlined_at", "__cuda_sm20_div_s64"])
@pytest.mark.parametrize("declaration", ["bra {0};\n{0}:", ".local .u32 {0};\nld.u32 r, [{0}];"])
def test_a_name_that_ptxas_refuses_is_no_mere_renaming(name, declaration):
    old, fine, new = (
        ptx("k").replace("ret;", f"{declaration.format(each)}\nret;") for each in ("a", "b", name)
    )
    assert [Baseline(old).classify(text) for text in (fine, new)] == ["renumbered", "different"]
