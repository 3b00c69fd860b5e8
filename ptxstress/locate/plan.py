"""Which schedules a variable calls for."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import NamedTuple

from ptxstress.locate.variables import Variable
from ptxstress.tracing.records import Census, Point, Site, Switch

_MOST_SET_UP_HITS = 1000
"""In set-up, a later hit is not tried: it is one more turn of a loop over a registry, and each hit
before it stops the thread."""


class Planned(NamedTuple):
    order: tuple[int, int, int]
    """Lower for a schedule that is likelier to break an output, then for an earlier access: the
    first that fails is where the race begins."""
    key: Hashable
    """The same for schedules that show the same, whichever variable calls for them."""
    switch: Switch
    stops: int = 0
    """What it costs to get there. Of the schedules with one key, the cheapest is run."""


def at_each_access(
    variable: Variable, censuses: Mapping[int, Census], known: Collection[Site] = ()
) -> Iterator[Planned]:
    """For a variable with no lock. Each instruction that is not ``known`` is tried in the first
    module that runs it, so the count grows with the compiler's code and not with the modules."""
    if all(census.only_counts for census in censuses.values() if census.points):
        return  # a statistic, on which nothing can depend
    seen = set(known)
    points: dict[int, list[Point]] = {}
    for module, census in censuses.items():
        if new := [point for point in census.points if point.site not in seen]:
            points[module] = new
            seen.update(point.site for point in new)
    # A count of references: nothing loads its value, so a second hit would be like the first.
    is_blind = variable.manners == {"blind"} and seen <= {*variable.sites, *known}
    for first in points:
        partners = dict.fromkeys([other_writer(first, variable, censuses), *points])
        pairs = [n for n in partners if first in variable.stores or n in variable.stores]
        for choice, second in enumerate(pairs):
            for point in points[first]:
                if not (is_blind and (point.rank or choice)):
                    switch = switch_at(point, first, second)
                    yield Planned((point.rank, choice, point.time), switch, switch)


def at_first_use(
    variable: Variable, censuses: Mapping[int, Census], known: Collection[Site], is_locked: bool
) -> Iterator[Planned]:
    """For a variable that is set up once. B compiles the same module, and so needs it too.

    After A's last store B would find the set-up done, so no later access is tried. Where the
    stores hold a lock, one instruction sets up many variables alike, and is tried on one.
    """
    for module, census in censuses.items():
        for point in census.points:
            if not point.is_late and point.site not in known and point.hit <= _MOST_SET_UP_HITS:
                key = point.site, point.rank, None if is_locked else variable.span
                yield Planned((point.rank, 0, point.time), key, switch_at(point, module, module))


def between_regions(
    variable: Variable, censuses: Mapping[int, Census], lock: int, is_first_use: bool
) -> Iterator[Planned]:
    """For a variable that is always under ``lock``. B can only get in when A lets go, so one
    schedule for a locked region does for all its accesses, to this variable and to others."""
    for module, census in censuses.items():
        second = module if is_first_use else other_writer(module, variable, censuses)
        for region, point in census.regions:
            if region.lock == lock and not (is_first_use and point.hit > _MOST_SET_UP_HITS):
                yield Planned(
                    (point.rank, 0, point.time),
                    (region, point.rank),
                    switch_at(point, module, second),
                    point.stops,
                )


def other_writer(first: int, variable: Variable, censuses: Mapping[int, Census]) -> int:
    """A writer that stores other values if there is one, else any other, else ``first``."""
    others = [module for module in censuses if module in variable.stores and module != first]
    values = censuses[first].first_values
    return next((n for n in others if censuses[n].first_values != values), [*others, first][0])


def switch_at(point: Point, first: int, second: int) -> Switch:
    return Switch(point.watched, point.hit, first, second, point.ends)
