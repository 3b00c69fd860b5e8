"""Every hazard, in the order of the table."""

from ptxstress.hazards import (
    abandoned_module,
    cold_start,
    fork_after_use,
    fresh_process,
    global_options,
    reused_target_machine,
    shared_context,
    shared_target_machine,
)
from ptxstress.hazards.base import Hazard, HazardInputs
from ptxstress.model.settings import Settings
from ptxstress.trials.runner import Runner

ALL: tuple[Hazard, ...] = (
    shared_context.HAZARD,
    shared_target_machine.HAZARD,
    reused_target_machine.HAZARD,
    cold_start.HAZARD,
    abandoned_module.HAZARD,
    global_options.HAZARD,
    fresh_process.HAZARD,
    fork_after_use.HAZARD,
)


def inputs_for(runner: Runner, hazard: Hazard, settings: Settings) -> HazardInputs:
    index = {subject.module.path: number for number, subject in enumerate(runner.subjects)}
    special = {probe.path for each in ALL for probe in each.probes}
    general = [number for path, number in index.items() if path not in special] or index.values()
    own = tuple(index[probe.path] for probe in hazard.probes if probe.path in index)
    return HazardInputs(
        runner,
        tuple(sorted(general, key=lambda number: len(runner.subjects[number].baseline))),
        own if len(own) == len(hazard.probes) else (),
        settings.levels[-1],
        settings.seed or 0,
    )
