import re
from itertools import permutations

from llvmlite import binding

from ptxstress.capture.linking import link


def module(name, *callees, value=0):
    """A module as Numba prints it, whose local names are the same as every other's."""
    declarations = "\n".join(f'declare i32 @"{callee}"()' for callee in callees)
    calls = "\n".join(f'  call i32 @"{callee}"()' for callee in callees)
    return f"""; ModuleID = "{name}"
target triple = "nvptx64-nvidia-cuda"
{declarations}
@"table" = internal constant i32 {value}
@".bytes.-1" = internal constant [13 x i8] c"!1 @table ; }}"
declare i32 @"shared_import"()
define i32 @"{name}"()
{{
entry:
{calls}
  %"v" = load i32, i32* @"table", !range !1
  ret i32 %"v"
}}
!nvvmir.version = !{{ !0 }}
!0 = !{{ i32 2, i32 0 }}
!1 = !{{ i32 0, i32 {value + 1} }}
"""


def parsed(text):
    result = binding.parse_assembly(text)
    result.verify()
    return result


def test_declarations_give_way_to_definitions():
    linked = parsed(link([module("kernel", "helper"), module("helper")]))
    assert {function.name: function.is_declaration for function in linked.functions} == {
        "kernel": False,
        "helper": False,
        "shared_import": True,
    }


def test_each_function_keeps_its_own_constants_and_metadata():
    text = link([module("kernel", "helper", value=10), module("helper", value=20)])
    linked = parsed(text)
    tables = {table.name: str(table) for table in linked.global_variables}
    assert "i32 10" in tables["table"]
    assert "i32 20" in tables["table_1"]
    assert "@table_1, " in str(linked.get_function("helper"))
    ranges = dict(re.findall(r'@"(table\w*)", !range (!\d+)', text))
    assert f"{ranges['table']} = !{{ i32 0, i32 11 }}" in text
    assert f"{ranges['table_1']} = !{{ i32 0, i32 21 }}" in text


def test_strings_are_untouched_and_local_names_are_fit_for_ptx():
    text = link([module("kernel", "helper"), module("helper")])
    assert text.count('c"!1 @table ; }"') == 2
    assert not [table for table in parsed(text).global_variables if "-" in table.name]


def test_the_version_is_stated_once():
    text = link([module("kernel", "helper"), module("helper")])
    assert [line for line in text.splitlines() if "nvvmir" in line] == ["!nvvmir.version = !{ !1 }"]


def test_order_and_repetition_of_modules_do_not_matter():
    others = [module("a", "c"), module("b", "c"), module("c"), module("c")]
    texts = {link([module("kernel", "a", "b"), *order]) for order in permutations(others)}
    assert len(texts) == 1
    parsed(texts.pop())
