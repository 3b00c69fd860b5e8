"""Classifies compiler outputs against one baseline."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ptxstress.ptx.canonical import Fingerprint, fingerprint
from ptxstress.ptx.lexical import RESERVED_NAME, tidy
from ptxstress.ptx.renaming import Declarations, rename
from ptxstress.ptx.scopes import resolve
from ptxstress.ptx.template import Template, template_of

Likeness = Literal["identical", "renumbered", "reordered", "different"]

_ODD_CHARACTER = re.compile(r"[^\t\n\r -~]")
_JOINED = re.compile(r"[0-9]\.")


@dataclass(frozen=True)
class _Profile:
    fingerprint: Fingerprint
    defects: list[str]
    """What can make a module invalid without showing in its fingerprint, sorted."""


class Baseline:
    """A reference output. It is analysed on the first output that is not identical."""

    def __init__(self, text: str, ignore_names: tuple[str, ...] = ()) -> None:
        """``ignore_names`` are regular expressions for the generated parts of visible names."""
        self.text = text
        self.ignore_names = ignore_names

    def classify(self, output: str) -> Likeness:
        """How ``output`` relates to the baseline.

        Any answer but ``different`` means that the output is valid if the baseline is, and does
        the same. ``different`` says nothing about validity.
        """
        if known := self._at_a_glance(output):
            return known
        if _lines(output) == _lines(self.text):
            return "identical"
        theirs = Declarations(output, self.ignore_names)
        same_names = theirs.has_names_of(self._declarations)
        if same_names and (found := self._by_canonical_form(output)) != "different":
            return found
        for renaming in theirs.renamings_to(self._declarations):
            restored = rename(output, renaming)
            found = self._at_a_glance(restored) or self._by_canonical_form(restored)
            if found != "different":
                return "renumbered" if found == "identical" else found
        return "different"

    def _at_a_glance(self, output: str) -> Likeness | None:
        if output == self.text:
            return "identical"
        if self._template is None or (fits := self._template.fits(output)) is None:
            return None
        return "renumbered" if fits else "different"

    def _by_canonical_form(self, output: str) -> Likeness:
        ours, theirs = self._profile, _profile_of(output)
        if ours is None or theirs is None or ours.defects != theirs.defects:
            return "different"
        if ours.fingerprint.in_order == theirs.fingerprint.in_order:
            return "renumbered"
        if ours.fingerprint.any_order == theirs.fingerprint.any_order:
            return "reordered"
        return "different"

    @cached_property
    def _template(self) -> Template | None:
        return template_of(self.text)

    @cached_property
    def _declarations(self) -> Declarations:
        return Declarations(self.text, self.ignore_names)

    @cached_property
    def _profile(self) -> _Profile | None:
        return _profile_of(self.text)


def are_alike(outputs: Sequence[str], ignore_names: tuple[str, ...]) -> bool:
    """Whether none of the outputs is ``different`` from the first."""
    baseline = Baseline(outputs[0], ignore_names)
    return all(baseline.classify(text) != "different" for text in outputs[1:])


def _lines(text: str) -> list[str]:
    return [line.rstrip(" \t") for line in tidy(text).split("\n")]


def _profile_of(text: str) -> _Profile | None:
    bindings = resolve(text.replace("\r\n", "\n"))
    if bindings.listing.defect:
        return None
    defects = [f"{defect.kind} {defect.name}" for defect in bindings.defects]
    defects += filter(RESERVED_NAME.fullmatch, (symbol.name for symbol in bindings.symbols))
    # Most releases of ptxas refuse a character that is not ASCII even in a comment.
    defects += set(_ODD_CHARACTER.findall(tidy(text)))
    # The fingerprint ignores the space between items, but a missing space can break PTX:
    # `.address_size 64.func` is read as having the number `64.`.
    code = bindings.listing.code
    defects += (item.kind for item in bindings.listing.items if _JOINED.match(code, item.end - 1))
    return _Profile(fingerprint(bindings), sorted(defects))
