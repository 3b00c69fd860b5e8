"""A form of a module in which comments, indentation and generated names no longer show."""

import hashlib
import re
from bisect import bisect_left
from collections import deque
from dataclasses import dataclass
from functools import lru_cache

from ptxstress.ptx import syntax
from ptxstress.ptx.generated import Mention, generated_names
from ptxstress.ptx.reader import Item, Listing
from ptxstress.ptx.scopes import Bindings
from ptxstress.ptx.symbols import PtxSymbol

_DECLARATION_RUN = re.compile(r"(?<=[;{]\n)(?:\.(?:reg|local|shared)\b[^;={}\n]*+;\n){2,}")


@dataclass(frozen=True)
class Fingerprint:
    """Digests of a module's canonical form."""

    in_order: bytes
    """Equal for modules that differ by a one-to-one renaming of generated names."""
    any_order: bytes
    """Also equal if declarations have moved. It does not show that the new order is valid."""


@dataclass(frozen=True)
class CanonicalItem:
    """A top-level item in canonical form."""

    item: Item
    name: str | None
    """The name that it declares. None if no item may be moved past it, as with a directive."""
    text: str


@dataclass(frozen=True)
class CanonicalForm:
    """A module in canonical form."""

    items: list[CanonicalItem]
    renamed: dict[str, str]
    """The replacement of each generated name that means something outside one function."""


def fingerprint(bindings: Bindings) -> Fingerprint:
    """The digests of a module that was read without a defect."""
    items = canonical_form(bindings).items
    keys = []
    barriers = 0
    for each in items:
        barriers += each.name is None
        keys.append((barriers, each.name or ""))
    # The sort is stable, so a function's declaration stays before its definition.
    order = sorted(range(len(items)), key=keys.__getitem__)
    return Fingerprint(
        _digest([each.text for each in items]),
        _digest([_DECLARATION_RUN.sub(_sort_lines, items[index].text) for index in order]),
    )


@lru_cache(maxsize=2)
def canonical_form(bindings: Bindings) -> CanonicalForm:
    """The module, with each generated name replaced by one that depends only on its role.

    The replacements hold a NUL, which no code does, so they never equal a name that was kept.
    """
    listing = bindings.listing
    generated = generated_names(bindings)
    offsets = [mention.offset for mention in generated.mentions]
    mentions = [
        generated.mentions[bisect_left(offsets, item.start) : bisect_left(offsets, item.end)]
        for item in listing.items
    ]
    names = [_declared_name(listing, item) for item in listing.items]
    renamed = _module_wide_names(generated.module_wide, names, mentions)
    items = [
        CanonicalItem(item, name and renamed.get(name, name), _text(listing, item, found, renamed))
        for item, name, found in zip(listing.items, names, mentions, strict=True)
    ]
    return CanonicalForm(items, renamed)


def _declared_name(listing: Listing, item: Item) -> str | None:
    if item.kind == "function":
        # A declaration inside a body is visible to later functions.
        if any(statement[0] == "function" for statement in item.statements[1:]):
            return None
        names = [syntax.header(listing.head(item)).name]
    elif item.kind == "variables":
        names = [each.name for each in syntax.variables(listing.head(item)) if each.count is None]
    else:
        return None
    # Uses of names with a % are not tracked, so their order cannot be checked.
    return names[0] if len(names) == 1 and not names[0].startswith("%") else None


def _module_wide_names(
    generated: frozenset[str], names: list[str | None], mentions: list[list[Mention]]
) -> dict[str, str]:
    """Give each module-wide generated name a replacement that does not depend on item order.

    Names are numbered as a breadth-first walk meets them, starting from the items whose names are
    not generated, in sorted order.
    """
    if not generated:
        return {}
    unnamed = {name: index for index, name in enumerate(names) if name in generated}
    roots = [index for index, name in enumerate(names) if name not in generated]
    roots.sort(key=lambda index: names[index] or "")
    renamed: dict[str, str] = {}
    for root in (*roots, *unnamed.values()):
        queue = deque([root])
        while queue:
            for _, name, _ in mentions[queue.popleft()]:
                if name in generated and name not in renamed:
                    renamed[name] = f"\0m{len(renamed)}\0"
                    if name in unnamed:
                        queue.append(unnamed[name])
    return renamed


def _text(listing: Listing, item: Item, mentions: list[Mention], renamed: dict[str, str]) -> str:
    local: dict[PtxSymbol | None, str] = {}
    pieces: list[str] = []
    position = item.start
    for offset, name, symbol in mentions:
        replacement = renamed.get(name) or local.setdefault(symbol, f"\0{len(local)}\0")
        pieces += (listing.code[position:offset], replacement)
        position = offset + len(name)
    pieces.append(listing.code[position : item.end])
    return "\n".join(filter(None, map(str.strip, "".join(pieces).split("\n"))))


def _sort_lines(match: re.Match[str]) -> str:
    return "".join(sorted(match[0].splitlines(keepends=True)))


def _digest(texts: list[str]) -> bytes:
    return hashlib.sha256("\0\0\n".join(texts).encode("utf-8", "surrogatepass")).digest()
