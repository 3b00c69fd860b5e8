"""What the tracer reports. Addresses are absolute, and hold for one worker and its forks."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from ptxstress.model.errors import PtxstressError
from ptxstress.model.shared_state import Onward
from ptxstress.native.mappings import Mapped

Gap = Literal["time", "machine", "compiler", "bug"]


class Untraceable(PtxstressError):
    """Something in the compiler keeps it from being traced. The message says what."""

    gap: ClassVar[Gap] = "compiler"


class MachineUnfit(Untraceable):
    """This machine denies or lacks what tracing needs, or it killed a traced process."""

    gap = "machine"


class OutOfTime(Untraceable):
    gap = "time"

    def __init__(self, message: str = "the time ran out") -> None:
        super().__init__(message)


class TracerBug(Untraceable):
    gap = "bug"

    @classmethod
    def of(cls, error: Exception) -> "TracerBug":
        return cls(f"a bug in ptxstress: {type(error).__name__}: {error}")


@dataclass(frozen=True)
class Image:
    """A loaded program or shared library."""

    name: str
    path: str
    base: int
    code: tuple[range, ...]
    data: tuple[range, ...]
    """The pages that stay writable after loading."""

    def runs(self, address: int) -> bool:
        return any(address in span for span in self.code)

    def holds(self, address: int) -> bool:
        return any(address in span for span in self.data)


@dataclass(frozen=True)
class Layout:
    """Whose code and data lie where in the tracer."""

    toolchain: tuple[Image, ...]
    runtime: tuple[Image, ...]
    """The C library, and the others that Python's program cannot start without."""
    loader: Image
    """It binds symbols and sets up thread-local storage, under locks of its own."""
    interpreter: tuple[Image, ...]
    """Python, and what only Python's own modules need."""
    files: tuple[Mapped, ...]

    @property
    def images(self) -> tuple[Image, ...]:
        return *self.toolchain, *self.runtime, self.loader, *self.interpreter


class Site(NamedTuple):
    """An instruction that touches a variable."""

    after: int
    """The address that follows it, since that is what a watchpoint reports."""
    caller: int = 0
    """For an instruction of the C library, the return address into the toolchain."""


Manner = Literal["plain", "atomic", "blind"]
"""``blind`` is atomic and does not fetch the value."""


NEW_LOCK = 1
"""Stands for any lock that the compile itself allocated, which set-up may have published."""


class Write(NamedTuple):
    """One instruction's store to one place, however often it ran."""

    span: range
    site: Site
    manner: Manner
    locks: frozenset[int] = frozenset()
    """The locks and claims that were held every time, and not just for reading."""


class Claim(NamedTuple):
    """A word that an atomic store took from zero, and that the next store to it let go.

    That is how every lock and once-flag looks that is not a pthread one. So does a count of users,
    and only a second thread can tell them apart.
    """

    span: range
    after: int
    """The address after the claiming instruction."""
    is_once: bool
    """It was left set, as by ``call_once``."""
    is_nested: bool
    """Another lock or claim was held."""


class Output(NamedTuple):
    """What one compile returned."""

    ptx: bytes | None
    refusal: str | None = None


class Stack(NamedTuple):
    """Enough of a stopped thread to unwind it later."""

    registers: bytes
    start: int
    contents: bytes


@dataclass(frozen=True)
class Ending:
    """How the compiles of one traced process ended."""

    outputs: tuple[Output | None, ...]
    """One for each thread; None where it never finished."""
    status: int | None = None
    """The return code if the process died. Otherwise an unfinished thread hung."""
    last: int = 0
    """The thread that ran last."""
    stacks: tuple[Stack, ...] = field(default=(), repr=False)
    """Of the threads that were compiling when it crashed or hung."""


@dataclass(frozen=True)
class Trace:
    """Every store of one compile to memory that is older than the compile."""

    writes: tuple[Write, ...]
    """In the order in which they first happened."""
    locks: frozenset[tuple[int, int]]
    """Each pthread lock that it took, with the return address of the call."""
    claims: tuple[Claim, ...]
    ending: Ending


