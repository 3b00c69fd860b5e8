"""The pytest plug-in's entry module. Every pytest run loads it, so heavy imports are deferred."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

from ptxstress.pytest_plugin import flags

if TYPE_CHECKING:
    from ptxstress.pytest_plugin.assertion import ThreadSafety


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ptxstress", "thread safety of PTX generation")
    group.addoption(
        "--ptxstress",
        action="store_true",
        help="Collect each module file as a test, and stress them all in one run",
    )
    flags.declare(group)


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
