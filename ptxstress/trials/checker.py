"""Runs NVIDIA's JITs in a worker, beside the static validators in this process."""

import logging
from collections.abc import Sequence

from ptxstress.model.diagnostics import (
    Diagnostic,
    is_checked,
    jit_crash,
    not_checked,
)
from ptxstress.model.ptx_results import Unit
from ptxstress.validators import registry
from ptxstress.validators.checker import StaticChecker
from ptxstress.worker.client import KeepsWorker, Worker
from ptxstress.worker.death import WorkerDied
from ptxstress.worker.validation import LinkUnits, Validate

# A JIT counts as hung after two minutes and then some for each byte. The slowest, ptxas, reads
# about 250 kB a second on a quiet core, so this allows for a machine that is ten times as slow.
_JIT_PATIENCE = 120.0
_JIT_BYTES_PER_SECOND = 20_000
_HARMLESS = ".version 6.3\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n"

_log = logging.getLogger(__name__)


class Checker(KeepsWorker, StaticChecker):
    def __init__(self, validators: tuple[str, ...] = (), spares_gpu: bool = False) -> None:
        """With ``spares_gpu``, the validators leave the GPU free for the compiler under test."""
        StaticChecker.__init__(self, validators)
        self._spares_gpu = spares_gpu

    def start(self) -> None:
        """Start the JITs' worker ahead of its first use."""
        if self._native and not self._worker:
            self._worker = Worker()

    def check(self, text: str) -> list[Diagnostic]:
        return self._check(text, self._static)

    def check_native(self, text: str) -> list[Diagnostic]:
        return self._check(text, [])

    def link(self, units: Sequence[Unit]) -> list[tuple[int, Diagnostic]]:
        self._worker = self._worker or Worker()
        patience = _patience(sum(len(unit.text) for unit in units))
        try:
            return list(self._worker.perform(LinkUnits(tuple(units)), patience))
        except WorkerDied as died:
            self.close()
            return [(0, not_checked("link", f"the JITs' process {died}"))]

    def _check(self, text: str, static: list[str]) -> list[Diagnostic]:
        """Ask the JITs, and run the ``static`` validators while they work."""
        self.start()
        try:
            if self._worker:
                self._worker.send(Validate(tuple(self._native), text, self._spares_gpu))
            found = [each for name in static for each in registry.check(name, text)]
            return found + self._answers(text)
        except BaseException:
            self.close()  # a late answer must not be mistaken for that of the next file
            raise

    def _answers(self, text: str) -> list[Diagnostic]:
        answers: list[registry.Answer] = []
        try:
            for answer in self._worker.replies(_patience(len(text))) if self._worker else ():
                answers.append(answer)
        except WorkerDied as died:
            self.close()
            for name in self._native[len(answers) :]:
                crashed = died.death.cause == "crash"
                answers.append(
                    _ask_alone(name, text, self._spares_gpu) if crashed else _no_answer(name, died)
                )
        for name, diagnostics in answers:
            if is_checked(diagnostics):
                self.used[name] = None
            for diagnostic in diagnostics[:1]:
                _log.info("%s: %s: %s", name, diagnostic.severity, diagnostic.message)
        return [diagnostic for answer in answers for diagnostic in answer.diagnostics]


def _patience(size: int) -> float:
    return _JIT_PATIENCE + size / _JIT_BYTES_PER_SECOND


def _ask_alone(name: str, text: str, spares_gpu: bool) -> registry.Answer:
    """Retry one JIT after a crash. The text is blamed if the JIT survives harmless PTX first."""
    control = None
    try:
        with Worker() as worker:
            (control,) = worker.perform(Validate((name,), _HARMLESS, spares_gpu), _patience(0))
            (answer,) = worker.perform(Validate((name,), text, spares_gpu), _patience(len(text)))
            return registry.Answer(*answer)
    except WorkerDied as died:
        if not control or control.diagnostics or not died.death.is_by_signal:
            return _no_answer(name, died)
        return registry.Answer(control.validator, [jit_crash(control.validator)])


def _no_answer(name: str, died: WorkerDied) -> registry.Answer:
    return registry.Answer(name, [not_checked(name, f"the JITs' process {died}")])
