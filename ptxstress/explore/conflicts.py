"""Predicts from one recorded run where a preemption would change what a read sees.

Suppose that compile A reads a counter, and compile B later writes it. The two accesses *conflict*,
since A would read another value if B came first. A *cut* is the place at which to preempt A to
bring that about. It is just before A's read, unless A holds a lock there that B also needs. B could
then not run, so the cut moves to just before A takes the lock.

No other preemption is needed. At any other place, every read would see what it sees at one of these
cuts, provided that the compiles make the same accesses as in this run. If they make others, the run
of that cut records them, and is examined in turn.
"""

from bisect import bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator, Reversible, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple

from ptxstress.explore.paths import Path, paths
from ptxstress.explore.sections import (
    Lockset,
    Section,
    excludes,
    is_in_a_set_up,
    protects_a_write,
    shares_an_object,
)
from ptxstress.model.schedule import Moment, Preemption
from ptxstress.sensors.accesses import ATOMIC, READ, UPDATE, WRITE, Access, Kind, Site

_FLAGS_KEPT = 4
_VALUES_KEPT = 3
"""How many later accesses are kept when they differ only in their values."""

_PREEMPTED, _PASSED, _BLOCKED = Kind.PREEMPTED, Kind.ONCE_PASSED, Kind.BLOCKED
_OF_SET_UPS = (Kind.ONCE_BEGIN, Kind.ONCE_PASSED)
_PAUSES = (_PREEMPTED, _BLOCKED)
_MAY_FAIL = (Kind.TRY_FAILED, Kind.WAIT, Kind.SIGNAL, _BLOCKED)
_TAKING = (Kind.ACQUIRE, Kind.SHARE, *_OF_SET_UPS)

_Likeness = tuple[int, Site, Kind, Hashable]
"""Accesses are alike if they have the same party, site, kind and locks."""

Manner = Literal["plain", "locked", "once", "clearing", "probe", "lost-update", "waiting"]
"""Why a conflict's cut is where it is.

- ``plain``: nothing keeps the two accesses apart, so the cut is at the first.
- ``locked``: a lock keeps them apart, so the cut is where it is taken.
- ``once``: the first is in a set-up for which the second waits, so the cut is at its start.
- ``clearing``: they hold different locks, but the second compile needs the first's on its way. The
  cut is where that lock is taken, so that the second can get there and be preempted in turn.
- ``probe``: a flag may or may not keep them apart, and the cut is placed to find out.
- ``lost-update``: the cut is between the read and the write of one instruction.
- ``waiting``: both are operations on locks, and the other order could block, fail or show more.
"""


class Conflict(NamedTuple):
    first: Access
    second: Access
    manner: Manner
    position: int
    """The index of the first access in the run."""
    lasts: bool = False
    """The first access changes the location, or reads a value that the other compile changes for
    good, without restoring it."""
    in_set_ups: tuple[bool, bool] = (False, False)
    """For each of the two accesses, whether it is made in a set-up that runs once."""
    is_the_librarys: bool = False
    """Both accesses are inside the C, C++ or Python library, and are atomic or under a lock. Every
    write in Python counts as atomic."""
    has_bare_write: bool = False
    """One of the two accesses is a plain write with no lock."""
    locks: frozenset[Hashable] = frozenset()
    """The innermost lock that each access holds, identified by its state."""
    covers: Hashable = None
    """If the first access writes a "ready" flag: the state that the flag announces as ready."""
    path: Path | None = None
    """What led up to the first access."""

    @property
    def is_ordinary(self) -> bool:
        """Whether it is neither in a set-up nor the library's own."""
        return not (any(self.in_set_ups) or self.is_the_librarys)

    @property
    def follows_its_own_write(self) -> bool:
        """Whether the first compile had written the location before this critical section."""
        return self.path is not None and self.path.own_write == "earlier"


