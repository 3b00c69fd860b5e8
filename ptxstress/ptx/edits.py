"""Which lines changed between two spans of PTX, as text or as code."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ptxstress.ptx.align import matches
from ptxstress.ptx.generated import Mention
from ptxstress.ptx.sides import DiffSide

_NEARBY = 40
"""How many lines above a broken reference its label may be and still be shown with it."""

Pair = tuple[int, int]


@dataclass
class Edit:
    """A run of changed lines, or of unchanged lines paired by position. Lines count from 0."""

    is_change: bool
    old: list[int] = field(default_factory=list)
    new: list[int] = field(default_factory=list)
    is_bridge: bool = False
    """Whether these unchanged lines lead from a label to its broken use, and are all shown."""


def text_edits(left: DiffSide, right: DiffSide, old: range, new: range) -> Iterator[Edit]:
    """The edits between two ranges of lines, compared as exact text."""
    return _edits(_pairs(left.lines, right.lines, old, new), old, new, set())


def code_edits(left: DiffSide, right: DiffSide, old: range, new: range) -> Iterator[Edit]:
    """The edits between two ranges of lines, ignoring comments and the choice of generated names.

    Lines are matched with those names masked. A matched line still counts as changed if one of its
    names refers to a different definition, as when a branch goes to another label.
    """
    old_code = [i for i in old if left.masked[i]]
    new_code = [j for j in new if right.masked[j]]
    pairs = list(_pairs(left.masked, right.masked, old_code, new_code))
    partner = dict(pairs)
    broken: set[int] = set()
    bridges: set[int] = set()
    for i, j in pairs:
        for was, now in zip(left.mentions.get(i, ()), right.mentions.get(j, ()), strict=False):
            if not _agree(left, right, was, now, partner):
                broken.add(i)
                label = left.line_of(was.symbol.offset) if was.symbol else i
                renamed = label in partner and left.lines[label] != right.lines[partner[label]]
                if renamed and now.symbol is None and 0 < i - label <= _NEARBY:
                    broken.add(label)
                    bridges.update(range(label, i))
    return _edits([pair for pair in pairs if pair[0] not in broken], old_code, new_code, bridges)


def _agree(
    left: DiffSide, right: DiffSide, was: Mention, now: Mention, partner: dict[int, int]
) -> bool:
    if was.symbol is None or now.symbol is None:
        return was.symbol is now.symbol and left.role(was) == right.role(now)
    if not was.symbol.scope or not now.symbol.scope:
        return left.role(was) == right.role(now)
    label = partner.get(left.line_of(was.symbol.offset))
    if label is None:
        # The definition itself changed, and is shown.
        return (was.offset == was.symbol.offset) == (now.offset == now.symbol.offset)
    return label == right.line_of(now.symbol.offset)


def _pairs(
    left: list[str], right: list[str], old: Sequence[int], new: Sequence[int]
) -> Iterator[Pair]:
    found = matches([left[i] for i in old], [right[j] for j in new])
    return ((old[x], new[y]) for x, y in found)


def _edits(
    pairs: Iterable[Pair], old: Sequence[int], new: Sequence[int], bridges: set[int]
) -> Iterator[Edit]:
    """Group ``old`` and ``new`` into runs, of which ``pairs`` are the unchanged lines."""
    same = Edit(False)
    x = y = 0
    for i, j in pairs:
        if old[x] != i or new[y] != j:
            if same.old:
                yield same
            to_x, to_y = bisect_left(old, i, x), bisect_left(new, j, y)
            yield Edit(True, list(old[x:to_x]), list(new[y:to_y]))
            same = Edit(False, is_bridge=i in bridges)
            x, y = to_x, to_y
        same.old.append(i)
        same.new.append(j)
        x, y = x + 1, y + 1
    if same.old:
        yield same
    if x < len(old) or y < len(new):
        yield Edit(True, list(old[x:]), list(new[y:]))
