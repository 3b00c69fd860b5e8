"""The tests that ``--ptxstress`` adds: one for each module, and one for the verdict."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn, Protocol

import pytest

from ptxstress.model.module import ModuleStatus
from ptxstress.model.results import Result
from ptxstress.pytest_plugin import messages
from ptxstress.reports.terminal import safe


class StressRun(Protocol):
    """The single stress run whose result all these tests share."""

    verdict_is_tested: bool

    def result(self, session: pytest.Session) -> Result: ...

    def status(self, path: Path) -> ModuleStatus | None: ...


def _fail(message: str) -> NoReturn:
    pytest.fail(message, pytrace=False)


class _StressItem(pytest.Item):
    def __init__(self, *, corpus: StressRun, **node: Any) -> None:
        super().__init__(**node)
        self.corpus = corpus
        self.add_marker("ptxstress")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, safe(self.nodeid)


class VerdictItem(_StressItem):
    """Fails wherever ``ptxstress run`` would not exit with 0, whichever module is at fault."""

    def runtest(self) -> None:
        if (result := self.corpus.result(self.session)).exit_code:
            _fail(messages.whole(result))


class ModuleItem(_StressItem):
    """Passes if the run reached a verdict, and no compile of this module failed."""

    def runtest(self) -> None:
        result = self.corpus.result(self.session)
        status = self.corpus.status(self.path)
        findings = [
            finding
            for finding in result.findings
            if (status and status.path in finding.modules)
            and (finding.severity == "error" or finding.kind in result.failed_on)
        ]
        if findings:
            _fail(messages.of_findings(result, findings))
        if result.exit_code and not self.corpus.verdict_is_tested:
            _fail(messages.whole(result))
        if status and status.status == "excluded":
            reason = safe(f"excluded {status.path}: {status.reason}")
            if "excluded" in result.failed_on:
                _fail(reason)
            self._skip(reason)
        if _says_nothing(result):
            self._skip(messages.verdict_line(result))
        if status is None:
            _fail(f"{safe(str(self.path))} was not part of the stress run")

    def _skip(self, reason: str) -> NoReturn:
        # pytest reports a skip at the line that raised it, unless told to use the item's location.
        skipped = pytest.skip.Exception(reason)
        skipped._use_item_location = True
        raise skipped


class ModuleFile(pytest.File):
    def __init__(self, *, corpus: StressRun, **node: Any) -> None:
        super().__init__(**node)
        self._corpus = corpus

    def collect(self) -> Iterator[ModuleItem]:
        yield ModuleItem.from_parent(self, name="thread_safe", corpus=self._corpus)


def _says_nothing(result: Result) -> bool:
    return result.verdict in (None, "inconclusive")
