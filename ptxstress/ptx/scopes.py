"""Binds each name to its declaration, by the rules that ptxas follows.

A name refers to the innermost declaration before it. If there is none, a branch target may refer to
a later label in the same block or an enclosing one. Registers named with a ``%`` are looked up only
in calls.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ptxstress.ptx import syntax
from ptxstress.ptx.collector import collector_paused
from ptxstress.ptx.grammar import INSTRUCTION
from ptxstress.ptx.lexical import NAME, NAMES, PLAIN_NAMES, PREDEFINED
from ptxstress.ptx.reader import Defect, Item, Listing, read
from ptxstress.ptx.sequences import CallSequence
from ptxstress.ptx.symbols import PtxSymbol, SymbolKind, SymbolTable

_INITIAL_NAMES = re.compile(rf"{NAMES.pattern}(?!\s*+\()")
_TARGETS = re.compile(rf"{NAMES.pattern}(?!\s*+<)")
_NAMED_GUARD = re.compile(rf"@\s*+!?\s*+(?!%)({NAME})")
_LINKAGES = frozenset({"visible", "extern", "weak", "common"})
_LIST_KINDS: dict[str, SymbolKind] = {
    ".callp": "callprototype",
    ".callt": "calltargets",
    ".branc": "branchtargets",
}


class BoundCall(NamedTuple):
    """A call, and what each name in it means there."""

    offset: int
    call: syntax.PtxCall
    symbols: Mapping[str, PtxSymbol]
    sequence: CallSequence | None
    """The shape of the call's block, if known. Calls of one shape pass the same variables."""


@dataclass(frozen=True, eq=False)
class Bindings:
    """What the names of a module mean. Incomplete if the listing has a defect."""

    listing: Listing
    symbols: Sequence[PtxSymbol]
    """Every declared symbol, except the variables of call sequences."""
    calls: Sequence[BoundCall]
    redeclarations: Sequence[tuple[PtxSymbol, PtxSymbol]]
    """The first declaration of a function, with each later one."""
    defects: Sequence[Defect]
    """Names that are unknown or defined twice, in the order of the text."""


@lru_cache(maxsize=2)
@collector_paused()
def resolve(text: str) -> Bindings:
    """Read ``text`` and bind its names. The last two results are kept, and must not be changed."""
    return _Resolver(read(text)).run()


