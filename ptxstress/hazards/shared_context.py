"""Threads use one context."""

from dataclasses import replace

from ptxstress.hazards.base import Experiment, Hazard, HazardInputs, threads_sharing
from ptxstress.inputs.modules import PROBE_PREFIX
from ptxstress.model.module import Module

_PROCESSES = 60
_NAMES = 1000


def _crowded_context() -> Module:
    """A module whose compile is mostly spent changing the tables of its context.

    Other modules spend so little time there that threads which share a core seldom collide.
    """
    lines = [
        'target triple = "nvptx64-nvidia-cuda"',
        "define void @crowded_context(i32 %x) {",
        *(f"  %unused{n} = add i32 %x, {n}" for n in range(_NAMES)),
        "  ret void",
        "}",
        *(f'!{n} = !{{i64 {n}, !"name{n}"}}' for n in range(_NAMES)),
    ]
    return Module(f"{PROBE_PREFIX}crowded-context.ll", "\n".join([*lines, ""]).encode(), True)


def _design(inputs: HazardInputs) -> Experiment:
    inputs.need_llvm("LLVM contexts")
    control = threads_sharing(inputs, _PROCESSES, inputs.own)
    doubt = "without the built-in probe, threads meet in a context too seldom to rule out a fault"
    return Experiment(replace(control, share="context"), control, None if inputs.own else doubt)


HAZARD = Hazard(
    name="shared-context",
    design=_design,
    if_found="Give each thread its own context.",
    if_drift="Only drift: give each thread its own context if the output must repeat exactly.",
    if_not_found="Give each thread its own context all the same: a rare collision can be missed.",
    probes=(_crowded_context(),),
)
