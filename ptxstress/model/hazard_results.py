"""What ``hazards`` measured: a row for each toolchain and hazard."""

from dataclasses import dataclass
from typing import Literal

from ptxstress.model.module import ModuleStatus
from ptxstress.model.results import Finding
from ptxstress.model.settings import Settings
from ptxstress.model.toolchain import Toolchain

HAZARD_THREADS = 4

HazardStatus = Literal["found", "not-found", "not-applicable"]


@dataclass(frozen=True, kw_only=True)
class HazardResult:
    """One hazard on one toolchain. Every count is of processes."""

    name: str
    status: HazardStatus
    failures: int = 0
    trials: int = 0
    control_failures: int = 0
    """Control processes that failed in any way. None had the fault that is blamed on the hazard."""
    control_trials: int = 0
    bundle: str | None = None
    advice: str | None = None
    """What to do, in a sentence; None where the status is ``not-applicable``."""
    reason: str | None = None
    """Why the status is ``not-applicable``."""
    inconclusive: bool = False
    """The status is ``not-applicable`` because the trials ran but could not decide."""
    finding: Finding | None = None
    """What was found, with an example. Drift is a warning, and anything else an error."""


@dataclass(frozen=True)
class ToolchainHazards:
    """The rows of one toolchain; one that could not run has an ``error``."""

    toolchain: Toolchain
    settings: Settings
    seed: int
    cores: int
    hazards: tuple[HazardResult, ...] = ()
    modules: tuple[ModuleStatus, ...] = ()
    notes: tuple[str, ...] = ()
    error: str | None = None

    @property
    def excluded(self) -> tuple[ModuleStatus, ...]:
        return tuple(module for module in self.modules if module.status == "excluded")

    @property
    def failed_on(self) -> tuple[str, ...]:
        """The hazards and warnings that occurred and that ``fail_on`` names."""
        seen = {"excluded"} if self.excluded else set()
        for finding in filter(None, (hazard.finding for hazard in self.hazards)):
            seen.add(finding.kind)
            if finding.severity == "warning":
                seen.add("drift")
            elif finding.kind == "fresh-process":
                seen.add("nondeterministic")
        return tuple(name for name in self.settings.fail_on if name in seen)


@dataclass(frozen=True)
class HazardReport:
    """One result for each toolchain, in the order asked for."""

    results: tuple[ToolchainHazards, ...]
    interrupted: bool = False

    @property
    def error(self) -> str | None:
        """Why toolchains could not run, if any could not."""
        return "; ".join(result.error for result in self.results if result.error) or None

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return 130
        if self.error:
            return 2
        if any(result.failed_on for result in self.results):
            return 1
        gated = (
            h for each in self.results for h in each.hazards if h.name in each.settings.fail_on
        )
        return 3 if any(hazard.inconclusive for hazard in gated) else 0
