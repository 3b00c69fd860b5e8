"""Decides from what compiles cost whether a cache answers them."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

CHEAPER = 10
"""Warm code and data make a compile two or three times cheaper, and a cache hundreds of times."""


class Cache(NamedTuple):
    """What answers a repeated compile. A disk cache starts empty and is traced, so it hides nothing
    from the search, but its hits do not count as evidence under stress."""

    kind: Literal["none", "memory", "disk"]
    modules: frozenset[int]
    """The modules that it answers."""


NO_CACHE = Cache("none", frozenset())


class Cost(NamedTuple):
    """What a module's first compile and its repeat cost, in seconds or in function calls."""

    first: float
    repeat: float

    def drops(self, noise: float = 0) -> bool:
        return self.first > max(CHEAPER * self.repeat, self.repeat + noise)


def cached(costs: Mapping[int, Cost], modules: Iterable[int], noise: float = 0) -> set[int]:
    """Those of ``modules`` that a cache answers. If it answers most of those whose ``costs`` are
    known, it is taken to answer all.

    A module with a set-up of its own also gets much cheaper. So where only some modules do, each
    must also cost less than half of any other module's repeat.
    """
    cheaper = {module for module, cost in costs.items() if cost.drops(noise)}
    if 2 * len(cheaper) > len(costs):
        return set(modules)
    least = min((costs[module].repeat for module in costs.keys() - cheaper), default=0)
    return {module for module in cheaper if 2 * costs[module].repeat + noise < least}
