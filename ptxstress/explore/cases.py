"""Which accesses count as one case. These are the search's reductions, each with its reason."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from ptxstress.explore.survey import Sample, Touch
from ptxstress.sensors.accesses import Site

_FEW_VALUES = 8
_SMALL = 1 << 32


class Cases:
    """Two accesses by one instruction, after one call, are one case unless their values are told
    apart. What is known of an instruction comes from the survey."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        touches = set[Touch]().union(*{sample.touches for sample in samples})
        values: defaultdict[Site, set[int]] = defaultdict(set)
        written: defaultdict[Hashable, set[int]] = defaultdict(set)
        for touch in touches:
            values[touch.site].add(touch.value)
            if touch.writes:
                written[touch.location].add(touch.value)
        uneven = {touch.location for touch in touches if touch.changes and not touch.is_a_step}
        counts = {where for where, its in written.items() if len(its) > 2 and where not in uneven}
        self._settings = {
            site for site, its in values.items() if len(its) <= _FEW_VALUES and max(its) < _SMALL
        } - {touch.site for touch in touches if touch.location in counts}
        self._varying = {touch.state for touch in touches if len(written[touch.location]) > 1}

    def of(self, site: Site, value: int, is_coarse: bool = False) -> Hashable:
        """An instruction that meets a few small values handles a setting, where each value may lead
        elsewhere. Otherwise it handles a name, an address or a count, of which the code can only
        care whether it is the same.

        An access ``is_coarse`` in a set-up, which runs only once, and where the language's library
        works on its own state, which it treats alike for every caller.
        """
        if is_coarse:
            return site.instruction
        return (site, value) if site in self._settings and value < _SMALL else site

    def is_tried_in_every_module(self, state: Hashable, is_bare_read: bool) -> bool:
        """Whether each module is a case of its own for a read, since only some may use the value.

        Modules that make the same accesses under the same locks are one case, and so are those that
        read what is only ever set to one value.
        """
        return is_bare_read and state in self._varying
