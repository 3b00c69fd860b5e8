"""What the survey keeps of each recorded compile: a summary of its accesses."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from ptxstress.explore.paths import Path, paths
from ptxstress.explore.sections import (
    Lockset,
    Section,
    is_in_a_set_up,
    protects_a_write,
    shares_an_object,
)
from ptxstress.model.schedule import Compile, Place
from ptxstress.sensors.accesses import ADDRESSES, ATOMIC, READ, Access, Hold, Kind, Run, Site
from ptxstress.sensors.native.layout import is_lasting

_LOCATIONS_KEPT = 16
"""The locations kept for each instruction and state, which are enough to find a conflict. Locations
that different instructions write are counted apart, so that a rare write meets its reader. So are
those that different instructions read, so that a loop's write meets the reader of one entry. So are
those that one, two or more modules use, so that a module's own entries crowd out no shared one."""
_SEVERAL = 3
_LOCKS_KEPT = 16
"""The locks that are told apart for each instruction and location. A compiler may make a new lock
for every request, and each would then be paired with every other."""

Age = Literal["cold", "first", "repeat"]
"""``cold`` is a process's first compile, ``first`` is a module's first in a warm process, and
``repeat`` is any other."""

Mark = tuple[Site, Hashable, int]
"""A place where a compile may store a key, such as a cache key: the instruction, the state that it
writes, and the index of the word in a newly shared object, or else -1."""

Use = tuple[Place, Hashable]
"""An instruction, and the state that it accesses."""


class Touch(NamedTuple):
    """A summary of one access, with all that is needed to choose a partner for it."""

    location: Hashable
    state: Hashable
    site: Site
    writes: bool
    """For an operation on a lock, this means that it could block or fail in another order."""
    value: int
    changes: bool
    is_bare: bool
    """It is a plain access with no lock."""
    only_counts: bool
    is_coarse: bool = False
    """Its caller does not matter; see ``Cases.of``."""
    is_a_step: bool = False
    """It raises the value by one."""
    is_from_zero: bool = False
    path: Path | None = None
    locks: frozenset[Hashable] = frozenset()
    """The locks held during the access."""
    size: int = 0

    @property
    def is_ordinary(self) -> bool:
        """Whether it is on data, and neither in a set-up nor the library's own."""
        return bool(self.state) and not self.is_coarse


class Inheritance(NamedTuple):
    """The use of an object that an earlier compile has made."""

    use: Use
    maker: int
    """The position of that compile in the history, or -1 if it is unknown."""


@dataclass(frozen=True)
class Sample:
    """One recorded compile."""

    history: list[Compile]
    """Every compile of its process, in order. This one is ``history[position]``."""
    position: int
    age: Age
    is_on_used_thread: bool
    touches: frozenset[Touch]
    hits: dict[Site, int]
    """The number of accesses of each instruction that made more than one."""
    marks: dict[Mark, int]
    """For a cold compile or a program's job: the value at each mark where it stores only one."""
    seconds: float
    work: int = 0
    holds: tuple[Hold, ...] = ()
    inherits: frozenset[Inheritance] = frozenset()
    clock_readers: int = 0
    """``work``, ``holds`` and ``clock_readers`` are as in ``Run``."""

    @property
    def compile(self) -> Compile:
        return self.history[self.position]


SetUps = defaultdict[int, set[int]]
"""For each word, the flags of the set-ups that write it, with 0 for other code."""


