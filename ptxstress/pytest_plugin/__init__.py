"""The pytest plug-in's entry module. Every pytest run loads it, so it only declares."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ptxstress.pytest_plugin.assertion import ThreadSafety

PREFIX = "ptxstress_"
"""Each option is stored under this and the name of the setting that it changes."""

_OPTIONS: dict[str, dict[str, Any]] = {
    "llvm": {"metavar": "SPEC", "help": "The toolchain (default llvmlite)"},
    "threads": {"metavar": "N", "help": "Threads in one process; a list such as 2,16 is a sweep"},
    "processes": {"metavar": "N", "type": int, "help": "Workers in processes mode"},
    "compiles": {"metavar": "N", "type": int, "help": "Compiles for each mode"},
    "time": {"metavar": "SECONDS", "type": float, "help": "Wall time for each stress run"},
    "mode": {"metavar": "NAME", "action": "append", "help": "Run only this mode; repeatable"},
    "cpu": {"metavar": "CPU", "help": "The target, such as sm_70"},
    "features": {"metavar": "LIST", "help": "Target features, such as +ptx70"},
    "opt": {"metavar": "0..3", "type": int, "help": "Code generation level"},
    "passes": {"metavar": "PIPELINE", "help": "Optimise first, as with 'default<O2>'"},
    "llvm-option": {"metavar": "OPT", "action": "append", "help": "An LLVM option; repeatable"},
    "validator": {"metavar": "NAME", "action": "append", "help": "Check with this; repeatable"},
    "timeout": {"metavar": "SECONDS", "type": float, "help": "The limit for one compile"},
    "seed": {"metavar": "N", "type": int, "help": "Fixes the order of work"},
    "no-probes": {"action": "store_true", "help": "Leave out the built-in modules"},
    "no-audit": {"action": "store_true", "help": "Only stress, with no tracing"},
    "fail-on": {"metavar": "NAME", "action": "append", "help": "Fail on this warning; repeatable"},
    "out": {"metavar": "DIR", "help": "Where bundles go (default ptxstress-out)"},
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ptxstress", "thread safety of PTX generation")
    group.addoption(
        "--ptxstress",
        action="store_true",
        help="Collect each .ll and .bc file as a test, and stress them all in one run",
    )
    for name, details in _OPTIONS.items():
        group.addoption(f"--ptxstress-{name}", dest=PREFIX + name, default=None, **details)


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
