"""For ``reduce``: tests quickly whether a smaller module still compiles to valid PTX."""

from contextlib import ExitStack
from dataclasses import replace

from ptxstress.model.diagnostics import errors
from ptxstress.trials.execute import LOAD_PATIENCE
from ptxstress.trials.runner import Runner, Subject
from ptxstress.trials.views import worker_for
from ptxstress.worker.client import KeepsWorker
from ptxstress.worker.death import WorkerDied
from ptxstress.worker.screen import Screen


class Screener(KeepsWorker):
    """Compiles reduced versions of a runner's first module, in one long-lived worker."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._cleanup = runner, ExitStack()

    def close(self) -> None:
        self._cleanup.close()
        self._worker = None

    def subject(self, text: str) -> Subject | None:
        """A subject for the IR ``text``; None unless it parses, verifies and gives valid PTX."""
        runner, data = self._runner, text.encode()
        if not (compiled := self._compile(data)):
            return None
        baseline, seconds = compiled
        ptx, checker = baseline.decode(errors="replace"), runner.checker
        if not ptx or errors(checker.check_static(ptx)) or errors(checker.check_native(ptx)):
            return None
        original = runner.subjects[0]
        module = replace(original.module, data=data)
        return replace(original, module=module, baseline=baseline, seconds=seconds, text=text)

    def _compile(self, data: bytes) -> tuple[bytes, float] | None:
        runner, replies = self._runner, []
        patience = runner.patience(0) if self._worker else LOAD_PATIENCE
        self._worker = self._worker or self._cleanup.enter_context(
            worker_for(runner.toolchain, runner.options)
        )
        try:
            for reply in self._worker.perform(
                Screen(
                    runner.toolchain, runner.options, replace(runner.subjects[0].module, data=data)
                ),
                patience,
            ):
                replies.append(reply)
        except WorkerDied:
            self.close()
        return replies[0] if replies else None