class Summariser:
    """Turns the accesses of one recording after another into touches."""

    def __init__(self) -> None:
        self.written: set[int] = set()
        """The locations that some recording has written, and that every process has."""
        self._set_ups = SetUps(set)
        self._writers: defaultdict[int, frozenset[Place]] = defaultdict(frozenset)
        """For each location, the instructions that write it outside set-ups and libraries."""
        self._readers: defaultdict[int, frozenset[Place]] = defaultdict(frozenset)
        self._users: defaultdict[Hashable, tuple[int, ...]] = defaultdict(tuple)
        """For each location, the first few modules to use it outside set-ups and libraries."""
        self._locks: defaultdict[Use, set[Hashable]] = defaultdict(set)

    def knowledge(self) -> int:
        """A count that rises with all that decides which reads a new process's recording keeps: the
        locations written, those of them written outside set-ups, and the set-ups themselves."""
        writers = [self._set_ups[location & -8] for location in self.written]
        flags = {flag for its in writers for flag in its if flag and is_lasting(flag)}
        return len(writers) + sum(0 in its for its in writers) + len(flags)

    def touches(
        self, run: Run, module: int, sections: Sequence[Lockset], process: int, on_its_heap: SetUps
    ) -> tuple[frozenset[Touch], dict[Site, int], dict[Mark, int]]:
        """Summarise a run as its touches, hits and marks; see ``Sample``. A read is left out if its
        location is only written by set-ups that the compile has already run or found done.
        ``on_its_heap`` belongs to the process, since another has other objects at its addresses."""
        touches: set[Touch] = set()
        hits: defaultdict[tuple[Site, int], int] = defaultdict(int)
        seen: defaultdict[tuple[Site, int], int] = defaultdict(int)  # as hits, without repeats
        places: defaultdict[Hashable, set[int]] = defaultdict(set)
        passed: set[int] = set()
        sharing: set[int] = set()  # the locks under which the compile has stored an address
        values: defaultdict[Mark, set[int]] = defaultdict(set)
        ways, contexts = paths(run.accesses, sections), {h: _context(h) for h in set(sections)}
        for index, (access, held) in enumerate(zip(run.accesses, sections, strict=True)):
            kind, location, site = access.kind, access.location, access.site
            if kind > ATOMIC:
                if kind in (Kind.ONCE_BEGIN, Kind.ONCE_PASSED):
                    passed.add(location)
                if kind is Kind.CONTENTS:
                    values[site, access.state, access.hit].add(access.after)
                elif kind is Kind.RELEASE:
                    if not (access.point or any(each.lock == location for each in held)):
                        touches.update(_of_a_lock(access, (), process, is_hidden=True))
                elif kind not in (Kind.INHERITED, Kind.ONCE_PASSED):
                    is_hidden = location in sharing and _is_empty(run.accesses, index)
                    touches.update(_of_a_lock(access, held, process, is_hidden))
                continue
            set_up, protects, locks = contexts[held]
            is_coarse, writes = bool(set_up) or access.is_internal, kind is not READ
            is_everywhere = is_lasting(location)
            set_ups = self._set_ups if is_everywhere else on_its_heap
            if writes:
                if is_everywhere:
                    self.written.add(location)
                if access.after not in ADDRESSES and not (access.only_counts or is_coarse):
                    values[site, access.state, -1].add(access.after)
                elif shares_an_object(access, held) and not access.is_internal:
                    sharing.add(held[-1].lock)
                set_ups[location & -8].add(set_up)
                if not is_coarse and site.instruction not in self._writers[location]:
                    self._writers[location] |= {site.instruction}
            elif set_ups.get(location & -8, {0}) <= passed:
                continue
            elif not is_coarse and site.instruction not in self._readers[location]:
                self._readers[location] |= {site.instruction}
            hits[site, location] += 1 + access.repeats
            seen[site, location] += 1
            readers = self._readers.get(location) if writes else None
            where = location if is_everywhere else (process, location)
            users = 0 if is_coarse else self._count_users(where, module)
            kept = places[site, access.state, self._writers.get(location), readers, users]
            if location in kept or len(kept) < _LOCATIONS_KEPT:
                kept.add(location)
                if seen[site, location] <= _LOCATIONS_KEPT:
                    touch = Touch(
                        where,
                        access.state,
                        site,
                        writes,
                        access.after,
                        access.before != access.after,
                        not (protects if writes else held) and kind is not ATOMIC,
                        access.only_counts,
                        is_coarse,
                        access.after == access.before + 1,
                        not access.before,
                        ways.get(index),
                        locks and self._told_apart(locks, site.instruction, where),
                        access.size,
                    )
                    touches.add(touch)
        most: dict[Site, int] = {}
        for (site, _), number in hits.items():
            if number > most.get(site, 1):
                most[site] = number
        return (
            frozenset(touches),
            most,
            {mark: its.pop() for mark, its in values.items() if len(its) == 1},
        )

    def _told_apart(
        self, locks: frozenset[Hashable], instruction: Place, location: Hashable
    ) -> frozenset[Hashable]:
        """The locks, with the instruction standing for any beyond the first few that it holds."""
        known = self._locks[instruction, location]
        if len(known) < _LOCKS_KEPT:
            known |= locks
        return locks if locks <= known else locks & known | {instruction}

    def _count_users(self, location: Hashable, module: int) -> int:
        if len(users := self._users[location]) < _SEVERAL and module not in users:
            users = self._users[location] = (*users, module)
        return len(users)


