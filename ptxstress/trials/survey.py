"""Everything that a run has measured so far, and the running of its modes."""

from dataclasses import dataclass, field, replace

from ptxstress.model.results import OUTCOMES, ModeResult, Span
from ptxstress.model.settings import MODES, Mode, mode_label
from ptxstress.model.trial import Step
from ptxstress.trials.history import History
from ptxstress.trials.plan import DEATHS, ENDLESS, ENOUGH_OVERLAP, HANGS, Plan
from ptxstress.trials.runner import Limit, Runner
from ptxstress.trials.tally import Tally, merged

_TOP_UP_SECONDS = 10.0


@dataclass
class Survey:
    """Filled in as trials run, so that an interrupt loses nothing."""

    tallies: dict[tuple[Mode, int], Tally] = field(default_factory=dict)
    """By mode and number of workers."""
    fresh: Tally = field(default_factory=Tally)
    """Compiles that were each the first in their process."""
    histories: dict[str, History] = field(default_factory=dict)
    """By kind of failure: a sequence of modules that repeats it."""
    one_off: set[str] = field(default_factory=set)
    """The kinds of failure that filled one process of threads, and came in no other."""

    def tally(self, mode: Mode, workers: int) -> Tally:
        return self.tallies.setdefault((mode, workers), Tally())

    def of(self, *modes: Mode) -> Tally:
        """The counts of these modes together, at every number of workers."""
        found = [tally for (mode, _), tally in self.tallies.items() if mode in modes]
        return found[0] if len(found) == 1 else merged(found)

    def nondeterministic(self) -> set[int]:
        """The modules whose valid output varies beyond drift even alone."""
        return set(self.fresh.failing("different"))

    def threads_tested(self) -> int:
        """The highest thread count, or less where a budget gave it fewer compiles than threads."""
        levels = ((n, t) for (mode, n), t in self.tallies.items() if mode == "threads")
        return max((min(n, tally.overlapped.total()) for n, tally in levels), default=0)

    def mode_results(self) -> tuple[ModeResult, ...]:
        order = sorted(self.tallies, key=lambda key: (MODES.index(key[0]), key[1]))
        return tuple(
            ModeResult(
                mode,
                workers,
                tally.total,
                tally.overlapped.total(),
                tally.seconds,
                {outcome: tally.outcomes[outcome] for outcome in OUTCOMES},
                tally.cpu_seconds,
                _speedup(tally, self.of("serial")),
            )
            for mode, workers in order
            if (tally := self.tallies[mode, workers]).total
        )

    def timeline(self, paths: list[str]) -> tuple[Span, ...]:
        """A window of the highest thread count that failed, or else of the highest."""
        levels = [(t.failures > 0, n, t) for (m, n), t in self.tallies.items() if m == "threads"]
        window = max(levels, key=lambda level: level[:2])[2].window if levels else ()
        origin = min((moment.emit.start for moment in window), default=0.0)
        return tuple(
            Span(slot, emit.start - origin, emit.end - origin, paths[module], outcome)
            for slot, module, outcome, emit in window
        )


def _speedup(tally: Tally, serial: Tally) -> float | None:
    """Weighs each compile by its module's serial time, since the mix can differ between modes."""
    if not tally.seconds or any(module not in serial.busy for module in tally.compiles):
        return None
    work = sum(serial.busy[m] / serial.compiles[m] * count for m, count in tally.compiles.items())
    return work * serial.seconds / sum(serial.busy.values()) / tally.seconds


def run_modes(runner: Runner, plan: Plan, modes: list[Mode], survey: Survey) -> None:
    runs = [(mode, workers) for mode in modes for workers in plan.workers(mode)]
    for number, (mode, workers) in enumerate(runs):
        limit = plan.limit(mode, [each for each, _ in runs[number:]])
        runner.run(
            plan.trial(mode, workers), mode_label(mode, workers), limit, survey.tally(mode, workers)
        )
    if "threads" in modes and not plan.has_budget:
        _top_up(runner, plan, survey)


def _top_up(runner: Runner, plan: Plan, survey: Survey) -> None:
    """Where overlap happens but fell short, as it can on one core, go on for a little."""
    workers = plan.workers("threads")[-1]
    tally, modules = survey.tally("threads", workers), range(len(runner.subjects))

    def is_enough() -> bool:
        return tally.overlapped.total() >= ENOUGH_OVERLAP and all(
            map(tally.overlapped.get, modules)
        )

    if tally.failures or not tally.overlapped.total() or is_enough():
        return
    missing = tuple(Step(module) for module in modules if not tally.overlapped[module])
    trial = plan.trial("threads", workers)
    trial = replace(trial, deck=(missing,) if missing else trial.deck, count=ENDLESS)
    limit = Limit(_TOP_UP_SECONDS, deaths=DEATHS, hangs=HANGS, until=is_enough)
    runner.run(trial, mode_label("threads", workers), limit, tally)
