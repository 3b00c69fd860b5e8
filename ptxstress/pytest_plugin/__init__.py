"""The pytest plug-in's entry module. Every pytest run loads it, so it only declares."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest

from ptxstress.model.options import COMPILER
from ptxstress.model.settings import OPTION_OF_FIELD

if TYPE_CHECKING:
    from ptxstress.pytest_plugin.assertion import ThreadSafety

PREFIX = "ptxstress_"
"""Each option is stored under this and the option's key."""
PYTEST_OPTIONS = (COMPILER, *OPTION_OF_FIELD.values())


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ptxstress", "thread safety of PTX generation")
    group.addoption(
        "--ptxstress",
        action="store_true",
        help="Collect each module (.ll, .llir, .bc) as a test, and stress them all in one run",
    )
    for option in PYTEST_OPTIONS:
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
        group.addoption(*flags, dest=PREFIX + option.key, default=None, help=text, **details)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "ptxstress: a test that --ptxstress collected")
    if config.getoption("ptxstress") and not config.getoption("help"):
        from ptxstress.pytest_plugin.corpus import Corpus

        config.pluginmanager.register(Corpus(config), "ptxstress-corpus")


@pytest.fixture
def assert_thread_safe(request: pytest.FixtureRequest) -> ThreadSafety:
    """``assert_thread_safe(function, paths=…, **settings)`` stresses a compile function.

    The test fails unless the verdict is no-race-found. The call returns the result.
    """
    from ptxstress.pytest_plugin.assertion import ThreadSafety

    return ThreadSafety(request.config, request.module)