@dataclass(eq=False)
class Cut:
    index: int
    access: Access
    moment: Moment
    depth: int
    """How many preemptions come before it in the run."""
    conflicts: list[Conflict] = field(default_factory=list)
    is_serial: bool = False
    """As far as this run shows, preempting here only runs the two compiles in the other order.

    That is so for a cut at which a thread resumes, and usually for a compile's first cut after it
    starts or resumes. Such a first cut is still needed if it concerns waiting, would expose a data
    race, follows a check that the compile acts on, or lies past the other compile's lock.

    The other compile may take a new path once it goes first, and there meet what this one has
    already written. So the very first cut of a run is tried all the same.
    """
    is_a_late_wake: bool = False
    """The thread was waiting for a lock here, and the cut only delays its waking. A real scheduler
    does that without any preemption, so it does not count as one."""
    rank: int = 0
    """How many cuts with the same ``code`` and ``depth`` come before it."""

    @property
    def preemption(self) -> Preemption:
        return self.access.preemption(self.moment)

    @cached_property
    def code(self) -> Hashable:
        """A key for the cuts that one compile has at one instruction, whichever hit they are at."""
        return self.access.job, self.access.point or self.access.site, self.moment

    @cached_property
    def states(self) -> list[Hashable]:
        return list(dict.fromkeys(conflict.first.state for conflict in self.conflicts))


def cut_at(access: Access, index: int = 0) -> Cut:
    """A cut that rests on no conflict. The access conflicts with itself, which names its state."""
    return Cut(index, access, "before", 0, [Conflict(access, access, "plain", index)])


class _Locks(NamedTuple):
    """What follows from the locksets of two accesses. Many conflicts share this."""

    barriers: list[tuple[Section, int]]
    """The first's sections, each with the index from which it keeps the second's party out."""
    in_set_ups: tuple[bool, bool]
    protect_writes: tuple[bool, bool]
    innermost: frozenset[Hashable]


def cuts(accesses: Sequence[Access], locksets: Sequence[Lockset]) -> list[Cut]:
    """The places at which a preemption would reverse a conflict, in the order of the run."""
    return _Predictor(accesses, locksets).cuts()


def order_matters(first: Access, second: Access) -> bool:
    """For two accesses to one location: whether swapping them changes a value read or left."""
    if first.kind == READ:
        return second.kind != READ and (second.changes or second.after != first.before)
    if first.only_counts and second.only_counts:
        return UPDATE in (first.kind, second.kind)  # sums commute, unless an update is lost
    if second.kind == READ:
        return first.changes
    if first.kind == second.kind == WRITE:
        return first.after != second.after
    return first.changes or second.changes or first.after != second.after


def exposed(accesses: Sequence[Access]) -> Iterator[tuple[Access, Access]]:
    """Yield each data race in the run: one thread was preempted at an access while another accessed
    the same location. The first of each pair is the marker of that preemption."""
    standing: dict[int, Access] = {}
    places = {access.location for access in accesses if access.kind is _PREEMPTED}
    for access in accesses if places else ():
        standing.pop(access.thread, None)
        if access.location not in places:
            continue
        if access.kind is _PREEMPTED:
            standing[access.thread] = access
        elif access.kind <= ATOMIC:
            for marker in standing.values():
                if marker.location == access.location and marker.party != access.party:
                    yield marker, access


