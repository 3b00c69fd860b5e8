"""The results of the commands ``replay`` and ``reduce``."""

from dataclasses import dataclass, field
from typing import Literal

from ptxstress.model.results import Finding
from ptxstress.model.toolchain import Toolchain


@dataclass(frozen=True)
class Attempt:
    """One method of reproducing a failure, and how often it succeeded."""

    method: Literal["schedule", "search", "stress"]
    unit: str
    """What ``times`` counts: ``run`` (of one schedule), ``schedule``, ``compile`` or ``batch``."""
    times: int
    reproduced: int


@dataclass(frozen=True, kw_only=True)
class BundleJob:
    """The bundle that was replayed or reduced, and the toolchain that was used."""

    bundle: str
    kind: str
    summary: str
    recorded: Toolchain
    """The toolchain with which the bundle was recorded."""
    toolchain: Toolchain
    """The toolchain that was loaded."""
    same_build: bool
    notes: tuple[str, ...] = ()
    interrupted: bool = False


@dataclass(frozen=True, kw_only=True)
class Replay(BundleJob):
    times: int = 0
    reproduced: int = 0
    """The counts of the last attempt that reproduced the failure, or else of the last attempt."""
    attempts: tuple[Attempt, ...] = ()
    findings: tuple[Finding, ...] = ()
    """An example of the failure if it came back, then one of each other failure that occurred."""
    doubts: tuple[str, ...] = ()
    """If the failure did not come back: why it may still be there, one sentence per reason."""

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return 130
        if self.reproduced:
            return 1
        return 3 if self.doubts else 0


@dataclass(frozen=True, kw_only=True)
class Reduction(BundleJob):
    module: str
    original_lines: int = 0
    lines: int = 0
    ir: str | None = field(default=None, repr=False)
    """The smallest IR that still failed; None if the failure did not come back at all."""
    method: Literal["schedule", "stress"] | None = None
    companions: tuple[str, ...] = ()
    """The modules that were compiled with it, which the failure may still need."""
    tests: int = 0
    """The candidates that compiled to valid PTX, and were then tried for the failure."""
    complete: bool = False
    """Whether the reduction ran until nothing more could be removed without losing the failure."""

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return 130
        return 3 if self.ir is None else 0
