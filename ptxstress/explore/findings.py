"""All that a search has learnt so far. It outlasts a search that is cut short."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ptxstress.explore.blame import Breakage
from ptxstress.explore.states import States
from ptxstress.explore.varying import Varying
from ptxstress.judgement.caching import Cache
from ptxstress.model.backtraces import Backtrace
from ptxstress.model.evidence import Suspect
from ptxstress.model.schedule import Place
from ptxstress.model.settings import LockScope
from ptxstress.sensors.errors import Untraceable
from ptxstress.trials.classifier import Observation


@dataclass(frozen=True)
class Goal:
    """Limits a search to some variables and the objects behind them, and ends it at one race."""

    variables: frozenset[Place | None] = frozenset()
    kind: str | None = None
    module: int | None = None
    until: float = math.inf
    """The ``time.monotonic`` at which the search gives up."""
    is_cross_checked: bool = False
    needs_a_history: bool = False
    """The race only came after many compiles, so the survey must go as far as it usually does."""

    def is_met_by(self, seen: Observation) -> bool:
        is_its = self.module in (None, seen.module, *seen.in_flight)
        return self.kind in (None, seen.kind) and is_its


@dataclass(frozen=True)
class Proof:
    broken: Breakage
    suspect: Suspect
    states: Sequence[Hashable]
    """The state at fault."""
    stack: Backtrace = ()
    """The stack of the thread at the schedule's last preemption."""
    in_processes: bool = False

    def with_cures(self, cures: Mapping[LockScope, bool]) -> "Proof":
        """This proof with more cures that were tried. They overrule the earlier answers."""
        return replace(self, suspect=replace(self.suspect, cures={**self.suspect.cures, **cures}))


@dataclass
class Findings:
    states: States = field(default_factory=States)
    proofs: list[Proof] = field(default_factory=list)
    planned: int = 0
    tried: int = 0
    """How many schedules the search needs, and how many of those have run."""
    doubts: list[Untraceable] = field(default_factory=list)
    """Problems that keep the search from clearing any module."""
    failures: dict[tuple[int, str], Observation] = field(default_factory=dict)
    varying: Varying = field(default_factory=Varying)
    is_interrupted: bool = False
    held_gil: bool = False
    cache: Cache | None = None
    has_tried_processes: bool = False
    """Every schedule between two processes has run, or the compiles write no file."""
    writes_files_late: bool = False
    """A compile writes files at an expiry. Two processes cannot share a moved clock, so those
    files are only searched with threads."""
    follows_order: bool = False
    """For a program: an output changes when its jobs run one at a time in another order."""
    is_planned: bool = False
    """The pairs have been chosen, so ``states`` knows how many schedules are left on each state."""

    def plan(self, states: Iterable[Hashable], bare: Iterable[Hashable], number: int = 1) -> None:
        """Add ``number``, which may be negative, to the schedules needed on these states."""
        self.planned += number
        self.states.owe(states, bare, number)

    def tick(self, states: Iterable[Hashable], bare: Iterable[Hashable]) -> None:
        """Count one planned schedule on these states as done."""
        self.tried += 1
        self.states.owe(states, bare, -1)

    def note(self, failures: Iterable[Observation]) -> None:
        for failure in failures:
            self.failures.setdefault((failure.module, failure.kind), failure)

    def doubt(self, reason: str) -> None:
        if reason not in map(str, self.doubts):
            self.doubts.append(Untraceable(reason))
