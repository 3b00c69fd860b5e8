"""Finds the further histories to record, because the first ones have left out accesses that matter.

A compile reads far too much to keep it all, so a process only records its reads of locations that
it has written. Nor does it record an object that only its maker's thread has used so far.

Suppose that the fourth compile reads a table, and the ninth is the first to write there. The read
is then missing. The sensor marks such a write, and the first nine compiles are recorded once more
with that location watched from the start. If a process never makes a write that another process
has made, the two histories are joined into one.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from ptxstress.explore.samples import Sample, Touch, distinct
from ptxstress.model.schedule import Compile
from ptxstress.sensors.accesses import READ, Run


class Overlooked:
    """The locations at which one history has left out an access that conflicts with a later one."""

    def __init__(self) -> None:
        self.locations: set[int] = set()
        self.compiles = 0
        """How many of the history's compiles to record again. They end with the last later access
        that is of a new kind, so a table that keeps growing does not repeat the whole history."""
        self._modules: defaultdict[Hashable, set[int]] = defaultdict(set)
        """For each kind, two modules that make it, since one may have made the earlier access."""

    def note(self, run: Run, module: int, position: int) -> None:
        for access in run.accesses:
            if access.follows_unseen and (access.changes or access.kind is READ):
                self.locations.add(access.location)
                known = self._modules[access.site, access.state]
                if len(known) < 2 and module not in known:
                    known.add(module)
                    self.compiles = position + 1


def joined(
    history: Sequence[Sample], other: Sequence[Sample], most: int
) -> Iterator[list[Compile]]:
    """If only the first history makes some write: that history with the other's first ``most``
    compiles, in both orders. Either part may behave differently when it does not come first."""
    if writing := _up_to_its_own_writes(history, other):
        reading = [sample.compile for sample in other[:most]]
        yield from (writing + reading, reading + writing)


def _up_to_its_own_writes(history: Sequence[Sample], other: Sequence[Sample]) -> list[Compile]:
    """The start of a history, up to its last new write to state that the other never writes."""
    known: set[Hashable] = set()
    for sample in distinct(other):
        known.update(key for t in sample.touches if t.writes for key in _marks(t))
    end = 0
    for sample in distinct(history):
        writes = (t for t in sample.touches if t.changes and t.state and not t.is_coarse)
        if new := {t.site for t in writes if known.isdisjoint(_marks(t))}:
            known |= new
            end = sample.position + 1
    return [sample.compile for sample in history[:end]]


def _marks(touch: Touch) -> tuple[Hashable, Hashable]:
    """The code and the place of a write, in a form that is the same in every process."""
    return touch.site, touch.state if isinstance(touch.location, tuple) else touch.location
