"""Which accesses count as one case. These are the search's reductions, each with its reason."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from ptxstress.explore.paths import Path
from ptxstress.explore.survey import Sample, Touch
from ptxstress.model.schedule import Place
from ptxstress.sensors.accesses import SMALLEST_ADDRESS, Site

_FEW_VALUES = 8
_FEW_PATHS = 8
"""Code that meets more than these names its files by key, and treats them alike."""
_FAMILY = 8


class Cases:
    """Two accesses by one instruction, after one call, are one case unless their values are told
    apart. What is known of instructions and of state comes from the survey."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        touches = set[Touch]().union(*{sample.touches for sample in samples})
        sites = (
            {touch.site for touch in its} for its in {s.touches for s in samples if s.position}
        )
        self.usual_sites = {touch.site for touch in touches}.intersection(*sites)
        """Those that every compile in a warm process runs."""
        values: defaultdict[Site, set[int]] = defaultdict(set)
        written: defaultdict[Hashable, set[int]] = defaultdict(set)
        for touch in touches:
            values[touch.site].add(touch.value)
            if touch.writes:
                written[touch.location].add(SMALLEST_ADDRESS if _creates(touch) else touch.value)
        uneven = {touch.location for touch in touches if touch.changes and not touch.is_a_step}
        counts = {where for where, its in written.items() if len(its) > 2 and where not in uneven}
        self._settings = {
            site
            for site, its in values.items()
            if len(its) <= _FEW_VALUES and max(its) < SMALLEST_ADDRESS
        } - {touch.site for touch in touches if touch.location in counts}
        paths: defaultdict[Site, set[Hashable]] = defaultdict(set)
        for touch in touches:
            if touch.site.operation:
                paths[touch.site].add(touch.state)
        self._with_few_paths = {site for site, its in paths.items() if len(its) <= _FEW_PATHS}
        self._families = _families(touches)
        self._varying = {
            touch.state for touch in touches if len(written[touch.location]) > 1
        } - self._families.keys()
        self._numbers = self._varying - {
            touch.state for touch in touches if touch.value >= SMALLEST_ADDRESS
        }
        self._options = self._numbers - {
            touch.state for touch in touches if touch.only_counts or touch.location in counts
        }

    def of(self, site: Site, state: Hashable, value: int, is_coarse: bool) -> Hashable:
        """An instruction that meets a few small values handles a setting, where each value may lead
        elsewhere. Otherwise it handles a name, an address or a count, of which the code can only
        care whether it is the same.

        An access ``is_coarse`` in a set-up, which runs only once, and where the language's library
        works on its own state, which it treats alike for every caller.
        """
        if family := self._families.get(state):
            return family, site.instruction == family, bool(value)
        if is_coarse:
            return site.instruction
        code = self.instruction(site, state) if site.operation else site
        return (code, value) if site in self._settings and value < SMALLEST_ADDRESS else code

    def instruction(self, site: Site, state: Hashable) -> Hashable:
        """A case that takes no account of values or, but for files, of callers."""
        if site.operation:
            return (site, state) if site in self._with_few_paths else site
        return self._families.get(state, site.instruction)

    def path(self, state: Hashable, path: Path | None) -> Path:
        """Paths are told apart on state that is set to more than one value."""
        return path if path and state in self._varying else Path()

    def stage(self, state: Hashable, path: Path | None) -> Hashable:
        """The part of a path that counts for one of two preemptions. A compile that has changed a
        number, such as a budget, has yet to put it back."""
        path = self.path(state, path)
        return path.is_last, state in self._numbers and path.own_write == "earlier"

    def is_tried_in_every_module(self, state: Hashable, is_bare: bool, path: Path | None) -> bool:
        """Whether each module is a case of its own for a read, since only some may use the value.

        That is so for a read with no lock, and for one that comes back for an option which the
        compile has set: a small number that is no count.
        Modules that read what is only ever set to one value are one case.
        """
        comes_back = state in self._options and self.path(state, path).own_write == "earlier"
        return state in self._varying and (is_bare or comes_back)


def _creates(touch: Touch) -> bool:
    """Whether it fills an empty pointer under a lock. Where the object lies is not a value of its
    own, though it differs from one process to the next."""
    return touch.is_from_zero and touch.value >= SMALLEST_ADDRESS and not touch.is_bare


def _families(touches: set[Touch]) -> dict[Hashable, Place]:
    """The variables that one instruction sets up, many of them alike, and that instruction.

    Each is changed only by that instruction, under a lock and from zero, as are the flags of LLVM's
    statistics. They are one variable to the search, however many places test them.
    """
    writers: defaultdict[Hashable, set[Place | None]] = defaultdict(set)
    for touch in touches:
        if touch.changes and touch.state and not touch.site.operation:
            is_alike = touch.is_from_zero and not (touch.is_bare or touch.only_counts)
            writers[touch.state].add(touch.site.instruction if is_alike else None)
    members: defaultdict[Place, list[Hashable]] = defaultdict(list)
    for state, its in writers.items():
        if len(its) == 1 and (instruction := its.pop()):
            members[instruction].append(state)
    return {
        state: by for by, states in members.items() if len(states) >= _FAMILY for state in states
    }
