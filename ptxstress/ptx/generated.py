"""Which names a compiler numbered for itself, and where each is mentioned.

Those are labels, prototypes, stack frames (``__local_depot3``) and private variables that had no
name in the IR (``__unnamed_2``). Nothing outside the module can see them, so renaming them
one-to-one changes nothing. ``renaming`` handles the names that a front end chose.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ptxstress.ptx.lexical import NAME, NAMES, PREDEFINED, STRING, stem
from ptxstress.ptx.scopes import Bindings
from ptxstress.ptx.symbols import PtxSymbol

_VARIABLE = re.compile(r"(?:__local_depot|__unnamed_)[0-9]+")
_TARGET_LIST = re.compile(r"\.branchtargets[^;]*+")
_DEBUG_NAMES = re.compile(rf"{STRING}|(?<![\w$%.])({NAME})(\s*+:)?", re.ASCII)


class Mention(NamedTuple):
    """One place where a generated name is defined or used."""

    offset: int
    name: str
    symbol: PtxSymbol | None
    """None in debug information, which refers to labels by name from outside their scope."""


@dataclass(frozen=True)
class GeneratedNames:
    """The generated names of a module. A use that does not resolve is not among them."""

    mentions: list[Mention]
    """In the order of the text."""
    module_wide: frozenset[str]
    """The names that mean something outside one function."""


@lru_cache(maxsize=2)
def generated_names(bindings: Bindings) -> GeneratedNames:
    """Find the names that can be replaced without changing what any other name means."""
    code = bindings.listing.code
    candidates = []
    fixed = set(PREDEFINED)
    stems = _target_stems(code)
    for symbol in bindings.symbols:
        if symbol.count is not None:
            stems.add(symbol.name)
        elif is_generated(symbol):
            candidates.append(symbol)
        else:
            fixed.add(symbol.name)

    def is_free(name: str) -> bool:
        return name not in fixed and stem(name) not in stems

    symbols = [symbol for symbol in candidates if is_free(symbol.name)]
    mentions = [
        Mention(offset, symbol.name, symbol)
        for symbol in symbols
        for offset in (symbol.offset, *symbol.uses)
    ]
    module_wide = {symbol.name for symbol in symbols if not symbol.scope}
    if debug := debug_names(bindings):
        known = {symbol.name for symbol in symbols}
        known.update(m[1] for m in debug if m[2] and is_free(m[1]))
        outside = [Mention(match.start(), match[1], None) for match in debug if match[1] in known]
        module_wide.update(mention.name for mention in outside)
        mentions += outside
    mentions.sort(key=lambda mention: mention.offset)
    return GeneratedNames(mentions, frozenset(module_wide))


def is_generated(symbol: PtxSymbol) -> bool:
    """Whether the back end, and not the front end or the user, is likely to have named it."""
    if symbol.variable is None:
        return bool(symbol.scope) and not symbol.name.startswith("%")
    return bool(
        _VARIABLE.fullmatch(symbol.name)
        and symbol.variable.space not in ("param", "reg")
        and not symbol.linkage
    )


def _target_stems(code: str) -> set[str]:
    """The names in lists like ``.branchtargets L<4>``, where the numbers carry meaning."""
    lists = _TARGET_LIST.findall(code)
    return {name for targets in lists if "<" in targets for name in NAMES.findall(targets)}


def debug_names(bindings: Bindings) -> list[re.Match[str]]:
    """The names in debug information. Group 1 is the name, and 2 the colon of a definition."""
    code = bindings.listing.code
    if ".section" not in code:
        return []
    return [
        match
        for item in bindings.listing.items
        for kind, start, _, end in item.statements
        if kind in ("section", "location")
        for match in _DEBUG_NAMES.finditer(code, start, end)
        if match[1]
    ]
