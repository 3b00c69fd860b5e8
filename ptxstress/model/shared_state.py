"""What tracing a compiler shows about the state that compiles share."""

from dataclasses import dataclass
from typing import Literal

StateClass = Literal["racy", "unsynchronised", "atomic", "guarded", "lock"]


@dataclass(frozen=True)
class Audit:
    """How much of the schedule search was done."""

    status: Literal["complete", "partial", "unavailable", "off"] = "off"
    covered: int = 0
    total: int = 0
    """The schedules that were tried, and the schedules that the trace called for."""
    reason: str | None = None
    """Why it is partial or unavailable."""
    modules: tuple[str, ...] = ()
    """The modules that were traced."""


@dataclass(frozen=True)
class SharedState:
    """A global, or an object on the heap, that a compile writes and another could reach."""

    symbol: str
    library: str
    accessors: tuple[str, ...]
    class_: StateClass
    memory: Literal["global", "heap"] = "global"
    reached_from: str | None = None
    """For the heap: the global from which pointers lead to it, if one does."""
    locations: tuple[str, ...] = ()
    """``file:line`` of its accesses, where there is debug information."""
    writers: tuple[str, ...] = ()
    """Those of the accessors that store to it."""
    guard: str | None = None
    """The lock under which it is written, where one was seen."""
    when: Literal["every-compile", "some-compiles", "first-use"] = "every-compile"


@dataclass(frozen=True)
class Access:
    """One thread touching the variable, as the tracer saw it."""

    thread: Literal["A", "B"]
    action: str
    """Such as ``reads`` or ``writes``."""
    function: str
    value: int | None = None
    times: int = 1


@dataclass(frozen=True)
class Interleaving:
    """The measured order of accesses in a forced schedule that broke an output."""

    symbol: str
    accesses: tuple[Access, ...]


@dataclass(frozen=True)
class Onward:
    """Where A goes on to, from a store that publishes an object of its own, before it is parked."""

    pointer: int
    """From the variable to the pointer that A has stored."""
    displacement: int
    """From where that points to the field."""
    size: int
    access: int = 1
    """Which of A's accesses to the field from then on, counting from 1."""


@dataclass(frozen=True)
class Schedule:
    """Park thread A at one access to a variable while thread B compiles.

    Addresses are relative to the library's load address, so they hold for one exact build.
    """

    library: str
    """The file name of the library that holds the variable, or the instruction."""
    offset: int
    size: int
    access: int
    """Which of A's accesses to the variable to park it after, counting from 1."""
    first: int
    second: int
    """The modules that A and B compile, as indices."""
    warm_up: tuple[int, ...] = ()
    """The modules compiled before the two threads start."""
    place: int = 0
    """0 for a global. A variable on the heap has no address that lasts, so ``offset`` is then that
    of an instruction that stores to it, and this says which of its places, counting from 1."""
    displacement: int = 0
    """For the heap: from that place to the variable."""
    onward: Onward | None = None
