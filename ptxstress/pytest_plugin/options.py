"""The settings of a pytest run: its ``--ptxstress-…`` options over ``[tool.ptxstress]``."""

from collections.abc import Collection
from contextlib import chdir

import pytest

from ptxstress.inputs import settings_file
from ptxstress.model.errors import UsageError
from ptxstress.model.options import Chosen
from ptxstress.pytest_plugin import PREFIX, PYTEST_OPTIONS


def read(config: pytest.Config, ignored: Collection[str] = ()) -> Chosen:
    """All keys but those ``ignored``. Paths hold from the folder in which pytest was started."""
    given = {}
    for option in PYTEST_OPTIONS:
        value = config.getoption(PREFIX + option.key, None)
        if value is None or option.key in ignored:
            continue
        if option.sweep:
            value = _counts(value)
        if option.many:
            value = tuple(value) if isinstance(value, list) else (value,)
        given[option.key] = value
    with chdir(config.invocation_params.dir):
        found = settings_file.load(".", overridden=[*given, *ignored])
    return Chosen({**found.values, **given}, found.file)


def _counts(text: str) -> list[int]:
    try:
        return [int(item) for item in text.split(",")]
    except ValueError:
        raise UsageError(f"--threads takes counts such as 16 or 2,16, not {text!r}") from None
