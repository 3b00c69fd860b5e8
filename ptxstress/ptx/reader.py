"""The PTX reader: text to statements, grouped into the module's top-level items."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ptxstress.ptx.grammar import STATEMENT
from ptxstress.ptx.lexical import LineIndex, code_of
from ptxstress.ptx.sequences import CallSequence, sequence_at

MAX_NESTING = 10_000
"""The deepest nesting of ``{ }`` that is read. ptxas itself gives up before 3,000."""

_START = re.compile(r"\s*+(?:#[^\n]*+\s*+)*(?P<version>\.version\b)?", re.ASCII)
_MODULE_LEVEL = frozenset({"function", "variables", "directive", "section", "alias", "location"})

Statement = tuple[str, int, int, int]
"""A statement's kind, and the offsets of its start, its operands and its end.

The kinds are those of ``grammar.STATEMENT``, and ``sequence`` for the whole block of one call.
These are plain tuples, since a large module has hundreds of thousands.
"""


@dataclass(frozen=True)
class Defect:
    """Something that makes PTX invalid."""

    offset: int
    kind: str
    message: str
    name: str = ""
    """The symbol that is to blame, if one is."""


@dataclass(frozen=True)
class Item:
    """One statement at the top level of a module, with its body if it defines a function."""

    statements: Sequence[Statement]

    @property
    def kind(self) -> str:
        return self.statements[0][0]

    @property
    def start(self) -> int:
        return self.statements[0][1]

    @property
    def end(self) -> int:
        return self.statements[-1][3]

    @property
    def has_body(self) -> bool:
        return len(self.statements) > 1


@dataclass(frozen=True, eq=False)
class Listing:
    """A module split into items. Offsets are valid both in ``code`` and in the original text."""

    code: str
    """The text with its comments blanked."""
    items: Sequence[Item]
    sequences: Mapping[int, CallSequence]
    """What each ``sequence`` statement holds, by its start."""
    defect: Defect | None
    """Why reading stopped early, if it did. The items then hold what came before."""

    def head(self, item: Item) -> str:
        """The text of an item, without any body."""
        return self.code[item.start : item.statements[0][3]]

    def unfolded(self, item: Item) -> Iterator[Statement]:
        """The statements of an item, with each ``sequence`` replaced by those that it holds."""
        for statement in item.statements:
            if statement[0] != "sequence":
                yield statement
                continue
            for match in STATEMENT.finditer(self.code, statement[1], statement[3]):
                if kind := match.lastgroup:
                    start, end = match.span(kind)
                    yield kind, start, max(start, match.start("operands")), end

    def line(self, offset: int) -> int:
        """The number, from 1, of the line that holds ``offset``."""
        return self._lines.line(offset)

    @cached_property
    def _lines(self) -> LineIndex:
        return LineIndex(self.code)


@lru_cache(maxsize=2)
def read(text: str) -> Listing:
    """Split ``text`` into items. Never raises: text that is not PTX gives a ``defect``.

    The last two results are kept, so that validators and the diff share one reading.
    """
    code = code_of(text)
    items: list[Item] = []
    sequences: dict[int, CallSequence] = {}
    defect = _split(code, items, sequences)
    return Listing(code, items, sequences, _header_defect(code, items) or defect)


def _split(code: str, items: list[Item], sequences: dict[int, CallSequence]) -> Defect | None:
    statements: list[Statement] = []
    depth = end = 0
    awaits_body = False
    while (match := STATEMENT.match(code, end)) and (kind := match.lastgroup):
        start, end = match.span(kind)
        if kind == "instruction" and depth:
            statements.append((kind, start, match.start("operands"), end))
            continue
        if kind == "open" and 0 < depth < MAX_NESTING and (found := sequence_at(code, start)):
            sequences[start], end = found
            statements.append(("sequence", start, start, end))
            continue
        if kind == "unreadable":
            return _unreadable(code, start)
        if kind == "open" and (depth or awaits_body):
            depth += 1
            if depth > MAX_NESTING:
                return _invalid(start, f"Blocks nest more than {MAX_NESTING:,} deep")
        elif kind == "close":
            if not depth:
                return _invalid(start, "Unbalanced braces: this '}' closes nothing")
            depth -= 1
        elif not depth:
            if kind not in _MODULE_LEVEL:
                return _invalid(start, f"{_near(code, start)}: it is outside any function")
            statements = []
            items.append(Item(statements))
        awaits_body = kind == "function" and match.end("directives") == end
        statements.append((kind, start, start, end))
    if depth:
        return _truncated(code, "a '{' is never closed")
    if awaits_body and ".entry" in code[items[-1].start :]:
        return _truncated(code, "the last kernel has no body")
    return None


def _header_defect(code: str, items: list[Item]) -> Defect | None:
    start = _START.match(code)
    if start is None or not start["version"]:
        return _invalid(0, "Missing .version directive at start of file: this is not PTX")
    if not any(code.startswith(".target", item.start) for item in items):
        return _invalid(start.end(), "Missing .target directive at start of file")
    return None


def _unreadable(code: str, start: int) -> Defect:
    if code.startswith("/*", start):
        return _invalid(start, "Unexpected end of file: this comment is never closed")
    if code.find(";", start) < 0 and code.find("}", start) < 0:
        return _truncated(code, "the last statement is cut short")
    return _invalid(start, f"{_near(code, start)}: syntax error")


def _near(code: str, start: int) -> str:
    word = re.split(r"\s", code[start : start + 40], maxsplit=1, flags=re.ASCII)[0]
    return f"Parsing error near {word!a}"


def _truncated(code: str, cause: str) -> Defect:
    return _invalid(len(code.rstrip()), f"Unexpected end of file: {cause}")


def _invalid(offset: int, message: str) -> Defect:
    return Defect(offset, "invalid-ptx", message)
