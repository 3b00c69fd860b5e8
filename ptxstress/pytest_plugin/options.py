"""The settings of a pytest run: its ``--ptxstress-…`` options over ``[tool.ptxstress]``."""

from collections.abc import Collection
from contextlib import chdir
from dataclasses import replace

import pytest

from ptxstress.inputs import settings_file
from ptxstress.inputs.settings_file import Configuration
from ptxstress.inputs.settings_keys import KEYS
from ptxstress.model.errors import UsageError
from ptxstress.pytest_plugin import PREFIX


def read(config: pytest.Config, ignored: Collection[str] = ()) -> Configuration:
    """All keys but those ``ignored``. Paths hold from the folder in which pytest was started."""
    given = {}
    for name, key in KEYS.items():
        value = config.getoption(PREFIX + name, None)
        if value is None or name in ignored:
            continue
        if name == "threads":
            value = _counts(value)
        if key.many:
            value = tuple(value) if isinstance(value, list) else (value,)
        given[name] = value
    with chdir(config.invocation_params.dir):
        found = settings_file.load(".", overridden=[*given, *ignored])
    return replace(found, values={**found.values, **given})


def _counts(text: str) -> list[int]:
    try:
        return [int(item) for item in text.split(",")]
    except ValueError:
        raise UsageError(f"--threads takes counts such as 16 or 2,16, not {text!r}") from None
