"""The fast path of classification, for outputs that differ only in LLVM's call-site numbers.

LLVM writes one counter into ``// callseq N`` comments and into ``prototype_N`` labels. A template
holds the baseline's text between those numbers and what the numbers must satisfy, so an output is
judged with two regular-expression passes and a few list comparisons, and is never parsed.
"""

import re
from dataclasses import dataclass

from ptxstress.ptx.generated import generated_names
from ptxstress.ptx.scopes import Bindings
from ptxstress.ptx.symbols import Symbol

# Each pattern starts at a letter that is rare in PTX, which the engine scans for in a tight loop.
_CALLSEQ = re.compile(r"q (?<=// callseq )[0-9]++")
_PROTOTYPE = re.compile(r"ype_(?<=prototype_)(?<![\w$%.]prototype_)([0-9]++)(?![\w$])", re.ASCII)
_STEM = "prototype_"


@dataclass(frozen=True)
class Template:
    """A baseline with holes where its prototypes' numbers were."""

    pieces: list[str]
    definitions: list[int]
    """For each hole, the hole that defines its prototype."""
    rivals: list[list[int]]
    """Sets of definitions that could clash with or hide each other if they shared a number."""

    def fits(self, output: str) -> bool | None:
        """True if ``output`` is the baseline renumbered, False if a call in it names another
        prototype than the baseline's does, and None if only parsing can tell."""
        parts = _split(output)
        if parts[::2] != self.pieces:
            return None
        numbers = parts[1::2]
        number_at = numbers.__getitem__
        if list(map(number_at, self.definitions)) != numbers:
            return False
        if all(len(set(map(number_at, holes))) == len(holes) for holes in self.rivals):
            return True
        return None


def template_of(text: str, bindings: Bindings) -> Template | None:
    """The template of a baseline, or None if ``prototype_N`` there is not always a prototype."""
    if bindings.listing.fault or bindings.faults:
        return None
    if any(symbol.name == _STEM for symbol in bindings.symbols):
        return None
    generated = generated_names(bindings)
    meanings = {mention.offset: mention.symbol for mention in generated.mentions}
    holes: dict[Symbol, int] = {}
    definitions = []
    for hole, match in enumerate(_PROTOTYPE.finditer(text)):
        symbol = meanings.get(match.start(1) - len(_STEM))
        if not symbol or symbol.kind != "callprototype" or symbol.name in generated.module_wide:
            return None
        definitions.append(holes.setdefault(symbol, hole))
    return Template(_split(text)[::2], definitions, _rivals(bindings, holes))


def _split(text: str) -> list[str]:
    return _PROTOTYPE.split(_CALLSEQ.sub("q 0", text))


def _rivals(bindings: Bindings, holes: dict[Symbol, int]) -> list[list[int]]:
    """Group the prototypes by the outermost block around them that declares one."""
    declared: dict[int, list[int]] = {}
    for symbol, hole in holes.items():
        declared.setdefault(symbol.scope, []).append(hole)
    groups: list[list[int]] = []
    for item in bindings.listing.items:
        depth = 0  # below the block that began the last group
        for kind, start, _, _ in item.statements:
            if kind == "open" and (depth or start in declared):
                if not depth:
                    groups.append([])
                groups[-1] += declared.get(start, ())
                depth += 1
            elif kind == "close" and depth:
                depth -= 1
    return [group for group in groups if len(group) > 1]
