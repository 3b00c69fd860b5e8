"""Building blocks of the text reports. They carry ANSI colour, which the CLI strips as needed."""

import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

import click

_WIDEST = 100
_NARROWEST = 40
_GAP = 2


def safe(text: str) -> str:
    """``text`` with control characters spelt out, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def quoted(word: str) -> str:
    """``word`` as one argument of a command that the user may paste into a shell."""
    if word.startswith("-"):
        word = f"./{word}"
    if word.isprintable():
        return shlex.quote(word)
    data = word.encode(errors="surrogateescape")
    return (
        "$'"
        + "".join(chr(b) if 40 <= b < 92 or 96 < b < 127 else f"\\x{b:02x}" for b in data)
        + "'"
    )


def paint(text: str, colour: str | None = None, bold: bool = False) -> str:
    return click.style(text, fg=colour, bold=bold or None) if colour or bold else text


def width() -> int:
    return max(_NARROWEST, min(_WIDEST, shutil.get_terminal_size((_WIDEST, 24)).columns))


def wrap(
    text: str, lead: str = "", colour: str | None = None, hang: int | None = None
) -> list[str]:
    """Escape and wrap ``text``. ``lead`` starts the first line, and is the part in ``colour``."""
    indent = " " * (len(lead) if hang is None else hang)
    lines = textwrap.wrap(
        safe(text),
        width(),
        initial_indent=lead,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    ) or [lead]
    return [paint(lead, colour, bold=bool(colour)) + lines[0][len(lead) :], *lines[1:]]


def clip(text: str, room: int) -> str:
    return text if len(text) <= room else text[: room - 1] + "…"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> list[str]:
    """Lay out a table, with the first ``left`` columns aligned left and the others right.

    Cells must be ``safe``, and may be painted. Columns that do not fit the terminal continue in a
    block below, which repeats the first column.
    """
    from rich.cells import cell_len

    grid = [[paint(cell, bold=True) for cell in header], *rows]
    sizes = [[cell_len(click.unstyle(cell)) for cell in row] for row in grid]
    widths: list[int] = [max(column) for column in zip(*sizes, strict=True)]

    def padded(row: int, column: int) -> str:
        cell, padding = grid[row][column], " " * (widths[column] - sizes[row][column])
        return cell + padding if column < left else padding + cell

    lines = []
    for block in _blocks(widths):
        lines.append("")
        lines += [(" " * _GAP).join(padded(row, n) for n in block) for row in range(len(grid))]
    return [line.rstrip() for line in lines[1:]]


def _blocks(widths: Sequence[int]) -> list[list[int]]:
    """The columns of each block. A file or a pipe has room for all of them."""
    room = shutil.get_terminal_size((sys.maxsize, 24)).columns
    blocks = [[0]]
    for column in range(1, len(widths)):
        needed = sum(widths[each] + _GAP for each in blocks[-1]) + widths[column]
        if needed > room and len(blocks[-1]) > 1:
            blocks.append([0])
        blocks[-1].append(column)
    return blocks


def paragraphs(*blocks: Iterable[str]) -> str:
    """Join blocks of lines with an empty line, leaving out the empty blocks."""
    texts = ["\n".join(block) for block in blocks]
    return "\n\n".join(filter(None, texts)) + "\n" if any(texts) else ""
