"""The parts of single statements: declarations, function headers and calls.

The reader has already found where each statement ends. These parsers never raise; what they do
not understand comes back as None, and callers then stay silent.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ptxstress.ptx.grammar import ATTRIBUTE, GUARD, HEADER, OPCODE
from ptxstress.ptx.lexical import NAME, integer

_QUALIFIERS = re.compile(rf"(?:\s*+(?:{ATTRIBUTE}|\.align\s*+\d\w*+|\.[\w:]++))*", re.ASCII)
_QUALIFIER = re.compile(r"\.(\w++)(?:(?<=\.align)\s*+(\w++))?", re.ASCII)
_DECLARATOR = re.compile(
    rf"\s*+(?P<name>{NAME})\s*+(?:<(?P<count>[^<>]*+)>)?(?P<dimensions>(?:\s*+\[[^\[\]]*+\])*)"
    r"\s*+(?P<initialised>=)?"
)
_DIMENSION = re.compile(r"\[([^\[\]]*+)\]")
_BRACKET = re.compile(r"[{(})]")
_SCALAR = re.compile(r"(?:[bsuf]|bf|tf)(8|16|32|64|128)(x2)?")
_HEADER = re.compile(HEADER, re.VERBOSE | re.ASCII)
_PROTOTYPE = re.compile(
    rf"\.callprototype\s*+(?:\(([^()]*+)\))?\s*+{NAME}\s*+(?:\(([^()]*+)\))?", re.ASCII
)
_CALL = re.compile(
    rf"(?:{GUARD})?(?>{OPCODE})\s*+(?:\((?P<returns>[^()]*+)\)\s*+,\s*+)?(?P<callee>{NAME})\s*+"
    rf"(?:,\s*+\((?P<arguments>.*)\)\s*+)?(?:,\s*+(?P<prototype>{NAME})\s*+)?;",
    re.ASCII | re.DOTALL,
)
_SPACES = frozenset({"reg", "sreg", "param", "local", "shared", "global", "const", "tex"})
_LANES = {"v2": 2, "v4": 4, "v8": 8}
OPAQUE = frozenset({"texref", "samplerref", "surfref"})


@dataclass(frozen=True)
class PtxVariable:
    """A declared register, parameter or variable."""

    name: str
    position: int
    """Where the name lies in the statement."""
    qualifiers: tuple[str, ...]
    """Linkage, state space and type, without their dots."""
    space: str | None
    size: int | None
    """In bytes; None for predicates, opaque types and arrays with no length."""
    alignment: int | None
    is_array: bool
    count: int | None
    """The 5 of ``%r<5>``."""
    initialiser: tuple[int, int] | None
    """Where the initial value lies in the statement, if it can name other symbols."""


@dataclass(frozen=True)
class Signature:
    """What a function or prototype takes and returns."""

    returns: tuple[PtxVariable, ...]
    parameters: tuple[PtxVariable, ...]


@dataclass(frozen=True)
class Header:
    """The part of a function before its body."""

    name: str
    position: int
    is_kernel: bool
    linkage: str
    signature: Signature
    directives: str
    """What follows the parameters, such as ``.maxntid 256, 1, 1``."""


class PtxCall(NamedTuple):
    """The operands of a ``call``."""

    returns: tuple[str, ...]
    callee: str
    callee_offset: int
    arguments: tuple[str, ...]
    prototype: str | None
    prototype_offset: int


def variables(text: str) -> tuple[PtxVariable, ...]:
    """The variables of one declaration, such as ``.reg .b32 a, b;``."""
    return _short_variables(text) if len(text) < 200 else _variables(text)


def _variables(text: str) -> tuple[PtxVariable, ...]:
    prefix = _QUALIFIERS.match(text)
    position = prefix.end() if prefix else 0
    pairs = _QUALIFIER.findall(text, 0, position)
    qualifiers = tuple(word for word, _ in pairs if word != "align")
    space = next((word for word in qualifiers if word in _SPACES), None)
    element = _element_size(qualifiers)
    stated = next((integer(value) for word, value in pairs if word == "align"), None)
    found = []
    for start, end in _declarators(text, position):
        match = _DECLARATOR.match(text, start, end)
        if match is None:
            continue
        size = element
        for dimension in _DIMENSION.findall(match["dimensions"]):
            length = integer(dimension)
            size = size * length if size and length and size < 2**64 else None
        has_names = match["initialised"] and OPAQUE.isdisjoint(qualifiers)
        found.append(
            PtxVariable(
                name=match["name"],
                position=match.start("name"),
                qualifiers=qualifiers,
                space=space,
                size=size,
                alignment=max(element, stated or 1) if element else None,
                is_array=bool(match["dimensions"]),
                count=None if match["count"] is None else integer(match["count"]),
                initialiser=(match.end(), end) if has_names else None,
            )
        )
    return tuple(found)


_short_variables = lru_cache(maxsize=4096)(_variables)


def _element_size(qualifiers: tuple[str, ...]) -> int | None:
    lanes = next((_LANES[word] for word in qualifiers if word in _LANES), 1)
    for word in qualifiers:
        if scalar := _SCALAR.fullmatch(word):
            return lanes * int(scalar[1]) // 8 * (2 if scalar[2] else 1)
    return None


def _declarators(text: str, start: int) -> list[tuple[int, int]]:
    """The spans between the commas that lie outside all brackets."""
    commas = []
    depth = 0
    outside = start
    for bracket in _BRACKET.finditer(text + "{", start):
        if not depth:
            while (comma := text.find(",", outside, bracket.start())) >= 0:
                commas.append(comma)
                outside = comma + 1
        depth += 1 if bracket[0] in "{(" else -1
        outside = bracket.end()
    return list(zip([start, *(comma + 1 for comma in commas)], [*commas, len(text)], strict=True))


@lru_cache(maxsize=1024)
def header(text: str) -> Header:
    """The parts of a statement that the reader took for a ``function``."""
    match = _HEADER.match(text)
    assert match is not None, "the reader matched the same pattern"
    return Header(
        name=match["name"],
        position=match.start("name"),
        is_kernel=match["role"] == "entry",
        linkage=match["linkage"].strip(),
        signature=Signature(_parameters(match["returns"]), _parameters(match["parameters"])),
        directives=match["directives"],
    )


@lru_cache(maxsize=1024)
def prototype(text: str) -> Signature | None:
    """The signature in text that starts with ``.callprototype``."""
    match = _PROTOTYPE.match(text)
    return match and Signature(_parameters(match[1]), _parameters(match[2]))


def _parameters(text: str | None) -> tuple[PtxVariable, ...]:
    return tuple(variable for part in _operands(text) for variable in variables(part))


def call(code: str, start: int, end: int) -> PtxCall | None:
    """The operands of a statement that the reader took for a ``call``."""
    match = _CALL.match(code, start, end)
    return match and PtxCall(
        _operands(match["returns"]),
        match["callee"],
        match.start("callee"),
        _operands(match["arguments"]),
        match["prototype"],
        match.start("prototype"),
    )


@lru_cache(maxsize=256)
def _operands(text: str | None) -> tuple[str, ...]:
    return tuple(map(str.strip, text.split(","))) if text and not text.isspace() else ()
