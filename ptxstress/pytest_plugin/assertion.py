"""The callable that the ``assert_thread_safe`` fixture gives."""

import os
import warnings
from collections.abc import Callable
from contextlib import chdir, nullcontext
from dataclasses import dataclass, fields, replace
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from ptxstress.api.run import run
from ptxstress.inputs.files import Paths, as_list
from ptxstress.model.errors import PtxstressError
from ptxstress.model.results import Result
from ptxstress.model.settings import Settings, check_names
from ptxstress.pytest_plugin import functions, messages, options, sharing
from ptxstress.reports.terminal import safe

_TOOLCHAIN_KEYS = ("llvm", "cpu", "features", "opt", "passes", "llvm-option", "mode")
"""Settings for the corpus's toolchain. They do not apply to a function, so are ignored."""


@dataclass(frozen=True)
class ThreadSafety:
    config: pytest.Config
    test_module: ModuleType | None

    def __call__(
        self, function: Callable[[bytes], str] | str, paths: Paths | None = None, **settings: Any
    ) -> Result:
        """Stress ``function``, or the toolchain of a spec, on the modules under ``paths``.

        ``settings`` are fields of Settings, and win over pytest's options and the settings file.
        Raises AssertionError, with the whole report, unless ``ptxstress run`` would exit with 0.
        """
        __tracebackhide__ = True
        try:
            result = self._stress(function, paths, settings)
        except PtxstressError as error:
            raise AssertionError(safe(f"COULD NOT RUN: {error}")) from None
        if result.exit_code:
            raise AssertionError(messages.whole(result))
        for module in result.excluded:
            if not module.probe:
                warnings.warn(safe(f"excluded {module.path}: {module.reason}"), stacklevel=2)
        return result

    def _stress(self, function: object, paths: Paths | None, changes: dict[str, Any]) -> Result:
        check_names("assert_thread_safe", tuple(changes), tuple(f.name for f in fields(Settings)))
        chosen = options.read(self.config, _TOOLCHAIN_KEYS)
        if "out" in changes:
            changes["out"] = self._from_start(changes["out"])
        settings = replace(chosen.settings, **changes)
        modules = chosen.paths if paths is None else list(map(self._from_start, as_list(paths)))
        with (
            sharing.turn(self.config),
            chdir(self.config.invocation_params.dir),
            nullcontext(function)
            if isinstance(function, str)
            else functions.importable(function, self.test_module) as spec,
        ):
            return run(modules, llvm=spec, settings=settings)

    def _from_start(self, path: str | os.PathLike[str]) -> str:
        """Make a test's path valid from pytest's starting folder, even after a ``chdir``."""
        has_moved = Path.cwd() != self.config.invocation_params.dir
        return os.fspath(Path(path).absolute() if has_moved else path)
