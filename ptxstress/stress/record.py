"""What a run has measured so far. It grows as trials run, so that an interrupt loses nothing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ptxstress.compilers.registry import abilities
from ptxstress.explore.locate import InterruptedSearch, locate
from ptxstress.explore.located import Located
from ptxstress.files import calls
from ptxstress.judgement import speed
from ptxstress.model.evidence import (
    Condition,
    Evidence,
    Failures,
    History,
    ModuleEvidence,
    Sample,
    Setup,
    Totals,
    TraceEvidence,
)
from ptxstress.model.results import OUTCOMES, ModeResult, Span
from ptxstress.model.settings import MODES, Mode
from ptxstress.model.shared_state import Audit
from ptxstress.ptx import summary
from ptxstress.trials.runner import Runner
from ptxstress.trials.tally import Tally, merged

_SERIAL = Condition("serial", 1)


@dataclass
class Record:
    runner: Runner
    threads: int
    """The most threads that the settings ask for."""
    modes: Sequence[Mode]
    """Empty for ``locate``."""
    has_probes: bool = False
    baseline_seconds: float = 0.0
    impossible: frozenset[Setup] = frozenset()
    works_in_processes: bool = False
    """For a program: when asked for more threads, it uses processes instead."""
    changed_by_threads: tuple[str, ...] = ()
    tallies: dict[Condition, Tally] = field(default_factory=dict)
    slices: dict[Condition, dict[int, tuple[int, float]]] = field(default_factory=dict)
    """For each timed mode, the compiles and seconds of each slice, by its first job."""
    histories: dict[str, History] = field(default_factory=dict)
    spent: set[Condition] = field(default_factory=set)
    located: Located = field(default_factory=lambda: Located(Audit()))

    def __post_init__(self) -> None:
        self._calls = [summary.has_indirect_call(each.ptx) for each in self.runner.subjects]

    def search(self, seconds: float | None, enough: float | None, ends_at_a_race: bool) -> None:
        try:
            self.located = locate(self.runner, seconds, enough, ends_at_a_race, self.threads)
        except InterruptedSearch as interrupt:
            self.located = interrupt.located
            raise

    def tally(self, condition: Condition) -> Tally:
        return self.tallies.setdefault(condition, Tally())

    def of(self, *setups: Setup, in_process: bool | None = None) -> Tally:
        """The merged tally of the given set-ups, or of all set-ups if none is given."""
        return merged(
            tally
            for condition, tally in self.tallies.items()
            if (not setups or condition.setup in setups)
            and in_process in (None, condition.in_process)
        )

    def evidence(self, is_interrupted: bool = False) -> Evidence:
        located, subjects = self.located, self.runner.subjects
        samples: list[dict[Condition, Sample]] = [{} for _ in subjects]
        for condition, tally in self.tallies.items():
            for module, sample in _samples(tally):
                samples[module][condition] = sample
        modules = (
            ModuleEvidence(
                path=subject.module.path,
                probe=subject.module.probe,
                passes=subject.module.passes,
                seconds=subject.seconds,
                has_indirect_call=self._calls[number],
                is_cached=subject.source == "cache"
                if located.cache is None
                else located.cache.kind == "memory" and number in located.cache.modules,
                is_traced=number in located.traced,
                samples=samples[number],
            )
            for number, subject in enumerate(subjects)
        )
        return Evidence(
            abilities=(able := abilities(self.runner.toolchain)),
            modules=tuple(modules),
            totals={
                condition: Totals(tally.runs, tally.peak, tally.seconds, tally.cpu_seconds)
                for condition, tally in self.tallies.items()
            },
            histories=dict(self.histories),
            trace=TraceEvidence(
                status=located.audit.status,
                gap=located.gap,
                seconds_needed=located.seconds_needed,
                suspects=tuple(race.suspect for race in located.races),
                states=located.states,
                has_unwatched_parts=bool(located.unwatched),
                failures=frozenset(seen.fault for seen in located.unexplained),
                holds_gil=located.holds_gil,
                has_tried_processes=located.has_tried_processes,
            ),
            spent=frozenset(self.spent),
            impossible=self.impossible,
            threads=self.threads if "threads" in self.modes else 0,
            is_stressed=bool(self.modes),
            is_timed=bool(self.slices),
            has_probes=self.has_probes,
            ignores_input=self.runner.ignores_input,
            full_cache=self.runner.files.full,
            hidden_caches=tuple(self.runner.files.hidden),
            has_a_disk_cache=located.has_a_disk_cache,
            no_view=calls.obstacle() if able.is_users_code else None,
            writes_files=self.runner.files.are_written or located.has_unsearched_files,
            writes_real_files=located.writes_real_files,
            works_in_processes=self.works_in_processes,
            changed_by_threads=self.changed_by_threads,
            baseline_seconds=self.baseline_seconds,
            is_interrupted=is_interrupted,
        )

    def by_mode(self) -> dict[tuple[Mode, int], Tally]:
        """Each mode's tally, merged with those of the controls that use the same set-up."""
        rows: defaultdict[tuple[Mode, int], list[Tally]] = defaultdict(list)
        for condition, tally in self.tallies.items():
            if mode := condition.mode(abilities(self.runner.toolchain)):
                workers = condition.workers or (1 if mode == "serial" else self.threads)
                rows[mode, workers].append(tally)
        order = sorted(rows, key=lambda key: (MODES.index(key[0]), key[1]))
        return {key: tally for key in order if (tally := merged(rows[key])).total}

    def mode_results(self, cores: int) -> tuple[ModeResult, ...]:
        results, serial = [], self.slices.get(_SERIAL, {})
        for (mode, workers), tally in self.by_mode().items():
            slices = self.slices.get(Condition(mode, workers), {})
            ratios = [
                serial[job][1] / seconds
                for job, (compiles, seconds) in slices.items()
                if job in serial and serial[job][0] == compiles
            ]
            most = speed.ceiling(mode, workers, cores)
            speedup, interval = speed.speedup(ratios, most) or (None, None)
            timed = [sum(column) for column in zip(*slices.values(), strict=True)]
            results.append(
                ModeResult(
                    mode,
                    workers,
                    tally.total,
                    tally.overlapped.total(),
                    tally.seconds,
                    {outcome: tally.outcomes[outcome] for outcome in OUTCOMES},
                    tally.cpu_seconds,
                    speedup,
                    interval,
                    tally.peak,
                    timed[0] / timed[1] if timed else None,
                )
            )
        return tuple(results)

    def timeline(self) -> tuple[Span, ...]:
        """A short timeline of the highest thread count that failed, or else of the highest."""
        levels = [(t.failures > 0, c, t) for c, t in self.tallies.items() if c.setup == "threads"]
        window = max(levels, key=lambda level: level[:2])[2].window if levels else ()
        origin = min((moment.emit.start for moment in window), default=0.0)
        paths = [subject.module.path for subject in self.runner.subjects]
        return tuple(
            Span(slot, emit.start - origin, emit.end - origin, paths[module], outcome)
            for slot, module, outcome, emit in window
        )


def _samples(tally: Tally) -> Iterable[tuple[int, Sample]]:
    failures: defaultdict[int, list[Failures]] = defaultdict(list)
    for key, example in tally.examples.items():
        if (seen := example.observation).failed:
            runs, age = frozenset(tally.runs_with[key]), tally.earliest[key]
            failures[seen.module].append(Failures(seen.fault, runs, age))
    for module, compiles in tally.compiles.items():
        counts = compiles, tally.overlapped[module], tally.processes[module]
        yield module, Sample(*counts, tuple(failures[module]))
