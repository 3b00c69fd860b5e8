"""Notices when a history must be recorded again, because it has left out reads that matter.

A compile reads far too much to keep it all, so a process only records its reads of locations that
it has written. Suppose that the fourth compile reads a table, and the ninth is the first to write
there. The read is then missing. The sensor marks such a write, and the first nine compiles are
recorded once more with that location watched from the start.
"""

from collections.abc import Hashable

from ptxstress.sensors.accesses import Run


class Overlooked:
    """What one history has read before writing there."""

    def __init__(self) -> None:
        self.locations: set[int] = set()
        self.compiles = 0
        """How many of the history's compiles to record again. They end with the last such write
        that is of a new kind, so a table that keeps growing does not repeat the whole history."""
        self._kinds: set[Hashable] = set()

    def note(self, run: Run, position: int) -> None:
        for write in (each for each in run.accesses if each.follows_unseen_reads and each.changes):
            self.locations.add(write.location)
            if (kind := (write.site, write.state)) not in self._kinds:
                self._kinds.add(kind)
                self.compiles = position + 1
