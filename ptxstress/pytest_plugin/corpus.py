"""The hooks behind ``--ptxstress``: collect the modules, and stress them all in one run."""

import os
from collections.abc import Generator
from contextlib import chdir, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from ptxstress.api.job import input_kind
from ptxstress.inputs import pipelines
from ptxstress.inputs.files import OUTPUT_MARKER, is_wanted
from ptxstress.inputs.modules import PROBE_PREFIX, SUFFIXES
from ptxstress.inputs.text import printable
from ptxstress.model.errors import PtxstressError, UsageError
from ptxstress.model.job import Interrupted
from ptxstress.model.module import ModuleStatus
from ptxstress.model.results import Result
from ptxstress.model.toolchain import Toolchain
from ptxstress.pytest_plugin import messages, options, sharing
from ptxstress.pytest_plugin.items import ModuleFile, ModuleItem, VerdictItem
from ptxstress.reports.terminal import safe

_SUMMARY = "ptxstress-summary"


class Corpus:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._folder = config, config.invocation_params.dir
        try:
            chosen = options.read(config)
            self._spec, self._settings = chosen.compiler, chosen.settings
            self._has_a_compiler = chosen.llvm is not None
            with chdir(self._folder):
                self._suffixes = SUFFIXES[input_kind(self._spec, self._settings)]
        except PtxstressError as error:
            raise pytest.UsageError(safe(f"ptxstress: {error}")) from None
        # Without paths on the command line, those of the settings file say what the corpus is.
        roots = [Path(os.path.normpath(self._folder / path)) for path in chosen.paths]
        has_arguments = config.args_source == pytest.Config.ArgsSource.ARGS
        if not has_arguments:
            config.args = [*config.args, *map(str, roots)]
        self._roots = roots if self._settings.raw or not has_arguments else []
        if self._settings.raw and not (roots or has_arguments):
            raise pytest.UsageError(
                "ptxstress: with raw, any file is a module, so name their folder on the command"
                " line or as paths in [tool.ptxstress]"
            )
        self._collected: list[Path] = []
        self._result: Result | None = None
        self._summary = ""
        self.verdict_is_tested = False

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Skip ptxstress's output folders, since the modules in bundles are not the corpus."""
        return os.path.lexists(collection_path / OUTPUT_MARKER) or None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> ModuleFile | None:
        is_below = not self._roots or any(map(file_path.is_relative_to, self._roots))
        if is_below and is_wanted(file_path.name, self._suffixes) and not self._is_test(file_path):
            return ModuleFile.from_parent(parent, path=file_path, corpus=self)
        return None

    def _is_test(self, path: Path) -> bool:
        patterns = (*self._config.getini("python_files"), "conftest.py", "__init__.py")
        return any(map(path.match, patterns))

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        """Add the verdict's test before any selection, so that ``-k`` and ``-m`` apply to it."""
        self._collected = _modules(items)
        if self._collected:
            verdict = VerdictItem.from_parent(
                session, name="verdict", nodeid="ptxstress::verdict", corpus=self
            )
            items.append(verdict)
        return (yield)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.verdict_is_tested = any(isinstance(item, VerdictItem) for item in session.items)
        if not self._collected:
            wanted = " or ".join(self._suffixes) or "module"
            self._summarise(f"No {wanted} file was collected, so nothing was stressed.")

    def result(self, session: pytest.Session) -> Result:
        """The one result for all selected modules, measured when a test first asks for it."""
        if self._result is None:
            paths = _modules(session.items) or self._collected
            self._result = sharing.once(self._config, lambda: self._measure(paths))
            self._summarise(messages.whole(self._result))
        return self._result

    def status(self, path: Path) -> ModuleStatus | None:
        """A module's status in the result. A file with several names is listed under only one."""
        if status := self._statuses.get(printable(self._name(path))):
            return status
        for other in self._collected:
            with suppress(OSError):
                status = self._statuses.get(printable(self._name(other)))
                if status and other.samefile(path):
                    return status
        return None

    @cached_property
    def _statuses(self) -> dict[str, ModuleStatus]:
        assert self._result
        return {status.path: status for status in self._result.modules}

    def _name(self, path: Path) -> str:
        name = str(path.relative_to(self._folder) if path.is_relative_to(self._folder) else path)
        return f"./{name}" if name.startswith(PROBE_PREFIX) else name

    def _measure(self, paths: list[Path]) -> Result:
        from ptxstress.api.run import run

        captures = filter(None, (pipelines.find([folder]) for folder in {p.parent for p in paths}))
        try:
            if not self._has_a_compiler and (manifest := next(captures, None)):
                raise UsageError(
                    f"{manifest.parent} is from capture. To test its whole pipeline, give "
                    f"{manifest.name} to assert_thread_safe; for a back end, pass --ptxstress-llvm"
                )
            with chdir(self._folder):
                return run(list(map(self._name, paths)), llvm=self._spec, settings=self._settings)
        except PtxstressError as error:
            return Result(Toolchain(self._spec), self._settings, 0, 0, None, error=str(error))
        except Interrupted as interrupt:
            self._summarise(messages.whole(interrupt.partial))
            raise KeyboardInterrupt from None

    def _summarise(self, text: str) -> None:
        self._summary = text
        getattr(self._config, "workeroutput", {})[_SUMMARY] = text

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._summary = getattr(node, "workeroutput", {}).get(_SUMMARY, self._summary)

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        """Print the whole report, or only the verdict if a failed test has shown the report."""
        if self._summary:
            shown = any(
                self._summary in report.longreprtext
                for report in terminalreporter.getreports("failed")
            )
            verdict, _, report = self._summary.partition("\n\n")
            terminalreporter.section("ptxstress")
            terminalreporter.write_line(verdict if shown else report or verdict)


def _modules(items: list[pytest.Item]) -> list[Path]:
    return [item.path for item in items if isinstance(item, ModuleItem)]
