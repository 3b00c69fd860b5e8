"""For each instruction of a code object: what it does to objects, and where its operands lie.

A frame holds the variables and then the stack. The depth of the stack at an instruction is the same
on every path to it, so an operand's slot is known before the code runs.
"""

import builtins
import dis
import sys
from types import CodeType
from typing import NamedTuple

from ptxstress.sensors.python.wire import Action

_ENDS = frozenset(
    {
        "RETURN_VALUE",
        "RETURN_CONST",
        "RAISE_VARARGS",
        "RERAISE",
        "JUMP_FORWARD",
        "JUMP_BACKWARD",
        "JUMP_BACKWARD_NO_INTERRUPT",
    }
)
_ITERATOR_SLOTS = 1 + dis.stack_effect(
    *[dis.opmap["GET_ITER"], 0][: 1 + (sys.version_info > (3, 15))]
)
_EXIT_SLOTS = 2 if "LOAD_SPECIAL" in dis.opmap else 1

_ON_THE_STACK: dict[str, tuple[Action, int, int]] = {
    "BINARY_SUBSCR": (Action.GET_ITEM, 2, 2),
    "CONTAINS_OP": (Action.FIND_ITEM, 2, 2),
    "STORE_SUBSCR": (Action.SET_ITEM, 2, 2),
    "DELETE_SUBSCR": (Action.SET_ITEM, 2, 2),
    "BINARY_SLICE": (Action.USE, 3, 1),
    "STORE_SLICE": (Action.CHANGE, 3, 1),
    "FOR_ITER": (Action.USE, _ITERATOR_SLOTS, 1),
    "MATCH_CLASS": (Action.MATCH, 3, 1),
    "BEFORE_WITH": (Action.ENTER, 1, 1),
    "WITH_EXCEPT_START": (Action.INVOKE, 3 + _EXIT_SLOTS, _EXIT_SLOTS),
    **dict.fromkeys(("COMPARE_OP", "FORMAT_WITH_SPEC"), (Action.INSPECT, 2, 2)),
    **dict.fromkeys(("FORMAT_SIMPLE", "CONVERT_VALUE"), (Action.INSPECT, 1, 1)),
    **dict.fromkeys(("MATCH_KEYS", "SEND"), (Action.USE, 2, 2)),
    **dict.fromkeys(
        (
            *("GET_ITER", "GET_YIELD_FROM_ITER", "GET_LEN", "UNPACK_SEQUENCE", "UNPACK_EX"),
            *("LIST_EXTEND", "SET_UPDATE", "DICT_UPDATE", "DICT_MERGE", "TO_BOOL", "UNARY_NOT"),
        ),
        (Action.USE, 1, 1),
    ),
}
"""The action, how far below the top of the stack its first operand is, and how many it has."""
_OPERATORS = {"[]": Action.GET_ITEM, "%": Action.INSPECT, "%=": Action.INSPECT}


class Entry(NamedTuple):
    action: Action
    count_: int = 0
    slot: int = 0
    key: int = 0
    """For a read, the hash of the name. For a write, its index. For a loop, how many locals."""


def key_of(name: object) -> int:
    return hash(name) % (1 << 32)


def variables(code: CodeType) -> list[str]:
    """The names of a frame's variables, in the order of their slots."""
    return [*dict.fromkeys([*code.co_varnames, *code.co_cellvars]), *code.co_freevars]


def entries(code: CodeType) -> dict[int, Entry]:
    """The entry for each relevant instruction, by the offset that the trace function will see."""
    bytecode, first_slot = dis.Bytecode(code), len(variables(code))
    instructions = list(bytecode)
    depths, found, start = depths_of(instructions, bytecode), {}, 0
    previous = ""
    for each in instructions:
        # Python 3.11 traces an instruction only at its first EXTENDED_ARG prefix.
        if previous != "EXTENDED_ARG" or sys.version_info >= (3, 12):
            start = each.offset
        previous = each.opname
        if each.offset in depths and (entry := _entry(code, each, first_slot, depths[each.offset])):
            found[start] = entry
    return found


