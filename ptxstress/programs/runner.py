"""Runs trials on a program. Each file that it writes is a module, and each run is a batch."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import methodcaller

from ptxstress.compilers.clock import Emit
from ptxstress.files.view import Footprint
from ptxstress.model.diagnostics import errors
from ptxstress.model.errors import InputError, ToolchainError
from ptxstress.model.launch import Launch
from ptxstress.model.module import Module, ModuleStatus
from ptxstress.model.progress import Progress
from ptxstress.model.settings import CompileOptions, Settings
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.trial import Step, Trial
from ptxstress.programs.command import Command
from ptxstress.programs.lifting import lift
from ptxstress.programs.thread_counts import without_a_race
from ptxstress.ptx.baseline import Baseline
from ptxstress.sensors.native.program_files import fault_of_extras, missing
from ptxstress.sensors.native.session import Session
from ptxstress.trials.checker import Checker
from ptxstress.trials.classifier import Observation
from ptxstress.trials.execute import Done, Lost, Stop, provoking
from ptxstress.trials.full_caches import Outputs, hide_full_caches
from ptxstress.trials.runner import PATIENCE_FACTOR, Jobs, Runner, Subject
from ptxstress.worker.commands import CommandRunner, Ran
from ptxstress.worker.stress import Compiled

_BASELINE_PATIENCE = 3600.0
_LIFTING_PATIENCE = 120.0
"""The timeout when lifting. The program may hang without its lock, but need only start a thread."""
_REFUSALS = 3


class ProgramRunner(Runner):
    """Takes only the numbers of threads and runs from a trial, as the program chooses the work."""

    def __init__(
        self,
        toolchain: Toolchain,
        command: Command,
        checker: Checker,
        settings: Settings,
        progress: Progress,
        first: str | None = None,
    ) -> None:
        """Make the baselines, with the file ``first`` as module 0. Raises if that run fails."""
        progress("running the baseline", 0, None)
        run = cache(partial(command.run, 1, settings.timeout or _BASELINE_PATIENCE))
        given = settings.compile_options
        options = CompileOptions(
            cache_dirs=given.cache_dirs, real_dirs=given.real_dirs, lift=given.lift
        )
        if options.lift:
            lift(command, options, settings.timeout or _LIFTING_PATIENCE)
        ran, files, _ = run(options)
        if ran.death:
            raise ToolchainError(f"with one thread, the program {ran.death.explanation}")
        if not files:
            raise ToolchainError(
                "the program wrote no .ptx file; give it {out} as the folder to write to, "
                "or have it read PTXSTRESS_OUT"
            )

        def attempt(options: CompileOptions) -> tuple[Outputs, Footprint]:
            with suppress(ToolchainError):  # a hidden file may be the program's own script
                ran, files, footprint = run(options)
                return {} if ran.death else dict(files.items()), footprint
            return {}, Footprint()

        options, found = hide_full_caches(options, attempt, settings.ignore_names)
        ran, files, _ = run(options)
        self.statuses: list[ModuleStatus] = []
        subjects = []
        for name in sorted(files, key=lambda name: name != first):
            remarks = tuple(checker.check(files[name].decode(errors="replace")))
            reason = next((f"{name} is {error.as_invalid}" for error in errors(remarks)), None)
            self.statuses.append(
                ModuleStatus(name, False, "excluded" if reason else "used", reason)
            )
            if reason is None:
                module, seconds = Module(name, files[name], is_ir=False), ran.seconds / len(files)
                subjects.append(Subject(module, files[name], seconds, "", frozenset(), remarks))
        if first is not None and (not subjects or subjects[0].module.path != first):
            raise InputError(f"with one thread, the program no longer writes a valid {first}")
        names = settings.ignore_names
        super().__init__(
            toolchain, options, tuple(subjects), checker, settings.timeout, progress, names
        )
        self.folder, self.files = command.folder, found
        self._with_threads: defaultdict[int, dict[int, Baseline]] = defaultdict(dict)
        """For each module, a further baseline for each thread count that changes its PTX."""
        self.changed_by_threads: set[str] = set()
        """The files with a further baseline that the thread count does not explain."""
        self._unjudged: defaultdict[int, list[tuple[Ran, dict[str, bytes]]]] = defaultdict(list)
        """By thread count, the runs of ``prepare_for``. They count as a trial's first runs."""
        self.has_processes_at_work = False
        """No process of the program started threads, so any parallel work is in processes."""
        self.extra_files: set[str] = set()
        """Valid files that some run wrote and the baseline did not."""
        self._refusals: dict[int, float] = {}
        self._command, self._known, self._baseline = command, set(files), ran

    def patience(self, module: int) -> float:
        """The timeout for a whole run of the program, whatever the module."""
        return self.timeout or max(self.least_patience, PATIENCE_FACTOR * self._baseline.seconds)

    def prepare_for(self, threads: int) -> None:
        """Run once with ``threads``, to find the threaded process and any PTX that changes."""
        ran, files = self._run_with(threads)
        self._unjudged[threads].append((ran, files))
        process = next(iter(ran.threaded), ("", 0))
        self.launch = launch = replace(
            self._command.launch(threads),
            process=process,
            has_other_pools=bool(ran.pools - {process}),
        )
        self.has_processes_at_work = not ran.threaded
        outputs = (files.get(each.module.path) for each in self.subjects)
        seen = (self.observe(module, ptx) for module, ptx in enumerate(outputs) if ptx)
        if any(each.outcome == "different" for each in seen):
            self._add_baselines(launch)

    def _add_baselines(self, launch: Launch) -> None:
        def files_with(threads: int) -> dict[str, bytes]:
            ran, files = self._run_with(threads)
            if ran.death and threads <= launch.threads:
                self._unjudged[launch.threads].append((ran, files))
            return files

        for module, (ptx, follows_the_count) in without_a_race(self, launch, files_with).items():
            if self.observe(module, ptx).outcome == "different":
                baseline = Baseline(ptx.decode(errors="replace"), self.ignore_names)
                self._with_threads[module][launch.threads] = baseline
                if not follows_the_count:
                    self.changed_by_threads.add(self.subjects[module].module.path)

    def _run_with(self, threads: int) -> tuple[Ran, dict[str, bytes]]:
        return self._command.run(threads, self.patience(0), self.options)[:2]

    @property
    def depending_on_threads(self) -> dict[int, str]:
        """The modules whose PTX changes on threads even with no race, each with one such PTX."""
        return {n: each.text for n, its in self._with_threads.items() for each in its.values()}

    def runs(self, times: int, threads: int) -> Trial:
        steps = tuple(map(Step, range(len(self.subjects))))
        return Trial((steps,), times * len(steps), None, threads, batch=len(steps), provoke=True)

    def start(self, trial: Trial) -> AbstractContextManager[Jobs]:
        return _started(self, trial)

    def observe(self, module: int, output: bytes | None, refusal: str | None = None) -> Observation:
        if refusal is None:
            seen = super().observe(module, output)
            others = self._with_threads[module].values() if seen.outcome == "different" else ()
            is_known = any(each.classify(seen.output or "") != "different" for each in others)
            return super().observe(module, None) if is_known else seen
        kind = "missing-file" if output is None else "extra-file"
        return Observation(module, "rejected", kind, message=refusal)

    def run_once(self, threads: int, process: int, job: int) -> Iterator[Done | Lost]:
        start = time.monotonic()
        ran, files = (self._unjudged[threads] or [self._run_with(threads)]).pop()
        paths = [subject.module.path for subject in self.subjects]
        self._require_a_start(threads, ran)
        if ran.death:
            unwritten = tuple(n for n, path in enumerate(paths) if not files.get(path))
            yield Lost(ran.death, (job,), unwritten or tuple(range(len(paths))), process, 0)
            return
        files |= self._refuted_baselines(files, threads)
        # Threads that also work in the one-thread baseline are helpers, not parallel compiles.
        at_work = ran.at_work - self._baseline.at_work + 1
        crowd = max(1, min(at_work, threads, max(2, len(paths))))
        yield from self.judged(
            files, Emit(start, start + ran.seconds, crowd > 1, crowd), process, job
        )

    def _refuted_baselines(self, files: Mapping[str, bytes], threads: int) -> dict[str, bytes]:
        """Drop and return the further baselines that these files refute, to be counted as failures.

        If a run with this many threads gives the PTX of one thread, the count does not explain the
        other PTX. That came from a race, which had gone the other way.
        """
        refuted = {}
        for module, its in self._with_threads.items():
            ptx = files.get(path := self.subjects[module].module.path) if threads in its else None
            if ptx and not super().observe(module, ptx).failed:
                refuted[path] = its.pop(threads).text.encode()
        return refuted

    def judged(
        self, files: Mapping[str, bytes], emit: Emit, process: int, job: int
    ) -> Iterator[Done]:
        """Yield one report for each module, for a run that exited normally."""
        extras = files.keys() - self._known
        broken = fault_of_extras([(name, files[name]) for name in extras], self.checker)
        self.extra_files.update(() if broken else extras)
        for module, path in enumerate(subject.module.path for subject in self.subjects):
            output, refusal = files.get(path), None
            if output is None:
                refusal = missing(path)
            elif broken and not module:
                refusal = broken
            report = Compiled(job, module, module, True, output, refusal, *emit[:2], 0.0, emit)
            yield Done(report, process, 0)

    def _require_a_start(self, threads: int, ran: Ran) -> None:
        """Raise if the first runs all crash before starting more threads, since that is no race."""
        is_alone = ran.peak_is_exact and ran.peak_threads <= self._baseline.peak_threads
        is_alone &= ran.at_work <= self._baseline.at_work
        if threads < 2 or not (is_alone and ran.death and ran.death.cause == "crash"):
            self._refusals[threads] = -math.inf
        elif (refusals := self._refusals.get(threads, 0) + 1) < _REFUSALS:
            self._refusals[threads] = refusals
        else:
            raise ToolchainError(
                f"asked for {threads} threads, the program never had more than with one, and "
                f"{ran.death.explanation}. If it takes fewer, pass --threads"
            )


