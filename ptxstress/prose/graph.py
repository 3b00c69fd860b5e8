"""The graph that links findings, modules, IR features, functions and variables."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import networkx as nx

from ptxstress.model.results import Finding
from ptxstress.model.shared_state import SharedState
from ptxstress.trials.runner import Subject

Node: TypeAlias = tuple[str, str]
"""What sort of thing it is, and its name."""
Graph: TypeAlias = "nx.Graph[Node]"

_SHAPES = {
    "finding": "octagon",
    "module": "note",
    "feature": "ellipse",
    "function": "box",
    "variable": "cylinder",
}


def build(
    subjects: tuple[Subject, ...],
    findings: Mapping[str, Finding],
    states: Sequence[SharedState],
    touched: Mapping[str, tuple[int, ...]],
) -> Graph:
    """Link what was measured. ``findings`` are by a name of their own."""
    graph: Graph = nx.Graph()
    for name, finding in findings.items():
        graph.add_node(("finding", name))
        for path in finding.modules:
            graph.add_edge(("finding", name), ("module", path), label="fails")
    for state in states:
        variable = "variable", state.symbol
        graph.add_node(variable, note=state.class_)
        for function in state.accessors:
            graph.add_edge(("function", function), variable, label="accesses")
        for module in touched.get(state.symbol, ()):
            graph.add_edge(("module", subjects[module].module.path), variable, label="writes")
    for subject in subjects:
        if (node := ("module", subject.module.path)) in graph:
            graph.add_edges_from((node, ("feature", name)) for name in sorted(subject.features))
    return graph


def neighbours(graph: Graph, node: Node, sort: str) -> set[Node]:
    return {other for other in graph[node] if other[0] == sort}


def shared_features(graph: Graph, node: Node) -> set[Node]:
    """The features of every module that is linked to a finding or a variable."""
    features = [
        neighbours(graph, module, "feature") for module in neighbours(graph, node, "module")
    ]
    return set.intersection(*features) if features else set()


def affinity(graph: Graph, finding: Node, variable: Node) -> float:
    """From 0 to 1: how alike the modules that fail are to those that write the variable."""
    failing, writing = shared_features(graph, finding), shared_features(graph, variable)
    return len(failing & writing) / len(failing | writing) if failing | writing else 0.0


def to_dot(graph: Graph) -> str:
    """The graph in the DOT language. Links that are inferred, not measured, are dashed."""
    ids = {node: f"n{number}" for number, node in enumerate(graph)}
    lines = ["graph ptxstress {", "  rankdir=LR;"]
    for node, data in graph.nodes(data=True):
        label = f"{node[1]} ({data['note']})" if "note" in data else node[1]
        lines.append(f"  {ids[node]} [label={_quote(label)}, shape={_SHAPES[node[0]]}];")
    for one, other, data in graph.edges(data=True):
        style = "dashed" if data.get("inferred") else "solid"
        label = _quote(data.get("label", "has"))
        lines.append(f"  {ids[one]} -- {ids[other]} [label={label}, style={style}];")
    return "\n".join([*lines, "}", ""])


def _quote(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else "?" for letter in text)
    return '"' + printable.replace("&", "&amp;").replace("\\", "\\\\").replace('"', '\\"') + '"'
