"""The order of a run's experiments."""

from dataclasses import replace

from ptxstress.explore.durations import announce_duration, is_slow
from ptxstress.judgement.verdict import judge
from ptxstress.stress import modes
from ptxstress.stress.needs import Needs
from ptxstress.stress.plan import Plan
from ptxstress.stress.record import Record
from ptxstress.worker.time_limit import last_moment, time_limit


def gather(record: Record, plan: Plan) -> None:
    """Run the search and then the stress, which can so focus on what the search did not cover.

    For a slow compiler, a short stress comes before the search, since it may answer much sooner.
    """
    runner, settings = record.runner, plan.settings
    everything, is_traced = range(len(runner.subjects)), settings.audit or not record.modes
    starts_with_stress = bool(record.modes) and is_traced and is_slow(runner)
    if not (settings.time or settings.compiles):
        stress = (
            plan.usual_seconds(is_thorough=starts_with_stress or not is_traced)
            if record.modes
            else 0
        )
        announce_duration(runner, stress, is_traced)
    if starts_with_stress and not settings.compiles:
        with time_limit(last_moment(plan.started, settings.time)):
            modes.hunt_briefly(record, replace(plan, untraced=everything))
    if is_traced:
        record.search(*plan.seconds_for_tracing(bool(record.modes)), settings.first_race)
    if not record.modes or (runner.is_only_for_threads and record.located.races):
        return  # once a lifted lock is known to be needed, rates and speeds do not matter
    if record.located.has_a_disk_cache:
        runner.has_a_disk_cache, plan = True, replace(plan, has_a_disk_cache=True)
        for tally in record.tallies.values():
            tally.overlapped.clear()  # the brief hunt counted cache hits as overlapped
    traced = () if record.located.unwatched else record.located.traced
    plan = replace(plan, untraced=[n for n in everything if n not in traced])
    if not (settings.time or settings.compiles or settings.modes or settings.speeds):
        is_cleared = record.evidence().trace.is_whole and not record.located.races
        plan = replace(plan, is_a_cross_check=is_cleared and not plan.untraced)
    is_hunted = starts_with_stress and not settings.compiles and len(settings.levels) == 1
    with time_limit(last_moment(plan.started, settings.time)):
        _stress(record, plan, is_hunted)


def _stress(record: Record, plan: Plan, is_hunted: bool) -> None:
    settings = plan.settings
    needs = Needs(record, plan)
    if not is_hunted:
        modes.hunt(record, plan)
    if settings.time:  # a verdict comes before speeds
        needs.meet(only=["threads"])
    if settings.time and not settings.compiles and _lacks_only_stress(record):
        modes.hunt_until_the_time_is_up(record, plan)
    modes.time_modes(record, plan)
    needs.meet()
    if settings.time and not settings.compiles:
        modes.hunt_until_the_time_is_up(record, plan)
        needs.meet()


def _lacks_only_stress(record: Record) -> bool:
    """Whether there is no verdict yet, and no failure that would need the time for its controls."""
    conclusion = judge(record.evidence())
    return conclusion.verdict == "inconclusive" and not conclusion.diagnoses
