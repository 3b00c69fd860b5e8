"""Undoes a renaming of the symbols that a front end named: functions, variables and parameters.

The names of two modules are paired one-to-one, and one module is rewritten with the other's names.
The pairing is only a guess, but the usual comparison follows, so a wrong guess hides nothing.

A private name may be paired with any other of its kind. A visible name (a kernel, or a symbol with
linkage) is paired only with one that is equal apart from the parts that match ``ignore_names``. So
``k_1`` pairs with ``k_2`` only given a pattern such as ``_[0-9]+``.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from ptxstress.ptx import syntax
from ptxstress.ptx.generated import debug_names, is_generated
from ptxstress.ptx.lexical import NAMES, PLAIN_NAMES, PREDEFINED, RESERVED_NAME, stem
from ptxstress.ptx.reader import Listing
from ptxstress.ptx.scopes import resolve
from ptxstress.ptx.symbols import PtxSymbol


class _Group(NamedTuple):
    """The key of a group of names that may be paired with each other."""

    sort: Literal["visible", "function", "variable", "parameter"]
    lasting_part: str = ""


def lasting_part(name: str, ignore_names: tuple[str, ...]) -> str:
    """``name`` with every match of the ``ignore_names`` patterns removed."""
    spans = [match.span() for each in _compiled(ignore_names) for match in each.finditer(name)]
    return "".join(c for i, c in enumerate(name) if not any(a <= i < b for a, b in spans))


@lru_cache(maxsize=8)
def _compiled(patterns: tuple[str, ...]) -> list[re.Pattern[str]]:
    """A corpus may have more counters than the 512 patterns that ``re`` keeps compiled."""
    return [*map(re.compile, patterns)]


def is_visible(symbol: PtxSymbol) -> bool:
    """Whether a program or another module may look the symbol up by name.

    CUDA's ``__constant__`` and ``__device__`` variables have no linkage, and the driver finds them
    all the same. One with no initial value is taken to be there for the host to fill or read.
    """
    if variable := symbol.variable:
        is_for_the_host = variable.space in ("const", "global") and not variable.initialiser
        if is_for_the_host and not (symbol.scope or is_generated(symbol)):
            return True
        if not syntax.OPAQUE.isdisjoint(variable.qualifiers):
            return True
    return bool(symbol.linkage) or symbol.kind == "kernel"


class Declarations:
    """The names that a module declares."""

    def __init__(self, text: str, ignore_names: tuple[str, ...]) -> None:
        bindings = resolve(text.replace("\r\n", "\n"))
        sequences = bindings.listing.sequences
        # Never rename a module with defects: that could make an undefined name valid by accident.
        self._is_sound = not bindings.listing.defect and not bindings.defects
        self._reserved = set(PREDEFINED).union(*(s.variables for s in sequences.values()))
        self._ranges: set[str] = set()
        self._rank: dict[str, tuple[str, int]] = {}
        """An order of the private variables and the parameters that survives most reordering."""
        groups: dict[str, _Group] = {}
        for symbol in bindings.symbols:
            name, space = symbol.name, symbol.variable and symbol.variable.space
            if symbol.count is not None:
                self._ranges.add(name)
            elif is_visible(symbol):
                groups[name] = _Group("visible", lasting_part(name, ignore_names))
            elif space == "reg" or is_generated(symbol):
                self._reserved.add(name)
            elif space != "param":
                groups.setdefault(name, _Group("variable" if symbol.variable else "function"))
                self._rank.setdefault(name, ("", min(symbol.uses, default=len(text))))
            elif bindings.listing.code[symbol.offset] != ".":  # declared in a body
                self._reserved.add(name)
        for start, end in _headers(bindings.listing):
            header = syntax.header(bindings.listing.code[start:end])
            owner = groups[header.name].lasting_part if header.name in groups else ""
            for parameter in (*header.signature.returns, *header.signature.parameters):
                groups.setdefault(parameter.name, _Group("parameter"))
                self._rank.setdefault(parameter.name, (owner, start))
        self._groups: dict[_Group, list[str]] = {}
        for name, group in groups.items():
            self._groups.setdefault(group, []).append(name)
        self._names = frozenset(groups)

    def has_names_of(self, other: "Declarations") -> bool:
        """Whether both declare the same names, in any order."""
        return self._names == other._names

    def renamings_to(self, other: "Declarations") -> Iterator[dict[str, str]]:
        """Candidate maps from this module's names to those of ``other``, likeliest first."""
        first = self.renaming_to(other, may_have_moved=True)
        second = self.renaming_to(other, may_have_moved=False)
        if first:
            yield first
        if second and second != first:
            yield second

    def renaming_to(self, other: "Declarations", *, may_have_moved: bool) -> dict[str, str]:
        """Map each name to its partner in ``other``, where they differ. Empty if pairing fails.

        Names are paired in order of declaration. With ``may_have_moved``, a group with the same
        names on both sides is left alone, private variables are paired in order of first use, and
        the parameters of a visible function with those of its partner.
        """
        if not (self._is_sound and other._is_sound) or self._groups.keys() != other._groups.keys():
            return {}
        renaming: dict[str, str] = {}
        for group, ours in self._groups.items():
            theirs = other._groups[group]
            if len(ours) != len(theirs):
                return {}
            if may_have_moved and set(ours) == set(theirs):
                continue
            if may_have_moved and group.sort in ("variable", "parameter"):
                ours = sorted(ours, key=self._rank.__getitem__)
                theirs = sorted(theirs, key=other._rank.__getitem__)
            renaming |= {a: b for a, b in zip(ours, theirs, strict=True) if a != b}
        involved = {*renaming, *renaming.values()}
        is_free = all(side._is_free(name) for side in (self, other) for name in involved)
        return renaming if is_free else {}

    def _is_free(self, name: str) -> bool:
        """Whether it can be renamed: all its uses are known, and it is not a label or register."""
        in_range = stem(name) != name and stem(name) in self._ranges
        is_reserved = name in self._reserved or RESERVED_NAME.fullmatch(name)
        return not (name.startswith("%") or is_reserved or in_range)


def rename(text: str, renaming: Mapping[str, str]) -> str:
    """``text`` with the symbols renamed, in comments too. Opcodes and strings stay."""
    text = text.replace("\r\n", "\n")
    bindings = resolve(text)
    code = bindings.listing.code
    mentions = {match.start() for match in debug_names(bindings)}
    for symbol in bindings.symbols:
        if symbol.name in renaming:
            mentions.update((symbol.offset, *symbol.uses))
    for start, end in _headers(bindings.listing):
        mentions.update(match.start() for match in NAMES.finditer(code, start, end))
    pieces = []
    position = 0
    for match in PLAIN_NAMES.finditer(text, 0, len(code)):
        if match[0] in renaming and ((start := match.start()) in mentions or code[start] == " "):
            pieces += [text[position:start], renaming[match[0]]]
            position = match.end()
    return "".join(pieces) + text[position:]


def with_names_of(old: str, new: str, ignore_names: tuple[str, ...]) -> str:
    """``new`` with the names of ``old`` where they can be paired, so that real changes show."""
    ours, theirs = Declarations(new, ignore_names), Declarations(old, ignore_names)
    renaming = ours.renaming_to(theirs, may_have_moved=True)
    return rename(new, renaming) if renaming else new


def _headers(listing: Listing) -> Iterator[tuple[int, int]]:
    """The spans of the functions' declarations and definitions, without their bodies."""
    return ((i.start, i.statements[0][3]) for i in listing.items if i.kind == "function")
