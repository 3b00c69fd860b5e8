"""Schedules with as many compiles under way as the user has threads.

Suppose that each compile takes one of four buffers, and uses a spare one when all are taken. Two
compiles never find that out, and it takes six for two of them to share the spare. So the
cross-check also runs *crowds*, in which every thread is preempted each time that it reaches one of
some instructions:

- In *lockstep*, those are all the instructions that use shared state, so each thread takes one step
  in turn. The run may show more of them, such as those that use the spare buffer. It is then
  repeated with those too, and after that with the ones inside critical sections.
- In a *pile-up*, there is only one instruction. The threads that reach it all wait there, while
  those that take another path run to their end. If a lockstep has shown such a path, the pile-ups
  are repeated with one of its instructions added, so that the others go on while it is half done.
- A *shuffle* has the instructions of a lockstep, but each thread waits there for a random time and
  compiles several times. So one may stand still while others come and go.
"""

import random
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from time import monotonic
from typing import NamedTuple, TypeVar

from ptxstress.explore.conflicts import cut_at
from ptxstress.explore.durations import end_in
from ptxstress.explore.frontier import Candidate
from ptxstress.explore.sections import is_in_a_set_up, locksets
from ptxstress.explore.spare import in_equal_shares
from ptxstress.model.schedule import Preemption, Schedule
from ptxstress.sensors.accesses import Access, Kind, Run
from ptxstress.sensors.native.lane import Conditions
from ptxstress.sensors.native.session import Session

SECONDS, PILE_UP_SECONDS, SHUFFLE_SECONDS = 20.0, 0.5, 0.5
"""On an idle machine: the most time for all crowds, and for one kind after one warm-up."""
MOST_SHUFFLES = 200
_MOST_TIMES = 16
_MOST_IN_LOCKSTEP = 4
_MOST_OTHER_PLACES = 32
_MOST_PLACES = 1000
"""The agent compares each access with each of a schedule's places, so more would be slow."""
_NO_PLACES = (Kind.BLOCKED, Kind.PREEMPTED, Kind.ONCE_PASSED)

T = TypeVar("T")


class _Places(NamedTuple):
    """The instructions at which a thread could be held, each with one of its accesses."""

    unlocked: dict[Preemption, Access]
    """A thread that is held under a lock makes the others queue there, and not get under way."""
    all: dict[Preemption, Access]


class Crowds:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._waiting: list[Candidate] = []
        self._queued = Counter[Hashable]()
        """How often each crowd has been queued in lockstep."""
        self._to_shuffle: list[Candidate] = []
        """The locksteps after the present warm-up that were quick enough."""
        self._reached: dict[Preemption, Candidate] = {}
        """For each instruction that those have reached, a pile-up there."""

    def batches(
        self, groups: Sequence[Sequence[Schedule]], conditions: Conditions, end: float
    ) -> Iterator[list[Candidate]]:
        """Yield the schedules to run before ``end``. The crowds of a group have one warm-up and no
        preemption. The caller passes each run to ``follow`` before it asks for the next batch."""
        runner = self._session.runner
        for crowds, share in in_equal_shares(groups, end):
            pile_ups: dict[Preemption, Candidate] = {}
            for some in self._in_batches([*crowds], share):
                runs = self._session.force(map(_with_each_module_once, some), conditions)
                for one, run in zip(some, runs, strict=True):
                    self._in_lockstep_at(one, places := _places(run))
                    for place, access in places.all.items():
                        pile_ups.setdefault(place, _at(one, [place], access))
            yield from self._in_batches(self._waiting, share)
            for pile in ([*pile_ups.values()], [*self._on_other_paths(pile_ups)]):
                random.Random(0).shuffle(pile)
                yield from self._in_batches(pile, end_in(runner, PILE_UP_SECONDS, share))
            yield from self._in_batches([*self._shuffles()], end_in(runner, SHUFFLE_SECONDS, share))
            self._waiting, self._to_shuffle, self._reached = [], [], {}

    def _on_other_paths(self, usual: Collection[Preemption]) -> Iterator[Candidate]:
        """Pile-ups at an instruction that only a crowd reaches, alone or with one other."""
        known = [*usual]
        for place, candidate in self._reached.items():
            if place not in usual and len(known) < len(usual) + _MOST_OTHER_PLACES:
                yield candidate
                for other in known:
                    one = replace(candidate.schedule, preemptions=(other, place))
                    yield replace(candidate, schedule=one)
                known.append(place)

    def _shuffles(self) -> Iterator[Candidate]:
        """The short ones come first, since a large compiler has time for few."""
        for seed in range(1, MOST_SHUFFLES + 1) if self._to_shuffle else ():
            rng = random.Random(seed)
            one = (candidate := rng.choice(self._to_shuffle)).schedule
            crowd = one.crowd[: rng.randint(1, min(seed, len(one.crowd)))]
            times = 1 if self._session.is_program else min(seed + 1, _MOST_TIMES)
            one = replace(one, crowd=crowd, times=times, seed=seed)
            yield replace(candidate, schedule=one, omits_accesses=True)

    def _in_batches(self, pile: list[T], end: float) -> Iterator[list[T]]:
        while pile and monotonic() < end:
            yield [pile.pop(0) for _ in pile[: len(self._session.lanes)]]

    def follow(self, parent: Candidate, run: Run) -> None:
        """Queue the crowd in lockstep at more instructions, if this run of it shows any. If it was
        too busy to record, it is run again for its outputs alone, and so are those that wait."""
        places = _places(run)
        if run.stalled and not parent.omits_accesses:
            again = (parent, *self._waiting)
            self._waiting[:] = [replace(each, omits_accesses=True) for each in again]
        elif not (
            parent.omits_accesses or self._session.runner.exceeds(run.seconds, SHUFFLE_SECONDS)
        ):
            self._to_shuffle.append(parent)
            for place, access in places.all.items():
                self._reached.setdefault(place, _at(parent.schedule, [place], access))
        self._in_lockstep_at(parent.schedule, places)

    def _in_lockstep_at(self, one: Schedule, places: _Places) -> None:
        key, known = (id(one.warm_up), one.compiles), set(one.preemptions)
        for its in places if self._queued[key] < _MOST_IN_LOCKSTEP else ():
            if new := [place for place in its if place not in known][: _MOST_PLACES - len(known)]:
                candidate = _at(one, [*one.preemptions, *new], its[new[-1]])
                self._waiting.append(replace(candidate, omits_accesses=False))
                self._queued[key] += 1
                return


def _with_each_module_once(one: Schedule) -> Schedule:
    others = dict.fromkeys(m for m in one.crowd if m not in (one.first.module, one.second.module))
    return replace(one, crowd=tuple(others))


def _places(run: Run) -> _Places:
    latest: dict[tuple[Hashable, bool], Access] = {}
    for access, held in zip(run.accesses, locksets(run.accesses), strict=True):
        if access.job and access.kind not in _NO_PLACES and not is_in_a_set_up(held):
            is_locked = any(section.kind == "lock" for section in held)
            if not (is_locked and access.is_internal):
                latest[access.point or access.site, is_locked] = access
    unlocked = {place_of(each): each for (_, is_locked), each in latest.items() if not is_locked}
    return _Places(unlocked, {place_of(each): each for each in latest.values()})


def place_of(access: Access) -> Preemption:
    return access.preemption().at_every_hit()


def _at(one: Schedule, places: Sequence[Preemption], access: Access) -> Candidate:
    schedule = replace(one, preemptions=tuple(places), rounds=1)
    return Candidate(schedule, cut=cut_at(access), is_called_for=False, omits_accesses=True)
