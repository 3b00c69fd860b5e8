"""Pairs something that a process does late with something that a module does only once.

Suppose that every 24th compile rebuilds a table, and that a module reads the table only the first
time that it is compiled. The survey has recorded both. But its process had compiled every module
before the 24th compile, so none is left to be the reader. The history is therefore recorded again
with the readers held back, and they are then paired with the compile that rebuilds the table.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from ptxstress.explore.histories import held_back, without
from ptxstress.explore.pairing import Pair, may_conflict
from ptxstress.explore.samples import Sample, Touch, distinct
from ptxstress.explore.survey import Survey
from ptxstress.sensors.accesses import Site

Partners = dict[int, list[tuple[Touch, Touch]]]
"""For each module, its conflicts with one sample, as (the sample's touch, the module's touch)."""


def pairs(survey: Survey) -> Iterator[Pair]:
    """Yield the pairs that need modules held back.

    The late access may not come with all of its partners held back, as when a table grows at the
    24th different module. Each is then held back alone, so that the pair's own run completes the
    history.
    """
    for sample, partners in list(out_of_reach(survey.samples)):
        sites = {touch.site for conflicts in partners.values() for touch, _ in conflicts}
        again = survey.record_until(without(partners, sample), sites)
        for module, conflicts in partners.items():
            one = again or replace(sample, history=without([module], sample))
            yield held_back(one, module, one.position > 1, conflicts)


def out_of_reach(samples: Sequence[Sample]) -> Iterator[tuple[Sample, Partners]]:
    """Yield each sample with a rare access, and the already compiled modules whose first compile
    conflicts with it. One such module stands for all, except that each unlocked reader is kept."""
    sites: defaultdict[tuple[int, str], set[Site]] = defaultdict(set)
    for each in distinct(samples):
        sites[each.compile.module, each.age].update(touch.site for touch in each.touches)
    only_once: defaultdict[Hashable, list[tuple[int, Touch]]] = defaultdict(list)
    # A read from before the location's first write only shows in the cold recording.
    for each in (each for each in distinct(samples) if each.age != "repeat"):
        for touch in each.touches:
            is_set_up = each.age == "cold" and (touch.writes or touch.is_coarse)
            if not (is_set_up or touch.site in sites[each.compile.module, "repeat"]):
                only_once[touch.location].append((each.compile.module, touch))
    usual, taken = _in_most_repeats(samples), set[Hashable]()
    for sample in (each for each in distinct(samples) if each.age != "cold"):
        own, partners = sample.compile.module, Partners()
        compiled = {each.module for each in sample.history[: sample.position]}
        rare = (t for t in sample.touches if not (t.site in usual or t.site in sites[own, "cold"]))
        conflicts = [
            (module, touch, other)
            for touch in rare
            if touch.state and (touch.changes or sample.age == "repeat")
            for module, other in only_once.get(touch.location, ())
            if module != own and may_conflict(touch, other)
        ]
        # A module that is still to be compiled has been paired in the ordinary way.
        for module, touch, other in sorted(conflicts, key=lambda c: (c[0] in compiled, c[0])):
            is_open = other.is_bare or (other.locks.isdisjoint(touch.locks) and not touch.is_coarse)
            is_its_own_case = is_open and not (other.writes or other.is_coarse)
            if (goal := (touch.site, other.site, module if is_its_own_case else None)) not in taken:
                taken.add(goal)
                if module in compiled:
                    partners.setdefault(module, []).append((touch, other))
        if partners:
            yield sample, partners


def _in_most_repeats(samples: Sequence[Sample]) -> set[Site]:
    """The sites that most repeated compiles run, such as a cache hit. They are not rare."""
    repeats = Counter(sample.touches for sample in samples if sample.age == "repeat")
    times = Counter[Site]()
    for touches, count in repeats.items():
        times.update(dict.fromkeys((touch.site for touch in touches), count))
    return {site for site, count in times.items() if 2 * count > repeats.total()}
