"""Threads initialise the target and compile for the first time together."""

from dataclasses import replace

from ptxstress.compilers.registry import abilities
from ptxstress.hazards.base import (
    CannotTry,
    Experiment,
    Hazard,
    HazardInputs,
    compiling,
    in_processes,
)
from ptxstress.judgement.statistics import FIRST_USES
from ptxstress.model.trial import Step
from ptxstress.trials.execute import LOAD_PATIENCE
from ptxstress.worker.client import Worker
from ptxstress.worker.death import WorkerDied
from ptxstress.worker.starting_gun import CheckGun

_PROCESSES = 3 * FIRST_USES
_DENSE = 200
_STRIDE = 5
_STALLS = (
    *(n for first in range(1, _STRIDE + 1) for n in range(first, _DENSE + 1, _STRIDE)),
    *(int(_DENSE * 1.25**n) for n in range(1, 21)),
)
"""After how many instructions a thread is paused: each of the first 200, then ever sparser ones.
The 200 are taken in strides of 5, which soon hits a race window that is a few instructions wide."""


def _design(inputs: HazardInputs) -> Experiment:
    inputs.need_threads()
    if not abilities(inputs.runner.toolchain).has_stages:
        return _first_calls(inputs)
    with Worker() as worker:
        try:
            list(worker.perform(CheckGun(), LOAD_PATIENCE))
        except WorkerDied as died:
            raise CannotTry(f"this machine cannot hold a thread: the attempt {died}") from None
    lightest = inputs.modules[0]
    batches = [(Step(lightest, stall=stall), Step(lightest)) for stall in _STALLS]
    control = in_processes(batches, threads=2)
    return Experiment(replace(control, cold=True), control, forced=True)


def _first_calls(inputs: HazardInputs) -> Experiment:
    """For a compiler that initialises itself: all threads make their first call together."""
    hands = inputs.after_a_warm_up().hands(2 * inputs.threads, _PROCESSES)
    risky = replace(compiling(hands, inputs.threads), provoke=True)
    return Experiment(replace(risky, cold=True), replace(risky, warm_up=inputs.modules[:1]))


HAZARD = Hazard(
    name="cold-start",
    design=_design,
    if_found="Set the compiler up once, before any thread starts or under a once-flag.",
    if_drift="Only drift: initialise the target before any thread starts "
    "if the output must repeat exactly.",
    if_not_found="Set the compiler up before any thread starts all the same: "
    "not every way for threads to meet in it was tried.",
)
