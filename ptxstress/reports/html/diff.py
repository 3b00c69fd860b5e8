"""A hunk as rows of two columns, with the changed words of each line picked out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, zip_longest

from ptxstress.model.diagnostics import Hunk, HunkLine
from ptxstress.reports.terminal import clip

_LONGEST = 400
_WORD = re.compile(r"[\w$%.]+|\W")


@dataclass(frozen=True)
class Side:
    number: int | None
    changed: bool
    pieces: tuple[tuple[str, bool], ...]
    """The line's text in runs, each with whether it differs from the other side."""


def side_by_side(hunk: Hunk) -> Iterator[tuple[Side | None, Side | None]]:
    """The old and the new side of each row; None where only the other has a line."""
    for unchanged, run in groupby(hunk.lines, lambda line: line.tag == " "):
        lines = list(run)
        if unchanged:
            for line in lines:
                pieces = ((_text(line), False),)
                yield Side(line.old, False, pieces), Side(line.new, False, pieces)
            continue
        removed, added = ([line for line in lines if line.tag == tag] for tag in "-+")
        for old, new in zip_longest(removed, added):
            before, after = _pieces(old, new)
            yield (
                Side(old.old, True, before) if old else None,
                Side(new.new, True, after) if new else None,
            )


def _text(line: HunkLine | None) -> str:
    return clip(" ".join(line.text[: 4 * _LONGEST].split()), _LONGEST) if line else ""


def _pieces(old: HunkLine | None, new: HunkLine | None) -> list[tuple[tuple[str, bool], ...]]:
    before, after = _WORD.findall(_text(old)), _WORD.findall(_text(new))
    edits = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    paired = bool(old and new)
    return [
        tuple(("".join(before[i:j]), paired and tag != "equal") for tag, i, j, _, _ in edits),
        tuple(("".join(after[i:j]), paired and tag != "equal") for tag, _, _, i, j in edits),
    ]
