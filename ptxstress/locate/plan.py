"""Which schedules a variable calls for."""

from collections.abc import Collection, Mapping

from ptxstress.locate.records import Attempt, Census, Point, Site
from ptxstress.locate.variables import Variable


def plan(variable: Variable, censuses: Mapping[int, Census]) -> list[Attempt]:
    """The schedules for one variable, the likeliest first. Earlier modules are preferred.

    Each instruction is tried in the first module that runs it, so the count grows with the
    compiler's code and not with the modules.
    """
    known: set[Site] = set()
    points: dict[int, list[Point]] = {}
    for module, census in censuses.items():
        if new := [point for point in census.points if point.site not in known]:
            points[module] = new
            known.update(point.site for point in new)
    ranked = [
        (point.rank, choice, Attempt(point.access, first, second))
        for first in points
        for choice, second in enumerate(_partners(first, censuses, variable.writers, points))
        for point in points[first]
    ]
    if variable.manners == {"blind"} and known <= variable.sites:
        # A statistic: nothing ever loads its value, so a second hit would be like the first.
        ranked = [entry for entry in ranked if entry[:2] == (0, 0)]
    return [attempt for *_, attempt in sorted(ranked, key=lambda entry: entry[:2])]


def _partners(
    first: int, censuses: Mapping[int, Census], writers: Collection[int], actors: Collection[int]
) -> list[int]:
    """A writer that stores other values if there is one, and each module with code of its own."""
    others = [module for module in censuses if module in writers and module != first]
    values = censuses[first].first_values
    unlike = [module for module in others if censuses[module].first_values != values]
    partners = dict.fromkeys([*(unlike or others)[:1], *actors])
    return [second for second in partners if first in writers or second in writers]
