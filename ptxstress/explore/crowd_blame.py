"""Makes a crowd that has failed as small as it can be, and finds the two compiles that collide."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial
from time import monotonic

from ptxstress.explore.blame import Blame, Breakage, rank
from ptxstress.explore.conflicts import cut_at
from ptxstress.explore.crowds import place_of
from ptxstress.explore.sections import locksets, protects_a_write
from ptxstress.model.schedule import Schedule
from ptxstress.sensors.accesses import ATOMIC, Access, Kind, Run
from ptxstress.sensors.native.session import Session

_SEEDS, _SECONDS_FOR_SEEDS = 64, 20.0


def narrowed(session: Session, blame: Blame, broken: Breakage) -> Breakage | None:
    """The failure with as few threads and instructions as will do, and a cut at the state at fault.
    Returns None if the failure cannot be recorded."""
    one = broken.schedule if broken.is_slow else _smallest(blame, broken)
    fewer = [replace(one, crowd=one.crowd[:-1])] if one.crowd else []
    run, *smaller = session.force([one, *fewer], broken.conditions)
    if not (failures := blame.unexcused(one, run)):
        return None
    candidate = replace(broken.candidate, schedule=one)
    broken = Breakage(candidate, run, min(failures, key=rank), broken.conditions)
    if collision := _at_fault(blame, broken, smaller):
        cut, run = cut_at(collision[0]), _of_two(run, *collision)
        return replace(broken, candidate=replace(candidate, cut=cut), run=run)
    held = (cut_at(each) for each in run.accesses if place_of(each) == one.preemptions[-1])
    return replace(broken, candidate=replace(candidate, cut=next(held, candidate.cut)))


def _smallest(blame: Blame, broken: Breakage) -> Schedule:
    """A smaller shuffle runs in quite another order, so it is tried with other seeds too."""
    end = monotonic() + _SECONDS_FOR_SEEDS

    def failing(one: Schedule, seeds: int) -> Schedule | None:
        more = range(1, seeds) if one.seed and monotonic() < end else ()
        tries = (replace(one, seed=seed) for seed in dict.fromkeys([one.seed, *more]))
        found = (each for each in tries if not blame.passes(each, broken.conditions))
        return next(found, None) if one.preemptions else None

    fewer = _without_some(broken.schedule, "crowd", partial(failing, seeds=_SEEDS))
    return _without_some(fewer, "preemptions", partial(failing, seeds=_SEEDS // 8))


def _without_some(
    one: Schedule, field: str, failing: Callable[[Schedule], Schedule | None]
) -> Schedule:
    """Drop ever shorter stretches of the field's items, from the end, while it still fails."""
    length = len(getattr(one, field))
    while length:
        for start in reversed(range(0, len(getattr(one, field)), length)):
            items = getattr(one, field)
            one = failing(replace(one, **{field: items[:start] + items[start + length :]})) or one
        length //= 2
    return one


def _at_fault(blame: Blame, broken: Breakage, smaller: list[Run]) -> tuple[Access, Access] | None:
    """The collision to blame.

    Many variables change hands in any crowd. The one at fault does so in this crowd, and not in the
    ``smaller`` one, which has one thread fewer and passes. Among several, one is preferred whose
    private copies cure the failure, and then one that is read.
    """
    found: dict[Hashable, tuple[Access, Access]] = {}
    for pair in sorted(_collisions(broken.run), key=lambda pair: pair[0].kind is Kind.WRITE):
        found.setdefault(pair[0].state, pair)
    harmless = {own.state for run in smaller for own, _ in _collisions(run)}
    new = [state for state in found if state not in harmless]
    cured = blame.cured_by_copies(broken, new)
    return next((found[state] for state in itertools.chain(cured, new, found)), None)


def _collisions(run: Run) -> Iterator[tuple[Access, Access]]:
    """Yield each access that finds a location changed since its compile was last there or was
    preempted there, with the other compile's write. Those with no lock come first."""
    last: defaultdict[int, dict[int, int]] = defaultdict(dict)
    writes: dict[int, int] = {}
    locked: list[tuple[Access, Access]] = []
    for index, (access, held) in enumerate(zip(run.accesses, locksets(run.accesses), strict=True)):
        location, is_data = access.location, access.kind <= ATOMIC
        if not (access.job and (is_data or access.kind is Kind.PREEMPTED)) or access.only_counts:
            continue
        if is_data and writes.get(location, -1) > last[location].get(access.job, index):
            pair = access, run.accesses[writes[location]]
            if protects_a_write(held) or ATOMIC in (pair[0].kind, pair[1].kind):
                locked.append(pair)
            else:
                yield pair
        last[location][access.job] = index
        if is_data and access.changes:
            writes[location] = index
    yield from locked


def _of_two(run: Run, own: Access, other: Access) -> Run:
    """The run as if it had only these two compiles, which a report calls A and B."""
    jobs = {own.job: 1, other.job: 2}
    kept = (
        each._replace(job=jobs[each.job], party=jobs[each.job])
        for each in run.accesses
        if each.job in jobs and (each.state != own.state or each.location == own.location)
    )
    return replace(run, accesses=[*kept])
