"""The settings of a pytest run: ``[tool.ptxstress]``, overridden by ``--ptxstress-…`` flags."""

from collections.abc import Collection
from contextlib import chdir

import pytest

from ptxstress.inputs import settings_file
from ptxstress.model.options import Chosen
from ptxstress.pytest_plugin import flags


def read(config: pytest.Config, ignored: Collection[str] = ()) -> Chosen:
    """Read all but the ``ignored`` keys. Paths are relative to the folder where pytest started."""
    given = {key: value for key, value in flags.given(config).items() if key not in ignored}
    with chdir(config.invocation_params.dir):
        found = settings_file.load(".", overridden=[*given, *ignored])
    return Chosen({**found.values, **given}, found.file)
