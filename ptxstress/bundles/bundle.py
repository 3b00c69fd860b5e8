"""A bundle holds everything needed to study and repeat one finding, even on another machine."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ptxstress.model.module import Module
from ptxstress.model.results import Finding
from ptxstress.model.schedule import Compile, Schedule
from ptxstress.model.settings import DEFAULT_THREADS, CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.trial import Step, Trial
from ptxstress.trials.classifier import Observation
from ptxstress.trials.runner import Runner

_WHOLE_DECK_MODULES = 200
_WHOLE_DECK_BYTES = 16 << 20
_STRESS_COMPILES = 4000


@dataclass(frozen=True)
class Case:
    """A finding, with what it takes to repeat it."""

    finding: Finding
    observation: Observation | None = None
    trial: Trial | None = None
    job: int = 0
    failures: int = 0
    times: int = 0
    """The fault came in ``failures`` of ``times`` batches, or compiles if there are none."""
    schedule: Schedule | None = None
    kinds: frozenset[str] = frozenset()
    """Every kind of failure that the finding accounts for."""
    needs_overlap: bool = False
    """The failure was seen only when compiles overlapped."""
    circumstance: str | None = None
    """A closing note on why the cause is not proved."""
    names: str | None = None
    """If only generated names differ: the ``--ignore-names`` pattern that covers them."""
    others: tuple[Observation, ...] = ()
    """An example of each further kind of failure that the finding accounts for."""


class Other(NamedTuple):
    """A further kind of failure, which a bundle keeps to be read and not to be replayed."""

    path: str
    baseline: str
    observation: Observation


@dataclass(frozen=True)
class Bundle:
    """The observation, the trial and the schedule give modules as indices into ``modules``."""

    kind: str
    """The finding's kind, or the hazard's name. ``observation.kind`` is the fault itself."""
    summary: str
    toolchain: Toolchain
    options: CompileOptions
    validators: tuple[str, ...]
    timeout: float | None
    modules: tuple[Module, ...]
    baseline: str = field(repr=False)
    observation: Observation
    trial: Trial | None
    failures: int
    compiles: int
    """The fault came in ``failures`` of ``compiles`` batches, or compiles if the trial has no
    batch. Both are 0 if the rate is not yet known."""
    schedule: Schedule | None
    ignore_names: tuple[str, ...] = ()
    folder: str | None = None
    """For a program, where it was started."""
    others: tuple[Other, ...] = ()
    is_own: bool = True
    """This user made it, and it has not been changed."""

    @property
    def principals(self) -> tuple[int, ...]:
        """The failing module, and those that the schedule compiles side by side."""
        one = self.schedule
        compiles = one.compiles if one and not one.threads else ()
        return tuple(dict.fromkeys((0, *(each.module for each in compiles))))

    @property
    def essential(self) -> set[int]:
        """The modules without which a clean replay would show nothing."""
        trial = self.trial
        steps = trial.round(0) if trial and trial.seed is None else []
        return {*self.principals, *(step.module for step in steps)}

    @property
    def stress(self) -> Trial:
        """The trial or, where there is only a schedule, threads that compile its modules."""
        deck = (tuple(map(Step, self.principals)),)
        if not self.trial and self.schedule and self.schedule.in_processes:
            return Trial(deck, _STRESS_COMPILES, seed=0, processes=2)
        one, threads = self.schedule, DEFAULT_THREADS
        threads = one.threads or max(threads, len(one.compiles)) if one else threads
        return self.trial or Trial(deck, _STRESS_COMPILES, seed=0, threads=threads, provoke=True)


def pack(runner: Runner, case: Case) -> Bundle:
    """The bundle of a case, holding only the modules that it needs, the failing one first."""
    seen, trial, schedule = case.observation, case.trial, case.schedule
    assert seen is not None
    needed = [seen.module, *seen.in_flight]
    if schedule:
        needed += schedule.modules
    if trial:
        needed += [*_companions(runner, trial, case.job), *trial.warm_up]
    index = {module: number for number, module in enumerate(dict.fromkeys(needed))}
    return Bundle(
        case.finding.kind,
        case.finding.summary,
        runner.toolchain,
        runner.options,
        runner.checker.asked,
        runner.timeout,
        tuple(runner.subjects[module].module for module in index),
        runner.subjects[seen.module].ptx,
        replace(seen, module=0, in_flight=tuple(index[module] for module in seen.in_flight)),
        _renumbered_trial(trial, index) if trial else None,
        case.failures,
        case.times,
        _renumbered_schedule(schedule, index) if schedule else None,
        runner.ignore_names,
        runner.folder,
        tuple(
            Other(runner.subjects[each.module].module.path, runner.subjects[each.module].ptx, each)
            for each in case.others
        ),
    )


def narrowed(bundle: Bundle, modules: Collection[int]) -> Bundle:
    """The bundle with only ``modules``, which must include its essential ones."""
    index = {module: number for number, module in enumerate(sorted(modules))}
    in_flight = tuple(index[module] for module in bundle.observation.in_flight if module in index)
    return replace(
        bundle,
        modules=tuple(bundle.modules[module] for module in index),
        observation=replace(bundle.observation, in_flight=in_flight),
        trial=_renumbered_trial(bundle.trial, index) if bundle.trial else None,
        schedule=_renumbered_schedule(bundle.schedule, index) if bundle.schedule else None,
    )


def _renumbered_trial(trial: Trial, index: dict[int, int]) -> Trial:
    tiers = (
        tuple(replace(step, module=index[step.module]) for step in tier if step.module in index)
        for tier in trial.deck
    )
    warm_up = tuple(index[module] for module in trial.warm_up if module in index)
    return replace(trial, deck=tuple(tier for tier in tiers if tier), warm_up=warm_up)


def _renumbered_schedule(schedule: Schedule, index: dict[int, int]) -> Schedule:
    def renumbered(one: Compile) -> Compile:
        return one._replace(module=index[one.module])

    if schedule.threads:  # a program's schedule numbers jobs, not modules
        return schedule
    return replace(
        schedule,
        first=renumbered(schedule.first),
        second=renumbered(schedule.second),
        warm_up=tuple(renumbered(each) for each in schedule.warm_up if each.module in index),
        forerunner=None if schedule.forerunner is None else index[schedule.forerunner],
        crowd=tuple(index[module] for module in schedule.crowd),
        afterwards=tuple(index[module] for module in schedule.afterwards if module in index),
    )


def _companions(runner: Runner, trial: Trial, job: int) -> list[int]:
    """The trial's modules to keep: all, or for a large corpus those that ran near ``job``."""
    modules = sorted({step.module for tier in trial.deck for step in tier})
    size = sum(len(runner.subjects[module].module.data) for module in modules)
    is_small = len(modules) <= _WHOLE_DECK_MODULES and size <= _WHOLE_DECK_BYTES
    if is_small or trial.seed is None:  # an unshuffled deck is a sequence, and needs every step
        return modules
    reach = 2 * trial.threads * trial.processes
    return [step.module for step in trial.steps(max(0, job - reach), job + reach)]
