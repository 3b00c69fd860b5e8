"""Tries more modules on a schedule in which something happened that only a preemption causes.

Suppose that a schedule lets a compile read a table that is only half filled, and the PTX is right
all the same. That may only mean that this module has no use for the missing entry. So the other
modules that make the same read each take its place. ``habits`` says which reads are such a
*surprise*.

The harm may also be left behind for a later compile. So the schedule is run once more, and all the
modules follow it. That is done after a surprise, after a write that no module makes alone, and if a
variable that is always put back is left with another value.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from ptxstress.explore.cases import Cases
from ptxstress.explore.frontier import Candidate
from ptxstress.explore.habits import Habits, Sight
from ptxstress.explore.samples import Sample, all_touches
from ptxstress.sensors.accesses import ATOMIC, Access, Run

_MOST_SURPRISES = 3
"""How many different surprises of one read are followed up."""
_MOST_MODULES = 64


class Surprises:
    def __init__(self, samples: Sequence[Sample], cases: Cases, can_repeat: bool) -> None:
        self._habits, self._can_repeat = Habits(samples, cases), can_repeat
        self._everyone = tuple(self._habits.everyone()[:_MOST_MODULES])
        self._followed: defaultdict[tuple[Hashable, bool], set[Sight]] = defaultdict(set)
        self._tried: defaultdict[Sight, set[int]] = defaultdict(set)
        """The modules that have had this surprise, or have a schedule that gives it to them."""
        self._writes = {(t.site.instruction, t.state) for t in all_touches(samples) if t.changes}
        """The writes that are usual, or have been followed up."""
        self._left: defaultdict[Hashable, set[int]] = defaultdict(set)
        """The values at which schedules have left each state that is otherwise put back."""
        self._moving = set(cases.rising)
        """The states that are left changed even with no preemption."""

    def follow(self, parent: Candidate, run: Run) -> Iterator[Candidate]:
        """Yield the schedules that the surprises in this run of ``parent`` call for."""
        one = parent.schedule
        if not one.preemptions:
            self._habits.learn(run, one.second.module)
            self._takes_a_write(run)
            self._moving.update(each.state for each in _lasting_changes(run))
        if not (parent.cut and parent.is_called_for) or one.rounds or one.times > 1:
            return
        recasts = [*self._recasts(parent, run, 1), *self._recasts(parent, run, 2)]
        has_a_new_write = self._takes_a_write(run)
        may_do_harm = has_a_new_write | self._takes_a_leftover(run)
        if has_a_new_write and one.first.module == one.second.module:
            # It may need two compiles with one key, as when both fill an entry of a cache.
            others = (module for module in self._everyone if module != one.first.module)
            recasts += (_recast(parent, module, [1, 2]) for module in others)
        if (may_do_harm or recasts) and self._can_repeat:
            yield replace(_again(parent), followers=self._everyone)
        yield from recasts

    def _recasts(self, parent: Candidate, run: Run, job: int) -> Iterator[Candidate]:
        """The schedule with each other module in this job."""
        one, habits, modules = parent.schedule, self._habits, set[int]()
        two = [one.first, one.second]
        own = two[job - 1]
        used_up = set() if self._can_repeat else {each.module for each in (*two, *one.warm_up)}
        for sight in habits.surprises(run, job, own.module):
            self._tried[sight].add(own.module)
            if self._takes(sight, is_cold=not one.warm_up):
                new = set(habits.readers(sight.read)[:_MOST_MODULES]) - self._tried[sight] - used_up
                self._tried[sight] |= {m for m in new if habits.always_makes(m, sight.read)}
                modules |= new
        for module in sorted(modules):
            yield _recast(parent, module, [job])

    def _takes(self, sight: Sight, is_cold: bool) -> bool:
        known = self._followed[sight.read, is_cold]
        if is_new := sight not in known and len(known) < _MOST_SURPRISES:
            known.add(sight)
        return is_new

    def _takes_a_write(self, run: Run) -> bool:
        """Take note of the run's writes, and return whether any of them was new."""
        changes = (a for a in run.accesses if a.kind <= ATOMIC and a.changes)
        new = {(a.site.instruction, a.state) for a in changes if not a.is_internal} - self._writes
        self._writes |= new
        return bool(new)

    def _takes_a_leftover(self, run: Run) -> bool:
        """Take note of what the run has failed to put back, and return whether any of it is new."""
        is_new = False
        for each in _lasting_changes(run):
            known = self._left[each.state]
            if each.state not in self._moving and len(known) < _MOST_SURPRISES:
                is_new |= each.after not in known
                known.add(each.after)
        return is_new


def _lasting_changes(run: Run) -> list[Access]:
    """The last write to each location that ends the run with another value than it began with."""
    first, last = dict[int, int](), dict[int, Access]()
    for each in run.accesses:
        if each.kind <= ATOMIC and each.changes and not each.is_internal:
            first.setdefault(each.location, each.before)
            last[each.location] = each
    return [each for location, each in last.items() if each.after != first[location]]


def _recast(parent: Candidate, module: int, jobs: Sequence[int]) -> Candidate:
    """The schedule with this module in these jobs. It publishes other memory."""
    one = parent.schedule
    first = one.first._replace(module=module) if 1 in jobs else one.first
    second = one.second._replace(module=module) if 2 in jobs else one.second
    recast = replace(one, first=first, second=second, published=())
    return replace(_again(parent), schedule=recast, recast_job=jobs[0])


def _again(parent: Candidate) -> Candidate:
    return replace(parent, is_a_guess=True, is_a_recast=True, omits_accesses=True, misses=0)
