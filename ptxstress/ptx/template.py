"""The fast path of classification, for outputs that differ only in LLVM's call-site numbers.

LLVM writes one counter into ``// callseq N`` comments and into ``prototype_N`` labels. A template
holds the baseline's text between those numbers and what the numbers must satisfy, so an output is
judged with two regular-expression passes and a few list comparisons, and is never parsed.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, compress
from operator import itemgetter

from ptxstress.ptx.scopes import resolve

# Each pattern starts at a letter that is rare in PTX, which the engine scans for in a tight loop.
_CALLSEQ = re.compile(r"q (?<=// callseq )[0-9]++")
_NUMBER = re.compile(r"ype_(?<=prototype_)(?<![\w$%.]prototype_)([0-9]*+)(?![\w$])", re.ASCII)
_DEFINES = re.compile(r"\s*+:\s*+\.callprototype\b")
_ENDS_ARGUMENTS = re.compile(r"\)\s*+,\s*+protot\Z")
_ENDS_CALL = re.compile(r"\s*+;")
_WIDEST = 10
"""The digits of LLVM's 32-bit counter."""
_NEARBY = 40
"""How many characters beside a hole are read to tell a definition from a use.

LLVM's output needs 17. Text that needs more than this gets no template, and is parsed.
"""


@dataclass(frozen=True)
class Template:
    """A baseline cut into ``pieces``, with a hole at each N of ``prototype_N``."""

    text: str
    pieces: list[str]
    definitions: list[int]
    """For each hole, the hole that defines its prototype."""
    holes: dict[str, int]
    """For each of the baseline's numbers, the hole that defines it."""
    _cutters: dict[int, Callable[[str], tuple[str, ...]]] = field(default_factory=dict)

    def fits(self, output: str) -> bool | None:
        """True if ``output`` is the baseline renumbered, False if a call in it names another
        prototype than the baseline's does, and None if only parsing can tell."""
        parts = _split(output)
        numbers = parts[1::2]
        if parts[::2] != self.pieces or "" in numbers:
            return None
        return self._is_consistent(numbers)

    def fits_by_length(self, output: str) -> bool | None:
        """Like ``fits``, in half the time, but None unless all the numbers have the same width.

        They do, unless the counter passed a power of ten during the compile. The output's length
        then gives each number's offset without a search. Preparing for one width costs as much as
        one ``fits``, so this pays only for a baseline that gets many outputs.
        """
        parts, is_prototype, length = self._outline
        width, rest = divmod(len(output) - length, len(is_prototype) or 1)
        if rest or len(is_prototype) < 2 or not 0 < width <= _WIDEST:
            return None
        if width not in self._cutters:
            ends = accumulate(len(literal) + width for literal in parts[:-1:2])
            self._cutters[width] = itemgetter(*(slice(end - width, end) for end in ends))
        filled = parts.copy()
        filled[1::2] = numbers = self._cutters[width](output)
        digits = "".join(numbers).encode(errors="replace")
        if not digits.isdigit() or "".join(filled) != output:
            return None
        return self._is_consistent(list(compress(numbers, is_prototype)))

    @cached_property
    def _outline(self) -> tuple[list[str], list[bool], int]:
        """The text split at its numbers, which of those are prototypes', and the parts' length.

        The odd parts are empty strings, where the ``callseq`` and prototype numbers belong.
        """
        parts: list[str] = []
        is_prototype: list[bool] = []
        for piece in self.pieces:
            *before, last = piece.split("// callseq 0")
            for literal in before:
                parts += (literal + "// callseq ", "")
            parts += (last + "ype_", "")
            is_prototype += [False] * len(before) + [True]
        parts[-2:] = [parts[-2].removesuffix("ype_")]
        return parts, is_prototype[:-1], sum(map(len, parts))

    def _is_consistent(self, numbers: list[str]) -> bool | None:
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
        """Groups of prototype definitions that would clash or shadow if they shared a number.

        Each group has the holes of those inside one outermost block that declares a prototype.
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
    """A template, or None unless each ``prototype_N`` is defined once, then used only by calls."""
    parts = _split(text)
    pieces, numbers = parts[::2], parts[1::2]
    holes: dict[str, int] = {}
    definitions = [holes.setdefault(number, hole) for hole, number in enumerate(numbers)]
    uses = [hole for hole, definition in enumerate(definitions) if hole != definition]
    # The text around the holes repeats, so each distinct snippet is matched only once.
    is_regular = (
        "" not in holes
        and all(map(_DEFINES.match, {pieces[hole + 1][:_NEARBY] for hole in holes.values()}))
        and all(map(_ENDS_ARGUMENTS.search, {pieces[hole][-_NEARBY:] for hole in uses}))
        and all(map(_ENDS_CALL.match, {pieces[hole + 1][:_NEARBY] for hole in uses}))
    )
    return Template(text, pieces, definitions, holes) if is_regular else None


def _split(text: str) -> list[str]:
    return _NUMBER.split(_CALLSEQ.sub("q 0", text))
