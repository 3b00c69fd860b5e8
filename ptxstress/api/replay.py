"""Repeat a finding, on its own toolchain or on another."""

import os
from collections.abc import Iterator
from dataclasses import replace

from ptxstress.api import reopen
from ptxstress.api.trust import admitted
from ptxstress.bundles import reader
from ptxstress.bundles.bundle import Bundle
from ptxstress.bundles.files import veil_of
from ptxstress.bundles.recurrence import Recurrence
from ptxstress.compilers.builds import same_build
from ptxstress.explore.locate import force
from ptxstress.findings.causes import cause_of
from ptxstress.findings.examples import of_observation, while_tracing
from ptxstress.judgement import recurrence
from ptxstress.judgement.recurrence import ReplayEvidence
from ptxstress.model.bundle_results import Attempt, Replay
from ptxstress.model.errors import PtxstressError, UsageError
from ptxstress.model.faults import MACHINE_KINDS
from ptxstress.model.job import Interrupted
from ptxstress.model.progress import Progress, silent
from ptxstress.model.results import Finding
from ptxstress.model.schedule import Schedule
from ptxstress.model.shared_state import Audit
from ptxstress.model.words import join
from ptxstress.prose.faults import words
from ptxstress.prose.replay import sentence
from ptxstress.trials.classifier import Observation
from ptxstress.trials.runner import NO_LIMIT, Runner

_MOST_TIMES = 10**9


def replay(
    bundle: str | os.PathLike[str],
    *,
    times: int | None = None,
    llvm: str | None = None,
    trust: bool = False,
    progress: Progress = silent,
) -> Replay:
    """Try to bring back the failure in the folder ``bundle``, on its toolchain or on ``llvm``.

    Someone else's bundle runs only a stock compiler or ``llvm``, unless you ``trust`` it. Without
    ``times`` it stops once the failure is back. Raises InputError for a damaged bundle,
    ToolchainError for a toolchain that cannot be had, and Interrupted, with the partial result, on
    Ctrl-C.
    """
    if times is not None and not 1 <= times <= _MOST_TIMES:
        raise UsageError(f"--times must be between 1 and {_MOST_TIMES:,}, not {times}")
    with admitted(reader.read(bundle), bundle, llvm, trust) as (opened, spec):
        toolchain = reopen.load(opened, spec, progress)
        result = Replay(**reopen.heading(bundle, opened, toolchain))
        replayer, veil = None, veil_of(toolchain, opened.toolchain)
        try:
            with reopen.open_runner(opened, toolchain, progress) as (runner, usable, notes):
                result = Replay(**reopen.heading(bundle, opened, runner.toolchain), notes=notes)
                replayer = _Replayer(runner, usable, times, result)
                replayer.run()
        except KeyboardInterrupt:
            partial = replace(replayer.conclude() if replayer else result, interrupted=True)
            raise Interrupted(veil.over(partial, shows_home=True)) from None
        return veil.over(replayer.conclude(), shows_home=True)


class _Replayer:
    """Tries the recorded schedule, then a search, then stress, until the failure comes back."""

    def __init__(self, runner: Runner, bundle: Bundle, times: int | None, result: Replay) -> None:
        self._runner, self._bundle, self._times, self._result = runner, bundle, times, result
        self._attempts: list[Attempt] = []
        self._notes = list(result.notes)
        self._example: Finding | None = None
        self._others: dict[str, Finding] = {}
        self._audit, self._has_unwatched_parts = Audit(), False
        self._build = same_build(bundle.toolchain, runner.toolchain)
        self._stress: Recurrence | None = None

    def run(self) -> None:
        bundle = self._bundle
        if bundle.schedule and bundle.schedule.preemptions and self._build != "different":
            self._force(bundle.schedule)
        if bundle.schedule and not self._example:
            self._search()
        is_searched = self._audit.status == "complete"
        is_brief = is_searched and not self._has_unwatched_parts
        if not self._example and (bundle.trial or self._times or not is_searched):
            self._stress = Recurrence(self._runner, bundle)
            if self._times:
                self._stress.run(self._times, NO_LIMIT)
            else:
                self._stress.seek(briefly=is_brief)

    def _force(self, schedule: Schedule) -> None:
        try:
            runs = force(self._runner, schedule, self._times or 1)
        except PtxstressError:
            return  # the search comes next, and reports it if tracing is unavailable
        failures = [seen for seen in runs if seen and seen.kind not in MACHINE_KINDS]
        self._attempts.append(Attempt("schedule", "run", len(runs), len(failures)))
        if failures and not self._example:
            self._example = self._finding(failures[0])

    def _search(self) -> None:
        located, same = reopen.search(self._runner, self._bundle)
        self._audit = audit = located.audit
        self._has_unwatched_parts = bool(located.unwatched)
        if audit.status == "unavailable":
            self._notes.append(f"The evidence is stress alone, since {audit.reason}.")
            return
        self._attempts.append(Attempt("search", "schedule", audit.covered, int(bool(same))))
        for race in [same] if same else located.races:
            finding = self._finding(race.observation)
            finding = replace(finding, cause=cause_of(race), interleaving=race.interleaving)
            if same:
                self._example = finding
                self._force(same.schedule)
            else:
                self._others.setdefault(finding.kind, finding)
        for seen in located.unexplained:
            self._others.setdefault(seen.kind, while_tracing(self._runner, seen))
        if plain := [s.symbol for s in located.shared_state if s.class_ == "unsynchronised"]:
            self._notes.append(
                f"Compiles write {join(plain, 4)} with no lock or atomic, though no forced "
                "schedule on it broke an output."
            )

    def _finding(self, seen: Observation) -> Finding:
        return of_observation(self._runner, seen, words(seen.kind))

    def conclude(self) -> Replay:
        attempts, example, others = list(self._attempts), self._example, dict(self._others)
        if stress := self._stress:
            unit = "batch" if stress.trial.batch else "compile"
            attempts.append(Attempt("stress", unit, stress.times, stress.reproduced))
            example = self._finding(stress.example) if stress.example else None
            others = {kind: self._finding(seen) for kind, seen in stress.others.items()} | others
        deciding = [attempt for attempt in attempts if attempt.reproduced] or attempts
        return replace(
            self._result,
            times=deciding[-1].times if deciding else 0,
            reproduced=deciding[-1].reproduced if deciding else 0,
            attempts=tuple(attempts),
            findings=(*filter(None, [example]), *others.values()),
            doubts=() if example else tuple(self._doubts(list(others))),
            notes=tuple(self._notes),
        )

    def _doubts(self, other_kinds: list[str]) -> Iterator[str]:
        runner, stress = self._runner, self._stress
        evidence = ReplayEvidence(
            build=self._build,
            has_other_failures=bool(other_kinds),
            source="cache" if runner.files.full else runner.subjects[0].source,
            varies=bool(stress and stress.varies and self._bundle.observation.kind == "different"),
            search=self._audit.status,
            is_search_enough=not (self._has_unwatched_parts and self._bundle.trial),
            chances=stress.chances if stress else 0,
            needed=stress.needed if stress else None,
        )
        for doubt in recurrence.doubts(evidence):
            rate = self._bundle.failures, self._bundle.compiles
            yield sentence(doubt, evidence, rate, self._audit, other_kinds)
