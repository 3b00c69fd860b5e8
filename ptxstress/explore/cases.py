"""Which accesses count as one case. These are the search's reductions, each with its reason."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from ptxstress.explore.survey import Sample
from ptxstress.sensors.accesses import Site

_FEW_VALUES = 8
_SMALL = 1 << 32


class Cases:
    """Two accesses by one instruction, after one call, are one case unless their values are told
    apart. What is known of an instruction comes from the survey."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        values: defaultdict[Site, set[int]] = defaultdict(set)
        written: defaultdict[Hashable, set[int]] = defaultdict(set)
        states: dict[Hashable, Hashable] = {}
        for touch in set().union(*{sample.touches for sample in samples}):
            values[touch.site].add(touch.value)
            if touch.writes:
                written[touch.location].add(touch.value)
                states[touch.location] = touch.state
        self._settings = {
            site for site, its in values.items() if len(its) <= _FEW_VALUES and max(its) < _SMALL
        }
        self._varying = {states[location] for location, its in written.items() if len(its) > 1}

    def of(self, site: Site, value: int) -> Hashable:
        """An instruction that meets a few small values handles a setting, where each value may lead
        elsewhere. With many, or with addresses, it handles a name or a count, of which the code can
        only care whether it is the same."""
        return (site, value) if site in self._settings and value < _SMALL else site

    def is_tried_in_every_module(self, state: Hashable, is_bare_read: bool) -> bool:
        """Whether each module is a case of its own for a read, since only some may use the value.

        Modules that make the same accesses under the same locks are one case, and so are those that
        read what is only ever set to one value.
        """
        return is_bare_read and state in self._varying
