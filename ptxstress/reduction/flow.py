"""Cuts that change a function's control flow."""

import re
from collections.abc import Collection
from dataclasses import replace

import networkx as nx

from ptxstress.ir.reader import NAME, label, split
from ptxstress.reduction.outline import Entity, without

_TERMINATOR = re.compile(r"(?:ret|br|switch|indirectbr|unreachable)\b")
_TARGET = re.compile(rf"\blabel\s+(%{NAME})")
_PHI = re.compile(rf"%{NAME}\s*=\s*phi\b")
_INCOMING = re.compile(rf",\s*(%{NAME})\s*\]$")


def is_terminator(line: str) -> bool:
    return bool(_TERMINATOR.match(line)) and not label(line)


def targets(line: str) -> list[str]:
    """The blocks that this line can jump to."""
    return _TARGET.findall(line) if is_terminator(line) else []


def cut_branches(function: Entity, numbers: Collection[int]) -> Entity:
    """Replace the branches at lines ``numbers`` with ``unreachable``, and remove dead blocks."""
    body = ["unreachable" if n in numbers else line for n, line in enumerate(function.body or ())]
    blocks: list[str] = []
    for line in body:
        blocks.append(label(line) or (blocks[-1] if blocks else ""))
    edges = {block: targets(line) for block, line in zip(blocks, body, strict=True)}
    graph: nx.DiGraph[str] = nx.DiGraph((block, to) for block in edges for to in edges[block])
    graph.add_node(blocks[0])
    reached = {blocks[0], *nx.descendants(graph, blocks[0])}
    for number, line in enumerate(body):
        if _PHI.match(line):
            sources = {block for block in reached if blocks[number] in edges.get(block, ())}
            body[number] = _keep_incoming(line, sources)
    dead = (number for number, block in enumerate(blocks) if block not in reached)
    return without(replace(function, body=tuple(body)), dead)


def _keep_incoming(phi: str, sources: set[str]) -> str:
    first, *rest = split(phi, ",")
    start = next((n for n in range(len(first))[::-1] if _is_one_group(first[n:])), 0)
    pairs = (
        pair
        for pair in (first[start:], *rest)
        if not (source := _INCOMING.search(pair)) or source[1] in sources
    )
    return first[:start] + ", ".join(pairs)


def _is_one_group(text: str) -> bool:
    return text.startswith("[") and text.count("[") == text.count("]")


def straighten(function: Entity) -> Entity:
    """Merge the function into one block, in text order, dropping its branches and phis."""
    body = function.body or ()
    ending = next((line for line in reversed(body) if line.startswith("ret ")), "unreachable")
    joints = [n for n, x in enumerate(body) if label(x) or is_terminator(x) or _PHI.match(x)]
    return without(replace(function, body=(*body, ending)), joints)
