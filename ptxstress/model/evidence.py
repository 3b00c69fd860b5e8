"""Everything that was measured about one toolchain. It is the judgement's only input.

Modules are identified by their index in ``Evidence.modules``.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ptxstress.model.errors import Gap
from ptxstress.model.faults import Fault, Runs
from ptxstress.model.settings import MODES, LockScope, Mode
from ptxstress.model.shared_state import AuditStatus
from ptxstress.model.toolchain import Abilities

Control = Literal[
    "alone",  # each compile is the first in its process
    "repeat",  # the suspects of a race again, on threads
    "one-thread",  # the same work as ``repeat``, on one thread
    "sequence",  # the suspects of a leak again, after the compiles that came before them
    "sequence-alone",  # the same compiles as ``sequence``, each in a process of its own
    "in-processes",  # the suspects of a race between processes again
    "one-process",  # the same work in one process
]
Setup = Mode | Control | LockScope
"""As a set-up, a lock scope means the work of ``repeat`` with that lock or warm-up applied."""


class Condition(NamedTuple):
    """How a set of compiles was run."""

    setup: Setup
    workers: int = 0
    """For a mode: its threads or processes."""
    kind: str = ""
    """For ``sequence`` and ``sequence-alone``: the kind of failure being investigated."""
    in_process: bool = False
    """Outputs were compared within their process, since the module varies between processes."""

    def mode(self, abilities: Abilities) -> Mode | None:
        """The mode that runs its compiles in the same way, which some controls also have."""
        same_lock: Setup = "emit" if abilities.has_stages else "compile"
        same: dict[Setup, Mode] = {"one-thread": "serial", same_lock: "locked"}
        return next((mode for mode in MODES if mode == self.setup), same.get(self.setup))


@dataclass(frozen=True)
class Failures:
    """One module's failures of one kind."""

    fault: Fault
    runs: frozenset[int]
    earliest: int
    """The fewest compiles that a process had finished when one of these failures occurred."""


@dataclass(frozen=True)
class Sample:
    """What one module did under one condition."""

    compiles: int = 0
    overlapped: int = 0
    processes: int = 0
    failures: tuple[Failures, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ModuleEvidence:
    """The evidence on one module. A file tested with and without ``passes`` has two entries."""

    path: str
    probe: bool = False
    passes: str | None = None
    seconds: float = 0.0
    """How long its baseline took to compile."""
    has_indirect_call: bool = False
    is_cached: bool = False
    """Repeated compiles of it are answered by a cache that could not be bypassed."""
    is_traced: bool = False
    """Every access to native memory was seen, and every schedule tried."""
    samples: Mapping[Condition, Sample] = field(default_factory=dict)


@dataclass(frozen=True)
class Totals:
    """The totals of one condition, over all modules."""

    runs: int = 0
    peak: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0


@dataclass(frozen=True)
class History:
    """Compiling ``earlier`` and then ``module`` on one thread broke ``module``."""

    earlier: tuple[int, ...]
    module: int
    is_minimal: bool = True
    """Shrinking ran to its end, so no single compile can be left out of ``earlier``."""
    any_will_do: bool = False
    """Any one earlier compile that was tried broke the module, even a compile of itself."""


@dataclass(frozen=True)
class Suspect:
    """A failure under a forced schedule, and the runs that followed it up."""

    fault: Fault
    repeats: Runs
    control: Runs
    """Runs of the same two compiles with no preemption."""
    cures: Mapping[LockScope, bool] = field(default_factory=dict)
    """For each cure that was tried, whether it prevented the failure."""


@dataclass(frozen=True, kw_only=True)
class StateEvidence:
    """What the schedules on one piece of shared state showed."""

    symbol: str = ""
    is_racy: bool = False
    """The order of the accesses to this state decides whether some schedule fails."""
    is_lock: bool = False
    has_plain_writes: bool = False
    has_data_race: bool = False
    """Two threads were made to access it at the same time, and one wrote it with no lock."""
    untried: int = 0
    untried_with_no_lock: int = 0
    """How many of this state's schedules have not run (``untried``), and in how many of those the
    two compiles hold no common lock."""


@dataclass(frozen=True, kw_only=True)
class TraceEvidence:
    status: AuditStatus = "off"
    gap: Gap | None = None
    seconds_needed: float | None = None
    suspects: tuple[Suspect, ...] = ()
    states: tuple[StateEvidence, ...] = ()
    has_unwatched_parts: bool = False
    failures: frozenset[Fault] = frozenset()
    """Failures that occurred under tracing, but were not shown to come from a race."""
    holds_gil: bool = False
    has_tried_processes: bool = False
    """Every schedule between two processes has run, or the compiles write no file."""

    @property
    def is_whole(self) -> bool:
        return self.status == "complete" and not self.has_unwatched_parts


@dataclass(frozen=True, kw_only=True)
class Evidence:
    abilities: Abilities = field(default_factory=Abilities)
    modules: tuple[ModuleEvidence, ...] = ()
    totals: Mapping[Condition, Totals] = field(default_factory=dict)
    histories: Mapping[str, History] = field(default_factory=dict)
    """By kind of failure."""
    trace: TraceEvidence = field(default_factory=TraceEvidence)
    spent: frozenset[Condition] = frozenset()
    """The conditions whose budget is used up."""
    impossible: frozenset[Setup] = frozenset()
    """The set-ups that cannot be tried at all, such as a lock inside the user's program."""
    threads: int = 0
    """The most threads that were to be stressed; 0 if ``threads`` mode was left out."""
    is_stressed: bool = True
    """False for ``locate``, which only traces."""
    is_timed: bool = False
    """The speeds of the modes were measured."""
    has_probes: bool = False
    ignores_input: bool = False
    full_cache: str | None = None
    """The folder of a cache that answered the baselines, and could not be hidden."""
    hidden_caches: tuple[str, ...] = ()
    """The folders of the caches that were full, and were hidden."""
    has_a_disk_cache: bool = False
    no_view: str | None = None
    """Why the user's code had no private view of the files, if it had none."""
    writes_files: bool = False
    writes_real_files: bool = False
    """The compiler had no private view of the files, so each trial saw what earlier ones wrote."""
    works_in_processes: bool = False
    """For a program: when asked for more threads, it uses processes instead."""
    changed_by_threads: tuple[str, ...] = ()
    """For a program: the files that differ on threads, with no race and whatever their number."""
    baseline_seconds: float = 0.0
    is_interrupted: bool = False
    has_overrun: bool = False
    """A step was broken off at the end of ``--time``, perhaps with a compile that had hung."""

    def samples(
        self, *setups: Setup, in_process: bool | None = None
    ) -> Iterator[tuple[int, Sample]]:
        """Yield (module, sample) for the given set-ups, or for all set-ups if none is given."""
        for number, module in enumerate(self.modules):
            for condition, sample in module.samples.items():
                is_wanted = not setups or condition.setup in setups
                if is_wanted and in_process in (None, condition.in_process):
                    yield number, sample

    def runs(self, condition: Condition) -> Runs:
        numbers: dict[Fault, frozenset[int]] = {}
        for module in self.modules:
            for each in module.samples.get(condition, Sample()).failures:
                numbers[each.fault] = numbers.get(each.fault, frozenset()) | each.runs
        return Runs(self.totals.get(condition, Totals()).runs, numbers)

    def can_run(self, condition: Condition) -> bool:
        return condition not in self.spent and condition.setup not in self.impossible
