"""Runs validators: the static ones in this process, the JITs in a worker."""

from collections.abc import Iterable
from typing import Self

from ptxstress.model.diagnostics import NOT_CHECKED, Diagnostic
from ptxstress.validators import registry
from ptxstress.worker.client import Worker
from ptxstress.worker.death import WorkerDied
from ptxstress.worker.queries import Validate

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

    def check(self, text: str) -> list[Diagnostic]:
        return self.check_static(text) + self.check_native(text)

    def check_static(self, text: str) -> list[Diagnostic]:
        return [found for name in self._static for found in registry.check(name, text)]

    def check_native(self, text: str) -> list[Diagnostic]:
        return [found for name in self._native for found in self._ask(name, text)]

    def _ask(self, validator: str, text: str) -> list[Diagnostic]:
        self._worker = self._worker or Worker()
        patience = _JIT_PATIENCE + len(text) / _JIT_BYTES_PER_SECOND
        try:
            [(name, diagnostics)] = self._worker.perform(Validate(validator, text), patience)
        except WorkerDied as died:
            self.close()
            return [Diagnostic(validator, "note", None, f"not checked: it {died}", NOT_CHECKED)]
        except BaseException:
            self.close()  # its late answer must not be taken for the next file's
            raise
        if not any(diagnostic.kind == NOT_CHECKED for diagnostic in diagnostics):
            self.used[name] = None
        return list(diagnostics)

    def close(self) -> None:
        if self._worker:
            self._worker.close()
            self._worker = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
