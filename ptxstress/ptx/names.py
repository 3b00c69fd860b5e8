"""Tells which names differ between two outputs, and suggests a pattern for ``--ignore-names``."""

import re

from ptxstress.ptx.baseline import Baseline
from ptxstress.ptx.renaming import Declarations, is_visible, lasting_part
from ptxstress.ptx.scopes import resolve

# Six hexadecimal digits are the shortest hash in common use, and hardly ever spell a word.
_HASHES = ("[0-9a-f]{6,}", "[0-9A-F]{6,}")
_COUNTER = re.compile(r"(?:([_$]+)|([A-Za-z]+))[0-9]+")
_WORDS = re.compile(r"[A-Za-z0-9]+|.")


def suggest(old: str, new: str, ignore_names: tuple[str, ...] = ()) -> str | None:
    """A pattern to add to ``ignore_names`` so that ``new`` compares equal to ``old``.

    None unless the two differ only in the names of visible symbols. Where they differ in a counter
    or a hash, the pattern matches any value of it, so that it covers later compiles too.
    """
    if Baseline(old, ignore_names).classify(new) != "different":
        return None
    before, after = _visible(old), _visible(new)
    if len(before) != len(after) or before.keys() == after.keys():
        return None
    parts: dict[str, None] = {}
    for (was, is_defined), now in zip(before.items(), after, strict=True):
        has_only_moved = was in after and now in before and was != now
        if has_only_moved or _covers([*parts], was, now, ignore_names):
            continue
        found = _counters_and_hashes(was, now, ignore_names)
        # A changed external name means a different callee, unless only a counter or hash changed.
        if not found and not is_defined:
            return None
        parts |= dict.fromkeys(found or [_middle(was, now)])
    pattern = "|".join(sorted(parts, key=lambda part: part not in _HASHES))
    works = pattern and Baseline(old, (*ignore_names, pattern)).classify(new) != "different"
    return pattern if works else None


def renamed(old: str, new: str, ignore_names: tuple[str, ...] = ()) -> list[tuple[str, str]]:
    """The old and the new name of each function and variable that was renamed."""
    before, after = Declarations(old, ignore_names), Declarations(new, ignore_names)
    renaming = next(before.renamings_to(after), {})
    symbols = resolve(old).symbols
    names = (each.name for each in symbols if not each.variable or each.variable.space != "param")
    return [(name, renaming[name]) for name in dict.fromkeys(names) if name in renaming]


def _visible(text: str) -> dict[str, bool]:
    """The visible names in the order of the text, and whether the module defines each."""
    return {each.name: each.is_defined for each in resolve(text).symbols if is_visible(each)}


def _covers(parts: list[str], was: str, now: str, ignore_names: tuple[str, ...]) -> bool:
    patterns = (*ignore_names, "|".join(parts))
    return lasting_part(was, patterns) == lasting_part(now, patterns)


def _counters_and_hashes(was: str, now: str, ignore_names: tuple[str, ...]) -> list[str]:
    """Patterns for just those counters and hashes that differ; none if anything else does."""
    parts = list(_HASHES)
    if was.startswith("_Z"):  # a mangled name also holds the length of each counter
        parts.append("[0-9]+")
    else:
        # Match the separator too, since a series often starts with no counter: `k`, `k_1`, `k_2`.
        for separator, word in _COUNTER.findall(re.sub("|".join(_HASHES), " ", f"{was} {now}")):
            parts.append(f"{re.escape(separator)}[0-9]+" if separator else f"(?<={word})[0-9]+")
    parts = list(dict.fromkeys(parts))
    if not _covers(parts, was, now, ignore_names):
        return []
    for part in parts[::-1]:
        if _covers(rest := [each for each in parts if each != part], was, now, ignore_names):
            parts = rest
    return parts


def _middle(was: str, now: str) -> str:
    """A pattern for the words that differ, between the two names' common prefix and suffix."""
    one, other = _WORDS.findall(was), _WORDS.findall(now)
    head = _shared_start(one, other)
    tail = _shared_start(one[head:][::-1], other[head:][::-1])
    a, b = ("".join(words[head : len(words) - tail]) for words in (one, other))
    before, after = (re.escape("".join(words)) for words in (one[:head], one[len(one) - tail :]))
    # Parts of equal length are taken for a random tag, so any text of that length matches.
    # Otherwise only these two match, since other words could name a different kernel.
    is_tag = bool(head or tail) and len(a) == len(b)
    middle = rf"\w{{{len(a)}}}" if is_tag else f"(?:{re.escape(a)}|{re.escape(b)})"
    return (f"(?<=^{before})" if head else "^") + middle + (f"(?={after}$)" if tail else "$")


def _shared_start(one: list[str], other: list[str]) -> int:
    same = [a == b for a, b in zip(one, other, strict=False)]
    return [*same, False].index(False)
