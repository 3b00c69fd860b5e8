"""One side of a diff: a text's lines, the parts that they form, and what each line refers to."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from ptxstress.ptx import syntax
from ptxstress.ptx.canonical import canonical_form
from ptxstress.ptx.generated import Mention, generated_names
from ptxstress.ptx.lexical import tidy
from ptxstress.ptx.renaming import with_names_of
from ptxstress.ptx.scopes import resolve
from ptxstress.ptx.template import template_of

_MASK = "\0"
_OPENS, _CLOSES = "\n{\n", "\n}\n"


@dataclass(frozen=True)
class Part:
    """The lines of one top-level item, with the comments above it. Lines count from 0."""

    lines: range
    kind: str
    name: str
    text: str | None
    """Its canonical form; None if that does not cover all of its code."""


class DiffSide:
    """A text, prepared for comparing. Lines count from 0."""

    def __init__(self, text: str, abridged: str) -> None:
        """``abridged`` is the version of ``text`` to analyse, line for line: see ``sides``."""
        self._bindings = resolve(abridged)
        self._listing = self._bindings.listing
        self._form = canonical_form(self._bindings)
        content = tidy(text)
        self.lines = content.split("\n") if content else []

    def line_of(self, offset: int) -> int:
        """The line that holds ``offset``."""
        return self._listing.line(offset) - 1

    def role(self, mention: Mention) -> str:
        """The canonical form of a name that is not bound within one function."""
        return self._form.renamed.get(mention.name, mention.name)

    @cached_property
    def parts(self) -> dict[tuple[str, str, int], Part]:
        """The top-level items, keyed by kind, name and the count of earlier ones with both."""
        parts: list[Part] = []
        start = 0
        for each in self._form.items:
            item = each.item
            end = min(self.line_of(item.end - 1) + 1, len(self.lines))
            if parts and self.line_of(item.start) < start:
                last = parts.pop()
                parts.append(Part(range(last.lines.start, end), last.kind, last.name, None))
            else:
                kind = "definition" if item.has_body else item.kind
                name = each.name or "".join(each.text[:100].split()[:1])
                parts.append(Part(range(start, end), kind, name, each.text))
            start = end
        if self._listing.defect and parts:
            last = parts.pop()
            parts.append(Part(range(last.lines.start, len(self.lines)), last.kind, last.name, None))
        elif start < len(self.lines):
            parts.append(Part(range(start, len(self.lines)), "rest", "", None))
        seen: Counter[tuple[str, str]] = Counter()
        keyed = {}
        for part in parts:
            keyed[part.kind, part.name, seen[part.kind, part.name]] = part
            seen[part.kind, part.name] += 1
        return keyed

    @cached_property
    def mentions(self) -> dict[int, list[Mention]]:
        """For each line, its generated names, and its undefined names that end in a digit."""
        found = {mention.offset: mention for mention in generated_names(self._bindings).mentions}
        for defect in self._bindings.defects:
            if defect.kind != "duplicate-symbol" and defect.name[-1:].isdigit():
                found.setdefault(defect.offset, Mention(defect.offset, defect.name, None))
        by_line: dict[int, list[Mention]] = {}
        for offset in sorted(found):
            by_line.setdefault(self.line_of(offset), []).append(found[offset])
        return by_line

    @cached_property
    def masked(self) -> list[str]:
        """The lines without comments, indentation or the names in ``mentions``."""
        code = self._listing.code
        pieces = []
        position = 0
        for mentions in self.mentions.values():
            for offset, name, _ in mentions:
                pieces.append(code[position:offset])
                position = offset + len(name)
        pieces.append(code[position:])
        masked = list(map(str.strip, _MASK.join(pieces).split("\n")))
        # The reader stops at a NUL; what follows one is compared as it is.
        if len(masked) < len(self.lines):
            masked[-1:] = self.lines[len(masked) - 1 :]
        return masked

    def function_at(self, line: int) -> str | None:
        """The name of the function whose header or body holds ``line``."""
        starts, functions = self._functions
        index = bisect_right(starts, line) - 1
        if index < 0:
            return None
        last, name = functions[index]
        return name if line <= last else None

    @cached_property
    def _functions(self) -> tuple[list[int], list[tuple[int, str]]]:
        listing = self._listing
        items = [item for item in listing.items if item.kind == "function"]
        return [self.line_of(item.start) for item in items], [
            (self.line_of(item.end - 1), syntax.header(listing.head(item)).name) for item in items
        ]


def sides(old: str, new: str, ignore_names: tuple[str, ...]) -> tuple[DiffSide, DiffSide]:
    """Prepare two texts for comparing, with the symbols of ``new`` renamed to match ``old``.

    To save time, function bodies that differ at most in call-site numbers are not analysed.
    """
    left, right = (text.replace("\r\n", "\n").split(_CLOSES) for text in (old, new))
    for index, (was, now) in enumerate(zip(left[:-1], right[:-1], strict=False)):
        head, opens, body = was.partition(_OPENS)
        if opens and body.count("{") == body.count("}") and _is_renumbered(was, now):
            blank = "\n" * body.count("\n")
            left[index] = head + opens + blank
            right[index] = now.partition(_OPENS)[0] + opens + blank
    before, after = _CLOSES.join(left), _CLOSES.join(right)
    return DiffSide(old, before), DiffSide(new, with_names_of(before, after, ignore_names))


def _is_renumbered(old: str, new: str) -> bool:
    if old == new:
        return True
    template = template_of(old)
    return bool(template and template.fits(new))
