"""What a stress run measured and concluded. Reports read these and decide nothing."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from ptxstress.model.backtraces import Backtrace
from ptxstress.model.diagnostics import Diagnostic, Hunk
from ptxstress.model.module import ModuleStatus
from ptxstress.model.settings import LockScope, Mode, Settings
from ptxstress.model.shared_state import Audit, Basis, Interleaving, OwnLock, SharedState, Unwatched
from ptxstress.model.toolchain import Toolchain

Outcome = Literal[
    "identical", "renumbered", "reordered", "different", "invalid", "rejected", "crashed", "hung"
]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
DRIFT: tuple[Outcome, ...] = ("renumbered", "reordered")
FAILURES: tuple[Outcome, ...] = ("different", "invalid", "rejected", "crashed", "hung")

Verdict = Literal["state-leak", "lock-needed", "inconclusive", "no-race-found"]


@dataclass(frozen=True)
class ModeResult:
    """The counts and speed of one mode at one number of workers."""

    mode: Mode
    workers: int
    compiles: int
    overlapped: int
    seconds: float
    outcomes: dict[Outcome, int]
    cpu_seconds: float = 0.0
    """The time that the compiling threads spent on a core."""
    speedup: float | None = None
    """The speed relative to ``serial`` on the same work; None if too few slices were timed."""
    speedup_interval: tuple[float, float] | None = None
    """Its 95% confidence interval."""
    peak: int = 0
    """The most compiles that were in flight at once."""
    timed_per_second: float | None = None
    """The compiles per second in the timed slices, which hold the same work in every mode."""

    @property
    def failures(self) -> int:
        return sum(self.outcomes[outcome] for outcome in FAILURES)

    @property
    def drift(self) -> int:
        return sum(self.outcomes[outcome] for outcome in DRIFT)

    @property
    def per_second(self) -> float:
        return self.timed_per_second or (self.compiles / self.seconds if self.seconds else 0.0)


@dataclass(frozen=True)
class Finding:
    """All the compiles that went wrong in one way, with one example."""

    kind: str
    severity: Literal["error", "warning"]
    summary: str
    count: int
    module: str | None = None
    """The module of the example."""
    bundle: str | None = None
    modules: tuple[str, ...] = ()
    """Every module affected."""
    features: tuple[str, ...] = ()
    """The IR features that set the affected modules apart."""
    diagnostics: tuple[Diagnostic, ...] = ()
    hunks: tuple[Hunk, ...] = ()
    notes: tuple[str, ...] = ()
    """Measured details of the example, a sentence each."""
    cause: str | None = None
    """The shared state at fault. It says so where the link is inferred, not measured."""
    interleaving: Interleaving | None = None
    backtraces: tuple[Backtrace, ...] = ()
    """For a crash or a hang: one for each compiling thread."""


@dataclass(frozen=True)
class Span:
    """One emit call on the timeline, in seconds from the first."""

    thread: int
    start: float
    end: float
    module: str
    outcome: Outcome


@dataclass(frozen=True)
class Recommendation:
    """The fastest set-up that was measured and found safe."""

    mode: Mode
    workers: int
    speedup: float | None
    as_fast: tuple[str, ...] = ()
    """The other safe set-ups that were not measurably slower."""


@dataclass(frozen=True)
class Result:
    """Everything known about one toolchain under one set of settings."""

    toolchain: Toolchain
    settings: Settings
    seed: int
    cores: int
    verdict: Verdict | None
    """None when the toolchain could not run; ``error`` then says why."""
    safe_threads: int | None = None
    error: str | None = None
    modules: tuple[ModuleStatus, ...] = ()
    modes: tuple[ModeResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    audit: Audit = field(default_factory=Audit)
    shared_state: tuple[SharedState, ...] = ()
    advice: tuple[str, ...] = ()
    """What to do or change, a sentence each."""
    evidence: tuple[str, ...] = ()
    """What the verdict rests on and what it cannot see, a sentence each."""
    recommendation: Recommendation | None = None
    lock_helps: bool | None = None
    """False where failures were seen that a lock does not prevent; None where none was seen."""
    validators: tuple[str, ...] = ()
    """The validators that checked at least one baseline."""
    timeline: tuple[Span, ...] = ()
    """A short window of ``threads`` mode, around its first failure if it had one."""
    graph: str | None = None
    """Findings, modules, features, functions and variables, linked, in the DOT language."""
    interrupted: bool = False
    machine: str = ""
    basis: Basis | None = None
    """What the verdict rests on; None where there is none."""
    lock_scope: LockScope | None = None
    """The least restrictive cure that was shown to prevent every race."""
    optimiser: str | None = None
    """The optimiser pipeline that the verdict covers, if ptxstress chose one and it ran."""
    python_callers_only: bool = False
    """The verdict covers only calls from Python, as the GIL may be what protects native code."""
    caveats: tuple[str, ...] = ()
    """The sentences of ``advice`` without the cure, to show beside ``recommendation``."""
    suggested_names: str | None = None
    """Where only generated names differ: the pattern for ``--ignore-names`` that covers them."""
    jit_checked: bool = True
    """False if no JIT could read the PTX of some module."""
    unwatched: tuple[Unwatched, ...] = ()
    locks: tuple[OwnLock, ...] = ()

    @property
    def covers_optimiser(self) -> bool:
        return bool(self.optimiser or self.settings.passes)

    @property
    def has_a_proved_race(self) -> bool:
        return any(state.class_ == "racy" for state in self.shared_state)

    @property
    def is_cure_searched(self) -> bool:
        """Whether a complete search has proved a race, and has then tried ``lock_scope`` on it."""
        return self.has_a_proved_race and self.audit.status == "complete" and not self.unwatched

    def widest(self, name: Mode) -> ModeResult | None:
        """The mode at its highest number of workers."""
        return next((mode for mode in reversed(self.modes) if mode.mode == name), None)

    @property
    def on_threads(self) -> tuple[ModeResult, ...]:
        """The mode ``threads``, at each of its thread counts."""
        return tuple(mode for mode in self.modes if mode.mode == "threads")

    @property
    def exit_code(self) -> int:
        """The exit code of the command line for this result, ``fail_on`` included."""
        if self.interrupted:
            return 130
        if self.verdict is None:
            return 2
        if self.verdict in ("state-leak", "lock-needed") or self.failed_on:
            return 1
        return 3 if self.verdict == "inconclusive" else 0

    @property
    def failed_on(self) -> tuple[str, ...]:
        """The warnings that occurred and that ``fail_on`` turns into failures."""
        seen = {finding.kind for finding in self.findings}
        if self.excluded:
            seen.add("excluded")
        seen.discard("not-checked")  # that finding also appears if just one validator skipped
        if not self.jit_checked:
            seen.add("not-checked")
        if self.verdict and self.basis != "traced":
            seen.add("untraced")
        return tuple(name for name in self.settings.fail_on if name in seen)

    @property
    def excluded(self) -> tuple[ModuleStatus, ...]:
        return tuple(module for module in self.modules if module.status == "excluded")

    @property
    def used(self) -> tuple[ModuleStatus, ...]:
        return tuple(module for module in self.modules if module.status == "used")


@dataclass(frozen=True)
class Comparison:
    """One result for each toolchain and combination of settings, in the order asked for."""

    results: tuple[Result, ...]
    interrupted: bool = False

    @property
    def exit_code(self) -> int:
        """The worst of the rows' codes, in the order 130, 2, 1, 3, 0."""
        codes = {result.exit_code for result in self.results}
        if self.interrupted:
            return 130
        return next((code for code in (130, 2, 1, 3) if code in codes), 0)
