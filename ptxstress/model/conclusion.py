"""The judgement's output as typed data, which ``prose`` turns into sentences."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ptxstress.model.evidence import Condition
from ptxstress.model.faults import Fault
from ptxstress.model.module import Threaded
from ptxstress.model.results import Verdict
from ptxstress.model.settings import LockScope, Mode
from ptxstress.model.shared_state import Basis

Cause = Literal[
    "leak",  # fails after other compiles on one thread, and never first in its process
    "race",  # fails on threads, and neither on one thread nor with a cure
    "nondeterministic",
    "machine",  # memory ran out, or a worker was killed
    "flaky",  # fails even first in its process, though the baseline did not
    "unrepeatable",  # failed on one thread, but was not shown to follow from earlier compiles
    "despite-lock",
    "between-processes",
    "not-repeated",  # failed on threads, and never again in new processes
    "too-rare",  # came back on threads, but too seldom for the controls that there was time for
]


@dataclass(frozen=True)
class Need:
    """A trial that the judgement asks for, because its result could change the conclusion."""

    condition: Condition
    modules: frozenset[int]
    faults: frozenset[Fault] = frozenset()
    """The faults that the trial investigates."""
    runs: int = 0
    """For a control: how many more runs are needed."""
    age: int = 0
    """For a repeat: the fewest compiles that a process had finished when one of the faults came."""
    overlapped: Mapping[int, int] = field(default_factory=dict)
    """For ``threads``, the overlapped compiles that each module lacks."""
    seconds: float = 0.0
    """For ``threads``: roughly how long the missing compiles will take."""


@dataclass(frozen=True)
class Diagnosis:
    """Failures with one cause."""

    cause: Cause
    faults: frozenset[Fault]
    in_process: bool = False
    lock_scope: LockScope | None = None
    blames_baseline: bool = False
    """For a leak: only a process's first compile differs from all later ones."""


Reason = Literal[
    "interrupted",
    "failed-traced",
    "ignores-input",
    "cached",
    "full-cache",
    "real-files",
    "changed-by-threads",
    "incomparable",
    "no-indirect-call",
    "no-threads",  # the settings never put two compiles on threads
    "no-overlap",
    "no-time",  # the budget was gone before the threads began
    "overrun",
    "few-overlapped",  # all of the user's modules together
    "few-overlapped-each",
    "few-overlapped-variant",
    "few-processes",
    "search-gap",
    "open-state",  # a conflict with no lock in common was not tried
    "unwatched",
]


@dataclass(frozen=True)
class Doubt:
    """A reason why the verdict is not ``no-race-found``, with the budget that may remove it."""

    reason: Reason | Cause
    paths: tuple[str, ...] = ()
    have: int = 0
    want: int = 0
    seconds: float | None = None
    """A value of ``--time`` that should be enough."""
    compiles: int | None = None
    """A value of ``--compiles`` that should be enough."""


@dataclass(frozen=True)
class Bound:
    """The upper bound on the failure rate of the user's module that has the least evidence."""

    path: str
    overlapped: int
    rate: float
    is_one_variant: bool
    """The file was compiled with and without the optimiser, and this is the less tested way."""


@dataclass(frozen=True, kw_only=True)
class Conclusion:
    """The verdict on the evidence so far. The trials in ``needs`` could still change it."""

    verdict: Verdict
    needs: tuple[Need, ...] = ()
    diagnoses: tuple[Diagnosis, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    basis: Basis | None = None
    """None if neither the search nor stress has run."""
    bound: Bound | None = None
    safe_threads: int | None = None
    lock_scope: LockScope | None = None
    lock_helps: bool | None = None
    threaded: Mapping[str, Threaded] = field(default_factory=dict)
    traced: frozenset[str] = frozenset()
    """The paths of the fully searched modules. The keys of ``threaded`` are paths too."""
    optimiser: str | None = None
    unoptimised: tuple[str, ...] = ()
    """The user's modules that were not tested with the default optimiser pipeline."""
    are_processes_tried: bool = True
    """False if the compiles write files, and the search has not cleared two processes."""
    erring: frozenset[Mode] = frozenset()
    """The modes that failed under stress, or under whose lock a forced schedule failed."""
    python_callers_only: bool = False
    busy_cores: float = 0.0
    """The CPU time of ``threads`` over its wall time."""

    @property
    def unsafe(self) -> frozenset[Mode]:
        """The modes that must not be recommended."""
        modes = set(self.erring)
        if self.verdict == "lock-needed" and self.lock_scope in (None, "machine"):
            modes.add("locked")  # no mutex has been shown to cure the race
        if self.lock_scope == "machine" or not self.are_processes_tried:
            modes.add("processes")
        return frozenset(modes)
