"""Parses a function's body into instructions, resolving registers and branch targets by scope."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ptxstress.ptx import syntax
from ptxstress.ptx.grammar import INSTRUCTION
from ptxstress.ptx.lexical import NAMES
from ptxstress.ptx.reader import Item, Listing
from ptxstress.ptx.scopes import Bindings
from ptxstress.ptx.symbols import PtxSymbol, SymbolTable

_OPERAND = re.compile(r"(?:[^,\[{(]++|\[[^\]]*+\]?|\{[^}]*+\}?|\([^)]*+\)?)+")


@dataclass(frozen=True)
class Name:
    """An identifier in an operand."""

    text: str
    space: str | None
    """Its state space if the body declares it; None for parameters, globals and ``%tid``."""
    scope: int


@dataclass(frozen=True)
class Operand:
    """One operand, such as ``[%rd1+4]`` or ``{%r1, %r2}``."""

    text: str
    names: tuple[Name, ...]


@dataclass(frozen=True)
class PtxInstruction:
    offset: int
    guard: Name | None
    opcode: str
    modifiers: frozenset[str]
    operands: tuple[Operand, ...]


@dataclass(frozen=True)
class Body:
    """The instructions of a function, in order."""

    instructions: list[PtxInstruction]
    jumps: dict[int, list[int]]
    """For each branch's index, the indices of its targets. The end is ``len(instructions)``."""


def referents(bindings: Bindings) -> dict[int, PtxSymbol]:
    """Map the offset of each use of a label or ``.branchtargets`` list to its symbol."""
    kinds = ("label", "branchtargets")
    return {use: each for each in bindings.symbols if each.kind in kinds for use in each.uses}


def body_of(listing: Listing, item: Item, labels: Mapping[int, PtxSymbol]) -> Body | None:
    """The body of a function, or None if a branch in it goes to a place that is not known."""
    code = listing.code
    table = SymbolTable()
    instructions: list[PtxInstruction] = []
    places: dict[int, list[int]] = {}
    lists: dict[int, tuple[int, int]] = {}
    branches: dict[int, tuple[int, int]] = {}
    for kind, start, _, end in listing.unfolded(item):
        if kind == "open":
            table.enter(start)
        elif kind == "close":
            table.leave()
        elif kind == "variables":
            for variable in syntax.variables(code[start:end]):
                table.add(PtxSymbol(variable.name, "variable", start, table.scope, variable))
        elif kind == "label":
            places[start] = [len(instructions)]
        elif kind == "list" and "<" not in code[start:end]:
            lists[start] = (code.index(":", start), end)
        elif head := kind in ("instruction", "branch", "call") and INSTRUCTION.match(code, start):
            instruction = _instruction(head, code[head.end() : end - 1], table)
            if instruction.opcode in ("bra", "brx"):
                branches[len(instructions)] = (head.end(), end)
            instructions.append(instruction)

    def targets(start: int, end: int) -> list[int]:
        named = (labels.get(match.start()) for match in NAMES.finditer(code, start, end))
        return [index for label in named if label for index in places.get(label.offset, ())]

    places |= {start: targets(*span) for start, span in lists.items()}
    jumps = {index: targets(*span) for index, span in branches.items()}
    return Body(instructions, jumps) if all(jumps.values()) else None


def _instruction(head: re.Match[str], operands: str, table: SymbolTable) -> PtxInstruction:
    def name(text: str) -> Name:
        symbol = table.find(text)
        if symbol and symbol.variable:
            return Name(text, symbol.variable.space, symbol.scope)
        return Name(text, None, 0)

    opcode, *modifiers = (word.strip().partition("::")[0] for word in head["opcode"].split("."))
    return PtxInstruction(
        offset=head.start(),
        guard=name(head["guard"]) if head["guard"] else None,
        opcode=opcode,
        modifiers=frozenset(modifiers),
        operands=tuple(
            Operand(text.strip(), tuple(map(name, NAMES.findall(text))))
            for text in _OPERAND.findall(operands)
        ),
    )
