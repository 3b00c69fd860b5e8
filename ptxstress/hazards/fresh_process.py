"""The same input, in many fresh processes."""

from dataclasses import replace

from ptxstress.hazards.base import Experiment, Hazard, Stage, compiling

_FEWEST_ROUNDS = 4
_MOST_ROUNDS = 12


def _design(stage: Stage) -> Experiment:
    # Forks of one worker share its addresses and hash seed, so each round gets a new one.
    one_round = [[module] for module in stage.modules]
    trial = compiling(one_round * stage.rounds(_FEWEST_ROUNDS, _MOST_ROUNDS))
    return Experiment(replace(trial, respawn=len(one_round)), None)


HAZARD = Hazard(
    name="fresh-process",
    design=_design,
    if_found="The compiler varies by itself, and neither a lock nor a process for each compile "
    "will help: keep the PTX that you tested.",
    if_drift="Only drift: the PTX is valid and does the same, so key caches on the IR, "
    "and compare outputs with `ptxstress diff`.",
    if_not_found="A process for each compile gave the same bytes every time.",
)
