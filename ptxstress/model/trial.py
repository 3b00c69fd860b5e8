"""The plan of a stress trial: which compiles run, in what order, and what they share."""

import random
from dataclasses import dataclass
from functools import cached_property
from typing import Literal


@dataclass(frozen=True)
class Step:
    """One piece of work on one module, given by its index among the trial's modules."""

    module: int
    action: Literal["compile", "prepare", "abandon"] = "compile"
    """``prepare`` compiles but does not judge the output; ``abandon`` optimises, never emits."""
    passes: str | None = None
    """The optimiser pipeline to use if the user gave none."""
    llvm_options: tuple[str, ...] = ()
    """Options that this step sets before it starts."""
    stall: int = 0
    """In the first step of a cold batch: pause the thread after this many instructions of LLVM's
    initialisers, while the other threads run them."""


@dataclass(frozen=True)
class Trial:
    """A plan for stress. It is plain data, so a bundle can store it and a cluster can ship it."""

    deck: tuple[tuple[Step, ...], ...]
    """One round of work, as groups of steps (tiers) that run in order. Rounds repeat until
    ``count`` steps have run. A *job* is one of those steps, numbered from 0."""
    count: int
    seed: int | None = None
    """Shuffles each tier anew for each round; None keeps the order given."""
    threads: int = 1
    processes: int = 1
    lock: Literal["none", "global", "whole", "stock"] = "none"
    """``global`` is held around optimising and emitting, and ``whole`` around all of a compile."""
    share: Literal["nothing", "context", "target-machine"] = "nothing"
    batch: int | None = None
    """The steps per batch. Each batch runs in a new process that has compiled nothing."""
    respawn: int | None = None
    """Replace a worker after this many batches, to get a new address space and hash seed."""
    cold: bool = False
    """The threads of each batch initialise the target themselves, all at once."""
    warm_up: tuple[int, ...] = ()
    """The modules that each process compiles, unjudged, before its threads start."""
    in_process: bool = False
    """Compare each output with the module's first in the same batch, not with the baseline. Each
    batch then ends by compiling its modules once more, on one thread."""
    provoke: bool = False
    """Provoke thread switches, which finds more races and spoils any timing."""
    forks: bool = False
    """After the warm-up, the process forks, and the child runs the batch."""
    in_reverse: bool = False
    """For a program: run it under the tracer, one thread at a time, with the later jobs first."""

    @cached_property
    def round_length(self) -> int:
        return sum(map(len, self.deck))

    def round(self, number: int) -> list[Step]:
        """The steps of one round, in order. The same seed always gives the same order."""
        tiers = [list(tier) for tier in self.deck]
        if self.seed is not None:
            shuffle = random.Random(f"{self.seed}/{number}").shuffle
            for tier in tiers:
                shuffle(tier)
        return [step for tier in tiers for step in tier]

    def steps(self, start: int, stop: int) -> list[Step]:
        """The steps of the jobs from ``start`` up to ``stop``."""
        first, skip = divmod(start, self.round_length)
        rounds = range(first, -(-stop // self.round_length))
        return [step for number in rounds for step in self.round(number)][skip:][: stop - start]


def sequence(steps: list[Step] | tuple[Step, ...], times: int = 1) -> Trial:
    """A trial that runs ``steps`` in order on one thread, in each of ``times`` new processes."""
    return Trial((tuple(steps),), len(steps) * times, batch=len(steps))
