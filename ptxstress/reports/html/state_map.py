"""Shared state as a drawing in three columns: who writes, what is written, under which lock.

Positions are pixels. The font is monospaced, so long names are wrapped here and never cut.
"""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import get_args

from ptxstress.model.shared_state import SharedState, StateClass
from ptxstress.prose import state as words
from ptxstress.reports.terminal import safe

LINE, PADDING = 15, 6
COLUMNS = {"written by": (0, 330), "what is written": (390, 320), "under": (770, 220)}
"""The left edge and the width of each column."""
_LETTER = 7.3  # 0.6 of the font's 12 pixels, and a little for wider fonts
_TOP, _GAP, _BAND_GAP = 24, 4, 14
_MOST_STATES, _MOST_WRITERS = 10, 3  # about one screen; the table below has the rest
_TONES = {"racy": "bad", "open": "unsure", "unsynchronised": "unsure"}
_WITHOUT_A_NAMED_LOCK = {
    "racy": "no lock seen",
    "open": "not all tried",
    "unsynchronised": "no lock seen",
    "atomic": "atomic instructions",
    "guarded": "a lock",
}


@dataclass
class Box:
    x: int
    width: int
    lines: list[str]
    note: str = ""
    tone: str = ""
    is_open: bool = False
    """The box is drawn dashed, since it names no single function or lock."""
    y: int = 0

    @property
    def height(self) -> int:
        return LINE * (len(self.lines) + bool(self.note)) + 2 * PADDING

    @property
    def middle(self) -> int:
        return self.y + self.height // 2


@dataclass(frozen=True)
class StateMap:
    boxes: list[Box]
    links: list[tuple[Box, Box]]
    height: int
    hidden: int


def lay_out(states: Sequence[SharedState]) -> StateMap:
    """Place the boxes, worst state first. States under one lock stay together and share its box."""
    guards = {state.guard for state in states}
    drawn = [state for state in states if state.class_ != "lock" or state.symbol not in guards]
    drawn.sort(key=_rank)
    shown = drawn[:_MOST_STATES]
    boxes: list[Box] = []
    links: list[tuple[Box, Box]] = []
    top = _TOP
    for _, group in groupby(shown, lambda state: (state.class_, state.guard or id(state))):
        written = []
        for state in group:
            writers, box, lock = _writers(state), _state_box(state), _lock_box(state)
            stacked = sum(writer.height + _GAP for writer in writers) - _GAP
            band = max(stacked, box.height, lock.height if lock else 0)
            box.y, y = top + (band - box.height) // 2, top + (band - stacked) // 2
            for writer in writers:
                writer.y, y = y, y + writer.height + _GAP
            boxes += [*writers, box]
            links += [(writer, box) for writer in writers]
            written.append(box)
            top += band + _BAND_GAP
        if lock:
            lock.y = (written[0].middle + written[-1].middle) // 2 - lock.height // 2
            boxes.append(lock)
            links += [(box, lock) for box in written]
    return StateMap(boxes, links, top - _BAND_GAP + 1, len(drawn) - len(shown))


def _rank(state: SharedState) -> tuple[int, bool, str]:
    return get_args(StateClass).index(state.class_), state.when == "first-use", state.guard or ""


def _writers(state: SharedState) -> list[Box]:
    names = state.writers or state.accessors
    listed = names if len(names) <= _MOST_WRITERS else names[: _MOST_WRITERS - 1]
    boxes = [_box("written by", name) for name in listed]
    if rest := len(names) - len(listed):
        boxes.append(_box("written by", f"{rest:,} more functions"))
        boxes[-1].is_open = True
    return boxes


def _state_box(state: SharedState) -> Box:
    box = _box("what is written", words.name(state))
    box.note, box.tone = f"{state.class_}, {words.when(state)}", _TONES.get(state.class_, "")
    return box


def _lock_box(state: SharedState) -> Box | None:
    if not (text := state.guard or _WITHOUT_A_NAMED_LOCK.get(state.class_)):
        return None
    box = _box("under", text)
    box.is_open, box.tone = not state.guard, _TONES.get(state.class_, "good")
    return box


def _box(column: str, text: str) -> Box:
    x, width = COLUMNS[column]
    room = int((width - 2 * PADDING) / _LETTER)
    lines = [""]
    for word in re.split(r"(?<=::)|(?<= )", safe(text)):
        for piece in textwrap.wrap(word, room, drop_whitespace=False):
            if len(lines[-1] + piece.rstrip()) > room:
                lines.append("")
            lines[-1] += piece
    return Box(x, width, lines)
