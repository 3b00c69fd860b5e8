"""What the tracer reports. Addresses are absolute, and hold for one worker and its forks."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ptxstress.model.errors import PtxstressError

OUT_OF_TIME = "the time ran out"


class Untraceable(PtxstressError):
    """Tracing is denied or unsupported, or it failed. The message is the reason."""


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


class Site(NamedTuple):
    """An instruction that touches a variable."""

    after: int
    """The address that follows it, since that is what a watchpoint reports."""
    caller: int = 0
    """For an instruction of the C runtime, the return address into the toolchain."""


Manner = Literal["plain", "atomic", "blind", "lock", "kernel"]
"""``blind`` is atomic and does not fetch the value, ``lock`` is a store by a lock function of the
C library, and ``kernel`` is one by a system call."""


class Write(NamedTuple):
    """One instruction's store to one place, however often it ran."""

    span: range
    site: Site
    manner: Manner


class Output(NamedTuple):
    """What one compile returned."""

    ptx: bytes | None
    refusal: str | None = None


@dataclass(frozen=True)
class Ending:
    """How the compiles of one traced process ended."""

    outputs: tuple[Output | None, ...]
    """One for each thread; None where it never finished."""
    status: int | None = None
    """The return code if the process died. Otherwise an unfinished thread hung."""
    last: int = 0
    """The thread that ran last."""


@dataclass(frozen=True)
class Trace:
    """Every write of one compile to the toolchain's globals."""

    writes: frozenset[Write]
    ending: Ending


class Point(NamedTuple):
    """A place to park a thread."""

    access: int
    """Counts the thread's accesses to the variable, from 1."""
    site: Site
    rank: int
    """How many points of the same site come before it."""


@dataclass(frozen=True)
class Census:
    """How one compile reads and writes one variable."""

    points: tuple[Point, ...]
    first_values: tuple[int, ...]
    """Digests of what the variable held after its first accesses."""


class Attempt(NamedTuple):
    """Park the compile of ``first`` after that access while ``second`` compiles."""

    access: int
    first: int
    second: int


Twist = Literal["private", "early"] | None
"""A control for a schedule. ``private`` gives each thread its own copy of the variable, and
``early`` parks one instruction sooner: just before the access."""


class Event(NamedTuple):
    """One access in a forced schedule."""

    thread: int
    site: Site
    value: int | None
    wrote: bool
    """Certain where true. A store of the value already there may pass for a read."""


@dataclass(frozen=True)
class Forced:
    """What came of parking thread A while thread B compiled."""

    ending: Ending
    events: tuple[Event, ...] = ()
    parked: bool = False
    """False if A never made the access."""
    lock: int | None = None
    """The word on which B first waited, if A then released it."""
    guarded_to: int = 0
    """If B waited there before it wrote the variable: A's last access before the release."""
    stalled: bool = False
    """B stood still for no visible reason, so A had to be let go."""
    held_gil: bool = False
    """What B waited for was Python's own lock."""