class _Predictor:
    def __init__(self, accesses: Sequence[Access], locksets: Sequence[Lockset]) -> None:
        self._accesses, self._locksets = accesses, locksets
        self._paths = paths(accesses, locksets)
        self._cuts: dict[tuple[int, str], Cut] = {}
        self._depths: list[int] = []
        self._is_aside: list[bool] = []
        """For each access, whether its thread was the last preempted. A cut there does nothing."""
        self._by_location: defaultdict[int, list[int]] = defaultdict(list)
        self._operations: list[int] = []
        self._wakes = _wakes(accesses)
        self._resumptions = _resumptions(accesses)
        self._last_writes: defaultdict[Section, deque[int]] = defaultdict(
            lambda: deque(maxlen=_FLAGS_KEPT)
        )
        self._visits: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        self._shares_at: dict[tuple[int, int], int] = {}
        """For each party and lock, the first index at which it stores an address under it."""
        self._set_ups_cut: set[tuple[Section, Hashable]] = set()
        self._known_locks: dict[tuple[Lockset, Lockset, int], _Locks] = {}
        self._lock_names = {
            held: tuple((s.lock, s.kind) for s in held if s.kind != "once")
            for held in set(locksets)
        }
        locks = set(chain(*self._lock_names.values()))
        depth, aside = 0, None
        needs: defaultdict[int, set[int]] = defaultdict(set)
        for index, (access, held) in enumerate(zip(accesses, locksets, strict=True)):
            kind, location = access.kind, access.location
            self._depths.append(depth)
            self._is_aside.append(access.thread == aside)
            if kind is _PREEMPTED:
                depth, aside = depth + 1, access.thread
            elif not (access.is_internal and (location, "lock") in locks):
                (self._by_location[location] if kind <= ATOMIC else self._operations).append(index)
                self._visits[location, access.party].append(index)
            if kind is WRITE and held:
                if access.after and not access.before:
                    self._last_writes[held[-1]].appendleft(index)
                if shares_an_object(access, held) and not access.point:
                    self._shares_at.setdefault((access.party, held[-1].lock), index)
            elif kind is _PASSED:  # this also passes the set-ups nested in that one
                for flag in needs[location]:
                    self._visits[flag, access.party].append(index)
                for section in held:
                    if section.kind == "once":
                        needs[section.lock] |= {location, *needs[location]}

    def cuts(self) -> list[Cut]:
        for indices in self._by_location.values():
            self._of_data(indices)
        self._of_waiting()
        found = sorted(self._cuts.values(), key=lambda cut: (cut.index, cut.moment))
        turns: set[tuple[int, int]] = set()
        checks, ranks = _first_checks(self._accesses), Counter[Hashable]()
        for cut in found:
            cut.rank = ranks[cut.code, cut.depth]
            ranks[cut.code, cut.depth] += 1
            is_first = (turn := (cut.depth, cut.access.job)) not in turns
            turns.add(turn)
            waits = any(conflict.manner in ("waiting", "clearing") for conflict in cut.conflicts)
            meets = any(each.has_bare_write and each.manner == "plain" for each in cut.conflicts)
            meets &= not cut.access.point  # Python has no data races
            cut.is_a_late_wake = cut.index in self._wakes and cut.depth > 0
            follows_a_check = checks.get(cut.access.job, cut.index) < cut.index
            follows_a_check &= any(each.manner != "once" for each in cut.conflicts)
            is_needed = waits or meets or cut.is_a_late_wake or follows_a_check
            cut.is_serial = is_first and cut.moment == "before" and not is_needed
            cut.is_serial = cut.is_serial and not self._is_past_the_others_lock(cut)
            cut.is_serial |= cut.index in self._resumptions
        return found

    def _is_past_the_others_lock(self, cut: Cut) -> bool:
        """Whether the cut's compile has already taken and released a lock that the other needs.

        Say A unlocks L and then reads x, which B writes under L. If B went first and were preempted
        inside L, A would block on L and never reach the read. So the other order cannot replace a
        cut at that read.
        """
        locks = {lock for each in cut.conflicts if each.manner == "plain" for lock in each.locks}
        locks -= {section.state for section in self._locksets[cut.index]}
        earlier = (self._accesses[index] for index in self._operations if index < cut.index)
        return bool(locks) and any(
            each.kind in _TAKING and each.state in locks and each.party == cut.access.party
            for each in earlier
        )

    def _add(self, at: int, conflict: Conflict, moment: Moment) -> None:
        if at < len(self._accesses) and not self._is_aside[at]:
            while self._accesses[at].point and at and _are_inseparable(self._accesses, at):
                at -= 1
            if not (cut := self._cuts.get((at, moment))):
                cut = self._cuts[at, moment] = Cut(at, self._accesses[at], moment, self._depths[at])
            cut.conflicts.append(conflict)

    def _of_data(self, indices: list[int]) -> None:
        """Find the conflicts among the accesses to one location. It goes from the last access to
        the first, and remembers only the nearest few of the later accesses that are alike."""
        accesses = self._accesses
        if len({accesses[index].party for index in indices}) < 2:
            return
        reads: dict[_Likeness, dict[int, int]] = {}
        writes: dict[_Likeness, dict[int, int]] = {}
        left: dict[int, int] = {}
        nearest: dict[int, int] = {}
        for index in reversed(indices):
            first, held = accesses[index], self._locksets[index]
            party, is_read = first.party, first.kind is READ
            if (writes or not is_read) and not self._is_aside[index]:
                for key, group in chain(() if is_read else reads.items(), writes.items()):
                    if key[0] == party:
                        continue
                    # A set-up may fill a whole table. If the other compiles wait for it, one
                    # conflict for each piece of state is enough.
                    is_cut = held and (held[0], first.state) in self._set_ups_cut
                    if is_cut and self._keeps_all_out(index, nearest):
                        break
                    self._cut_against(index, group.values(), left)
            nearest[party] = index
            key = party, first.site, first.kind, self._lock_names[held]
            if is_read:
                reads[key] = {0: index}
                continue
            group = writes.setdefault(key, {})
            group.pop(first.after, None)
            group[first.after] = index
            if len(group) > _VALUES_KEPT:
                del group[next(iter(group))]
            left.setdefault(party, first.after)

    def _keeps_all_out(self, index: int, nearest: dict[int, int]) -> bool:
        """Whether each other party's ``nearest`` access waits for this one's outermost section."""
        first, outermost = self._accesses[index], self._locksets[index][0]
        return all(
            party == first.party or _barrier(self._locks(index, later), first, later) is outermost
            for party, later in nearest.items()
        )

    def _cut_against(self, index: int, alike: Reversible[int], left: dict[int, int]) -> None:
        """Cut between an access and those of a group of similar later accesses that conflict.
        ``left`` has the value that each party leaves in the location at the end."""
        first = self._accesses[index]
        for later in reversed(alike):
            second = self._accesses[later]
            if order_matters(first, second):
                is_left = left.get(second.party, first.before) != first.before
                locks = self._locks(index, later)
                self._cut_apart(index, later, locks, is_left or first.changes)
                if locks.in_set_ups[1]:
                    return  # in a set-up, all values are one case

    def _cut_apart(self, index: int, later: int, locks: _Locks, lasts: bool) -> None:
        first, second = self._accesses[index], self._accesses[later]
        section = _barrier(locks, first, later)
        is_internal = first.is_internal and second.is_internal
        conflict = Conflict(
            first,
            second,
            "plain" if not section else "once" if section.kind == "once" else "locked",
            index,
            lasts,
            locks.in_set_ups,
            is_internal and all(map(self._is_kept_safe, (index, later))),
            (not locks.protect_writes[0] and _is_a_plain_write(first))
            or (not locks.protect_writes[1] and _is_a_plain_write(second)),
            locks.innermost,
            None,
            self._paths.get(index),
        )
        if section is None and (flag := self._flag_for(index, later)):
            probe = conflict._replace(
                first=self._accesses[flag], position=flag, manner="probe", lasts=False
            )
            self._add(flag, probe._replace(covers=first.state), "before")
            return
        self._add(section.start if section else index, conflict, "before")
        if not section and (in_the_way := self._in_the_way(index, later)):
            self._add(in_the_way.start, conflict._replace(manner="clearing", lasts=False), "before")
        if section and section.kind == "once":
            self._set_ups_cut.add((section, first.state))
        if section and section.kind == "claim":
            self._add(section.end, conflict._replace(manner="probe", lasts=False), "before")
        elif not section and first.kind == UPDATE and second.changes:
            self._add(index, conflict._replace(manner="lost-update"), "within")

    def _in_the_way(self, index: int, later: int) -> Section | None:
        """If both accesses hold locks: the first's outermost that the other compile takes before
        it gets to its own access."""
        party = self._accesses[later].party
        for section in self._locksets[index] if self._locksets[later] else ():
            if section.kind == "lock" and self._next_visit(section.lock, party, index) < later:
                return section
        return None

    def _next_visit(self, location: int, party: int, index: int) -> int:
        """The index of the party's first access to the location after this index. If there is
        none, it is the length of the run."""
        visits = self._visits.get((location, party), ())
        after_it = bisect_right(visits, index)
        return visits[after_it] if after_it < len(visits) else len(self._accesses)

    def _flag_for(self, index: int, later: int) -> int | None:
        """The index of a flag's write that announces this location as ready, if there is one.

        In double-checked locking, a compile fills an object under a lock and then sets a flag. The
        other reads the flag with no lock, and only then reads the object. That looks like a race on
        the object, and a cut at the flag's write finds out whether it is one.
        """
        held, party = self._locksets[index], self._accesses[later].party
        for flag in self._last_writes.get(held[-1], ()) if held else ():
            location = self._accesses[flag].location
            is_a_flag = index < flag < later and location != self._accesses[index].location
            if is_a_flag and self._next_visit(location, party, flag) < later:
                return flag
        return None

    def _is_kept_safe(self, index: int) -> bool:
        access = self._accesses[index]
        return bool(access.kind in (READ, ATOMIC) or access.point or self._locksets[index])

    def _locks(self, index: int, later: int) -> _Locks:
        key = self._locksets[index], self._locksets[later], self._accesses[later].party
        if not (locks := self._known_locks.get(key)):
            held, theirs, party = key
            locks = self._known_locks[key] = _Locks(
                [(section, self._keeps_out_from(section, theirs, party)) for section in held],
                (is_in_a_set_up(held), is_in_a_set_up(theirs)),
                (protects_a_write(held), protects_a_write(theirs)),
                frozenset(each.state for each in (*held[-1:], *theirs[-1:])),
            )
        return locks

    def _keeps_out_from(self, section: Section, theirs: Lockset, party: int) -> int:
        """The index from which that party's accesses must wait for this section to end. For a
        set-up, that is once the party has found it done."""
        if excludes(section, theirs):
            return section.end if section.kind == "claim" else 0
        if section.kind in ("once", "claim"):
            return self._next_visit(section.lock, party, section.end) + 1
        return len(self._accesses)

    def _of_waiting(self) -> None:
        """Add the cuts at which another compile's use of a lock would block, fail or come early."""
        takers: defaultdict[int, dict[Hashable, int]] = defaultdict(dict)
        others: defaultdict[int, dict[Hashable, int]] = defaultdict(dict)
        nested: defaultdict[tuple[int, int], dict[Hashable, int]] = defaultdict(dict)
        for index in reversed(self._operations):
            first, held = self._accesses[index], self._locksets[index]
            kind, lock = first.kind, first.location
            later = [*others[lock].values()] if kind not in _OF_SET_UPS else []
            later = [n for n in later if _depends_on_order(first, self._accesses[n])]
            for section in held:
                if kind == Kind.WAIT or (kind == Kind.SHARE and section.lock == lock):
                    later += takers[section.lock].values()
                elif kind in _TAKING and section.lock != lock:  # two locks in opposite orders
                    later += nested.get((section.lock, lock), {}).values()
            if kind is Kind.ACQUIRE and self._may_change_its_own_object(index):
                later += takers[lock].values()
            for number in later if not self._is_aside[index] else ():
                if self._accesses[number].party != first.party:
                    self._cut_for_waiting(index, number)
            key = first.party, first.site, kind
            if kind in _TAKING:
                takers[lock][key] = index
                for section in held:
                    nested[lock, section.lock][key] = index
            if first.is_try or kind in _MAY_FAIL:
                others[lock][key] = index

    def _may_change_its_own_object(self, index: int) -> bool:
        """Whether this critical section has no cut, but may change an object that others can reach.

        Accesses to a compile's own objects are only recorded once the other compile has reached
        them. If the compile takes its object back before it ends, that needs a preemption here.
        """
        taking = self._accesses[index]
        has_shared_one = self._shares_at.get((taking.party, taking.location), index) < index
        return has_shared_one and (index, "before") not in self._cuts

    def _cut_for_waiting(self, index: int, later: int) -> None:
        first, second = self._accesses[index], self._accesses[later]
        held, theirs = self._locksets[index], self._locksets[later]
        in_set_ups = is_in_a_set_up(held), is_in_a_set_up(theirs)
        gate = next((section for section in held if excludes(section, theirs)), None)
        if gate is None or first.location == second.location:
            at = gate.start if gate and first.kind != Kind.RELEASE else index
            self._add(
                at, Conflict(first, second, "waiting", index, in_set_ups=in_set_ups), "before"
            )


