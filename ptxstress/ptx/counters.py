"""Recognises a counter in generated names, from one module's outputs in successive compiles."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import pairwise
from os.path import commonprefix
from typing import NamedTuple

from ptxstress.ptx.baseline import are_alike
from ptxstress.ptx.renaming import is_visible, lasting_part
from ptxstress.ptx.scopes import resolve

_NUMBER = re.compile("([0-9]+)")


def of(outputs: Sequence[str], ignore_names: tuple[str, ...]) -> list[str]:
    """Patterns to add to ``ignore_names`` so that all ``outputs`` compare equal to the first.

    For kernels named ``k_1``, ``k_2`` and ``k_3`` that is ``(?<=k)_[0-9]+``. The list is empty
    unless the only differences are numbers that rise from each output to the next.
    """
    if are_alike(outputs, ignore_names):
        return []
    names = [*map(_visible_names, outputs)]
    if len(set(map(len, names))) > 1:
        return []
    patterns: dict[str, None] = {}
    for series in zip(*names, strict=True):
        if len({lasting_part(name, (*ignore_names, *patterns)) for name in series}) > 1:
            patterns |= dict.fromkeys(_rising(series))
    return [*patterns] if are_alike(outputs, (*ignore_names, *patterns)) else []


class Steady(NamedTuple):
    """A visible name, or the start of one, that is the same in all of some module's outputs."""

    text: str
    is_whole: bool


def steady_names(modules: Iterable[Sequence[str]], patterns: tuple[str, ...]) -> set[Steady]:
    """The names that stay the same, and the unchanging starts of those that count.

    A name is left out if another module's counter could reach it, as ``k_1`` could reach ``k_8``.
    """
    whole, counting, starts = set[str](), set[str](), set[str]()
    for outputs in modules:
        names = [*map(_visible_names, set(outputs))]
        whole |= (kept := set(names[0]).intersection(*names))
        counting.update(lasting_part(name, patterns) for name in set().union(*names) - kept)
        starts.update(map(commonprefix, zip(*names, strict=False)))
    steady = {Steady(name, True) for name in whole if lasting_part(name, patterns) not in counting}
    return steady | {Steady(start, False) for start in starts - whole}


def sparing(pattern: str, steady: Set[Steady]) -> str:
    """The pattern, changed so that it matches nothing that was steady.

    ``(?<=k)_[0-9]+`` is meant for ``k_1``. If it also matched ``block_32``, a call of ``block_64``
    in its place would pass for the same.
    """
    spared = []
    for text, is_whole in sorted(steady):
        for end in map(re.Match.end, re.finditer(pattern, text)):
            # In a name that counts, only the next word is sure to stay: a later number may grow.
            rest = text[end:] if is_whole else _NUMBER.split(text[end:])[0]
            if is_whole or rest.strip("_$"):  # otherwise the match may run on into the counter
                spared.append(f"(?!(?<=^{re.escape(text[:end])}){re.escape(rest)}{'$' * is_whole})")
    return f"(?>{pattern}){''.join(spared)}" if spared else pattern


def _visible_names(text: str) -> list[str]:
    return [each.name for each in resolve(text).symbols if is_visible(each)]


def _rising(series: Sequence[str]) -> Iterator[str]:
    """A pattern for each number that rises along ``series``, anchored to the text before it."""
    rows = [_NUMBER.split(name) for name in series]
    # The first name of a series often has neither a number nor its separator.
    rows = rows[len(rows[0]) < len(rows[1]) :]
    if len(set(map(len, rows))) > 1:
        return
    parts, is_mangled = rows[-1], "_Z" in series[-1]
    for at in range(1, len(parts), 2):
        if not all(int(old[at]) < int(new[at]) for old, new in pairwise(rows)):
            continue
        # The unchanging text before the counter: its own word, then also the one before, and so on.
        leads = {
            first: "".join(parts[first:at])
            for first in range(at - 1, -1, -2)
            if all(row[first:at] == parts[first:at] for row in rows)
        }
        for first, lead in leads.items():
            # A mangled name gives the length of each part, which grows with the counter.
            if is_mangled and first and parts[first - 1].endswith(str(len(lead + parts[at]))):
                stem, separator = _split(lead)
                counter = f"(?:{separator}[0-9]+)?" if separator else "[0-9]+"
                yield f"{_behind(parts[first - 2][-1:])}[0-9]+{re.escape(stem)}{counter}"
                break
        else:  # with no word to anchor it, a pattern would match every number
            if lead := next((each for each in leads.values() if each.strip("_$0123456789")), ""):
                stem, separator = _split(lead)
                yield f"{_behind(stem)}{separator}[0-9]+"


def _split(lead: str) -> tuple[str, str]:
    """The text before a counter without the separator at its end, and a pattern for that."""
    stem = lead.rstrip("_$")
    return stem, re.escape(lead[len(stem) :])


def _behind(text: str) -> str:
    return f"(?<={re.escape(text)})" if text else ""
