"""The declaration of an option, shared by the command line, the settings file and pytest."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ptxstress.model.errors import UsageError

STRESSING = ("run", "compare")
JUDGING = (*STRESSING, "locate")
COMPILING = (*JUDGING, "hazards")
CONFIGURABLE = (*COMPILING, "exec", "validate", "diff")
"""The commands that read the settings file. ``replay`` and ``reduce`` go by their bundle."""


@dataclass(frozen=True)
class Option:
    key: str
    """Its name in the settings file. The flags are ``--KEY`` and ``--ptxstress-KEY``."""
    type: type
    """The type of one value: bool (a flag), int, float (seconds), str or re.Pattern (as a str)."""
    metavar: str
    help: str
    commands: tuple[str, ...]
    on_request: tuple[str, ...] = ()
    """Commands that also take it, but in the settings file only from their own table."""
    help_for: Mapping[str, str] = field(default_factory=dict)
    """Replaces ``help`` for the commands in which the option means something else."""
    alias: str | None = None
    """Another key for it, or one letter for a short flag."""
    repeatable: bool = False
    sweep: bool = False
    """The option takes a comma-separated list."""
    axis_of: tuple[str, ...] = ()
    """The commands that take a list and report one row per item. The others take one value."""
    choices: tuple[str, ...] = ()
    limits: tuple[int, int] | None = None
    may_be_empty: bool = False
    is_path: bool = False
    """The value is a path. In a settings file, it is relative to that file's folder."""

    @property
    def many(self) -> bool:
        """Whether the option's value is a tuple, even when it has only one item."""
        return self.repeatable or self.sweep or bool(self.axis_of)

    def is_for(self, command: str) -> bool:
        return command in self.commands + self.on_request

    def fault(self, item: Any) -> str | None:
        """What is wrong with one value, as the end of a sentence about the option."""
        if self.limits and not self.limits[0] <= item <= self.limits[1]:
            return f"must be between {self.limits[0]} and {self.limits[1]:,}, not {item}"
        if self.type is float and not 0 < item < math.inf:
            return f"must be a number of seconds above 0, not {item}"
        if self.choices and item not in self.choices:
            return f"does not know {item!r}; choose from {', '.join(self.choices)}"
        if isinstance(item, str) and not (item.strip() or self.may_be_empty):
            return "must not be empty"
        if self.type is re.Pattern:
            try:
                re.compile(item)
            except (re.error, OverflowError, RecursionError) as error:
                return f"takes a regular expression, and {item!r} is not one: {error}"
        return None

    def check(self, value: Any) -> None:
        """Raise a UsageError that names the flag, unless ``value`` or each of its items is fine."""
        for item in value if isinstance(value, tuple | list) else (value,):
            if item is not None and (fault := self.fault(item)):
                raise UsageError(f"--{self.key} {fault}")
