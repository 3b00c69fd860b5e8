import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptxstress.capture.naming import file_name

KERNEL = """@"_cudapy_smem_1" = addrspace(3) global i32 undef
declare i32 @"__nv_abs"(i32)
define void @"_ZN6cudapy8__main__5saxpyB2v1B4cw51Ef"(i32 %"a", i32 %"b")
{
B0:
  br label %"B12"
B12:
  %"sum.3" = call i32 @"__nv_abs"(i32 %"a")
  store i32 7, i32 addrspace(3)* @"_cudapy_smem_1"
  ret void
}
"""


def named(symbol):
    return file_name(f'define void @"{symbol}"()\n{{\n  ret void\n}}\n')


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_ZN6cudapy8__main__5saxpyB2v1B4cw51Ef", "saxpy"),
        ("_ZN3app4make12_3clocals_3e6blur3dB3v12Ef", "blur3d"),
        ("_ZN8__main__12_3clambda_3eB2v1Ei", "lambda"),
        ("_Z4stepi", "step"),
        ("c_abi_name", "c_abi_name"),
    ],
)
def test_the_name_is_the_python_functions(symbol, name):
    assert re.fullmatch(rf"{name}-[0-9a-f]{{10}}\.ll", named(symbol))


@given(st.text(st.characters(max_codepoint=255, exclude_characters='"\n'), max_size=300))
def test_any_symbol_gives_a_safe_name(symbol):
    assert re.fullmatch(r"\w{1,64}-[0-9a-f]{10}\.ll", named(symbol), re.ASCII)


def test_the_kernel_is_preferred_to_an_earlier_function():
    module = (
        'define void @"helper"()\n{\n  ret void\n}\ndefine void @"main"()\n{\n  ret void\n}\n'
        "!nvvm.annotations = !{ !0 }\n"
        '!0 = !{ void ()* @"main", !"kernel", i32 1 }\n'
    )
    assert file_name(module).startswith("main-")


@pytest.mark.parametrize(
    ("old", "new"), [("B2v1", "B3v17"), ("smem_1", "smem_9"), ("B12", "B340"), ("sum.3", "sum.8")]
)
def test_counters_do_not_change_the_name(old, new):
    assert file_name(KERNEL.replace(old, new)) == file_name(KERNEL)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("i32 7", "i32 8"),
        ("__nv_abs", "__nv_clz"),
        ('(i32 %"a")', '(i32 %"b")'),
        ('label %"B12"', 'label %"B0"'),
        ("saxpy", "daxpy"),
    ],
)
def test_other_code_changes_the_name(old, new):
    assert file_name(KERNEL.replace(old, new)) != file_name(KERNEL)
