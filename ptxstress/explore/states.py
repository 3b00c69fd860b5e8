"""Collects who reads and writes each piece of shared state, and under which locks."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from ptxstress.explore.conflicts import exposed
from ptxstress.explore.sections import Lockset, is_in_a_set_up, protects_a_write
from ptxstress.model.evidence import StateEvidence
from ptxstress.model.schedule import Schedule
from ptxstress.sensors.accesses import READ, Access, Kind, Site

_NO_ACCESSES = {Kind.PREEMPTED, Kind.ONCE_PASSED, Kind.CONTENTS, Kind.INHERITED, Kind.POINT}
_RELEASE = Kind.RELEASE


@dataclass
class Known:
    readers: dict[Site, int] = field(default_factory=dict)
    """For each instruction that reads the state, the first module seen to run it."""
    writers: set[Site] = field(default_factory=set)
    modules: set[int] = field(default_factory=set)
    """The modules that write the state."""
    repeat_modules: set[int] = field(default_factory=set)
    """The modules that write it even when they have been compiled before."""
    is_written_alone: bool = False
    """Some compile writes it with no other under way."""
    is_written_late: bool = False
    """Some compile writes it after the clock has been moved on."""
    guards: set[Hashable] | None = None
    """The locks that every plain write holds; None until there is such a write."""
    is_written_later: bool = False
    """It is also written outside set-ups, whose own writes then do not count for ``guards``."""
    read_under: set[frozenset[Hashable]] = field(default_factory=set)
    """Each set of locks under which it has been read."""
    is_overwritten: bool = False
    """Some write replaces a non-zero value."""
    is_lock: bool = False
    has_plain_writes: bool = False
    bare_writers: set[Site] = field(default_factory=set)
    """The plain writes that change it with no lock."""
    met: set[Site] = field(default_factory=set)
    """The sites at which one thread was preempted while another accessed the same location."""
    threads: set[int] = field(default_factory=set)
    untried: int = 0
    bare_untried: int = 0
    """How many schedules are still to run, and how many of those have no lock in common."""

    def note_guards(self, held: Lockset) -> None:
        """Update ``guards`` for a plain write that holds these locks."""
        is_later = not is_in_a_set_up(held)
        guards = {section.state for section in held if section.kind != "shared"}
        if self.guards is None or is_later > self.is_written_later:
            self.guards, self.is_written_later = guards, is_later
        elif is_later == self.is_written_later:
            self.guards &= guards

    def evidence(self, is_racy: bool, is_runtimes: bool) -> StateEvidence:
        # The runtime libraries fill their own caches with no lock, but always with the same values.
        is_a_cache = is_runtimes and not self.is_overwritten
        return StateEvidence(
            is_racy=is_racy,
            is_lock=self.is_lock,
            has_plain_writes=self.has_plain_writes,
            has_data_race=bool(self.met & self.bare_writers) and not is_a_cache,
            untried=self.untried,
            untried_with_no_lock=self.bare_untried,
        )


class States:
    def __init__(self) -> None:
        self.known: defaultdict[Hashable, Known] = defaultdict(Known)
        self._seen: set[Hashable] = set()

    def note(
        self,
        accesses: Sequence[Access],
        locksets: Sequence[Lockset],
        modules: tuple[int, int],
        is_repeat: bool = False,
        is_late: bool = False,
    ) -> None:
        """Add a run's accesses. ``modules`` are the modules of its two compiles."""
        seen, written = self._seen, set[tuple[Hashable, int]]()
        names = {held: frozenset((s.state, s.kind) for s in held) for held in set(locksets)}
        locks = {section.lock for held in names for section in held}
        for access, held in zip(accesses, locksets, strict=True):
            kind, state, module = access.kind, access.state, modules[access.job == 2]
            if kind is READ:
                if (read := (state, access.site, access.thread, names[held])) not in seen:
                    seen.add(read)
                    known = self.known[state]
                    known.readers.setdefault(access.site, module)
                    known.threads.add(access.thread)
                    known.read_under.add(frozenset(section.state for section in held))
            elif kind not in _NO_ACCESSES:
                before, after, location = access.before, access.after, access.location
                is_release = location in locks and any(each.lock == location for each in held)
                values = not before, not after, before == after, is_release
                key = state, access.site, access.thread, names[held], kind, values
                if key not in seen:
                    seen.add(key)
                    self._note_write(access, held, module, is_release)
                if kind is not _RELEASE:
                    written.add((state, module))
        is_alone = not any(access.kind is Kind.PREEMPTED for access in accesses)
        for state, module in written:
            self.known[state].modules.add(module)
            self.known[state].is_written_alone |= is_alone
            self.known[state].is_written_late |= is_late
            if is_repeat:
                self.known[state].repeat_modules.add(module)
        for marker, access in exposed(accesses):
            self.known[access.state].met |= {marker.site, access.site}

    def _note_write(self, access: Access, held: Lockset, module: int, is_release: bool) -> None:
        known = self.known[access.state]
        known.threads.add(access.thread)
        if access.kind > Kind.ATOMIC or (is_release and not access.after):
            known.is_lock |= not known.writers or access.kind <= Kind.ATOMIC
        if access.kind > Kind.ATOMIC:
            known.readers.setdefault(access.site, module)
            return
        known.writers.add(access.site)
        if access.kind >= Kind.UPDATE and not access.only_counts:
            known.readers.setdefault(access.site, module)
        known.is_overwritten |= access.changes and bool(access.before)
        if access.kind != Kind.ATOMIC and not is_release:
            known.has_plain_writes = True
            known.note_guards(held)
            if access.changes and not protects_a_write(held):
                known.bare_writers.add(access.site)

    def note_a_point(self, site: Site, one: Schedule, state: Hashable) -> None:
        """Note where a schedule of ``blind`` failed, which is all that is known of its state."""
        known = self.known[state]
        known.readers[site] = one.first.module
        known.modules |= {one.first.module, one.second.module}
        known.repeat_modules.add(one.first.module)  # nothing shows that a warm-up would help

    def owe_everything(self) -> None:
        """Mark all state as open, for a search that ended before it had chosen its pairs."""
        for known in self.known.values():
            known.untried += 1
            if known.guards is not None:
                known.bare_untried += any(map(known.guards.isdisjoint, known.read_under))
                known.bare_untried += not known.guards

    def owe(self, states: Iterable[Hashable], bare: Iterable[Hashable], number: int) -> None:
        """Add ``number`` to the count of schedules still to run on each of these states."""
        for state in states:
            self.known[state].untried += number
        for state in bare:
            self.known[state].bare_untried += number
