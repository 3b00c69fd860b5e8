"""The same input, in many fresh processes."""

from dataclasses import replace
from itertools import cycle, islice

from ptxstress.hazards.base import Experiment, Hazard, HazardInputs, compiling

_ROUNDS = 4
_LIGHT_ROUNDS = 8


def _design(inputs: HazardInputs) -> Experiment:
    length = len(inputs.modules)
    light = tuple(islice(cycle(inputs.affordable(_LIGHT_ROUNDS)), length))
    trial = compiling([[module] for module in inputs.modules * _ROUNDS + light * _LIGHT_ROUNDS])
    # Forks of one worker share its addresses and hash seed, so each round gets a new one.
    return Experiment(replace(trial, respawn=length), None)


HAZARD = Hazard(
    name="fresh-process",
    design=_design,
    if_found="The compiler varies by itself, and neither a lock nor a process for each compile "
    "will help: keep the PTX that you tested.",
    if_drift="Only drift: the PTX is valid and does the same, so key caches on the IR, "
    "and compare outputs with `ptxstress diff`.",
    if_not_found="A process for each compile gave the same bytes every time.",
)
