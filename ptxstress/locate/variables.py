"""Groups traced writes into variables, by where and how they happen and never by name."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ptxstress.tracing.records import Manner, Site, Write
from ptxstress.tracing.spans import Spans, overlap, union

_MANY_CELLS = 16
_TABLE_GAP = 512


@dataclass(frozen=True, eq=False)
class Variable:
    """A run of bytes that compiles write."""

    span: range
    stores: Mapping[int, frozenset[Site]]
    """For each module whose compile writes it, the instructions that do."""
    manners: frozenset[Manner] = frozenset()
    locks: frozenset[int] = frozenset()
    """The locks and claims that are held at every store."""

    @property
    def sites(self) -> frozenset[Site]:
        return frozenset().union(*self.stores.values())


def cluster(writes: Mapping[int, Iterable[Write]]) -> list[Variable]:
    """The variables behind each module's writes, in order of address.

    Stores that overlap share a variable. So do neighbouring plain stores of one instruction,
    which fill a buffer, and its many scattered ones, which fill a table unless atomics lie between.
    """
    written: dict[tuple[Site, frozenset[int], Manner], set[range]] = defaultdict(set)
    for made in writes.values():
        for write in made:
            written[write.site, write.locks, write.manner].add(write.span)
    pieces = [span for key, spans in written.items() if key[-1] != "plain" for span in spans]
    atomics = Spans(union(pieces))
    for cells in (union(spans) for key, spans in written.items() if key[-1] == "plain"):
        tables, apart = union(cells, _TABLE_GAP) if len(cells) > _MANY_CELLS else [], Spans(cells)
        for table in tables or cells:
            pieces += apart.meeting(table) if atomics.meeting(table) else [table]
    merged: list[range] = []
    for piece in sorted(pieces, key=lambda piece: piece.start):
        merged += union((merged.pop(), piece)) if merged and overlap(merged[-1], piece) else [piece]
    homes = Spans(merged)
    members: dict[range, list[tuple[int, Write]]] = {span: [] for span in merged}
    for module, made in writes.items():
        for write in made:
            members[homes.meeting(write.span)[0]].append((module, write))
    return [_variable(span, its) for span, its in members.items()]


def _variable(span: range, writes: list[tuple[int, Write]]) -> Variable:
    stores: dict[int, frozenset[Site]] = {}
    for module, write in writes:
        if write.site not in (sites := stores.get(module, frozenset())):
            stores[module] = sites | {write.site}
    manners = frozenset(write.manner for _, write in writes)
    return Variable(span, stores, manners, frozenset.intersection(*(w.locks for _, w in writes)))
