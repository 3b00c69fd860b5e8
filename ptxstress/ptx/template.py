"""The fast path of classification, for outputs that differ only in LLVM's call-site numbers.

LLVM writes one counter into ``// callseq N`` comments and into ``prototype_N`` labels. A template
holds the baseline's text between those numbers and what the numbers must satisfy, so an output is
judged with two regular-expression passes and a few list comparisons, and is never parsed.
"""

import re
from dataclasses import dataclass

# Each pattern starts at a letter that is rare in PTX, which the engine scans for in a tight loop.
_CALLSEQ = re.compile(r"q (?<=// callseq )[0-9]++")
_NUMBER = re.compile(r"ype_(?<=prototype_)(?<![\w$%.]prototype_)([0-9]*+)(?![\w$])", re.ASCII)
_DEFINES = re.compile(r"\s*+:\s*+\.callprototype\b")
_ENDS_ARGUMENTS = re.compile(r"\)\s*+,\s*+protot\Z")
_ENDS_CALL = re.compile(r"\s*+;")
_NEARBY = 40
"""How many characters beside a hole are read to tell a definition from a use.

LLVM's output needs 17. Text that needs more than this gets no template, and is parsed.
"""


@dataclass(frozen=True)
class Template:
    """A baseline cut into ``pieces``, with a hole at each N of ``prototype_N``."""

    pieces: list[str]
    definitions: list[int]
    """For each hole, the hole that defines its prototype."""
    prototypes: int
    """How many prototypes the baseline defines."""

    def fits(self, output: str) -> bool | None:
        """True if ``output`` is the baseline renumbered, False if a call in it names another
        prototype than the baseline's does, and None if only parsing can tell."""
        parts = _split(output)
        numbers = parts[1::2]
        if parts[::2] != self.pieces or "" in numbers:
            return None
        if list(map(numbers.__getitem__, self.definitions)) != numbers:
            return False
        # Whether two prototypes may share a number depends on their scopes.
        return True if len(set(numbers)) == self.prototypes else None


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
    return Template(pieces, definitions, len(set(definitions))) if is_regular else None


def _split(text: str) -> list[str]:
    return _NUMBER.split(_CALLSEQ.sub("q 0", text))
