"""What a module needs from other modules, and what it offers them."""

from typing import NamedTuple

from ptxstress.ptx.reader import Listing
from ptxstress.ptx.scopes import resolve
from ptxstress.ptx.symbols import PtxSymbol


class LinkedName(NamedTuple):
    """A symbol that the linker sees."""

    name: str
    line: int
    is_function: bool
    is_used: bool
    is_shareable: bool
    """Whether other modules may define it too, as they may if it is ``.weak`` or ``.common``."""


def imports(text: str) -> dict[str, LinkedName]:
    """The symbols that ``text`` declares ``.extern`` and does not define."""
    if ".extern" not in text:
        return {}
    bindings = resolve(text)
    return {
        symbol.name: _linked(symbol, bindings.listing)
        for symbol in bindings.symbols
        if _is_imported(symbol) and not _is_dynamic_shared_memory(symbol)
    }


def exports(text: str) -> dict[str, LinkedName]:
    """The symbols that ``text`` defines for other modules to use."""
    bindings = resolve(text)
    return {
        symbol.name: _linked(symbol, bindings.listing)
        for symbol in bindings.symbols
        if symbol.linkage - {"extern"} and not _is_imported(symbol)
    }


def _is_imported(symbol: PtxSymbol) -> bool:
    return "extern" in symbol.linkage and not symbol.is_defined


def _is_dynamic_shared_memory(symbol: PtxSymbol) -> bool:
    """Whether it is an unsized ``.shared`` array: the launch provides that, and not the linker."""
    return bool(symbol.variable and symbol.variable.space == "shared" and not symbol.variable.size)


def _linked(symbol: PtxSymbol, listing: Listing) -> LinkedName:
    is_shareable = not symbol.linkage.isdisjoint({"weak", "common"})
    line = listing.line(symbol.offset)
    return LinkedName(symbol.name, line, symbol.variable is None, bool(symbol.uses), is_shareable)
