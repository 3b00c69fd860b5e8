"""A process that has compiled forks, and the child compiles."""

from dataclasses import replace

from ptxstress.hazards.base import Experiment, Hazard, HazardInputs, compiling

_PROCESSES, _COMPILES = 2, 4
"""A few are enough, since a forked child lacks the same threads every time."""


def _design(inputs: HazardInputs) -> Experiment:
    first, *others = inputs.modules  # a cache could answer a repeat of the warm-up module
    hands = [(others or inputs.after_a_warm_up().modules)[:_COMPILES]] * _PROCESSES
    control = replace(compiling(hands), warm_up=(first,))
    return Experiment(replace(control, forks=True), control)


HAZARD = Hazard(
    name="fork-after-use",
    design=_design,
    if_found="A child lacks its parent's threads. Start worker processes with spawn or forkserver, "
    "or fork them before the first compile.",
    if_drift="Only drift: the PTX is valid and does the same.",
    if_not_found="A child could compile after its parent had. It still must not be forked while "
    "another thread is compiling.",
)
