"""The ways to make a module smaller. A cut may give invalid IR, which the test then refuses."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import networkx as nx

from ptxstress.ir.reader import NAME, defined, label, listed, parameters, tokens
from ptxstress.reduction import flow
from ptxstress.reduction.outline import Entity, Outline, undefine, without
from ptxstress.trials.ddmin import shrink

_ONLY_IN_DEFINITIONS = re.compile(
    r"\b(?:private|internal|available_externally|(?:linkonce|weak)(?:_odr)?)\s+"
)
_ADORNMENT = re.compile(r'"[^"]*"|,?\s+(![-a-zA-Z$._][-\w$.]*) !\d+|\s+(#\d+)')
_DEBUG_CALL = re.compile(r"#dbg_|.*@llvm\.dbg\.")
_CALLEE = re.compile(rf"(%{NAME})\(")
_LAST_NAME = re.compile(rf"(?<=\s)%{NAME}$")


@dataclass(frozen=True)
class Cut:
    """One kind of removable part, such as functions: how to list them, and how to remove some."""

    what: str
    parts: Callable[[Outline], list[Any]]
    remove: Callable[[Outline, Collection[Any]], Outline]


def reduce(outline: Outline, still_fails: Callable[[Outline, str], bool]) -> Outline:
    """Apply every cut until none helps. ``still_fails`` is also told what is being cut."""
    before = None
    while outline != before:
        before = outline
        for cut in _CUTS:
            outline = _apply(cut, outline, still_fails)
    return outline


def _apply(cut: Cut, outline: Outline, still_fails: Callable[[Outline, str], bool]) -> Outline:
    parts = cut.parts(outline)

    def keeping(kept: list[Hashable]) -> Outline:
        return cut.remove(outline, set(parts).difference(kept))

    kept = shrink(parts, lambda kept: still_fails(keeping(kept), cut.what))
    return keeping(kept) if len(kept) < len(parts) else outline


def _lines(outline: Outline) -> Iterator[tuple[int, int, str]]:
    for place, entity in enumerate(outline):
        for number, line in enumerate(entity.body or ()):
            yield place, number, line


def _in_functions(
    change: Callable[[Entity, list[int]], Entity],
) -> Callable[[Outline, Collection[tuple[int, int]]], Outline]:
    """Make a ``Cut.remove`` for (entity, number) parts, calling ``change`` once per entity."""

    def remove(outline: Outline, parts: Collection[tuple[int, int]]) -> Outline:
        numbers = defaultdict(list)
        for place, number in parts:
            numbers[place].append(number)
        return tuple(change(e, numbers[n]) if n in numbers else e for n, e in enumerate(outline))

    return remove


def _definitions(outline: Outline) -> list[int]:
    return [place for place, entity in enumerate(outline) if entity.body is not None]


def _declare(outline: Outline, places: Collection[int]) -> Outline:
    def declaration(head: str) -> Entity:
        before, given, _ = parameters(head)
        start = _ONLY_IN_DEFINITIONS.sub("", before.removeprefix("define"), count=1)
        return Entity(f"declare{start}{', '.join(given)})")

    return tuple(declaration(e.head) if n in places else e for n, e in enumerate(outline))


def _adornments(outline: Outline) -> list[str]:
    """Each kind of attached metadata, and each group of attributes."""
    texts = (entity.text for entity in outline if not entity.head.startswith(("!", "attributes")))
    found = (m[1] or m[2] for text in texts for m in _ADORNMENT.finditer(text))
    return list(dict.fromkeys(filter(None, found)))


def _strip(outline: Outline, names: Collection[str]) -> Outline:
    def bare(text: str) -> str:
        return _ADORNMENT.sub(lambda m: "" if (m[1] or m[2]) in names else m[0], text)

    def stripped(entity: Entity) -> Entity:
        if entity.body is None:
            return entity if entity.head.startswith(("!", "attrib")) else Entity(bare(entity.head))
        lines = (line for line in entity.body if not ("!dbg" in names and _DEBUG_CALL.match(line)))
        return Entity(bare(entity.head), tuple(map(bare, lines)))

    return tuple(map(stripped, outline))


def _operands(entity: Entity) -> list[str]:
    return listed(entity.head) or []


def _metadata(outline: Outline) -> list[tuple[int, int]]:
    return [(place, n) for place, e in enumerate(outline) for n in range(len(_operands(e)))]


def _without_operands(entity: Entity, numbers: list[int]) -> Entity:
    kept = (operand for n, operand in enumerate(_operands(entity)) if n not in numbers)
    return Entity(f"{entity.name} = !{{{', '.join(kept)}}}")


def _is_variable(entity: Entity) -> bool:
    return entity.head.startswith("@")


def _unused(outline: Outline) -> list[int]:
    """The entities not reachable from a definition, a variable, named metadata or the triple."""
    places = {entity.name: place for place, entity in enumerate(outline)}
    uses: dict[int, Iterable[int]] = {}
    root = -1
    for place, entity in enumerate(outline):
        comdat = [f"${entity.name[1:]}"] if "comdat" in entity.head and entity.name else []
        uses[place] = [places[name] for name in (*tokens(entity.text), *comdat) if name in places]
    uses[root] = [
        place
        for place, e in enumerate(outline)
        if e.body is not None or _is_variable(e) or _operands(e) or "target triple" in e.head
    ]
    used: set[int] = nx.descendants(nx.from_dict_of_lists(uses, nx.DiGraph), root)
    return [place for place in range(len(outline)) if place not in used]


def _delete(outline: Outline, places: Collection[int]) -> Outline:
    names = {e.name for n, e in enumerate(outline) if n in places and e.name and _is_variable(e)}
    return tuple(
        Entity(undefine(e.head, names), e.body and tuple(undefine(x, names) for x in e.body))
        for place, e in enumerate(outline)
        if place not in places
    )


def _variables(outline: Outline) -> list[int]:
    return [place for place, entity in enumerate(outline) if _is_variable(entity)]


def _instructions(outline: Outline) -> list[tuple[int, int]]:
    """The instructions that may be removed: all but labels, terminators and indirect callees.

    A removed value becomes ``undef``, and some versions of LLVM drop a call to ``undef``.
    """
    callees = [set(_CALLEE.findall("\n".join(entity.body or ()))) for entity in outline]
    return [
        (place, number)
        for place, number, line in _lines(outline)
        if not (label(line) or flow.is_terminator(line) or defined(line) in callees[place])
    ]


def _branches(outline: Outline) -> list[tuple[int, int]]:
    return [(place, number) for place, number, line in _lines(outline) if flow.targets(line)]


def _branching(outline: Outline) -> list[tuple[int, int]]:
    return list(dict.fromkeys((place, 0) for place, _, line in _lines(outline) if label(line)))


def _unread_parameters(outline: Outline) -> list[tuple[int, int]]:
    return [
        (place, number)
        for place in _definitions(outline)
        for used in [set(tokens("\n".join(outline[place].body or ())))]
        for number, parameter in enumerate(parameters(outline[place].head)[1])
        if used.isdisjoint(_LAST_NAME.findall(parameter))
    ]


def _without_parameters(function: Entity, numbers: list[int]) -> Entity:
    before, given, after = parameters(function.head)
    kept = (parameter for number, parameter in enumerate(given) if number not in numbers)
    return replace(function, head=before + ", ".join(kept) + after)


_CUTS = (
    Cut("functions", _definitions, _declare),
    Cut("attributes and attached metadata", _adornments, _strip),
    Cut("named metadata", _metadata, _in_functions(_without_operands)),
    Cut("variables", _variables, _delete),
    Cut("what is unused", _unused, _delete),
    Cut("branches", _branches, _in_functions(flow.cut_branches)),
    Cut("instructions", _instructions, _in_functions(without)),
    Cut("blocks", _branching, _in_functions(lambda function, _: flow.straighten(function))),
    Cut("parameters", _unread_parameters, _in_functions(_without_parameters)),
)
"""The coarsest cuts come first, since a smaller module makes every later test quicker."""
