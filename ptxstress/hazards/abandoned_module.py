"""A module is optimised and dropped unemitted before the next compile."""

from collections.abc import Sequence
from typing import Literal

from ptxstress.hazards.base import Experiment, Hazard, HazardInputs, in_processes, packaged
from ptxstress.model.trial import Step, Trial

_PASSES = "default<O2>"
_PAIRS = 8
_PROCESSES = 6


def _design(inputs: HazardInputs) -> Experiment:
    inputs.need_llvm("the step between optimising and emitting")
    batches = [[inputs.own] * _PAIRS] * _PROCESSES if inputs.own else []
    for hand in inputs.hands(_PAIRS, _PROCESSES):
        batches.append([(hand[n - 1], module) for n, module in enumerate(hand)])
    doubt = "without the built-in probes, a clean run may be only the luck of the heap's layout"
    return Experiment(
        _trial(batches, "abandon"), _trial(batches, "prepare"), None if inputs.own else doubt
    )


def _trial(
    batches: Sequence[Sequence[Sequence[int]]], first: Literal["abandon", "prepare"]
) -> Trial:
    """For each pair: optimise the first module and drop or emit it, then compile the second."""
    return in_processes(
        [
            [step for a, b in pairs for step in (Step(a, first, _PASSES), Step(b))]
            for pairs in batches
        ]
    )


HAZARD = Hazard(
    name="abandoned-module",
    design=_design,
    if_found="Emit every module that you optimise, even if you throw its PTX away; "
    "a lock will not help.",
    if_drift="Only drift: emit every module that you optimise if the output must repeat exactly.",
    if_not_found="Modules like these may be optimised and dropped.",
    probes=(packaged("bounded-functions.ll"), packaged("plain-kernels.ll")),
)
