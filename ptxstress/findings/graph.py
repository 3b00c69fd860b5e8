"""The graph that links findings, modules, IR features, functions and variables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ptxstress.model.results import Finding
from ptxstress.model.shared_state import SharedState
from ptxstress.trials.runner import Subject

Node = tuple[str, str]
"""The node's type, which is a key of ``_SHAPES``, and its name."""

_SHAPES = {
    "finding": "octagon",
    "module": "note",
    "feature": "ellipse",
    "function": "box",
    "variable": "cylinder",
}


class Graph:
    def __init__(self) -> None:
        self.notes: dict[Node, str] = {}
        self.neighbours: defaultdict[Node, set[Node]] = defaultdict(set)
        self._edges: dict[tuple[Node, Node], tuple[str, bool]] = {}

    def add_edge(self, one: Node, other: Node, label: str, inferred: bool = False) -> None:
        self.neighbours[one].add(other)
        self.neighbours[other].add(one)
        self._edges[one, other] = label, inferred

    def affinity(self, finding: Node, variable: Node) -> float:
        """From 0 to 1: how alike the modules that fail are to those that write the variable."""
        failing, writing = self._shared_features(finding), self._shared_features(variable)
        return len(failing & writing) / len(failing | writing) if failing | writing else 0.0

    def _shared_features(self, node: Node) -> set[Node]:
        modules = (other for other in self.neighbours[node] if other[0] == "module")
        features = [{n for n in self.neighbours[module] if n[0] == "feature"} for module in modules]
        return set.intersection(*features) if features else set()

    def to_dot(self) -> str:
        """The graph in the DOT language. Links that are inferred, not measured, are dashed."""
        ids = {node: f"n{number}" for number, node in enumerate(self.notes | self.neighbours)}
        lines = ["graph ptxstress {", "  rankdir=LR;"]
        for node, name in ids.items():
            label = f"{node[1]} ({self.notes[node]})" if node in self.notes else node[1]
            lines.append(f"  {name} [label={_quote(label)}, shape={_SHAPES[node[0]]}];")
        for (one, other), (label, inferred) in self._edges.items():
            style = "dashed" if inferred else "solid"
            lines.append(f"  {ids[one]} -- {ids[other]} [label={_quote(label)}, style={style}];")
        return "\n".join([*lines, "}", ""])


def build(
    subjects: tuple[Subject, ...],
    findings: Mapping[str, Finding],
    states: Sequence[SharedState],
    touched: Mapping[str, tuple[int, ...]],
) -> Graph:
    """Build the graph's measured links. The keys of ``findings`` are the names of their nodes."""
    graph = Graph()
    for name, finding in findings.items():
        for path in finding.modules:
            graph.add_edge(("finding", name), ("module", path), "fails")
    for state in (state for state in states if state.class_ != "lock"):
        graph.notes[variable := ("variable", state.symbol)] = state.class_
        for function in state.accessors:
            graph.add_edge(("function", function), variable, "accesses")
        for module in touched.get(state.symbol, ()):
            graph.add_edge(("module", subjects[module].module.path), variable, "writes")
    for subject in subjects:
        if (node := ("module", subject.module.path)) in graph.neighbours:
            for name in sorted(subject.features):
                graph.add_edge(node, ("feature", name), "has")
    return graph


def _quote(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else "?" for letter in text)
    return '"' + printable.replace("&", "&amp;").replace("\\", "\\\\").replace('"', '\\"') + '"'
