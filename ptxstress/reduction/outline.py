"""Textual IR as statements that can be cut one by one. It checks nothing: LLVM does that."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

NAME = r'(?:[-\w$.]+|"[^"]*")'
_STRING = r'"[^"]*"'
_COMMENT = re.compile(rf"({_STRING})|;[^\n]*")
_OLD_LABEL = re.compile(r"^; <label>:(\d+):?", re.MULTILINE)
_LONE_BRACE = re.compile(r"\n[ \t]*\{[ \t]*$", re.MULTILINE)
_NUMBERED = re.compile(rf"{_STRING}|([%@])(\d+)(?![-\w$.])|^(\d+):", re.MULTILINE)
_PIECE = re.compile(rf'{_STRING}|[(\[{{<]|[)\]}}>]|[,\n]|[^"(\[{{<)\]}}>,\n]+')
_REFERENCE = re.compile(rf"[%@$]{NAME}|[!#]\d+|{_STRING}")
_DEFINED = re.compile(rf"(?:attributes\s+)?([%@$!#]{NAME})\s*=")
_FUNCTION = re.compile(rf"(?:define|declare)\b[^@]*(@{NAME})")
_NAMED_PARAMETER = re.compile(rf".\s%{NAME}$|^\.\.\.$")
_LABEL = re.compile(rf"({NAME}):$")


@dataclass(frozen=True)
class Entity:
    """A statement at file scope. A function's definition also has the lines of its ``body``."""

    head: str
    body: tuple[str, ...] | None = None

    @property
    def name(self) -> str | None:
        found = _FUNCTION.match(self.head)
        return found[1] if found else defined(self.head)

    @property
    def text(self) -> str:
        if self.body is None:
            return self.head
        lines = (line if label(line) else f"  {line}" for line in self.body)
        return "\n".join([f"{self.head} {{", *lines, "}"])


Outline = tuple[Entity, ...]


def render(outline: Outline) -> str:
    return "".join(f"{entity.text}\n" for entity in outline)


def parse(text: str) -> Outline:
    """The module without comments, and with a name for each numbered value and block.

    Numbers must count up without gaps, so no numbered value could be removed alone.
    """
    text = _COMMENT.sub(lambda found: found[1] or "", _OLD_LABEL.sub(r"\1:", text))
    text = _LONE_BRACE.sub(" {", text)
    prefix = "v"
    while re.search(rf"(?:[%@]|^){prefix}\d", text, re.MULTILINE):
        prefix += "v"

    def name(found: re.Match[str]) -> str:
        if found[3]:
            return f"{prefix}{found[3]}:"
        return f"{found[1]}{prefix}{found[2]}" if found[2] else found[0]

    entities = []
    for statement in split(_NUMBERED.sub(name, text), "\n"):
        if statement.startswith("define") and statement.endswith("}"):
            start = _opening(statement)
            body = tuple(split(statement[start + 1 : -1], "\n"))
            entities.append(_name_implicit(Entity(statement[:start].strip(), body), prefix))
        else:
            entities.append(Entity(statement))
    return tuple(entities)


def _name_implicit(function: Entity, prefix: str) -> Entity:
    """Spell out the parameters and the entry block that take numbers without showing them."""
    before, given, after = parameters(function.head)
    number = 0
    for place, parameter in enumerate(given):
        if not _NAMED_PARAMETER.search(parameter):
            given[place] += f" %{prefix}{number}"
        number += given[place].endswith(f" %{prefix}{number}")
    body = function.body or ()
    is_entry = any(re.search(rf"%{prefix}{number}\s*\]", line) for line in body)  # in a phi
    if is_entry and not label(body[0]):
        body = (f"{prefix}{number}:", *body)
    return Entity(before + ", ".join(given) + after, body)


def _depths(text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each piece of the text, and the number of brackets open after it."""
    depth = 0
    for piece in _PIECE.finditer(text):
        depth += (piece[0] in "([{<") - (piece[0] in ")]}>")
        yield piece, depth


def split(text: str, separator: str) -> list[str]:
    """The parts between the separators that lie outside all brackets and strings."""
    cuts = [piece.start() for piece, depth in _depths(text) if piece[0] == separator and not depth]
    parts = (text[a + 1 : b].strip() for a, b in zip([-1, *cuts], [*cuts, len(text)], strict=True))
    return [part for part in parts if part]


def _opening(text: str) -> int:
    """Where the last outermost brace opens."""
    braces = (piece.start() for piece, depth in _depths(text) if piece[0] == "{" and depth == 1)
    return max(braces, default=0)


def parameters(head: str) -> tuple[str, list[str], str]:
    """A function's head up to its parameters, each of them, and the rest."""
    found = _FUNCTION.match(head)
    start = head.find("(", found.end() if found else 0)
    ends = (start + piece.start() for piece, depth in _depths(head[start:]) if not depth)
    end = next(ends, len(head))
    return head[: start + 1], split(head[start + 1 : end], ","), head[end:]


def defined(statement: str) -> str | None:
    """The name that a statement gives a value, with its sigil."""
    found = _DEFINED.match(statement)
    return found[1] if found else None


def label(line: str) -> str | None:
    """The block that this line opens, as others refer to it."""
    found = _LABEL.match(line)
    return f"%{found[1]}" if found else None


def references(text: str) -> list[str]:
    return [token for token in _REFERENCE.findall(text) if token[0] != '"']


def undefine(text: str, names: Collection[str]) -> str:
    """``text`` with ``undef`` for each of ``names``."""
    if not names:
        return text
    return _REFERENCE.sub(lambda found: "undef" if found[0] in names else found[0], text)


def without(function: Entity, lines: Iterable[int]) -> Entity:
    """A definition without these lines of its body, and with ``undef`` for their values."""
    body, gone = function.body or (), set(lines)
    values = {name for line in gone if (name := defined(body[line]))}
    kept = (undefine(line, values) for number, line in enumerate(body) if number not in gone)
    return replace(function, body=tuple(kept))
