"""What ``replay`` and ``reduce`` made of a bundle."""

from dataclasses import dataclass, field
from typing import Literal

from ptxstress.model.results import Finding
from ptxstress.model.toolchain import Toolchain


@dataclass(frozen=True)
class Attempt:
    """One way of bringing a failure back, and how often it did."""

    method: Literal["schedule", "search", "stress"]
    unit: str
    """What one time is: a ``run`` of one schedule, a ``schedule``, a ``compile`` or a ``batch``."""
    times: int
    reproduced: int


@dataclass(frozen=True, kw_only=True)
class BundleJob:
    """Which bundle was taken up, and on which toolchain."""

    bundle: str
    kind: str
    summary: str
    recorded: Toolchain
    """The toolchain that left the bundle."""
    toolchain: Toolchain
    """The toolchain that was loaded."""
    same_build: bool
    notes: tuple[str, ...] = ()
    interrupted: bool = False


@dataclass(frozen=True, kw_only=True)
class Replay(BundleJob):
    times: int = 0
    reproduced: int = 0
    """The failure came back ``reproduced`` of ``times`` times, in the attempt that decided."""
    attempts: tuple[Attempt, ...] = ()
    findings: tuple[Finding, ...] = ()
    """An example of the failure if it came back, then one of each other failure that occurred."""
    doubts: tuple[str, ...] = ()
    """Why it shows little that the failure did not come back, a sentence each."""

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
    """Whether it went on until no further cut kept the failure."""

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return 130
        return 3 if self.ir is None else 0
