"""What the trials of one hazard show."""

from dataclasses import dataclass
from typing import Literal

from ptxstress.model.faults import DRIFT_KIND, MACHINE_KINDS, Fault, Runs

_ENOUGH_OVERLAP = 50
"""The overlapped compiles needed to clear a hazard. A shared context or target machine breaks most
of them, and even a rate of 10% is missed under 1 time in 100, as 0.9 ** 50 < 0.01."""

HazardAnswer = Literal[
    "found",
    "only-drift",
    "not-found",
    "machine",
    "masked",
    "too-rare",
    "ended-early",
    "little-overlap",
    "cannot-show",
]


@dataclass(frozen=True, kw_only=True)
class HazardEvidence:
    risky: Runs
    control: Runs
    proven: frozenset[Fault] = frozenset()
    """The faults that ``weigh`` put down to the hazard."""
    searched_all: bool = True
    overlapped: int | None = None
    """None unless the hazard needs compiles to overlap."""
    can_show: bool = True
    """False if the trials could pass even though the compiler has the hazard."""


def failures(runs: Runs) -> set[Fault]:
    return {fault for fault in runs.faults if fault.kind != DRIFT_KIND}


def needs_to_come_back(suspect: Fault) -> bool:
    """Whether a fault must recur before it counts, for a hazard that has no control.

    A second output for one input is proof in itself, but a crash or a rejection may be a one-off.
    """
    return suspect.module is None or suspect.kind == "rejected"


def answer(evidence: HazardEvidence) -> HazardAnswer:
    risky, control = failures(evidence.risky), failures(evidence.control)
    if any(fault.kind != DRIFT_KIND for fault in evidence.proven):
        return "found"
    # "Only drift" claims that nothing worse happens, so it must pass the checks of "not-found".
    if any(fault.kind in MACHINE_KINDS for fault in risky | control):
        return "machine"
    if control or risky:
        return "masked" if control else "too-rare"
    if not evidence.searched_all:
        return "ended-early"
    if evidence.overlapped is not None and evidence.overlapped < _ENOUGH_OVERLAP:
        return "little-overlap"
    if not evidence.can_show:
        return "cannot-show"
    return "only-drift" if evidence.proven else "not-found"