@dataclass
class _Runs:
    runner: ProgramRunner
    trial: Trial
    session: Session | None = None
    """The tracing session, if the trial is ``in_reverse``."""

    def run(self, jobs: int, stop: Callable[[], Stop], skip: int = 0) -> Iterator[Done | Lost]:
        trial = self.trial
        length = trial.round_length if trial.batch in (None, 1) else trial.batch
        for process, job in enumerate(range(skip, skip + jobs, length or 1)):
            if self.session:
                yield from self._in_reverse(self.session, process, job)
            else:
                yield from self.runner.run_once(trial.threads, process, job)
            if stop():
                return

    def _in_reverse(self, session: Session, process: int, job: int) -> Iterator[Done]:
        start, subjects = time.monotonic(), self.runner.subjects
        [outputs] = session.perform([methodcaller("in_reverse")])
        files = {subjects[module].module.path: ptx for module, ptx in outputs.items()}
        return self.runner.judged(files, Emit(start, time.monotonic(), False, 1), process, job)


@contextmanager
def _started(runner: ProgramRunner, trial: Trial) -> Iterator[Jobs]:
    if not trial.in_reverse:
        with provoking(trial):
            yield _Runs(runner, trial)
        return
    if not runner.launch:
        runner.prepare_for(trial.threads)
    with Session(runner, (), lanes=1) as session:
        session.start()
        yield _Runs(runner, trial, session)


@contextmanager
def open_program(
    toolchain: Toolchain,
    arguments: Sequence[str],
    folder: str,
    settings: Settings,
    progress: Progress,
    first: str | None = None,
) -> Iterator[ProgramRunner]:
    with Checker(settings.validators, spares_gpu=True) as checker, CommandRunner() as launcher:
        command = Command(arguments, folder, launcher)
        yield ProgramRunner(toolchain, command, checker, settings, progress, first)