def _first_checks(accesses: Sequence[Access]) -> dict[int, int]:
    """For each compile, the index of its first read of a location that it later changes.

    That is a check before an act, such as looking up a key and then inserting it. If the compile is
    preempted after it, both compiles find the key missing, which this run cannot show.
    """
    found, changed = dict[int, int](), set[tuple[int, int]]()
    for index in reversed(range(len(accesses))):
        access = accesses[index]
        if access.before != access.after:
            changed.add((access.job, access.location))
        elif access.kind is READ and (access.job, access.location) in changed:
            found[access.job] = (
                found.get(access.job, len(accesses)) if access.is_internal else index
            )
    return found


def _are_inseparable(accesses: Sequence[Access], index: int) -> bool:
    """Whether Python's interpreter cannot switch threads between this access and the one before."""
    earlier, later = accesses[index - 1], accesses[index]
    return (earlier.point, earlier.hit) == (later.point, later.hit) and earlier.kind not in _PAUSES


def _wakes(accesses: Sequence[Access]) -> set[int]:
    """The indices at which a thread gets a lock after it has had to wait."""
    found, blocked = set(), set[int]()
    for index, access in enumerate(accesses):
        if access.kind is _BLOCKED:
            blocked.add(access.thread)
        elif access.thread in blocked or access.is_after_a_wait:
            blocked.discard(access.thread)
            if access.kind in (Kind.ACQUIRE, Kind.SHARE):
                found.add(index)
    return found


