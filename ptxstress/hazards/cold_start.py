"""Threads initialise the target and compile for the first time together."""

from dataclasses import replace

from ptxstress.hazards.base import CannotTry, Experiment, Hazard, Stage, in_processes
from ptxstress.model.trial import Step
from ptxstress.trials.execute import LOAD_PATIENCE
from ptxstress.worker.client import Worker
from ptxstress.worker.death import WorkerDied
from ptxstress.worker.starting_gun import CheckGun

_DENSE = 200
_STRIDE = 5
_STALLS = (
    *(n for first in range(1, _STRIDE + 1) for n in range(first, _DENSE + 1, _STRIDE)),
    *(int(_DENSE * 1.25**n) for n in range(1, 21)),
)
"""Each of the first instructions, in strides since a window is a few wide; then ever fewer."""


def _design(stage: Stage) -> Experiment:
    stage.need_llvm("the target's initialisation")
    stage.need_threads()
    with Worker() as worker:
        try:
            list(worker.perform(CheckGun(), LOAD_PATIENCE))
        except WorkerDied as died:
            raise CannotTry(f"this machine cannot hold a thread: the attempt {died}") from None
    lightest = stage.modules[0]
    batches = [(Step(lightest, stall=stall), Step(lightest)) for stall in _STALLS]
    control = in_processes(batches, threads=2)
    return Experiment(replace(control, cold=True), control, forced=True)


HAZARD = Hazard(
    name="cold-start",
    design=_design,
    if_found="Initialise the target once, before any thread starts or under a once-flag.",
    if_drift="Only drift: initialise the target before any thread starts "
    "if the output must repeat exactly.",
    if_not_found="Initialise the target before any thread starts all the same: "
    f"only the first {_DENSE} instructions of the initialisers were all tried.",
)
