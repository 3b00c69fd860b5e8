"""Holds up a program's first thread while the others do all the jobs.

A first thread that takes no job may still race with those that do. It may see that jobs are left
and then wait for a signal, which the last job has given in between. Pairs of jobs cannot show that.
So the whole program is recorded, with its first thread as one party and all others as the second.
The first thread is then preempted at each access that conflicts with a later one of theirs.
The jobs do not overlap meanwhile, so a failure is one that no lock around them would cure.
"""

from collections.abc import Iterator
from dataclasses import replace

from ptxstress.explore import conflicts
from ptxstress.explore.frontier import Candidate
from ptxstress.explore.sections import locksets
from ptxstress.model.schedule import Compile, Schedule
from ptxstress.sensors.native.lane import Conditions
from ptxstress.sensors.native.session import Session

_PASSES = 16
"""Of one instruction's cuts, this many and the last are called for. The others are spare."""


def candidates(session: Session, conditions: Conditions) -> Iterator[Candidate]:
    whole = Schedule(Compile(0), Compile(1), holds_first_thread=True)
    [(whole, run)] = session.perform(
        [lambda lane: lane.force(whole, replace(conditions, is_thorough=True))]
    )
    found = conflicts.cuts(run.accesses, locksets(run.accesses))
    cuts = [cut for cut in found if cut.access.job == 1]
    last = {cut.code: cut.rank for cut in cuts}
    for cut in cuts:
        one, states = replace(whole, preemptions=(cut.preemption,)), frozenset(cut.states)
        candidate = Candidate(one, states, siblings=cuts, cut=cut, omits_accesses=True)
        yield replace(candidate, is_called_for=cut.rank < _PASSES or cut.rank == last[cut.code])
