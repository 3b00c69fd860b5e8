"""Threads use one target machine."""

from dataclasses import replace

from ptxstress.hazards.base import (
    Experiment,
    Hazard,
    HazardInputs,
    fitting_one_machine,
    threads_sharing,
)

_PROCESSES = 60


def _design(inputs: HazardInputs) -> Experiment:
    inputs.need_llvm("target machines")
    control = threads_sharing(fitting_one_machine(inputs), _PROCESSES)
    return Experiment(replace(control, share="target-machine"), control)


HAZARD = Hazard(
    name="shared-target-machine",
    design=_design,
    if_found="Give each thread its own target machine.",
    if_drift="Only drift: use a new target machine each time if the output must repeat exactly.",
    if_not_found="Give each thread its own target machine all the same: "
    "a rare collision can be missed.",
)
