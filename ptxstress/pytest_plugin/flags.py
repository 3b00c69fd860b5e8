"""The ``--ptxstress-…`` flags: the compiler and each setting, from the table of options."""

from __future__ import annotations

from typing import Any

import pytest

from ptxstress.model.errors import UsageError
from ptxstress.model.options import COMPILER
from ptxstress.model.settings import OPTION_OF_FIELD

_PREFIX = "ptxstress_"
_OPTIONS = (COMPILER, *OPTION_OF_FIELD.values())


def declare(group: pytest.OptionGroup) -> None:
    for option in _OPTIONS:
        details: dict[str, Any] = {"action": "store_true"}
        if option.type is not bool:
            is_number = option.type in (int, float) and not option.sweep
            details = {
                "action": "append" if option.repeatable else "store",
                "type": option.type if is_number else str,
                "metavar": option.metavar,
            }
        flags = [f"--ptxstress-{name}" for name in (option.key, option.alias) if name]
        text = option.help + "; repeatable" * option.repeatable
        group.addoption(*flags, dest=_PREFIX + option.key, default=None, help=text, **details)


def given(config: pytest.Config) -> dict[str, Any]:
    """The value of each flag that was given, by its option's key."""
    values = {}
    for option in _OPTIONS:
        if (value := config.getoption(_PREFIX + option.key, None)) is None:
            continue
        if option.sweep:
            value = _counts(value)
        if option.many:
            value = tuple(value) if isinstance(value, list) else (value,)
        values[option.key] = value
    return values


def _counts(text: str) -> list[int]:
    try:
        return [int(item) for item in text.split(",")]
    except ValueError:
        raise UsageError(f"--threads takes counts such as 16 or 2,16, not {text!r}") from None
