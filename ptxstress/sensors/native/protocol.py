"""The messages between the parent and a traced worker. Addresses are those of the worker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ptxstress.model.backtraces import Traceback
from ptxstress.model.schedule import Compile


@dataclass(frozen=True)
class Phase:
    """One compile, or several side by side. Each starts when the last ends or is preempted."""

    compiles: tuple[Compile, ...]
    seconds: float
    """The processor time after which the phase counts as hung."""
    is_recorded: bool = False
    steps: Sequence[tuple[int, ...]] = ()
    rounds: int = 0
    times: int = 1
    forerunner: int | None = None
    seed: int = 0
    published: Sequence[tuple[int, ...]] = ()
    private: Sequence[tuple[int, ...]] = ()
    written: Sequence[int] = ()
    """For one compile: further locations whose reads are to be reported."""
    lock: Literal["emit", "compile"] | None = None
    salt: str | None = None
    halts: bool = False
    lists_points: bool = False
    omits_accesses: bool = False
    skip: tuple[Sequence[tuple[int, int]], int] | None = None
    """The ``Skip`` that follows the phase, with an address and a size for each count."""
    is_judged: bool = True
    is_thorough: bool = False
    """End the snapshot if the phase finds more published memory, since it will be run again."""
    known_outcomes: frozenset[int] = frozenset()
    """Hashes of shared memory. If the phase ends with one of them, the later phases are skipped."""
    is_paired: bool = False
    """The other compile is in another process."""
    meets_a_preempted_process: bool = False
    """That process may be preempted, which can spoil this one's output too."""

    def plan(self, place: Callable[[Sequence[Sequence[int]]], int], is_alone: bool) -> list[int]:
        """The fields of the agent's Plan. ``place`` stores rows of words, and says where."""
        lists = (self.steps, self.published, self.private, [(word,) for word in self.written])
        steps, *others = ((place(rows), len(rows)) for rows in lists)
        how = self.is_recorded, is_alone and not self.is_paired, round(1000 * self.seconds)
        fields = (field for each in others for field in each)
        flags = self.halts, self.is_paired, self.lists_points, self.omits_accesses
        return [*steps, bool(self.rounds), *fields, *how, *flags, self.seed]


class Output(NamedTuple):
    """What one compile returned."""

    module: int
    ptx: bytes | None
    refusal: str | None = None
    traceback: Traceback | None = None


class Load:
    """Load and set up the toolchain. The answer lists the process's images."""


class Snapshot(NamedTuple):
    """Go on in a copy of the process, which performs these messages first.

    If it ``stays``, it then answers further ones until Leave. When it ends, the answer is Ended.
    """

    messages: Sequence[Load | Phase]
    stays: bool


class Leave:
    pass


class Ended(NamedTuple):
    status: int


Message = Load | Phase | Snapshot | Leave
