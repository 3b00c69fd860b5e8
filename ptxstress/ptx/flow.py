"""The control and data flow of one function, as networkx graphs over instruction indices."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import pairwise

import networkx as nx

from ptxstress.ptx.instructions import Body, Name, PtxInstruction

_STOPS = frozenset({"ret", "exit", "trap"})
_NO_RESULT = frozenset({"bra", "brx", "st", "red", *_STOPS})
_SEARCH_LIMIT = 200
"""How many blocks are searched for a register's definitions before it counts as untraced."""


def results(instruction: PtxInstruction) -> tuple[Name, ...]:
    """The registers that an instruction may write."""
    if instruction.opcode in _NO_RESULT or not instruction.operands:
        return ()
    first = instruction.operands[0]
    if first.text.startswith("["):
        return ()
    return tuple(name for name in first.names if name.space == "reg")


def inputs(instruction: PtxInstruction) -> list[Name]:
    """The names that an instruction reads, its guard included."""
    operands = instruction.operands[1:] if results(instruction) else instruction.operands
    names = [name for operand in operands for name in operand.names]
    return [*names, instruction.guard] if instruction.guard else names


def downstream(graph: nx.DiGraph[int], sources: Iterable[int]) -> set[int]:
    """The sources, and all that can be reached from them."""
    return {node for layer in nx.bfs_layers(graph, list(sources)) for node in layer}


class Flow:
    """One function's flow graphs. A basic block is named by the index of its first instruction."""

    def __init__(self, body: Body) -> None:
        self._instructions = body.instructions
        self._end = len(body.instructions)
        leaders = {0, self._end}.union(*body.jumps.values())
        for index, instruction in enumerate(body.instructions):
            if index in body.jumps or instruction.opcode in _STOPS:
                leaders.add(index + 1)
        self._leaders = sorted(leaders)
        self._ends = dict(pairwise(self._leaders))
        self._blocks = self._control_flow(body)
        self._writers: dict[Name, list[int]] = {}
        for index, instruction in enumerate(body.instructions):
            for register in results(instruction):
                self._writers.setdefault(register, []).append(index)

    def after(self, indices: Iterable[int]) -> set[int]:
        """These instructions, and all that may run later."""
        firsts: dict[int, int] = {}
        for index in sorted(indices):
            firsts.setdefault(self._block_of(index), index)
        following = {successor for block in firsts for successor in self._blocks[block]}
        firsts |= {block: block for block in downstream(self._blocks, following) - {self._end}}
        return {i for block, first in firsts.items() for i in range(first, self._ends[block])}

    def definitions(self, register: Name, index: int) -> list[int] | None:
        """The instructions whose result instruction ``index`` may read; None if untraced."""
        writers = self._writers.get(register, [])
        if len(writers) < 2:
            return writers or None
        found: list[int] = []
        seen: set[int] = set()
        spans = [(self._block_of(index), index)]
        while spans and len(seen) + len(found) <= _SEARCH_LIMIT:
            block, end = spans.pop()
            if not self._collect(writers, block, end, found):
                earlier = self._blocks.pred[block].keys() - seen
                seen |= earlier
                spans += ((each, self._ends[each]) for each in earlier)
        return found if found and not spans and len(found) <= _SEARCH_LIMIT else None

    def data_graph(self) -> tuple[nx.DiGraph[int], set[int]]:
        """Edges from each definition to its uses, and the instructions with an untraced input."""
        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(range(self._end))
        untraced = set()
        for index, instruction in enumerate(self._instructions):
            for name in inputs(instruction):
                if name.space == "reg":
                    if definitions := self.definitions(name, index):
                        graph.add_edges_from((each, index) for each in definitions)
                    else:
                        untraced.add(index)
        return graph, untraced

    def control_graph(self) -> nx.DiGraph[int]:
        """The control dependence graph: paths from each branch to the instructions it controls.

        Each path goes through one extra node for the controlled block, ``~block``, to save edges.
        """
        backward = self._blocks.reverse()
        endless = backward.nodes - downstream(backward, [self._end])
        backward.add_edges_from((self._end, block) for block in endless)
        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(end - 1 for end in self._ends.values())
        for block, deciders in nx.dominance_frontiers(backward, self._end).items():
            if deciders:
                graph.add_edges_from((self._decision(each), ~block) for each in deciders)
                graph.add_edges_from((~block, i) for i in range(block, self._ends[block]))
        return graph

    def _control_flow(self, body: Body) -> nx.DiGraph[int]:
        graph: nx.DiGraph[int] = nx.DiGraph()
        graph.add_nodes_from(self._leaders)
        for block, end in self._ends.items():
            last = body.instructions[end - 1]
            targets = [self._end] if last.opcode in _STOPS else body.jumps.get(end - 1, [])
            graph.add_edges_from((block, target) for target in targets)
            if last.guard or not targets:
                graph.add_edge(block, end)
        return graph

    def _decision(self, block: int) -> int:
        """The node of the branch that ends ``block``, or ``~block`` if it has one successor."""
        return self._ends[block] - 1 if len(self._blocks[block]) > 1 else ~block

    def _block_of(self, index: int) -> int:
        return self._leaders[bisect_right(self._leaders, index) - 1]

    def _collect(self, writers: list[int], start: int, end: int, found: list[int]) -> bool:
        """Add writers to ``found``, from ``end`` back to ``start``. True if the search can stop.

        It stops at a write that is neither guarded nor partial, or at the search limit.
        """
        for position in reversed(range(bisect_left(writers, start), bisect_left(writers, end))):
            found.append(writers[position])
            writer = self._instructions[writers[position]]
            is_partial = writer.guard or "." in writer.operands[0].text
            if not is_partial or len(found) > _SEARCH_LIMIT:
                return True
        return False
