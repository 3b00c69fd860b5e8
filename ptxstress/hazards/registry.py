"""Every hazard, in the order of the table."""

from ptxstress.hazards import (
    abandoned_module,
    cold_start,
    fresh_process,
    global_options,
    reused_target_machine,
    shared_context,
    shared_target_machine,
)
from ptxstress.hazards.base import Hazard

ALL: tuple[Hazard, ...] = (
    shared_context.HAZARD,
    shared_target_machine.HAZARD,
    reused_target_machine.HAZARD,
    cold_start.HAZARD,
    abandoned_module.HAZARD,
    global_options.HAZARD,
    fresh_process.HAZARD,
)
