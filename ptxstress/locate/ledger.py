"""All that the search has learnt so far. It outlasts a search that is cut short."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ptxstress.locate.controls import Breakage
from ptxstress.locate.variables import Variable
from ptxstress.model.settings import LockScope
from ptxstress.model.shared_state import Schedule, StateClass
from ptxstress.tracing.names import Names
from ptxstress.tracing.records import NEW_LOCK, Census, Site, Untraceable
from ptxstress.trials.classifier import Observation

Phase = Literal["repeat", "first-of-module", "first-of-process"]
"""Which compile: of a module that the process has compiled, of a new one, or its very first."""


class Proof(NamedTuple):
    broken: Breakage
    schedule: Schedule
    lock_scope: LockScope | None


@dataclass(eq=False)
class Entry:
    """What is known of one variable in one phase."""

    variable: Variable
    phase: Phase
    names: Names
    is_on_heap: bool = False
    root: int | None = None
    """For the heap: the global from which pointers lead to it."""
    is_lock: bool = False
    censuses: dict[int, Census] = field(default_factory=dict)
    guard: int | None = None
    """The lock or once-flag that is held at every store."""
    is_enclosed: bool = False
    """The guard keeps readers out too."""
    schedules: set[Hashable] = field(default_factory=set)
    """The keys of those that it calls for."""
    tried: int = 0
    broken: int = 0
    is_exposed: bool = False
    """In some schedule, B was not kept out."""
    kept_out_by: int | None = None
    """In some schedule, B waited on this word."""
    proof: Proof | None = None

    @property
    def is_locked(self) -> bool:
        """Whether every store holds a lock, if only one that set-up has just made."""
        return self.guard is not None or NEW_LOCK in self.variable.locks

    @property
    def sites(self) -> set[Site]:
        points = (point for census in self.censuses.values() for point in census.points)
        return {*self.variable.sites, *(point.site for point in points)}


@dataclass
class Ledger:
    ends_at_a_race: bool = False
    """The first proof settles the verdict, and the rest of the search is not worth its cost."""
    entries: list[Entry] = field(default_factory=list)
    covered: set[Hashable] = field(default_factory=set)
    """The keys of the schedules that showed something."""
    stray: tuple[Entry, Proof] | None = None
    """A schedule that breaks an output, though not through the variable at which it switches."""
    surveyed: set[Hashable] = field(default_factory=set)
    """The instructions that were looked at for what they publish, or do to what is published."""
    waited_on: set[int] = field(default_factory=set)
    doubts: list[Untraceable] = field(default_factory=list)
    """What keeps the search from speaking for any module."""
    failures: dict[tuple[int, str], Observation] = field(default_factory=dict)
    holds_gil: bool = False

    def note(self, failures: list[Observation]) -> None:
        for failure in failures:
            self.failures.setdefault((failure.module, failure.kind), failure)

    def is_settled(self, entry: Entry) -> bool:
        """Whether a race is proved on it, on the same object, or on what the same code writes."""
        return any(
            other is entry
            or (entry.root is not None and other.root == entry.root)
            or (other.phase != entry.phase and other.variable.sites & entry.variable.sites)
            for other in self.entries
            if other.proof
        )

    def coverage(self) -> tuple[int, int]:
        """The schedules that were tried, and those that are called for."""
        wanted = (entry.schedules for entry in self.entries if not self.is_settled(entry))
        return len(self.covered), len(self.covered.union(*wanted))

    def class_of(self, entry: Entry) -> StateClass | None:
        """None while too little was tried to say."""
        span = entry.variable.span
        if entry.proof:
            return "racy"
        if entry.is_lock or any(word in span for word in self.waited_on):
            return "lock"
        is_done = entry.schedules <= self.covered and bool(entry.censuses)
        is_set_up_under_lock = entry.is_locked and entry.phase != "repeat"
        was_kept_out = bool(entry.schedules) and not entry.is_exposed
        if is_done and (entry.is_enclosed or is_set_up_under_lock or was_kept_out):
            return "guarded"
        if "plain" not in entry.variable.manners:
            return "atomic"
        return "unsynchronised" if entry.is_exposed and not entry.is_enclosed else None