def _context(held: Lockset) -> tuple[int, bool, frozenset[Hashable]]:
    """The flag of the innermost set-up or 0, whether a write is protected, and the locks."""
    set_up = next((each.lock for each in reversed(held) if each.kind == "once"), 0)
    locks = frozenset(_identity(each) for each in held if each.kind != "once")
    return set_up, protects_a_write(held), locks


def _is_empty(accesses: Sequence[Access], index: int) -> bool:
    """Whether a critical section starts here in which no access was recorded."""
    return [each.kind for each in accesses[index : index + 2]] == [Kind.ACQUIRE, Kind.RELEASE]


def _of_a_lock(access: Access, held: Lockset, process: int, is_hidden: bool) -> Iterator[Touch]:
    """An operation on a lock touches that lock, and each lock that the thread already holds. A
    section ``is_hidden`` if it may change an object that the compile has made and shared. So is the
    release of a lock that the thread does not hold, which may end another's section.

    To take one lock inside another also touches the two as a pair, with their order as the value.
    So a module that takes them in the other order is a partner, even through the same code."""
    writes = is_hidden or bool(held) or access.is_try or access.kind in (Kind.WAIT, Kind.SIGNAL)
    locks = access.location, *(each.lock for each in held if each.kind != "once")
    own, *outer = (lock if is_lasting(lock) else (process, lock) for lock in locks)
    touch = Touch(own, None, access.site, writes, 0, writes, False, False, is_in_a_set_up(held))
    yield touch
    for lock, where in zip(locks[1:], outer, strict=True):
        yield touch._replace(location=where)
        if access.kind in (Kind.ACQUIRE, Kind.SHARE):
            order = 1 + (lock < access.location)
            yield touch._replace(location=frozenset([own, where]), value=order, changes=False)


def inherited(run: Run) -> frozenset[Inheritance]:
    uses = (each for each in run.accesses if each.kind is Kind.INHERITED and not each.is_internal)
    return frozenset(Inheritance((u.site.in_the_compiler, u.state), u.hit - 1) for u in uses)


def distinct(samples: Sequence[Sample]) -> Iterator[Sample]:
    """Yield the samples, leaving out each that behaves just like an earlier one of its module."""
    seen: set[Hashable] = set()
    for each in samples:
        key = (
            each.compile.module,
            each.age,
            each.is_on_used_thread,
            each.touches,
            each.clock_readers,
        )
        if key not in seen:
            seen.add(key)
            yield each


def all_touches(samples: Sequence[Sample]) -> set[Touch]:
    return set[Touch]().union(*{sample.touches for sample in samples})


def cold_touches(samples: Sequence[Sample]) -> dict[int, frozenset[Touch]]:
    """What each module touches as the first compile of a process."""
    return {each.compile.module: each.touches for each in samples if each.age == "cold"}


def on_files(samples: Sequence[Sample]) -> list[Sample]:
    """The samples with only their accesses to files, which is all that two processes share."""
    kept = {
        touches: frozenset(touch for touch in touches if touch.site.operation)
        for touches in {sample.touches for sample in samples}
    }
    return [
        replace(
            each,
            touches=kept[each.touches],
            marks={mark: value for mark, value in each.marks.items() if mark[0].operation},
            inherits=frozenset(),
        )
        for each in samples
    ]


def _identity(section: Section) -> Hashable:
    """A key for the section's lock that is the same in every process."""
    return section.lock if is_lasting(section.lock) else section.state
