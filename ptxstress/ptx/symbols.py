"""Symbols, and the table of those in scope at one point of a module."""

from dataclasses import dataclass, field
from typing import Literal

from ptxstress.ptx.lexical import stem
from ptxstress.ptx.syntax import PtxVariable, Signature

SymbolKind = Literal[
    "variable", "function", "kernel", "label", "callprototype", "calltargets", "branchtargets"
]


@dataclass(eq=False, slots=True)
class PtxSymbol:
    """One declared name, or one range of names such as ``%r<5>``."""

    name: str
    kind: SymbolKind
    offset: int
    scope: int
    """The offset of the ``{`` of its block; 0 at the top level."""
    variable: PtxVariable | None = None
    signature: Signature | None = None
    """The signature of a function or prototype. For ``calltargets``, the first target's."""
    is_defined: bool = True
    """False while the name has only been declared, as with ``.extern``."""
    uses: list[int] = field(default_factory=list)
    """The offsets of its other mentions, except those of ``%`` registers as data."""
    linkage: frozenset[str] = frozenset()
    """Which of ``visible``, ``extern``, ``weak`` and ``common`` its declarations state."""

    @property
    def count(self) -> int | None:
        """How many names a range declares; None for a single name."""
        return self.variable.count if self.variable else None


class SymbolTable:
    """Nested scopes. Entering, leaving and looking up take constant time at any depth."""

    def __init__(self) -> None:
        self.scope = 0
        self._names: dict[str, list[PtxSymbol]] = {}
        self._ranges: dict[str, list[PtxSymbol]] = {}
        self._declared: list[list[PtxSymbol]] = []
        self._outer: list[tuple[int, list[list[PtxSymbol]]]] = []

    def enter(self, offset: int) -> None:
        """Open the block whose ``{`` lies at ``offset``."""
        self._outer.append((self.scope, self._declared))
        self.scope, self._declared = offset, []

    def leave(self) -> None:
        """Close the innermost block and forget what it declared."""
        for stack in self._declared:
            stack.pop()
        self.scope, self._declared = self._outer.pop()

    def add(self, symbol: PtxSymbol) -> PtxSymbol | None:
        """Declare ``symbol``. If its scope already has the name, return that symbol instead."""
        is_range = symbol.count is not None
        stack = (self._ranges if is_range else self._names).setdefault(symbol.name, [])
        if not symbol.scope:
            if stack and not stack[0].scope:
                return stack[0]
            stack.insert(0, symbol)
            return None
        rival = (stack[-1] if stack else None) if is_range else self.find(symbol.name)
        if rival and rival.scope == symbol.scope:
            return rival
        stack.append(symbol)
        self._declared.append(stack)
        return None

    def find(self, name: str) -> PtxSymbol | None:
        """The innermost symbol that declares ``name``."""
        stack = self._names.get(name)
        single = stack[-1] if stack else None
        prefix = stem(name)
        ranges = self._ranges.get(prefix)
        if ranges and 0 < len(name) - len(prefix) < 20:
            index = int(name[len(prefix) :])
            for symbol in reversed(ranges):
                if single and single.scope >= symbol.scope:
                    break
                if index < (symbol.count or 0):
                    return symbol
        return single
