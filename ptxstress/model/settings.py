"""Everything a user can set, read once into one object."""

import math
import os
from dataclasses import dataclass
from typing import Literal, get_args

from ptxstress.model.errors import UsageError

Mode = Literal["serial", "threads", "locked", "processes", "stock"]
MODES: tuple[Mode, ...] = get_args(Mode)
LockScope = Literal["first-use", "emit", "compile"]
"""The cures for a race, the least first: one compile before any thread starts, a lock around
optimising and emitting, or one around the whole compile."""
LOCK_SCOPES: tuple[LockScope, ...] = get_args(LockScope)
VALIDATORS = ("symbols", "calls", "nvjitlink", "nvrtc", "driver", "stores")
WARNINGS = ("drift", "excluded", "nondeterministic", "unsynchronised")
HAZARDS = (
    "shared-context",
    "shared-target-machine",
    "reused-target-machine",
    "cold-start",
    "abandoned-module",
    "global-options",
    "fresh-process",
)

MAX_THREADS = 1024
MAX_PROCESSES = 256
DEFAULT_THREADS = 16
DEFAULT_CPU = "sm_70"
DEFAULT_OPT = 2


@dataclass(frozen=True)
class CompileOptions:
    """The settings that reach the compiler. None leaves the choice to the back end."""

    cpu: str | None = None
    features: str = ""
    opt: int | None = None
    passes: str | None = None
    llvm_options: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to stress a toolchain. Each field is the command-line option of the same name."""

    threads: int | tuple[int, ...] = DEFAULT_THREADS
    """Threads in one process; several counts make a sweep."""
    processes: int | None = None
    compiles: int | None = None
    time: float | None = None
    modes: tuple[Mode, ...] = ()
    cpu: str | None = None
    features: str = ""
    opt: int | None = None
    passes: str | None = None
    llvm_options: tuple[str, ...] = ()
    validators: tuple[str, ...] = ()
    timeout: float | None = None
    seed: int | None = None
    probes: bool = True
    audit: bool = True
    fail_on: tuple[str, ...] = ()
    out: str = "ptxstress-out"

    def __post_init__(self) -> None:
        # Callers without a type checker pass a lone name, a list or a Path.
        for field in ("modes", "llvm_options", "validators", "fail_on"):
            value = getattr(self, field)
            object.__setattr__(self, field, (value,) if isinstance(value, str) else tuple(value))
        object.__setattr__(self, "out", os.fspath(self.out))
        if not self.levels:
            raise UsageError("--threads needs at least one count")
        for level in self.levels:
            _check_range("--threads", level, 1, MAX_THREADS)
        _check_range("--processes", self.processes, 1, MAX_PROCESSES)
        _check_range("--compiles", self.compiles, 1, 10**12)
        _check_range("--opt", self.opt, 0, 3)
        _check_range("--seed", self.seed, 0, 2**63 - 1)
        for name, seconds in (("--time", self.time), ("--timeout", self.timeout)):
            if seconds is not None and not 0 < seconds < math.inf:
                raise UsageError(f"{name} must be a number of seconds above 0, not {seconds}")
        for name, text in (("--cpu", self.cpu), ("--passes", self.passes), ("--out", self.out)):
            if text is not None and not text.strip():
                raise UsageError(f"{name} must not be empty")
        check_names("--mode", self.modes, MODES)
        check_names("--validator", self.validators, VALIDATORS)
        check_names("--fail-on", self.fail_on, WARNINGS + HAZARDS)

    @property
    def levels(self) -> tuple[int, ...]:
        """The thread counts to test, from the lowest."""
        counts = (self.threads,) if isinstance(self.threads, int) else self.threads
        return tuple(sorted(set(counts)))

    @property
    def compile_options(self) -> CompileOptions:
        return CompileOptions(self.cpu, self.features, self.opt, self.passes, self.llvm_options)


def mode_label(mode: Mode, workers: int) -> str:
    """``serial``, ``threads ×16``."""
    return mode if mode == "serial" else f"{mode} ×{workers}"


def check_names(option: str, given: tuple[str, ...], known: tuple[str, ...]) -> None:
    """Raise a UsageError that lists the choices if one of ``given`` is not ``known``."""
    for name in given:
        if name not in known:
            raise UsageError(f"{option} does not know {name!r}; choose from {', '.join(known)}")


def _check_range(option: str, value: int | None, lowest: int, highest: int) -> None:
    if value is not None and not lowest <= value <= highest:
        raise UsageError(f"{option} must be between {lowest} and {highest:,}, not {value}")
