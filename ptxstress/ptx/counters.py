"""Recognises a counter in generated names, from one module's outputs in successive compiles."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import pairwise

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


def steady_names(modules: Iterable[Sequence[str]], patterns: tuple[str, ...]) -> set[str]:
    """The visible names that are the same in all of some module's outputs.

    A name is left out if another module's counter could reach it, as ``k_1`` could reach ``k_8``.
    """
    steady, counting = set[str](), set[str]()
    for outputs in modules:
        names = [set(_visible_names(text)) for text in set(outputs)]
        steady |= (kept := set.intersection(*names))
        counting.update(lasting_part(name, patterns) for name in set.union(*names) - kept)
    return {name for name in steady if lasting_part(name, patterns) not in counting}


def sparing(pattern: str, names: Set[str]) -> str:
    """The pattern, changed so that it matches nothing in these names.

    ``(?<=k)_[0-9]+`` is meant for ``k_1``. If it also matched ``block_32``, a call of ``block_64``
    in its place would pass for the same.
    """
    matches = ((name, each.end()) for name in sorted(names) for each in re.finditer(pattern, name))
    spared = [f"(?!(?<=^{re.escape(n[:end])}){re.escape(n[end:])}$)" for n, end in matches]
    return f"(?>{pattern}){''.join(spared)}" if spared else pattern


def _visible_names(text: str) -> list[str]:
    return [each.name for each in resolve(text).symbols if is_visible(each)]


def _rising(series: Sequence[str]) -> Iterator[str]:
    """A pattern for each number that rises along ``series``, anchored to the text before it."""
    rows = [_NUMBER.split(name) for name in series]
    # The first name of a series often has neither a number nor its separator.
    is_first_bare = len(rows[0]) < len(rows[1])
    rows = rows[is_first_bare:]
    if len(set(map(len, rows))) > 1:
        return
    for at in range(1, len(rows[0]), 2):
        if not all(int(old[at]) < int(new[at]) for old, new in pairwise(rows)):
            continue
        word, number = rows[-1][at - 1], rows[-1][at]
        if not word.strip("_$") and not is_first_bare:
            continue  # with no text to anchor it, the pattern would match every number
        # A mangled name gives the length of each part, which grows with the counter.
        if at > 1 and rows[-1][at - 2].endswith(str(len(word + number))):
            lead, stem = _behind(rows[-1][at - 3][-1:]), word.rstrip("_$")
            separator = re.escape(word[len(stem) :])
            yield f"{lead}[0-9]+{re.escape(stem)}" + (
                f"(?:{separator}[0-9]+)?" if separator else "[0-9]+"
            )
        else:
            stem = word.rstrip("_$")
            yield f"{_behind(stem)}{re.escape(word[len(stem) :])}[0-9]+"


def _behind(text: str) -> str:
    return f"(?<={re.escape(text)})" if text else ""
