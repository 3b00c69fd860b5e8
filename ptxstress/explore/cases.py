"""Decides which accesses are the same case, so that one schedule can stand for all of them.

A loop that reads a counter 1,900 times needs one schedule, not 1,900. Each rule here says why the
accesses that it merges behave alike.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from ptxstress.explore.families import Families
from ptxstress.explore.paths import Path
from ptxstress.explore.samples import Sample, Touch, all_touches
from ptxstress.sensors.accesses import SMALLEST_ADDRESS, Site

FEW_VALUES = 8
"""An instruction that sees more values than this handles counts or names."""
_FEW_ELEMENTS = 8
_FEW_PATHS = 8
"""Code that touches more files than this is assumed to name them by key and treat them alike."""


class Cases:
    """Two accesses are one case if they have the same instruction and caller, and their values do
    not matter. Whether values matter is learnt from the survey's recordings."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        touches = all_touches(samples)
        sites = (
            {touch.site for touch in its} for its in {s.touches for s in samples if s.position}
        )
        self.usual_sites = {touch.site for touch in touches}.intersection(*sites)
        """The sites that every compile in a warm process runs."""
        values: defaultdict[Site, set[int]] = defaultdict(set)
        written: defaultdict[Hashable, set[int]] = defaultdict(set)
        for touch in touches:
            values[touch.site].add(touch.value)
            if touch.writes:
                written[touch.location].add(SMALLEST_ADDRESS if _creates(touch) else touch.value)
        uneven = {touch.location for touch in touches if touch.changes and not touch.is_a_step}
        counts = {where for where, its in written.items() if len(its) > 2 and where not in uneven}
        self.rising = {touch.state for touch in touches if touch.location in counts}
        """The states that hold a count which only ever goes up by one."""
        self._settings = {
            site
            for site, its in values.items()
            if len(its) <= FEW_VALUES and max(its) < SMALLEST_ADDRESS
        } - {touch.site for touch in touches if touch.location in counts}
        paths: defaultdict[Site, set[Hashable]] = defaultdict(set)
        for touch in touches:
            if touch.site.operation:
                paths[touch.site].add(touch.state)
        self._with_few_paths = {site for site, its in paths.items() if len(its) <= _FEW_PATHS}
        self._elements: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
        self._families = Families(touches)
        self._varying = {
            touch.state for touch in touches if len(written[touch.location]) > 1
        } - self._families.setters.keys()
        self._numbers = self._varying - {
            touch.state for touch in touches if touch.value >= SMALLEST_ADDRESS
        }
        self._options = self._numbers - self.rising - {t.state for t in touches if t.only_counts}

    def of(self, site: Site, state: Hashable, value: int, is_coarse: bool) -> Hashable:
        """The case of an access, as a key that is equal for accesses that behave alike.

        An instruction that only ever sees a few small values handles a setting, and each value may
        lead to other code, so each value is a case. Any other instruction handles a name, an
        address or a count, and the code can only care whether that has changed.

        An access ``is_coarse`` if its caller does not matter either. That is so in a set-up, which
        runs only once, and inside the C library, which treats its own state alike for every caller.
        """
        if family := self._families.setters.get(state):
            return family, site.instruction == family, bool(value)
        if is_coarse:
            return site.instruction
        code = self.instruction(site, state) if site.operation else site
        if self._is_alike_for_each_caller(site, state):
            code = site.instruction, None
        return (code, value) if site in self._settings and value < SMALLEST_ADDRESS else code

    def read(self, site: Site, state: Hashable) -> Hashable:
        """A key for the reads that mean the same by a value: one site's reads of one state."""
        if family := self._families.setters.get(state):
            return site.instruction, family
        return site.instruction if self._is_alike_for_each_caller(site, state) else site, state

    def is_set_once(self, state: Hashable) -> bool:
        return bool(state) and state not in self._varying

    def _is_alike_for_each_caller(self, site: Site, state: Hashable) -> bool:
        return self.is_set_once(state) and site.caller in self._families.callers

    def instruction(self, site: Site, state: Hashable) -> Hashable:
        """A coarser case than ``of``: it ignores values and, except for files, callers."""
        if site.operation:
            return (site, state) if site in self._with_few_paths else site
        return self._families.setters.get(state, site.instruction)

    def path(self, state: Hashable, path: Path | None) -> Path:
        """The path, or a blank one unless the state is ever set to more than one value."""
        if not (path and state in self._varying):
            return Path()
        family = self._families.readers.get(path.previous)
        return path._replace(previous=family) if family else path

    def stage(self, state: Hashable, path: Path | None) -> Hashable:
        """The part of a path that matters when two preemptions are combined: whether this is the
        instruction's last hit, and which numbers the compile has changed and must put back."""
        path = self.path(state, path)
        return path.is_last, state in self._numbers and path.own_write == "earlier", path.raised

    def admit_element(self, kind: Hashable, state: Hashable) -> Hashable:
        """Note that this kind of conflict is met on the state. Return it if it is of the first few.

        One function may serve several variables or entries of a table, each with its own meaning.
        """
        known = self._elements[kind]
        if len(known) < _FEW_ELEMENTS and state not in self._families.setters:
            known.add(state)
        return state if state in known else None

    def is_a_counter(self, state: Hashable) -> bool:
        return state in self._numbers and state not in self._options

    def is_tried_in_every_module(self, state: Hashable, is_open: bool, path: Path | None) -> bool:
        """Whether this read needs a schedule for every module, since only some may use its value.

        It does if it ``is_open``, which means that no lock keeps some writer out, or if it reads
        back an option that the compile has set. It does not if the location is only ever set to
        one value.
        """
        comes_back = state in self._options and self.path(state, path).own_write == "earlier"
        return state in self._varying and (is_open or comes_back)


def _creates(touch: Touch) -> bool:
    """Whether the access stores an address in a null pointer under a lock. Such addresses differ
    between processes, but all count as one value."""
    return touch.is_from_zero and touch.value >= SMALLEST_ADDRESS and not touch.is_bare
