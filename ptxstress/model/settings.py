"""Everything a user can set, read once into one object."""

import os
import re
from dataclasses import dataclass, fields
from typing import Annotated, Literal, get_args

from ptxstress.model.errors import UsageError
from ptxstress.model.option import COMPILING, CONFIGURABLE, JUDGING, STRESSING, Option

Mode = Literal["serial", "threads", "locked", "processes", "stock"]
MODES: tuple[Mode, ...] = get_args(Mode)
LockScope = Literal["first-use", "emit", "compile", "machine"]
"""The cures for a race, the least restrictive first: one compile before any thread starts, a lock
around optimising and emitting, a lock around the whole compile, and a lock across processes."""
LOCK_SCOPES: tuple[LockScope, ...] = get_args(LockScope)
VALIDATORS = ("symbols", "calls", "nvjitlink", "nvrtc", "driver", "stores", "ptxas")
WARNINGS = ("drift", "excluded", "nondeterministic", "unsynchronised", "untraced", "not-checked")
HAZARDS = (
    "shared-context",
    "shared-target-machine",
    "reused-target-machine",
    "cold-start",
    "abandoned-module",
    "global-options",
    "fresh-process",
    "fork-after-use",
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
    cache_dirs: tuple[str, ...] = ()
    real_dirs: tuple[str, ...] = ()
    lift: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to stress a toolchain. Each field declares the option that sets it."""

    threads: Annotated[
        int | tuple[int, ...],
        Option(
            "threads",
            int,
            "N",
            f"Threads in one process (default {DEFAULT_THREADS}); a list makes a sweep",
            (*STRESSING, "exec", "locate"),
            on_request=("hazards",),
            help_for={
                "hazards": "Threads that share a context or a target machine (default 4)",
                "locate": f"The most compiles under way at once (default {DEFAULT_THREADS})",
            },
            sweep=True,
            limits=(1, MAX_THREADS),
        ),
    ] = DEFAULT_THREADS
    processes: Annotated[
        int | None,
        Option(
            "processes",
            int,
            "N",
            "Workers in processes mode (default: the cores)",
            STRESSING,
            limits=(1, MAX_PROCESSES),
        ),
    ] = None
    compiles: Annotated[
        int | None,
        Option("compiles", int, "N", "Compiles for each mode", STRESSING, limits=(1, 10**12)),
    ] = None
    time: Annotated[
        float | None,
        Option(
            "time",
            float,
            "SECONDS",
            "Wall time for each toolchain",
            (*JUDGING, "exec", "reduce"),
            help_for={
                "exec": "Wall time for all runs",
                "reduce": "Stop then, with the best so far",
            },
        ),
    ] = None
    modes: Annotated[
        tuple[Mode, ...],
        Option(
            "mode", str, "NAME", "Run only this mode", STRESSING, repeatable=True, choices=MODES
        ),
    ] = ()
    cpu: Annotated[
        str | None,
        Option(
            "cpu",
            str,
            "CPU",
            f"The target (default {DEFAULT_CPU}, where the toolchain has it)",
            COMPILING,
            help_for={"compare": "Targets, a row for each, as in sm_70,sm_80"},
            axis_of=("compare",),
        ),
    ] = None
    features: Annotated[
        str,
        Option(
            "features", str, "LIST", "Target features, such as +ptx70", COMPILING, may_be_empty=True
        ),
    ] = ""
    opt: Annotated[
        int | None,
        Option(
            "opt",
            int,
            "0..3",
            f"Code generation level (default {DEFAULT_OPT})",
            COMPILING,
            help_for={"compare": "Code generation levels, a row for each, as in 0,3"},
            axis_of=("compare",),
            limits=(0, 3),
        ),
    ] = None
    passes: Annotated[
        str | None,
        Option("passes", str, "PIPELINE", "Optimise first, as with 'default<O2>'", COMPILING),
    ] = None
    llvm_options: Annotated[
        tuple[str, ...],
        Option(
            "llvm-option",
            str,
            "OPT",
            "An option for the compiler, such as -nvptx-short-ptr",
            COMPILING,
            repeatable=True,
            may_be_empty=True,
        ),
    ] = ()
    validators: Annotated[
        tuple[str, ...],
        Option(
            "validator",
            str,
            "NAME",
            "Check with this, not the defaults",
            CONFIGURABLE,
            repeatable=True,
            choices=VALIDATORS,
        ),
    ] = ()
    timeout: Annotated[
        float | None,
        Option(
            "timeout",
            float,
            "SECONDS",
            "For one compile (default: 30 times its serial time, at least 10)",
            COMPILING,
            on_request=("exec",),  # a limit meant for one compile is too short for a program
            help_for={
                "hazards": "For one compile (default: 30 times its serial time, at least 1)",
                "exec": "For one run of the program (default: from its time on one thread)",
            },
        ),
    ] = None
    seed: Annotated[
        int | None,
        Option(
            "seed", int, "N", "Fixes the order of work", (*COMPILING, "exec"), limits=(0, 2**63 - 1)
        ),
    ] = None
    probes: Annotated[
        bool, Option("no-probes", bool, "", "Leave out the built-in modules", COMPILING)
    ] = True
    audit: Annotated[
        bool, Option("no-audit", bool, "", "Only stress, with no tracing", (*STRESSING, "exec"))
    ] = True
    first_race: Annotated[
        bool,
        Option(
            "first-race", bool, "", "End the search at the first race it proves", (*JUDGING, "exec")
        ),
    ] = False
    speeds: Annotated[
        bool,
        Option("speeds", bool, "", "Time the modes even where no lock is needed", ("run",)),
    ] = False
    fail_on: Annotated[
        tuple[str, ...],
        Option(
            "fail-on",
            str,
            "NAME",
            "Exit with 1 on this warning",
            (*COMPILING, "exec", "validate"),
            help_for={"hazards": "Exit with 1 if this hazard is found"},
            repeatable=True,
            choices=WARNINGS + HAZARDS,
        ),
    ] = ()
    out: Annotated[
        str,
        Option(
            "out",
            str,
            "DIR",
            "Where bundles go (default ptxstress-out)",
            (*COMPILING, "exec"),
            is_path=True,
        ),
    ] = "ptxstress-out"
    raw: Annotated[
        bool,
        Option(
            "raw", bool, "", "Hand each file to the function as it is, with no probes", COMPILING
        ),
    ] = False
    ignore_names: Annotated[
        tuple[str, ...],
        Option(
            "ignore-names",
            re.Pattern,
            "REGEX",
            "The generated part of symbol names, which may differ between outputs",
            (*JUDGING, "exec", "diff"),
            repeatable=True,
        ),
    ] = ()

    cache_dirs: Annotated[
        tuple[str, ...],
        Option(
            "cache-dir",
            str,
            "DIR",
            "A cache that each trial should see empty; the folder is left as it is",
            (*COMPILING, "exec"),
            repeatable=True,
            is_path=True,
        ),
    ] = ()
    real_dirs: Annotated[
        tuple[str, ...],
        Option(
            "real-dir",
            str,
            "DIR",
            "A folder that your compiler may really write, as for a server that it talks to",
            (*COMPILING, "exec"),
            repeatable=True,
            is_path=True,
        ),
    ] = ()
    lift: Annotated[
        tuple[str, ...],
        Option(
            "lift",
            str,
            "NAME",
            "Judge the compiler with this lock of its own switched off",
            (*JUDGING, "exec"),
            repeatable=True,
        ),
    ] = ()

    def __post_init__(self) -> None:
        # Callers without a type checker pass a lone name, a list or a Path.
        object.__setattr__(self, "out", os.fspath(self.out))
        if not self.levels:
            raise UsageError("--threads needs at least one count")
        for field, option in OPTION_OF_FIELD.items():
            value = getattr(self, field)
            if option.repeatable:
                value = (value,) if isinstance(value, str | os.PathLike) else tuple(value)
                value = tuple(map(os.fspath, value)) if option.is_path else value
                object.__setattr__(self, field, value)
            option.check(value)

    @property
    def levels(self) -> tuple[int, ...]:
        """The thread counts to test, from the lowest."""
        counts = (self.threads,) if isinstance(self.threads, int) else self.threads
        return tuple(sorted(set(counts)))

    @property
    def compile_options(self) -> CompileOptions:
        caches, real = (tuple(map(os.path.abspath, f)) for f in (self.cache_dirs, self.real_dirs))
        how = self.cpu, self.features, self.opt, self.passes, self.llvm_options
        return CompileOptions(*how, caches, real, self.lift)


OPTION_OF_FIELD: dict[str, Option] = {
    field.name: get_args(field.type)[1] for field in fields(Settings)
}


def mode_label(mode: Mode, workers: int) -> str:
    """The mode's label in reports, such as ``serial`` or ``threads ×16``."""
    return mode if mode == "serial" else f"{mode} ×{workers}"


def check_names(option: str, given: tuple[str, ...], known: tuple[str, ...]) -> None:
    """Raise a UsageError that lists the choices if one of ``given`` is not ``known``."""
    for name in given:
        if name not in known:
            raise UsageError(f"{option} does not know {name!r}; choose from {', '.join(known)}")
