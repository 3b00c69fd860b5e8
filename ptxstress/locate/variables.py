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
    which fill a buffer, and its many scattered ones, which fill a table.
    """
    written: dict[tuple[Site, frozenset[int], Manner], set[range]] = defaultdict(set)
    for made in writes.values():
        for write in made:
            written[write.site, write.locks, write.manner].add(write.span)
    pieces: list[range] = []
    for (_, _, manner), spans in written.items():
        runs = union(spans) if manner == "plain" else list(spans)
        pieces += union(runs, _TABLE_GAP) if manner == "plain" and len(runs) > _MANY_CELLS else runs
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
