"""The fast path of classification, for outputs that differ only in LLVM's call-site numbers.

LLVM writes one counter into ``// callseq N`` comments and into ``prototype_N`` labels. A template
holds the baseline's text between those numbers and what the numbers must satisfy, so an output is
judged with two regular-expression passes and a few list comparisons, and is never parsed.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from ptxstress.ptx.scopes import resolve

# Each pattern starts at a letter that is rare in PTX, which the engine scans for in a tight loop.
_CALLSEQ = re.compile(r"q (?<=// callseq )[0-9]++")
_NUMBER = re.compile(r"ype_(?<=prototype_)(?<![\w$%.]prototype_)([0-9]*+)(?![\w$])", re.ASCII)
_DEFINES = re.compile(r"\s*+:\s*+\.callprototype\b")
_ENDS_ARGUMENTS = re.compile(r"\)\s*+,\s*+protot\Z")
_ENDS_CALL = re.compile(r"\s*+;")
_LOOK_BACK = 40


@dataclass(frozen=True)
class Template:
    """A baseline with holes where its prototypes' numbers were."""

    text: str
    pieces: list[str]
    definitions: list[int]
    """For each hole, the hole that defines its prototype."""
    holes: dict[str, int]
    """For each of the baseline's numbers, the hole that defines it."""

    def fits(self, output: str) -> bool | None:
        """True if ``output`` is the baseline renumbered, False if a call in it names another
        prototype than the baseline's does, and None if only parsing can tell."""
        parts = _split(output)
        numbers = parts[1::2]
        if parts[::2] != self.pieces or "" in numbers:
            return None
        number_at = numbers.__getitem__
        if list(map(number_at, self.definitions)) != numbers:
            return False
        if len(set(numbers)) == len(self.holes):
            return True
        if all(len(set(map(number_at, holes))) == len(holes) for holes in self._rivals):
            return True
        return None

    @cached_property
    def _rivals(self) -> list[list[int]]:
        """Sets of definitions that could clash with or hide each other if they shared a number.

        Each holds those inside one outermost block that declares a prototype.
        """
        bindings = resolve(self.text)
        holes = {f"prototype_{number}": hole for number, hole in self.holes.items()}
        prototypes = [symbol for symbol in bindings.symbols if symbol.name in holes]
        if len(prototypes) != len(holes):
            return [list(holes.values())]
        declared: dict[int, list[int]] = {}
        for symbol in prototypes:
            declared.setdefault(symbol.scope, []).append(holes[symbol.name])
        groups: list[list[int]] = []
        depth = 0  # below the block that began the last group
        for item in bindings.listing.items:
            for kind, start, _, _ in item.statements:
                if kind in ("open", "sequence") and (depth or start in declared):
                    if not depth:
                        groups.append([])
                    groups[-1] += declared.get(start, ())
                    depth += kind == "open"
                elif kind == "close" and depth:
                    depth -= 1
        return [group for group in groups if len(group) > 1]


def template_of(text: str) -> Template | None:
    """The template of a baseline in which each ``prototype_N`` is defined once, and then named
    only by calls. None for any other."""
    parts = _split(text)
    holes: dict[str, int] = {}
    definitions = []
    for hole, number in enumerate(parts[1::2]):
        before, after = parts[2 * hole], parts[2 * hole + 2]
        if number in holes:
            match = _ENDS_ARGUMENTS.search(before[-_LOOK_BACK:]) and _ENDS_CALL.match(after)
        else:
            match = _DEFINES.match(after)
        if not number or not match:
            return None
        definitions.append(holes.setdefault(number, hole))
    return Template(text, parts[::2], definitions, holes)


def _split(text: str) -> list[str]:
    return _NUMBER.split(_CALLSEQ.sub("q 0", text))