class Owner(NamedTuple):
    """Whose a place on the heap is."""

    root: int | None
    """The global from which the fewest pointers lead to it."""
    is_pythons: bool = False
    """It is the header of a Python object."""


FIRST_HITS = 3
"""An instruction is tried at so many first hits and at its last: the state before it is empty at
the first, has one entry at the second, and several from the third on."""


class Point(NamedTuple):
    """A place to park a thread: after so many accesses of one instruction to ``watched``."""

    watched: range
    """The variable, or one byte of a variable that is too wide for a watchpoint."""
    hit: int
    ends: tuple[int, ...]
    """Where the thread stands after an access of the instruction. A ``rep`` has two such places."""
    site: Site
    rank: int
    """How many points of the same site, or of the same region, come before it."""
    is_late: bool = False
    """The compile has made its last store to the variable."""
    time: int = 0
    """Orders the accesses of one census, to whichever variable."""
    published: range | None = None
    """The bytes stored, if they may hold a pointer to the compile's own memory."""
    stops: int = 0
    """The accesses to the variable before it, each of which stops the thread on its way there."""


class Region(NamedTuple):
    """The stretches of a compile for which one call takes one lock."""

    lock: int
    caller: int


@dataclass(frozen=True)
class Census:
    """How one compile reads and writes one variable."""

    points: tuple[Point, ...] = ()
    regions: tuple[tuple[Region, Point], ...] = ()
    """A point within the first and the last stretch of each region that touches it."""
    locks: frozenset[int] | None = None
    """Those held at every access; None if there was no access."""
    first_locks: frozenset[int] | None = None
    """Those held at the first access."""
    first_values: tuple[int, ...] = ()
    """What the first accesses left in it."""
    only_counts: bool = False
    """Every access is atomic, fetches nothing, and does not lower it."""


class Switch(NamedTuple):
    """Park the compile of ``first`` after an access to ``watched`` while ``second`` compiles."""

    watched: range
    access: int
    """Counts from 1: the accesses that end at one of ``ends``, or all if there are none."""
    first: int
    second: int
    ends: tuple[int, ...] = ()
    onward: Onward | None = None

    def __str__(self) -> str:
        at = f"access {self.access} to {self.watched.start:#x}"
        if self.onward:
            at = f"access {self.onward.access} to what is published by {at}"
        return f"a switch from module {self.first} to {self.second} at {at}"


class Variation(NamedTuple):
    """How a schedule is changed to test a cause or a cure."""

    private: tuple[range, ...] = ()
    """Each thread gets its own copy of these bytes."""
    early: bool = False
    """A is parked one instruction sooner: just before the access."""
    lock: Literal["emit", "compile"] | None = None
    explains: bool = False
    """B's reads are logged too, and A's stack where it is parked."""


class Event(NamedTuple):
    """One access in a forced schedule."""

    thread: int
    after: int
    value: int | None
    wrote: bool
    """Certain where true. A store of the value already there may pass for a read."""
    stack: Stack | None = None
    """For an instruction of the C library."""


@dataclass(frozen=True)
class Forced:
    """What came of parking thread A while thread B compiled."""

    ending: Ending
    events: tuple[Event, ...] = ()
    parked_at: int = 0
    """A's accesses so far, by any instruction; 0 if it never made the one asked for."""
    lock: int | None = None
    """The word on which B first waited, if A then released it."""
    kept_out: bool = False
    """B waited there before it wrote the variable."""
    stalled: bool = False
    """B stood still for no visible reason, so A had to be let go."""
    held_gil: bool = False
    """What B waited for was Python's own lock."""
    stack: Stack | None = field(default=None, repr=False)


class Intrusion(NamedTuple):
    """One of B's instructions touches a field of an object that A has published."""

    switch: Switch
    """Parks A at its next access to the field."""
    event: Event
    manner: Manner
