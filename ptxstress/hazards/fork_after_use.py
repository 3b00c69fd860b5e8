"""A process that has compiled forks, and the child compiles."""

from dataclasses import replace
from itertools import accumulate

from ptxstress.hazards.base import CannotTry, Experiment, Hazard, HazardInputs, compiling
from ptxstress.trials.execute import LOAD_PATIENCE

_PROCESSES = 2
"""A few are enough, since a forked child lacks the same threads every time."""
_WARM_UP_SECONDS = LOAD_PATIENCE / 4


def _design(inputs: HazardInputs) -> Experiment:
    """Both processes compile the heaviest modules first, as only those may need a pool."""
    subjects, modules = inputs.runner.subjects, inputs.modules[::-1]
    cached = [module for module in modules if subjects[module].source == "cache"]
    if len(cached) == len(modules) == 1:
        raise CannotTry("a cache answers the only module after a warm-up, so it takes two")
    # Some are left to the child alone, or a cache could answer all of its compiles.
    for_the_child = set(cached[1::2] or modules[1:][-1:])
    used = [module for module in modules if module not in for_the_child]
    seconds = accumulate(subjects[module].seconds for module in used)
    warm_up = used[: max(1, sum(each <= _WARM_UP_SECONDS for each in seconds))]
    control = replace(compiling([modules] * _PROCESSES), warm_up=tuple(warm_up))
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
