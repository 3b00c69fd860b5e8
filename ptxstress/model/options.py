"""The table of all options, from which the command line, the settings file and pytest derive.

An option that is a setting is declared on its field of Settings, and any other one here.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ptxstress.model.option import COMPILING, CONFIGURABLE, JUDGING, Option
from ptxstress.model.settings import HAZARDS, OPTION_OF_FIELD, WARNINGS, Settings

DEFAULT_COMPILER = "llvmlite"

PATHS = Option("paths", str, "[PATH]...", "", COMPILING, repeatable=True, is_path=True)
COMPILER = Option(
    "llvm",
    str,
    "SPEC",
    "The compiler: llvmlite, llvmlite==0.36.0, an LLVM version such as 14, a "
    "library file, a prefix, nvvm, nvrtc, triton, library.so:symbol or "
    "package.module:function. The default is llvmlite, or the whole pipeline of a capture",
    (*COMPILING, "replay", "reduce"),
    help_for={
        "compare": "Toolchains as for run, with ranges, as in 8..11,22,llvmlite (required)",
        "hazards": "Toolchains as for run, with ranges, as in 9,19..22 (default llvmlite)",
        **dict.fromkeys(("replay", "reduce"), "Use this toolchain, not the bundle's"),
    },
    alias="compiler",
    axis_of=("compare", "hazards"),
    may_be_empty=True,  # the parser of specs gives a more helpful error
)


def _report(key: str, text: str, commands: tuple[str, ...], *on_request: str) -> Option:
    return Option(key, str, "FILE", text, commands, on_request, may_be_empty=True, is_path=True)


_WITH_VERDICT = (*JUDGING, "exec")
_REPORTS = (
    # Other commands write a different JSON document, which must not overwrite that of a run.
    _report(
        "json",
        "Write JSON; with '-', to stdout, and the text to stderr",
        _WITH_VERDICT,
        *("hazards", "validate", "diff", "replay", "reduce"),
    ),
    _report("junit", "Write JUnit XML, with one case for each module", _WITH_VERDICT),
    _report("html", "Write one self-contained page", _WITH_VERDICT),
    _report(
        "dot",
        "Write the graph of findings, modules and variables, for Graphviz",
        ("run", "locate", "exec"),
    ),
    _report("policy", "Write the lock policy as a .h, .cmake or .py file", ("compare",)),
)
_TABLE = (
    PATHS,
    COMPILER,
    Option(
        "only", str, "NAME", "Try only this hazard", ("hazards",), repeatable=True, choices=HAZARDS
    ),
    Option("runs", int, "N", "Runs with many threads", ("exec",), limits=(1, 10**9)),
    *OPTION_OF_FIELD.values(),
    Option(
        "whole-program",
        bool,
        "",
        "Link the files together: an unresolved or twice-defined symbol is an error",
        ("validate",),
    ),
    Option(
        "trust",
        bool,
        "",
        "Run the code that someone else's bundle names",
        ("replay", "reduce"),
    ),
    Option("scheduler", str, "ADDRESS", "Run the rows on this Dask cluster", ("compare",)),
    *_REPORTS,
    Option(
        "verbose",
        bool,
        "",
        "Log each trial and decision to stderr, and report in full",
        (*CONFIGURABLE, "replay", "reduce"),
        alias="v",
    ),
)
OPTIONS = {option.key: option for option in _TABLE}


def gates(command: str) -> tuple[str, ...]:
    """The ``--fail-on`` names that apply to ``command``. A settings file may list others too."""
    run = (*WARNINGS, "fork-after-use")
    hazards = (*HAZARDS, "drift", "excluded", "nondeterministic")
    special = {"hazards": hazards, "validate": ("not-checked",), "run": run, "compare": run}
    return special.get(command, WARNINGS)


@dataclass(frozen=True)
class Chosen:
    """The options that the user set. Paths in them are relative to the current folder."""

    values: Mapping[str, Any]
    """By key. An option that can take several values has a tuple, even of one."""
    file: str | None = None
    """The settings file that was read."""

    def items(self, key: str) -> tuple[Any, ...]:
        """The values of an option that can take several."""
        return tuple(self.values.get(key, ()))

    @property
    def paths(self) -> tuple[str, ...]:
        return self.items("paths")

    @property
    def llvm(self) -> str | None:
        """The value of ``--llvm``, or None if it is not set. Several specs are joined by commas."""
        return ",".join(self.values["llvm"]) if "llvm" in self.values else None

    @property
    def compiler(self) -> str:
        """The value of ``--llvm``, or the default compiler if it is not set."""
        return DEFAULT_COMPILER if self.llvm is None else self.llvm

    @property
    def reports(self) -> dict[str, str]:
        """The files to write, by format."""
        return {each.key: self.values[each.key] for each in _REPORTS if each.key in self.values}

    @property
    def settings(self) -> Settings:
        """The options as Settings, with the first item of a list for ``--cpu`` or ``--opt``."""
        fields: dict[str, Any] = {}
        for field, option in OPTION_OF_FIELD.items():
            if (value := self.values.get(option.key)) is None:
                continue
            if option.axis_of or (option.sweep and len(value) == 1):
                value = value[0]
            fields[field] = not value if option.key.startswith("no-") else value
        return Settings(**fields)