def _resumptions(accesses: Sequence[Access]) -> set[int]:
    """The indices of the accesses at which a preempted thread resumes. A cut there would only undo
    the preemption that let it resume."""
    found, standing = set(), set[tuple[int, object, int]]()
    for index, access in enumerate(accesses):
        if access.kind is _PREEMPTED:
            standing.add((access.thread, access.point or access.site, access.hit))
        elif standing and (access.thread, access.point or access.site, access.hit) in standing:
            found.add(index)
    return found


def _is_a_plain_write(access: Access) -> bool:
    is_in_pythons_library = access.point and access.is_internal
    return access.kind in (WRITE, UPDATE) and not is_in_pythons_library


def _barrier(locks: _Locks, first: Access, later: int) -> Section | None:
    """The outermost section of the first access for whose end the later access must wait."""
    for section, start in locks.barriers:
        if later >= start and section.lock != first.location:
            return section
    return None


def _depends_on_order(first: Access, second: Access) -> bool:
    """For two operations on one lock or condition variable."""
    if first.kind == Kind.RELEASE:
        return second.is_try
    if first.kind in _TAKING:
        return second.kind in (Kind.BLOCKED, Kind.TRY_FAILED)
    return first.kind in (Kind.WAIT, Kind.SIGNAL) and second.kind in (Kind.WAIT, Kind.SIGNAL)
