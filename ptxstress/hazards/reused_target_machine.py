"""One thread keeps its target machine between compiles."""

from dataclasses import replace

from ptxstress.hazards.base import Experiment, Hazard, HazardInputs, compiling, fitting_one_machine

_COMPILES = 16
_PROCESSES = 8


def _design(inputs: HazardInputs) -> Experiment:
    inputs.need_llvm("target machines")
    control = compiling(fitting_one_machine(inputs).hands(_COMPILES, _PROCESSES))
    return Experiment(replace(control, share="target-machine"), control)


HAZARD = Hazard(
    name="reused-target-machine",
    design=_design,
    if_found="Create a new target machine for each compile.",
    if_drift="Only drift: the PTX is valid and does the same, so keep the target machine "
    "unless a cache or a reproducible build needs the same bytes.",
    if_not_found="A thread may keep its target machine between compiles like these.",
)
