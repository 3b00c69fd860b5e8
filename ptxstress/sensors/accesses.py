"""What a sensor reports. Nothing here depends on the kind of state that it watches."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Literal, NamedTuple

from ptxstress.model.backtraces import Backtrace
from ptxstress.model.schedule import PYTHON, Moment, Place, Preemption

if TYPE_CHECKING:  # a program's own interpreter imports this module, and may lack our dependencies
    from ptxstress.trials.classifier import Observation

SMALLEST_ADDRESS = 1 << 32
"""A value this large is taken for a pointer or packed bytes, and not for a count or a setting."""
ADDRESSES = range(SMALLEST_ADDRESS, 1 << 47)
"""The values that may be pointers. A larger one is a hash or some text."""
ABSENT, FOLDER, EMPTY = 0, 1, 2
"""The special values of a path. Any other value is a fingerprint of the file's contents."""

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
    """The thread takes a read lock, which other readers may hold too."""
    RELEASE = 7
    TRY_FAILED = 8
    ONCE_BEGIN = 9
    """The thread starts a one-time set-up, such as a ``call_once``. A RELEASE ends it."""
    ONCE_PASSED = 10
    """The thread finds such a set-up done."""
    WAIT = 11
    SIGNAL = 12
    BLOCKED = 13
    PREEMPTED = 14
    """The schedule preempts the thread, just before an access to this location."""
    CONTENTS = 15
    """Not an access: one word of an object that is being published. ``hit`` is its byte offset."""
    INHERITED = 16
    """The code uses an object that an earlier compile allocated. Either it writes there, or it
    reads what nothing was seen to write. ``hit`` is that compile's number, from 1, or else 0."""
    UNMATCHED = 17
    """In a schedule, an access to written state that the other compile leaves alone. ``hit`` is 1
    for a write. A run keeps these apart from its accesses."""
    POINT = 18
    """Not an access: Python could switch threads here. Only listed if the run asks for it."""


READ, WRITE, UPDATE, ATOMIC = Kind.READ, Kind.WRITE, Kind.UPDATE, Kind.ATOMIC
"""Aliases for the loops over all accesses, where looking up an enum member is the main cost."""


@dataclass(frozen=True, eq=False)
class Site:
    """The code that makes an access. A sensor has one object for each, so identity is equality."""

    instruction: Place
    caller: Place | None
    is_runtime: bool = False
    """The instruction is in a standard library, and ``caller`` is in the compiler's code."""
    operation: FileOperation | None = None
    """Set for an access to a file. Each call stack that reaches the code then has its own site."""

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
    """1 for the first compile of the schedule, 2 for the second, and so on; 0 for none."""
    location: int
    state: Hashable
    """The variable or object that the location is part of. It is the same in every run, which an
    address on the heap is not."""
    site: Site
    before: int
    after: int
    is_internal: bool
    """The access is made by the standard library of C, C++ or Python, to its own state."""
    hit: int
    repeats: int = 0
    """How many further identical accesses were only counted, and not recorded."""
    own_address: int = 0
    point: int = 0
    """Where to preempt: in Python the last switch point before the access, and for a file the
    system call. ``hit`` then counts the passes of that point, and not the runs of the
    instruction."""
    size: int = 0
    """How many locations it covers, from ``location`` on. Those of memory are its bytes."""
    follows_a_fence: bool = False
    """Since the access before it, there was a fence, or something that acts as one."""
    only_counts: bool = False
    """The access adds to a counter or keeps a maximum, and the thread never looks at the result."""
    is_try: bool = False
    is_after_a_wait: bool = False
    """The thread takes the lock back after waiting on a condition variable."""
    follows_unseen: bool = False
    """It conflicts with an access that was left out of an earlier compile's recording."""

    @property
    def changes(self) -> bool:
        return self.before != self.after

    def preemption(self, moment: Moment = "before") -> Preemption:
        if self.point:
            return Preemption(Place(PYTHON, self.point), None, self.hit)
        site = self.site
        return Preemption(site.instruction, site.caller, self.hit, moment, self.own_address)


class Hold(NamedTuple):
    """How long one recorded compile held a lock."""

    taking: Access
    """The compile's first acquisition of the lock."""
    share: float
    """The fraction of the compile's time for which the lock was held."""


Outside = Literal[
    "writes-files",
    "starts-processes",
    "uses-the-kernel",
    "may-time-out",
    "escapes-tracing",
    "gathers",
    "runs-its-files",
    "works-outside-jobs",
    "busy-first-thread",
    "other-pools",
]
"""What a compile may do that the search cannot watch. All but the last three are in the order of
the bits of the agent's ``enum Outside``."""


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
    """How many of the schedule's preemptions took place."""
    deadlock: Deadlock | None = None
    stalled: bool = False
    """The run proves nothing: a thread seemed to spin unseen while another was held back, or a
    crowd or a whole program made more accesses than can be recorded."""
    has_gaps: bool = False
    """The compiles shared memory whose accesses were not all recorded."""
    lacks_a_job: bool = False
    """The program could not be made to run both jobs at once."""
    held_gil: bool = False
    outcome: int = 0
    """A hash of the shared memory that the run left behind, or 0 if that is unknown."""
    outside: frozenset[Outside] = frozenset()
    """What the compiles did that may not have been watched."""
    seconds: float = 0.0
    work: int = 0
    """Roughly how many function calls the run made. A sleep or a child process counts as many."""
    holds: tuple[Hold, ...] = ()
    clock_readers: int = 0
    """A Bloom filter of the places at which the compiles read a clock, and of their order."""
    unmatched: list[Access] = field(default_factory=list, repr=False)
    halted_at: Backtrace = ()
    """For a run that was halted at its last preemption: the stack of the preempted thread."""

    @property
    def has_died(self) -> bool:
        return any(failure.in_flight for failure in self.failures)
