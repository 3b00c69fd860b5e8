"""A schedule: two compiles, and the accesses at which the running thread is preempted."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

NEW_THREAD = 0
USED_THREADS = (1, 2)
"""A process has two threads that last, and starts a new one for each compile that asks for it."""
PYTHON = "<python>"
"""In place of a library. The offset is then a hash, of an instruction or of the name of state."""


class Place(NamedTuple):
    """An instruction or a global, by an address that holds in any process of the same build."""

    library: str
    """Empty for generated code, whose ``offset`` is its address."""
    offset: int


class Variable(NamedTuple):
    place: Place
    size: int


class Compile(NamedTuple):
    module: int
    thread: int = NEW_THREAD


class Published(NamedTuple):
    """Memory of one compile that the other reaches, so that its owner's accesses count too."""

    address: int
    size: int
    ordinal: int
    """Which of its compile's allocations it is; 0 for a stack or a mapping."""


@dataclass(frozen=True)
class Preemption:
    """The thread that makes this access is set aside, and runs only while the others cannot."""

    instruction: Place | None
    caller: Place | None = None
    """The latest call before the access, which tells apart the users of a shared function."""
    hit: int = 1
    """Which of the instruction's accesses to shared memory it is, counting from 1."""
    moment: Literal["before", "within", "after"] = "before"
    """``within`` is between the read and the write of one instruction. ``after`` has no
    instruction, and counts all accesses to the schedule's ``variable``."""
    address: int = 0
    """For an access to memory that the thread has published: its address."""


@dataclass(frozen=True)
class Schedule:
    """Modules are given as indices. With no preemption, ``second`` starts when ``first`` ends."""

    first: Compile
    second: Compile
    warm_up: tuple[Compile, ...] = ()
    """What the process compiles before the two."""
    preemptions: tuple[Preemption, ...] = ()
    rounds: int = 0
    """If not 0, the threads are preempted at every hit of the preemptions' instructions, and the
    second compiles up to so many times while the first is at work."""
    times: int = 1
    """How often the second thread compiles its module, however the first fares."""
    afterwards: tuple[int, ...] = ()
    """The modules that are compiled next, to show damage that lasts."""
    published: tuple[Published, ...] = ()
    variable: Variable | None = None
    """The global at fault, or the one through which the object at fault is reached."""
    unwatched: tuple[str, ...] = ()
    """The file names of the libraries that were too busy to watch."""
    in_processes: bool = False
    """The second compile is in a process of its own, which has compiled nothing."""
    threads: int = 0
    """For a program, its thread count. The compiles then give its jobs, and not modules."""

    @property
    def modules(self) -> tuple[int, ...]:
        if self.threads:
            return ()
        compiles = (self.first, self.second, *self.warm_up)
        return tuple(dict.fromkeys([*(each.module for each in compiles), *self.afterwards]))
