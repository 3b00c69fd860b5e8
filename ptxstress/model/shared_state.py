"""What tracing a compiler shows about the state that compiles share."""

from dataclasses import dataclass
from typing import Literal, get_args

StateClass = Literal["racy", "open", "unsynchronised", "guarded", "atomic", "lock"]
STATE_CLASSES: tuple[StateClass, ...] = get_args(StateClass)
"""The worst first."""
AuditStatus = Literal["complete", "partial", "unavailable", "off"]
Basis = Literal["traced", "partly-traced", "stress-only"]
When = Literal["every-compile", "some-compiles", "first-use"]
UNNAMED = "state that ptxstress could not name"
TOGETHER = " and "
"""Joins the names of locks that are always taken together, and so count as one lock."""


@dataclass(frozen=True)
class Audit:
    """How much of the schedule search was done."""

    status: AuditStatus = "off"
    covered: int = 0
    total: int = 0
    """The schedules that were tried, and the schedules that the trace called for."""
    reason: str | None = None
    """Why it is partial or unavailable."""
    modules: tuple[str, ...] = ()
    """The modules that were traced."""
    history: int = 0
    """The most compiles that were recorded in one process. For a program, those are its jobs."""


@dataclass(frozen=True)
class SharedState:
    """Something that a compile writes and another could reach, such as a global or an attribute."""

    symbol: str
    library: str
    accessors: tuple[str, ...]
    class_: StateClass
    memory: Literal["global", "heap", "python", "environment", "file"] = "global"
    reached_from: str | None = None
    """For the heap: the global from which pointers lead to it, if one does."""
    locations: tuple[str, ...] = ()
    """``file:line`` of its accesses, where there is debug information."""
    writers: tuple[str, ...] = ()
    """Those of the accessors that store to it."""
    guard: str | None = None
    """The lock under which it is written, where one was seen."""
    when: When = "every-compile"

    @property
    def is_named(self) -> bool:
        """If not, no access to it was seen, and its ``locations`` are where a switch did harm."""
        return self.symbol != UNNAMED


@dataclass(frozen=True)
class Access:
    """One thread touching the variable, as the tracer saw it."""

    thread: Literal["A", "B"]
    action: str
    """Such as ``reads`` or ``writes``."""
    function: str
    value: int | None = None
    times: int = 1
    location: str | None = None
    """``file:line``, where that is known."""
    symbol: str | None = None
    """The state that it touches, if the race is on several."""


@dataclass(frozen=True)
class Interleaving:
    """The measured order of accesses in a forced schedule that broke an output."""

    symbol: str
    accesses: tuple[Access, ...]
    in_processes: bool = False
    """A and B are two processes, and not two threads of one."""


@dataclass(frozen=True)
class OwnLock:
    """A lock of the compiler's own that keeps its compiles from running side by side."""

    name: str
    location: str
    """Where a compile first takes it: ``file:line``, or else the function."""
    share: float
    """The fraction of a warm, traced compile's time for which the lock is held."""
    needed: bool | None = None
    """Whether the compiler has a race without it; None if that is not known."""
    guards: tuple[str, ...] = ()
    """The symbols of the state that is racy without it."""
    may_guard: tuple[str, ...] = ()
    """The symbols of state that is unprotected without the lock, but was not shown to do harm."""
    narrower: tuple[str, ...] = ()
    """The functions that use the guarded state, if the search without the lock was complete."""
    failures: tuple[str, ...] = ()
    """What goes wrong without it, a sentence each."""
    speedup: float | None = None
    """If the lock is not needed: the speed of threads without it, relative to serial."""
    reason: str | None = None
    """Why ``needed`` is not known."""
    basis: Basis | None = None
    """If the lock is not needed: the basis of the verdict without it."""
    python_callers_only: bool = False
    """If the lock is not needed: that may be only because of the GIL."""

    @property
    def parts(self) -> list[str]:
        return self.name.split(TOGETHER)

    @property
    def queues_compiles(self) -> bool:
        """Whether the lock is held for so much of a compile that compiles mostly take turns."""
        return self.share > 0.5


@dataclass(frozen=True)
class Unwatched:
    """A part of the compiler that ran, and that tracing could not see."""

    what: str
    reason: str
