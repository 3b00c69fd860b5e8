"""Groups traced writes into variables, by where and how they happen and never by name."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ptxstress.locate.records import Manner, Site, Write

_MANY_CELLS = 16
_TABLE_GAP = 512


@dataclass(frozen=True)
class Variable:
    """A run of bytes that compiles write."""

    span: range
    sites: frozenset[Site]
    manners: frozenset[Manner]
    writers: tuple[int, ...]
    """The modules whose compiles write it."""


def overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


def union(spans: Iterable[range], gap: int = 0) -> list[range]:
    """The spans in order, with those joined that lie no more than ``gap`` bytes apart."""
    joined: list[range] = []
    for span in sorted(spans, key=lambda span: span.start):
        if joined and span.start <= joined[-1].stop + gap:
            joined[-1] = range(joined[-1].start, max(joined[-1].stop, span.stop))
        else:
            joined.append(span)
    return joined


def cluster(writes: Mapping[int, Iterable[Write]]) -> list[Variable]:
    """The variables behind each module's writes, in order of address.

    Stores that overlap share a variable. So do neighbouring stores of one instruction, which
    fill a buffer, and its many scattered ones, which fill a table.
    """
    spans: dict[tuple[Site, Manner], list[range]] = defaultdict(list)
    modules: dict[tuple[Site, Manner], list[tuple[int, int]]] = defaultdict(list)
    for module, made in writes.items():
        for span, site, manner in made:
            spans[site, manner].append(span)
            modules[site, manner].append((span.start, module))
    pieces = []
    for (site, manner), written in spans.items():
        runs = union(written)
        if len(runs) > _MANY_CELLS and manner != "lock":
            runs = union(runs, _TABLE_GAP)
        for run in runs:
            writers = {module for start, module in modules[site, manner] if start in run}
            pieces.append(Variable(run, frozenset({site}), frozenset({manner}), tuple(writers)))
    variables: list[Variable] = []
    for piece in sorted(pieces, key=lambda piece: piece.span.start):
        if variables and overlap(variables[-1].span, piece.span):
            piece = _merge(variables.pop(), piece)
        variables.append(piece)
    return variables


def _merge(one: Variable, other: Variable) -> Variable:
    [span] = union((one.span, other.span))
    writers = tuple(sorted({*one.writers, *other.writers}))
    return Variable(span, one.sites | other.sites, one.manners | other.manners, writers)
