"""Shrink the module that shows a finding."""

import math
import os
from contextlib import suppress
from dataclasses import replace
from time import monotonic

from ptxstress.api import oracles, reopen
from ptxstress.api.trust import admitted
from ptxstress.bundles import reader
from ptxstress.bundles.bundle import Bundle
from ptxstress.model.bundle_results import Reduction
from ptxstress.model.errors import InputError
from ptxstress.model.job import Interrupted
from ptxstress.model.progress import Progress, silent
from ptxstress.model.settings import Settings
from ptxstress.reduction import cuts, outline
from ptxstress.reduction.screening import Screener
from ptxstress.trials.runner import Runner
from ptxstress.worker.time_limit import TimeIsUp, last_moment, time_limit


def reduce(
    bundle: str | os.PathLike[str],
    *,
    llvm: str | None = None,
    time: float | None = None,
    trust: bool = False,
    progress: Progress = silent,
) -> Reduction:
    """Shrink the bundle's module for as long as it has a valid baseline and fails in the same way.

    After about ``time`` seconds it returns the best so far. ``llvm``, ``trust`` and the exceptions
    are as for ``replay``.
    """
    Settings(time=time)  # only to validate the value
    opened = reader.read(bundle)
    if not opened.modules[0].is_ir:
        raise InputError(f"{bundle} holds no LLVM IR, which is all that reduce can cut")
    with admitted(opened, bundle, llvm, trust) as (opened, spec):
        toolchain = reopen.load(opened, spec, progress)
        module = opened.modules[0].path
        start = Reduction(**reopen.heading(bundle, opened, toolchain), module=module)
        reducer = _Reducer(start, monotonic() + (time or math.inf), progress)
        try:
            with (
                suppress(TimeIsUp),
                time_limit(last_moment(monotonic(), time)),
                reopen.open_runner(opened, toolchain, progress) as (runner, usable, notes),
            ):
                heading = reopen.heading(bundle, opened, runner.toolchain)
                reducer.result = replace(start, **heading, notes=notes)
                reducer.run(runner, usable)
        except KeyboardInterrupt:
            raise Interrupted(replace(reducer.result, interrupted=True)) from None
        return reducer.result


class _Reducer:
    """Runs the reduction. ``result`` always holds the smallest failing module so far."""

    def __init__(self, result: Reduction, deadline: float, progress: Progress) -> None:
        self.result, self._deadline, self._progress = result, deadline, progress
        self._known: dict[int, bool] = {}

    def run(self, runner: Runner, bundle: Bundle) -> None:
        text = runner.subjects[0].text
        if not text:
            raise InputError(f"{self.result.module} is bitcode that no LLVM at hand can print")
        self.result = replace(self.result, original_lines=len(text.splitlines()))
        self._progress("bringing the failure back", 0, None)
        oracle = oracles.choose(runner, bundle, self.result.same_build, self._deadline)
        if oracle is None:
            self.result = replace(self.result, complete=monotonic() < self._deadline)
            return
        self.result = replace(self.result, method=oracle.method, companions=oracle.companions)
        self._keep(text)
        with Screener(runner) as screener:
            cuts.reduce(
                outline.parse(text),
                lambda cut, what: self._test(outline.render(cut), what, screener, oracle),
            )
        self.result = replace(self.result, complete=monotonic() < self._deadline)

    def _test(self, text: str, what: str, screener: Screener, oracle: oracles.Oracle) -> bool:
        if monotonic() >= self._deadline:
            raise TimeIsUp
        self._progress(f"cutting {what}: {self.result.lines:,} lines left", 0, None)
        if (key := hash(text)) not in self._known:
            subject = screener.subject(text)
            self._known[key] = subject is not None and oracle.fails(subject)
            self.result = replace(self.result, tests=self.result.tests + (subject is not None))
        if self._known[key]:
            self._keep(text)
        return self._known[key]

    def _keep(self, text: str) -> None:
        self.result = replace(self.result, ir=text, lines=len(text.splitlines()))
