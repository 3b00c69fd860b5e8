"""Excerpts that show how two PTX texts differ, with the change that matters most."""

from collections.abc import Iterator
from itertools import chain, islice, tee, zip_longest

from ptxstress.model.diagnostics import Hunk, HunkLine
from ptxstress.ptx.collector import collector_paused
from ptxstress.ptx.edits import Edit, code_edits, text_edits
from ptxstress.ptx.sides import DiffSide, Part, sides

CONTEXT = 3
"""The unchanged lines shown on each side of a change."""

MAX_LINES = 60
"""The most lines in one hunk. A longer change continues in the next."""

_NOTHING = range(0)


@collector_paused()
def hunks(
    old: str, new: str, limit: int | None = None, ignore_names: tuple[str, ...] = ()
) -> list[Hunk]:
    """The first ``limit`` hunks of the difference; none if the texts are identical.

    Only the most serious kind of difference is shown: changed code and references if there are any,
    else moved declarations, else renamed symbols and comments. An unchanged line has the text
    of ``new``.
    """
    if old == new:
        return []
    left, right = sides(old, new, ignore_names)
    for edits in _views(left, right):
        found = (hunk for group in edits for hunk in _hunks(left, right, group))
        if first := next(found, None):
            return list(islice(chain([first], found), limit))
    return []


def _views(left: DiffSide, right: DiffSide) -> Iterator[Iterator[Iterator[Edit]]]:
    """The edits of three ever stricter comparisons: code by item, code in order, exact text."""
    everything = [(range(len(left.lines)), range(len(right.lines)))]
    yield (code_edits(left, right, *lines) for lines in _changed_parts(left, right))
    if list(left.parts) != list(right.parts):
        yield (code_edits(left, right, *lines) for lines in everything)
    yield (text_edits(left, right, *lines) for lines in everything)


def _changed_parts(left: DiffSide, right: DiffSide) -> Iterator[tuple[range, range]]:
    """The old and new line ranges of each top-level item that changed, even if it also moved."""
    gone: dict[str, list[Part]] = {}
    for key, part in reversed(left.parts.items()):
        if key not in right.parts:
            gone.setdefault(part.kind, []).append(part)
    for key, part in right.parts.items():
        before = left.parts.get(key)
        if before is None and gone.get(part.kind):
            before = gone[part.kind].pop()
        if before is None:
            yield _NOTHING, part.lines
        elif part.text is None or part.text != before.text:
            yield before.lines, part.lines
    for part in sorted(chain(*gone.values()), key=lambda part: part.lines.start):
        yield part.lines, _NOTHING


def _hunks(left: DiffSide, right: DiffSide, edits: Iterator[Edit]) -> Iterator[Hunk]:
    lines: list[HunkLine] = []
    for block in _blocks(left, right, edits):
        if not block or len(lines) + len(block) > MAX_LINES:
            yield from _hunk(left, right, lines)
            lines = []
        lines += block
    yield from _hunk(left, right, lines)


def _blocks(left: DiffSide, right: DiffSide, edits: Iterator[Edit]) -> Iterator[list[HunkLine]]:
    """Groups of lines that must share a hunk. An empty group marks a gap, which ends the hunk."""
    current, ahead = tee(edits)
    next(ahead, None)
    for index, edit in enumerate(current):
        following = next(ahead, None)
        if edit.is_change:
            step = MAX_LINES // 2 - CONTEXT
            for old, new in zip_longest(_cut(edit.old, step), _cut(edit.new, step), fillvalue=()):
                removed = [HunkLine("-", i + 1, None, left.lines[i]) for i in old]
                yield removed + [HunkLine("+", None, j + 1, right.lines[j]) for j in new]
            continue
        size = len(edit.new)
        after = min(CONTEXT, size) if index else 0
        before = min(CONTEXT, size) if following else 0
        if edit.is_bridge or after + before >= size:
            shown = [range(size)]
        else:
            shown = [range(after), range(size - before, size)]
        for number, span in enumerate(shown):
            if number:
                yield []
            for k in span:
                yield [HunkLine(" ", edit.old[k] + 1, edit.new[k] + 1, right.lines[edit.new[k]])]


def _cut(lines: list[int], step: int) -> Iterator[list[int]]:
    return (lines[start : start + step] for start in range(0, len(lines), step))


def _hunk(left: DiffSide, right: DiffSide, lines: list[HunkLine]) -> Iterator[Hunk]:
    """The hunk of these lines, if any of them changed."""
    functions = [
        right.function_at(line.new - 1) if line.new else left.function_at((line.old or 0) - 1)
        for line in lines
        if line.tag != " "
    ]
    if functions:
        yield Hunk(next(filter(None, functions), None), tuple(lines))
