"""Call sequences: the blocks in which compilers declare, fill and pass the arguments of one call.

They make up most of a module with many calls, and come in a few shapes that differ only in
registers, constants and the prototype's number. So each shape is read once. A block with anything
unusual in it, or anything wrong with its variables, is no sequence and is read in full.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from ptxstress.ptx import syntax
from ptxstress.ptx.grammar import STATEMENT
from ptxstress.ptx.lexical import PLAIN_NAMES
from ptxstress.ptx.symbols import PtxSymbol

_BLOCK = re.compile(r"\{[^{}]*+(?:\{[^{};]*+\}[^{}]*+)*\}")
_LONGEST = 4096
_REGISTER = re.compile(r"%[A-Za-z0-9_$]++")
_CONSTANT = re.compile(r"\], -?[0-9][A-Za-z0-9]*+;")
_PROTOTYPE_NUMBER = re.compile(r"ype_(?<=prototype_)[0-9]++")
_PROTOTYPE = "prototype_0"
_CALL = re.compile(r"call\b(?<![\w$%.]call)[^;]*+;", re.ASCII)


@dataclass(frozen=True)
class CallSequence:
    """What all blocks of one shape have in common."""

    variables: Mapping[str, PtxSymbol]
    """The arguments and return values of the call. Their offsets mean nothing."""
    has_prototype: bool

    def prototype_span(self, code: str, start: int) -> tuple[int, int]:
        """Where the block at ``start`` declares its prototype, if it has one."""
        first = code.index("prototype_", start)
        return first, code.index(";", first) + 1

    def call_span(self, code: str, start: int) -> tuple[int, int]:
        """Where the block at ``start`` has its call."""
        match = _CALL.search(code, start)
        assert match is not None, "every shape has a call"
        return match.span()


def sequence_at(code: str, start: int) -> tuple[CallSequence, int] | None:
    """The sequence whose ``{`` lies at ``start``, and its end; None for any other block."""
    block = _BLOCK.match(code, start, start + _LONGEST)
    if block is None or "call" not in block[0]:
        return None
    shape = _PROTOTYPE_NUMBER.sub("ype_0", _CONSTANT.sub("], 0;", _REGISTER.sub("%r", block[0])))
    sequence = _read(shape[1:-1])
    return (sequence, block.end()) if sequence else None


@lru_cache(maxsize=1024)
def _read(shape: str) -> CallSequence | None:
    declared: dict[str, PtxSymbol] = {}
    passed = None
    prototypes = 0
    for match in STATEMENT.finditer(shape):
        kind = match.lastgroup
        text = match[kind] if kind else ""
        if kind == "variables":
            fits = all(_declare(variable, declared) for variable in syntax.variables(text))
        elif text.startswith("@"):
            fits = False
        elif kind == "instruction":
            fits = declared.keys() >= set(PLAIN_NAMES.findall(match["operands"]))
        elif kind == "list":
            prototypes += 1
            is_first = passed is None and shape.find("prototype_") == match.start(kind)
            fits = is_first and text.replace(" ", "").startswith(f"{_PROTOTYPE}:.callprototype")
        elif kind == "call" and passed is None:
            passed = _passed(text, declared)
            fits = passed is not None
        else:
            fits = kind is None
        if not fits:
            return None
    if passed is None or len(_CALL.findall(shape)) != 1:
        return None
    return CallSequence(passed, has_prototype=bool(prototypes))


def _declare(variable: syntax.PtxVariable, declared: dict[str, PtxSymbol]) -> bool:
    """Note a variable; False if it is a duplicate, or its name or form needs the full rules."""
    name = variable.name
    is_plain = (
        variable.space in ("param", "reg") and variable.count is None and not variable.initialiser
    )
    if not is_plain or name in declared or name.startswith("%") or "prototype_" in name:
        return False
    declared[name] = PtxSymbol(name, "variable", 0, 1, variable)
    return True


def _passed(text: str, declared: dict[str, PtxSymbol]) -> dict[str, PtxSymbol] | None:
    """The operands of a call, if the block declares these and neither callee nor prototype."""
    call = syntax.call(text, 0, len(text))
    if call is None or call.callee in declared or call.prototype in declared:
        return None
    operands = (*call.returns, *call.arguments)
    if not declared.keys() >= set(operands):
        return None
    return {name: declared[name] for name in operands}
