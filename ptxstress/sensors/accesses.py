"""What a sensor reports. Nothing here depends on the kind of state that it watches."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Literal, NamedTuple

from ptxstress.model.backtraces import Backtrace
from ptxstress.model.schedule import PYTHON, Place, Preemption

if TYPE_CHECKING:  # a program's own interpreter imports this module, and may lack our dependencies
    from ptxstress.trials.classifier import Observation

SMALLEST_ADDRESS = 1 << 32
"""From here up a value is a pointer or packed bytes, and no count or setting."""
ABSENT, FOLDER, EMPTY = 0, 1, 2
"""The values of a path that are no fingerprint of a file."""

FileOperation = Literal[
    "looks at",
    "opens",
    "creates",
    "truncates",
    "reads",
    "writes",
    "renames",
    "removes",
    "changes",
    "lists",
    "locks",
]


class Kind(IntEnum):
    READ = 1
    WRITE = 2
    UPDATE = 3
    """A read and then a write, between which another thread can come."""
    ATOMIC = 4
    ACQUIRE = 5
    SHARE = 6
    """The acquiring of a lock that other readers may hold too."""
    RELEASE = 7
    TRY_FAILED = 8
    ONCE_BEGIN = 9
    """The thread runs a set-up that happens once. A RELEASE ends it."""
    ONCE_PASSED = 10
    """The thread finds such a set-up done."""
    WAIT = 11
    SIGNAL = 12
    BLOCKED = 13
    PREEMPTED = 14
    """The schedule sets the thread aside, just before an access to this location."""
    CONTENTS = 15
    """No access, but a word of an object that is being published. ``hit`` says which."""
    INHERITED = 16
    """A read of an object that an earlier compile allocated, and that nothing was seen to write."""


READ, WRITE, UPDATE, ATOMIC = Kind.READ, Kind.WRITE, Kind.UPDATE, Kind.ATOMIC
"""For the loops over all accesses, in which looking a member up would cost the most."""


@dataclass(frozen=True, eq=False)
class Site:
    """The code that makes an access. A sensor has one object for each, so identity is equality."""

    instruction: Place
    caller: Place | None
    is_runtime: bool = False
    """It belongs to the language's own libraries, and the caller is the compiler's code."""
    operation: FileOperation | None = None
    """For a file. The same code is then a site of its own for each of its callers."""

    @property
    def in_the_compiler(self) -> Place:
        """The compiler's code that makes the access, or has the runtime make it."""
        return self.caller if self.is_runtime and self.caller else self.instruction


class Access(NamedTuple):
    """One access to one location, or one operation on a lock."""

    kind: Kind
    party: int
    """The compile that makes the access, on whichever thread. A compile never conflicts with
    itself."""
    thread: int
    job: int
    """1 for the first compile of the schedule, 2 for the second, and 0 for neither."""
    location: int
    state: Hashable
    """The variable or object that the location is part of. It is the same in every run, which an
    address on the heap is not."""
    site: Site
    before: int
    after: int
    is_internal: bool
    """It is made inside the library of C, C++ or Python, to that library's own state."""
    hit: int
    repeats: int = 0
    """How many more just like it were not recorded."""
    own_address: int = 0
    point: int = 0
    """In Python the last switch point before it, and for a file its system call. ``hit`` then
    counts the passes of that point."""
    only_counts: bool = False
    """It adds to a counter, and the thread never looks at the sum."""
    is_try: bool = False
    is_after_a_wait: bool = False
    """It takes the lock back after a wait on a condition."""

    @property
    def changes(self) -> bool:
        return self.before != self.after

    def preemption(self, moment: Literal["before", "within"] = "before") -> Preemption:
        if self.point:
            return Preemption(Place(PYTHON, self.point), None, self.hit)
        site = self.site
        return Preemption(site.instruction, site.caller, self.hit, moment, self.own_address)


class Hold(NamedTuple):
    """A lock in the recording of one compile."""

    taking: Access
    """Its first."""
    share: float
    """Of the compile's time, for which it was held."""


Outside = Literal[
    "writes-files",
    "starts-processes",
    "shares-descriptors",
    "may-time-out",
    "escapes-tracing",
    "works-outside-jobs",
    "busy-first-thread",
]
"""All but the last two are the agent's, in the order of its bits."""


@dataclass(frozen=True)
class Deadlock:
    locks: tuple[Hashable, ...]
    """The state of each lock that a thread waits for."""


@dataclass(frozen=True)
class Run:
    """What came of one schedule, or of one recorded compile."""

    accesses: list[Access] = field(default_factory=list, repr=False)
    failures: "tuple[Observation, ...]" = ()
    preemptions: int = 0
    """How many of the schedule's took place."""
    deadlock: Deadlock | None = None
    stalled: bool = False
    """A thread spun where it could not be seen, so the run shows nothing."""
    has_gaps: bool = False
    """The compiles shared memory whose accesses were not all recorded."""
    lacks_a_job: bool = False
    """The program would not have both jobs under way at once."""
    held_gil: bool = False
    outcome: int = 0
    """The same for two runs of one pair that leave shared state alike; 0 where that is unknown."""
    outside: frozenset[Outside] = frozenset()
    """What the compiles did that may not have been watched."""
    seconds: float = 0.0
    work: int = 0
    """About how many calls it made. A sleep or a child process counts as many."""
    holds: tuple[Hold, ...] = ()
    halted_at: Backtrace = ()
    """For a run that was halted at its last preemption: the stack of the preempted thread."""

    @property
    def has_died(self) -> bool:
        return any(failure.in_flight for failure in self.failures)