def depths_of(instructions: list[dis.Instruction], bytecode: dis.Bytecode) -> dict[int, int]:
    """The depth of the stack before each instruction that can be reached, by its offset."""
    indices = {each.offset: index for index, each in enumerate(instructions)}
    handlers = bytecode.exception_entries  # type: ignore[attr-defined]
    waiting = [*((each.target, each.depth + 1 + each.lasti) for each in handlers), (0, 0)]
    depths: dict[int, int] = {}
    while waiting:
        offset, depth = waiting.pop()
        for index in range(indices[offset], len(instructions)):
            if (each := instructions[index]).offset in depths:
                break
            depths[each.offset] = depth
            if each.opcode in dis.hasjrel and each.opname != "END_ASYNC_FOR":
                waiting.append((each.argval, depth + _effect(each, jump=True)))
            if each.opname in _ENDS:
                break
            depth += _effect(each, jump=False)
    return depths


def _effect(each: dis.Instruction, jump: bool) -> int:
    if each.opname == "RETURN_GENERATOR":  # pushes the first value sent to the generator
        return 1
    if "PRECALL" in dis.opmap and each.opname in ("PRECALL", "CALL"):  # only CALL really pops
        return -1 - (each.arg or 0) if each.opname == "CALL" else 0
    return dis.stack_effect(each.opcode, each.arg, jump=jump)


def _entry(code: CodeType, each: dis.Instruction, first_slot: int, depth: int) -> Entry | None:
    name, top, argument = each.opname, first_slot + depth, each.arg or 0
    if name in _ON_THE_STACK:
        action, below, count = _ON_THE_STACK[name]
        return Entry(action, count, top - below)
    match name:
        case "LOAD_GLOBAL" | "LOAD_NAME" | "LOAD_FROM_DICT_OR_GLOBALS":
            action = Action.GET_BUILTIN if hasattr(builtins, each.argval) else Action.GET_GLOBAL
            return Entry(action, key=key_of(each.argval))
        case "STORE_NAME" | "DELETE_NAME":
            return Entry(Action.SET_NAME, key=argument) if is_a_module(code) else None
        case "STORE_GLOBAL" | "DELETE_GLOBAL":
            return Entry(Action.SET_GLOBAL, key=argument)
        case "LOAD_ATTR" if each.argval == "__dict__":
            return Entry(Action.GET_NAMESPACE, 1, top - 1)
        case "LOAD_ATTR" | "LOAD_METHOD" | "LOAD_SUPER_ATTR" | "IMPORT_FROM":
            return Entry(Action.GET_ATTRIBUTE, 1, top - 1, key_of(each.argval))
        case "STORE_ATTR" if each.argval == "__dict__":
            return Entry(Action.SET_NAMESPACE, 2, top - 2)
        case "STORE_ATTR" | "DELETE_ATTR":
            return Entry(Action.SET_ATTRIBUTE, 1, top - 1, argument)
        case "LOAD_DEREF" | "LOAD_CLASSDEREF" | "LOAD_FROM_DICT_OR_DEREF":
            return Entry(Action.GET_CELL, 1, argument)
        case "STORE_DEREF" | "DELETE_DEREF":
            return Entry(Action.SET_CELL, 1, argument, argument)
        case "IMPORT_NAME":
            return Entry(Action.IMPORT, 2, top - 2, code.co_names.index(each.argval))
        case "BINARY_OP":
            action = Action.CHANGE if each.argrepr.endswith("=") else Action.USE
            return Entry(_OPERATORS.get(each.argrepr, action), 2, top - 2)
        case "CALL" | "CALL_KW" | "CALL_FUNCTION_EX" | "FORMAT_VALUE":
            count = 1 - _effect(each, jump=False)
            spread = {"CALL_FUNCTION_EX": Action.INVOKE_SPREAD, "FORMAT_VALUE": Action.INSPECT}
            return Entry(spread.get(name, Action.INVOKE), min(count, 255), top - count)
    tests = "_IF_TRUE" in name or "_IF_FALSE" in name
    if "JUMP_BACKWARD" in name and "NO_INTERRUPT" not in name:
        return Entry(Action.LOOP, tests, top - tests, first_slot)
    return Entry(Action.USE, 1, top - 1) if tests else None


def is_a_module(code: CodeType) -> bool:
    return code.co_name == "<module>"
