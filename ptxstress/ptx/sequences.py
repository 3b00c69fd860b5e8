"""Call sequences: the blocks in which compilers declare, fill and pass the arguments of one call.

Such blocks make up most of a module with many calls. A block's shape is its text with registers,
constants and the prototype's number masked. Shapes are few, so each is parsed only once. A block
with anything unusual in it, or any fault in its variables, is parsed in full instead.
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
_OPERANDS = re.compile(
    r"call\b(?<![\w$%.]call)[.\w]*+\s*+(?:\([^()]*+\)\s*+,\s*+)?([\w$%]++)\s*+"
    r"(?:,\s*+\([^()]*+\)\s*+)?(?:,\s*+([\w$%]++)\s*+)?;",
    re.ASCII,
)


@dataclass(frozen=True, eq=False)
class CallSequence:
    """What all blocks of one shape have in common."""

    variables: Mapping[str, PtxSymbol]
    """The arguments and return values of the call. Their offsets mean nothing."""
    call: syntax.PtxCall
    """The call. Its callee, prototype and offsets vary between blocks: use ``call_at``."""
    has_prototype: bool
    signature: syntax.Signature | None
    """The prototype's signature, if the block declares one."""

    def prototype_at(self, code: str, start: int) -> tuple[str, int]:
        """The name and the offset of the prototype that the block at ``start`` declares."""
        first = code.index("prototype_", start)
        return code[first : code.index(":", first)].rstrip(), first

    def call_at(self, code: str, start: int) -> tuple[syntax.PtxCall, int]:
        """The call in the block at ``start``, and its offset."""
        match = _OPERANDS.search(code, start)
        assert match is not None, "every shape has a call"
        returns, _, _, arguments, _, _ = self.call
        call = (returns, match[1], match.start(1), arguments, match[2], match.start(2))
        return syntax.PtxCall._make(call), match.start()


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
    call = signature = None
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
            is_first = call is None and shape.find("prototype_") == match.start(kind)
            fits = is_first and text.replace(" ", "").startswith(f"{_PROTOTYPE}:.callprototype")
            signature = syntax.prototype(text[text.index(".") :])
        elif kind == "call" and call is None:
            call = syntax.call(text, 0, len(text))
            fits = bool(call and _OPERANDS.fullmatch(text) and _is_local(call, declared))
        else:
            fits = kind is None
        if not fits:
            return None
    if call is None or len(_CALL.findall(shape)) != 1:
        return None
    passed = {name: declared[name] for name in (*call.returns, *call.arguments)}
    return CallSequence(passed, call, bool(prototypes), signature)


def _declare(variable: syntax.PtxVariable, declared: dict[str, PtxSymbol]) -> bool:
    """Add a variable to ``declared``; False if it is a duplicate or needs the full parser."""
    name = variable.name
    is_plain = (
        variable.space in ("param", "reg") and variable.count is None and not variable.initialiser
    )
    if not is_plain or name in declared or name.startswith("%") or "prototype_" in name:
        return False
    declared[name] = PtxSymbol(name, "variable", 0, 1, variable)
    return True


def _is_local(call: syntax.PtxCall, declared: dict[str, PtxSymbol]) -> bool:
    """Whether the block declares the operands of the call, and neither callee nor prototype."""
    if call.callee in declared or call.prototype in declared:
        return False
    return declared.keys() >= {*call.returns, *call.arguments}