class _Resolver:
    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._code = listing.code
        self._table = SymbolTable()
        self._symbols: list[PtxSymbol] = []
        self._calls: list[BoundCall] = []
        self._redeclarations: list[tuple[PtxSymbol, PtxSymbol]] = []
        self._defects: list[Defect] = []
        self._forward: dict[str, list[int]] = {}
        self._promised: list[PtxSymbol] = []
        self._aliases: set[PtxSymbol] = set()
        self._handlers: dict[str, Callable[[int, int], object]] = {
            "variables": self._variables,
            "label": self._label,
            "branch": self._branch,
            "list": self._list,
            "call": self._call,
            "sequence": self._sequence,
            "function": self._function,
            "alias": self._alias,
            "open": lambda start, _: self._table.enter(start),
            "close": lambda *_: self._table.leave(),
        }

    def run(self) -> Bindings:
        for item in self._listing.items:
            self._item(item)
        for symbol in self._promised:
            if not symbol.is_defined and symbol not in self._aliases:
                message = f"Unresolved extern function '{symbol.name}'"
                self._defects.append(Defect(symbol.offset, "unknown-symbol", message, symbol.name))
        self._defects.sort(key=lambda defect: defect.offset)
        return Bindings(
            self._listing, self._symbols, self._calls, self._redeclarations, self._defects
        )

    def _item(self, item: Item) -> None:
        code, statements = self._code, item.statements
        if item.has_body:
            signature = self._function(item.start, statements[0][3], has_body=True)
            self._table.enter(statements[1][1])
            for variable in (*signature.returns, *signature.parameters):
                self._declare_variable(variable, item.start)
            statements = statements[2:]
        for kind, start, operands, end in statements:
            if kind == "instruction":
                if code[start] == "@":
                    self._guard(start)
                for match in PLAIN_NAMES.finditer(code, operands, end):
                    self._use(match[0], match.start())
            elif handler := self._handlers.get(kind):
                handler(start, end)
        for name, offsets in self._forward.items():
            for offset in offsets:
                self._unknown(name, offset)
        self._forward.clear()

    def _variables(self, start: int, end: int) -> None:
        for variable in syntax.variables(self._code[start:end]):
            # Some releases let an initialiser name its own variable, so leave that to the JIT.
            self._declare_variable(variable, start + variable.position)
            if variable.initialiser:
                first, last = variable.initialiser
                for match in _INITIAL_NAMES.finditer(self._code, start + first, start + last):
                    self._use(match[0], match.start())

    def _declare_variable(self, variable: syntax.PtxVariable, offset: int) -> None:
        symbol = PtxSymbol(variable.name, "variable", offset, self._table.scope, variable)
        symbol.is_defined = "extern" not in variable.qualifiers
        symbol.linkage = _LINKAGES.intersection(variable.qualifiers)
        self._declare(symbol, "variable")

    def _function(self, start: int, end: int, has_body: bool = False) -> syntax.Signature:
        header = syntax.header(self._code[start:end])
        kind: SymbolKind = "kernel" if header.is_kernel else "function"
        symbol = PtxSymbol(header.name, kind, start + header.position, 0, None, header.signature)
        symbol.is_defined = has_body
        symbol.linkage = _LINKAGES.intersection(header.linkage.replace(".", " ").split())
        is_new = self._declare(symbol, "function")
        if is_new and symbol.linkage.isdisjoint({"extern", "weak"}):
            self._promised.append(symbol)
        return header.signature

    def _alias(self, start: int, end: int) -> None:
        for match in NAMES.finditer(self._code, start, end):
            symbol = self._use(match[0], match.start())
            if symbol and self._code.find(",", match.end(), end) >= 0:
                self._aliases.add(symbol)

    def _label(self, start: int, end: int) -> None:
        symbol = PtxSymbol(self._code[start : end - 1].rstrip(), "label", start, self._table.scope)
        if self._declare(symbol, "label"):
            waiting = self._forward.get(symbol.name)
            while waiting and waiting[-1] > symbol.scope:
                symbol.uses.append(waiting.pop())

    def _guard(self, start: int) -> None:
        if guard := _NAMED_GUARD.match(self._code, start):
            self._use(guard[1], guard.start(1))

    def _branch(self, start: int, end: int) -> None:
        self._guard(start)
        if opcode := INSTRUCTION.match(self._code, start):
            self._jump(self._code[opcode.end() : end - 1].rstrip(), opcode.end())

    def _list(self, start: int, end: int) -> None:
        code = self._code
        dot = code.index(".", start)
        name = code[start : code.index(":", start)].rstrip()
        symbol = PtxSymbol(name, _LIST_KINDS[code[dot : dot + 6]], start, self._table.scope)
        if symbol.kind == "callprototype":
            symbol.signature = syntax.prototype(code[dot:end])
        else:
            for match in _TARGETS.finditer(code, dot, end):
                if symbol.kind == "branchtargets":
                    self._jump(match[0], match.start())
                elif target := self._use(match[0], match.start()):
                    symbol.signature = symbol.signature or target.signature
        self._declare(symbol, "label")

    def _sequence(self, start: int, _: int) -> None:
        """Bind a call sequence. It needs no scope, as only its own call can use its names."""
        sequence = self._listing.sequences[start]
        symbols = dict(sequence.variables)
        if sequence.has_prototype:
            name, offset = sequence.prototype_at(self._code, start)
            symbols[name] = PtxSymbol(
                name, "callprototype", offset, start, None, sequence.signature
            )
            self._symbols.append(symbols[name])
        call, offset = sequence.call_at(self._code, start)
        self._bind(offset, call, symbols, sequence)

    def _call(self, start: int, end: int) -> None:
        self._guard(start)
        call = syntax.call(self._code, start, end)
        opcode = INSTRUCTION.match(self._code, start)
        if call is None or opcode is None:
            return
        symbols = {}
        for match in NAMES.finditer(self._code, opcode.end(), end):
            name, offset = match[0], match.start()
            if offset not in (call.callee_offset, call.prototype_offset):
                symbol = self._table.find(name) if name[0] == "%" else self._use(name, offset)
                if symbol:
                    symbols[name] = symbol
        self._bind(start, call, symbols)

    def _bind(
        self,
        offset: int,
        call: syntax.PtxCall,
        symbols: dict[str, PtxSymbol],
        sequence: CallSequence | None = None,
    ) -> None:
        """Record a call. ``symbols`` has its operands, and any prototype its sequence declares."""
        for name, place, kind in (
            (call.callee, call.callee_offset, "unknown-symbol"),
            (call.prototype, call.prototype_offset, "unknown-prototype"),
        ):
            if sequence and name in symbols:
                symbols[name].uses.append(place)
            elif name and (symbol := self._use(name, place, kind)):
                symbols[name] = symbol
        self._calls.append(BoundCall(offset, call, symbols, sequence))

    def _declare(self, symbol: PtxSymbol, noun: str) -> bool:
        """Declare ``symbol``, noting any duplicate. True if the name is new in its scope."""
        rival = self._table.add(symbol)
        if rival is None:
            self._symbols.append(symbol)
            return True
        if rival.name == symbol.name:
            rival.uses.append(symbol.offset)
        # A variable may be declared again after its definition, and a function may not.
        is_final = rival.is_defined and (symbol.is_defined or symbol.variable is None)
        if rival.kind != symbol.kind or is_final:
            message = f"Duplicate definition of {noun} '{symbol.name}'"
            self._defects.append(Defect(symbol.offset, "duplicate-symbol", message, symbol.name))
        elif symbol.signature:
            self._redeclarations.append((rival, symbol))
        rival.is_defined |= symbol.is_defined
        rival.linkage |= symbol.linkage
        return False

    def _use(self, name: str, offset: int, kind: str = "unknown-symbol") -> PtxSymbol | None:
        symbol = self._table.find(name)
        if symbol:
            symbol.uses.append(offset)
        else:
            self._unknown(name, offset, kind)
        return symbol

    def _jump(self, name: str, offset: int) -> None:
        symbol = self._table.find(name)
        if symbol is None:
            self._forward.setdefault(name, []).append(offset)
        elif symbol.kind == "label":
            symbol.uses.append(offset)
        else:
            message = f"Label expected for the target of a branch: '{name}' is a {symbol.kind}"
            self._defects.append(Defect(offset, "unknown-symbol", message, name))

    def _unknown(self, name: str, offset: int, kind: str = "unknown-symbol") -> None:
        if name not in PREDEFINED:
            self._defects.append(Defect(offset, kind, f"Unknown symbol '{name}'", name))
