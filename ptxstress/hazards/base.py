"""The definition of a hazard, its inputs, and helpers that build its trials."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, cycle, islice
from pathlib import Path

from ptxstress.compilers.registry import abilities
from ptxstress.inputs.modules import PROBE_PREFIX
from ptxstress.model.module import Module, own_or_probes
from ptxstress.model.trial import Step, Trial
from ptxstress.trials.runner import Runner

_BUDGET = 1 << 20
"""About a second's work, in bytes of PTX. Sizes, unlike times, give the same plan for one seed."""
_HANDS_BUDGET = 8 * _BUDGET


class CannotTry(Exception):
    """The hazard cannot be tried with this toolchain or these settings. The message says why."""


@dataclass(frozen=True)
class Experiment:
    """Trials with and without the hazard. Their batches pair up, each in its own process."""

    risky: Trial
    control: Trial | None
    """The same work without the hazard; None if the baselines serve as the control."""
    if_clean: str | None = None
    """If a run with no fault would prove nothing, the reason why."""
    forced: bool = False
    """Each batch forces a thread order, so a batch that seldom fails again is skipped."""


@dataclass(frozen=True)
class HazardInputs:
    """A toolchain with its baselines. Modules are indices into ``runner.subjects``."""

    runner: Runner
    modules: tuple[int, ...]
    """The user's modules and the general probes, the lightest first."""
    own: tuple[int, ...]
    """The hazard's own probes, in its order; none unless all have a baseline."""
    threads: int
    seed: int

    def need_llvm(self, what: str) -> None:
        if not abilities(self.runner.toolchain).has_stages:
            raise CannotTry(f"this toolchain gives its caller no control of {what}")

    def need_threads(self) -> None:
        if self.threads < 2:
            raise CannotTry("it takes at least two threads")

    def after_a_warm_up(self) -> "HazardInputs":
        """The inputs that are still really compiled after a warm-up with the first of them."""
        if self.runner.subjects[self.modules[0]].source != "cache":
            return self
        if len(self.modules) < 2:
            raise CannotTry("a cache answers the only module after a warm-up, so it takes two")
        return replace(self, modules=self.modules[1:])

    def affordable(self, rounds: int) -> tuple[int, ...]:
        """As many of the lightest modules as can be compiled ``rounds`` times in about a second."""
        sizes = accumulate(self._size([module]) for module in self.modules)
        return self.modules[: sum(size * rounds <= _BUDGET for size in sizes)]

    def hands(self, size: int, processes: int) -> list[list[int]]:
        """Return about ``processes`` hands: lists of ``size`` modules, each for one process.

        Each module occurs twice in some hand, even if that takes more hands. Light modules come
        first, so that a fault is met where it is quickest to repeat, and only they fill the spare
        hands. The order within a hand depends on the seed.
        """
        width = size // 2
        groups = [self.modules[n : n + width] for n in range(0, len(self.modules), width)]
        full = [[*group, *group, *islice(cycle(groups[0]), size)][:size] for group in groups]
        order = random.Random(self.seed)
        spare = max(0, processes - len(full))
        again = [hand for hand in full if spare * self._size(hand) <= _HANDS_BUDGET]
        if not again:
            again, spare = full[:1], min(spare, max(2, _HANDS_BUDGET // self._size(full[0])))
        return [order.sample(hand, size) for hand in (*full, *islice(cycle(again), spare))]

    def _size(self, modules: Sequence[int]) -> int:
        return sum(len(self.runner.subjects[module].baseline) for module in modules)


@dataclass(frozen=True, kw_only=True)
class Hazard:
    name: str
    design: Callable[[HazardInputs], Experiment]
    """May raise CannotTry."""
    if_found: str
    if_drift: str
    if_not_found: str = ""
    """The advice for a failure, for drift alone, and for neither."""
    probes: tuple[Module, ...] = ()
    """Modules made to show this hazard. They are for LLVM's own interface only."""


def in_processes(batches: Sequence[Sequence[Step]], threads: int = 1) -> Trial:
    """A trial that gives each batch a process. The batches must be of one length."""
    steps = tuple(step for batch in batches for step in batch)
    return Trial((steps,), len(steps), threads=threads, batch=len(batches[0]))


def compiling(hands: Sequence[Sequence[int]], threads: int = 1) -> Trial:
    """A trial that compiles each hand of modules in a process, with nothing shared."""
    return in_processes([[Step(module) for module in hand] for hand in hands], threads)


def threads_sharing(inputs: HazardInputs, processes: int, first: Sequence[int] = ()) -> Trial:
    """The control of the hazards that share an object between threads.

    Each module in ``first`` gets ``processes`` processes of its own, before ``inputs.modules``.
    """
    inputs.need_threads()
    size = inputs.threads * max(2, 16 // inputs.threads)
    hands = [[module] * size for module in first] * processes + inputs.hands(size, processes)
    return compiling(hands, inputs.threads)


def fitting_one_machine(inputs: HazardInputs) -> HazardInputs:
    """The inputs, keeping only the modules that suit the shared 64-bit CUDA target machine."""
    subjects = inputs.runner.subjects
    modules = tuple(
        module
        for module in inputs.modules
        if ".address_size 64" in subjects[module].ptx
        and "texmode_independent" not in subjects[module].ptx
    )
    own = set(own_or_probes([subjects[module].module for module in inputs.modules]))
    if not any(subjects[module].module in own for module in modules):
        raise CannotTry("the shared target machine is for 64-bit CUDA, and no module of yours is")
    return replace(inputs, modules=modules)


def packaged(name: str) -> Module:
    """A probe from the ``ir`` folder."""
    return Module(PROBE_PREFIX + name, (Path(__file__).with_name("ir") / name).read_bytes(), True)
