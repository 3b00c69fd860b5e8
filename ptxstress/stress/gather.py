"""The order of a run's experiments."""

from dataclasses import replace

from ptxstress.explore.locate import locate
from ptxstress.judgement.coverage import TIME_FOR_TRACING
from ptxstress.stress import modes
from ptxstress.stress.needs import Needs
from ptxstress.stress.plan import Plan
from ptxstress.stress.record import Record


def gather(record: Record, plan: Plan) -> None:
    """Fill the record. Tracing comes first, so that stress can go where the trace did not."""
    runner, settings = record.runner, plan.settings
    if settings.audit or not record.modes:
        seconds = None
        if settings.time:
            share = TIME_FOR_TRACING if record.modes else 1.0
            seconds = max(0.0, min(share * settings.time, plan.seconds_left()))
        record.located = locate(runner, seconds)
    if not record.modes:
        return
    traced = () if record.located.unwatched else record.located.traced
    plan = replace(plan, untraced=[n for n in range(len(runner.subjects)) if n not in traced])
    needs = Needs(record, plan)
    modes.hunt(record, plan)
    if settings.time:  # a verdict comes before speeds
        needs.meet(only=["threads"])
    modes.time_modes(record, plan)
    needs.meet()
    if settings.time and not settings.compiles:
        modes.hunt_until_the_time_is_up(record, plan)
        needs.meet()
