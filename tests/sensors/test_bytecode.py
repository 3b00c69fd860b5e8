"""The tables for Python's code. An operand's wrong slot would be a wild pointer in the agent."""

import argparse
import asyncio.base_events
import dis
import inspect
import itertools
import typing
from pathlib import Path
from types import CodeType

import pytest

from ptxstress.sensors.python import bytecode
from ptxstress.sensors.python.wire import Action


def nested(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


@pytest.mark.parametrize("module", [argparse, asyncio.base_events, typing])
def test_every_operand_of_a_real_module_lies_in_its_frame(module):
    source = Path(inspect.getsourcefile(module)).read_text()
    for code in nested(compile(source, "module.py", "exec")):
        first, listing = len(bytecode.variables(code)), dis.Bytecode(code)
        depths = bytecode.depths_of(instructions := list(listing), listing)
        assert all(0 <= depth <= code.co_stacksize + 1 for depth in depths.values()), code
        for each, after in itertools.pairwise(instructions):
            if each.opname == "RETURN_VALUE" and each.offset in depths:
                assert depths[each.offset] == 1, (code, after)
        for offset, entry in bytecode.entries(code).items():
            if entry.action in (Action.GET_CELL, Action.SET_CELL):
                assert entry.slot < first
            elif entry.count_:
                assert first <= entry.slot <= first + depths[offset] - entry.count_, (code, entry)


@pytest.mark.parametrize(
    ("statement", "actions"),
    [
        ("a.b = c", [Action.SET_ATTRIBUTE]),
        ("a[b] = c.d", [Action.GET_ATTRIBUTE, Action.SET_ITEM]),
        ("a += b[c]", [Action.GET_ITEM, Action.CHANGE]),
        ("a = b in c", [Action.FIND_ITEM]),
        ("a = len(b)", [Action.GET_BUILTIN, Action.INVOKE]),
        ("a = elsewhere(*b)", [Action.GET_GLOBAL, Action.INVOKE_SPREAD]),
        ("a = b.__dict__", [Action.GET_NAMESPACE]),
        ("a = b", []),
    ],
)
def test_a_statement_has_its_actions(statement, actions):
    [_, code] = nested(compile(f"def f(a, b, c):\n    {statement}", "module.py", "exec"))
    assert [entry.action for entry in bytecode.entries(code).values()] == actions
