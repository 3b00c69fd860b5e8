"""A schedule: two or more compiles, and the accesses at which the running thread is preempted."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Literal, NamedTuple

NEW_THREAD = 0
USED_THREADS = (1, 2)
"""Values of ``Compile.thread``: a traced process keeps two threads alive between compiles, and
starts a new thread for each compile that has NEW_THREAD."""
MOST_UNDER_WAY = 63
"""The most compiles that one schedule can have under way."""
PYTHON = "<python>"
"""``Place.library`` for Python. The offset is then a hash of an instruction or a state's name."""


class Place(NamedTuple):
    """An instruction or a global, as an offset that is valid in any process of the same build."""

    library: str
    """Empty for generated code, whose ``offset`` is its address."""
    offset: int


class Variable(NamedTuple):
    place: Place
    size: int


class Skip(NamedTuple):
    """Moves some of the compiler's counts on, as if it had made many more compiles."""

    counts: tuple[Variable, ...]
    to: int
    """The new value of the first count. The others change by as much as it does."""
    compiles: int
    """About how many compiles would have taken it there."""


class Compile(NamedTuple):
    module: int
    thread: int = NEW_THREAD
    starts_at: int = 0
    """If not 0, the clocks are first moved on to so many milliseconds after the compiler was
    loaded. The time for which the process was idle before this compile does not count."""
    skip: Skip | None = None
    """This follows the compile, unless it is one of a schedule's two."""


WarmUp = tuple[Compile, ...]


class Published(NamedTuple):
    """One compile's memory that the other can reach. Its owner's accesses count as shared too."""

    address: int
    size: int
    ordinal: int
    """Its number among the compile's allocations; 0 for a stack or a mapping."""


Moment = Literal["before", "within", "after", "buffered"]
"""``within`` is between the read and the write of one instruction. ``buffered`` is just after a
read, while the thread's stores since its last fence have not yet reached the other threads."""


@dataclass(frozen=True)
class Preemption:
    """An access at which a thread is paused. It then runs only while no other thread can."""

    instruction: Place | None
    caller: Place | None = None
    """The latest call before the access. It distinguishes the callers of a shared function."""
    hit: int = 1
    """Which of the instruction's accesses to shared memory it is, counting from 1."""
    moment: Moment = "before"
    """With ``after``, ``instruction`` is None, and ``hit`` counts all accesses to the schedule's
    ``variable``."""
    address: int = 0
    """For an access to memory that the thread has published: its address."""

    def at_every_hit(self) -> "Preemption":
        """The form that a schedule with ``rounds`` has, in which only the instruction counts."""
        return replace(self, hit=1, address=0)


@dataclass(frozen=True)
class Schedule:
    """Modules are given as indices. With no preemption, ``second`` starts when ``first`` ends."""

    first: Compile
    second: Compile
    warm_up: WarmUp = ()
    """What the process compiles before the two."""
    preemptions: tuple[Preemption, ...] = ()
    rounds: int = 0
    """If not 0, threads are preempted every time they reach a preemption's instruction, and the
    second thread repeats its compile, up to this many times, until the first has finished."""
    times: int = 1
    """How often each thread but the first compiles its module, even if the first has finished."""
    forerunner: int | None = None
    """If given, the second thread compiles this module in all but the last of its ``times``."""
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
    """For a program: its thread count. ``Compile.module`` is then the number of a job."""
    crowd: tuple[int, ...] = ()
    """Further modules, which new threads compile beside the two."""
    seed: int = 0
    """With ``rounds``: if not 0, each preemption lasts for a random number of turns."""
    holds_first_thread: bool = False
    """For a program: it runs from start to end, with its first thread in the place of ``first``,
    and all its other threads in the place of ``second``."""

    @property
    def is_of_two(self) -> bool:
        return not (self.crowd or self.holds_first_thread)

    @property
    def buffers_stores(self) -> bool:
        return any(each.moment == "buffered" for each in self.preemptions)

    @property
    def latest_start(self) -> int:
        """The ``starts_at`` to which the clocks are moved, or 0."""
        return max(self.first.starts_at, self.second.starts_at)

    @property
    def skip(self) -> Skip | None:
        return next((each.skip for each in self.warm_up if each.skip), None)

    @property
    def compiles(self) -> tuple[Compile, ...]:
        return self.first, self.second, *map(Compile, self.crowd)

    @property
    def modules(self) -> tuple[int, ...]:
        if self.threads:
            return ()
        compiles = (*self.compiles, *self.warm_up)
        modules = (*(each.module for each in compiles), self.forerunner, *self.afterwards)
        return tuple(dict.fromkeys(each for each in modules if each is not None))


def both_orders(one: Compile, other: Compile, warm_up: WarmUp) -> list[Schedule]:
    return [Schedule(one, other, warm_up), Schedule(other, one, warm_up)]


def taking_turns(modules: Iterable[int]) -> Iterator[Compile]:
    """A compile of each module, on one used thread and then on the other."""
    return map(Compile, modules, cycle(USED_THREADS))
