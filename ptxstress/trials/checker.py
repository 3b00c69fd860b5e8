"""Runs validators: the static ones in this process, the JITs in a worker."""

from collections.abc import Iterable
from typing import Self

from ptxstress.model.diagnostics import NOT_CHECKED, Diagnostic
from ptxstress.validators import registry
from ptxstress.worker.client import Worker
from ptxstress.worker.death import WorkerDied
from ptxstress.worker.validation import Validate

_JIT_PATIENCE = 120.0
_JIT_BYTES_PER_SECOND = 20_000


def errors(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]


class Checker:
    """Checks PTX with the named validators; with none, or ``stores`` alone, also the defaults."""

    def __init__(self, validators: tuple[str, ...] = ()) -> None:
        self.asked = validators
        names = validators if set(validators) - {"stores"} else registry.DEFAULT + validators
        self._static = [name for name in dict.fromkeys(names) if name not in registry.NATIVE]
        self._native = [name for name in dict.fromkeys(names) if name in registry.NATIVE]
        self._worker: Worker | None = None
        self.used: dict[str, None] = dict.fromkeys(self._static)
        """The validators that have checked something, in order."""

    def start(self) -> None:
        """Start the JITs' worker ahead of its first use."""
        if self._native and not self._worker:
            self._worker = Worker()

    def check(self, text: str) -> list[Diagnostic]:
        return self._check(text, self._static)

    def check_static(self, text: str) -> list[Diagnostic]:
        return [found for name in self._static for found in registry.check(name, text)]

    def check_native(self, text: str) -> list[Diagnostic]:
        return self._check(text, [])

    def _check(self, text: str, static: list[str]) -> list[Diagnostic]:
        """Ask the JITs, and run the ``static`` validators while they work."""
        self.start()
        try:
            if self._worker:
                self._worker.send(Validate(tuple(self._native), text))
            found = [each for name in static for each in registry.check(name, text)]
            return found + self._answers(_JIT_PATIENCE + len(text) / _JIT_BYTES_PER_SECOND)
        except BaseException:
            self.close()  # its late answer must not be taken for the next file's
            raise

    def _answers(self, patience: float) -> list[Diagnostic]:
        answers: list[list[Diagnostic]] = []
        try:
            for name, diagnostics in self._worker.replies(patience) if self._worker else ():
                answers.append(diagnostics)
                if not any(diagnostic.kind == NOT_CHECKED for diagnostic in diagnostics):
                    self.used[name] = None
        except WorkerDied as died:
            self.close()
            message = f"not checked: the JITs' process {died}"
            for name in self._native[len(answers) :]:
                answers.append([Diagnostic(name, "note", None, message, NOT_CHECKED)])
        return [diagnostic for answer in answers for diagnostic in answer]

    def close(self) -> None:
        if self._worker:
            self._worker.close()
            self._worker = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
