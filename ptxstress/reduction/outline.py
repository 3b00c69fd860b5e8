"""Textual IR as statements that can be cut one by one. It checks nothing: LLVM does that."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from ptxstress.ir import reader
from ptxstress.ir.reader import NAME, defined, label, parameters

_OLD_LABEL = re.compile(r"^; <label>:(\d+):?", re.MULTILINE)
_NUMBERED = re.compile(r"([%@]?)(\d+:?)")
_NAMED_PARAMETER = re.compile(rf".\s%{NAME}$|^\.\.\.$")


@dataclass(frozen=True)
class Entity:
    """A statement at file scope. A function's definition also has the lines of its ``body``."""

    head: str
    body: tuple[str, ...] | None = None

    @property
    def name(self) -> str | None:
        return defined(self.head)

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
    """Parse a module, dropping comments and naming each numbered value and block (``%3``: ``%v3``).

    LLVM requires such numbers to count up without gaps, so none could be removed on its own.
    """
    text = _OLD_LABEL.sub(r"\1:", text)
    prefix = "v"
    while re.search(rf"(?:[%@]|^){prefix}\d", text, re.MULTILINE):
        prefix += "v"

    def name(token: str) -> str:
        found = _NUMBERED.fullmatch(token)
        return f"{found[1]}{prefix}{found[2]}" if found else token

    entities = []
    for statement in (reader.rewrite(each, name) for each in reader.statements(text)):
        if statement.startswith("define") and statement.endswith("}"):
            head, body = reader.head_and_body(statement)
            entities.append(_name_implicit(Entity(head, tuple(reader.split(body, "\n"))), prefix))
        else:
            entities.append(Entity(statement))
    return tuple(entities)


def _name_implicit(function: Entity, prefix: str) -> Entity:
    """Name the unnamed parameters and, if a phi refers to it, the unlabelled entry block."""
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


def undefine(text: str, names: Collection[str]) -> str:
    """``text`` with ``undef`` for each of ``names``."""
    if not names:
        return text
    return reader.rewrite(text, lambda token: "undef" if token in names else token)


def without(function: Entity, lines: Iterable[int]) -> Entity:
    """A definition without these lines of its body, and with ``undef`` for their values."""
    body, gone = function.body or (), set(lines)
    values = {name for line in gone if (name := defined(body[line]))}
    kept = (undefine(line, values) for number, line in enumerate(body) if number not in gone)
    return replace(function, body=tuple(kept))
