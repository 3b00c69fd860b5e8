"""Renumbering a schedule whose recording was made before a racy variable had private copies."""

from dataclasses import replace

import pytest

from ptxstress.explore import conflicts
from ptxstress.explore.cases import Cases
from ptxstress.explore.forcing import Forcing
from ptxstress.explore.frontier import Candidate, Frontier
from ptxstress.explore.scenes import Scenes
from ptxstress.explore.sections import locksets
from ptxstress.explore.states import States
from ptxstress.explore.survey import Survey
from ptxstress.model.schedule import Compile, Schedule
from ptxstress.sensors.accesses import Kind
from ptxstress.sensors.native.lane import Conditions
from ptxstress.sensors.native.session import Session

SOURCE = r"""
static volatile long users, word, constant;

/* A compile that finds another under way runs the instruction that reads `word` more often. */
static void compile_toy(Job *job) {
    long others = users++;
    word = hash(job->name);
    for (volatile long n = 5 * others; n >= 0; n--) {
        volatile long *volatile place = n ? &constant : &word;
        (void)*place;
    }
    word = 0, users--;
}
"""


@pytest.fixture
def session(toy):
    with Session(toy(SOURCE), [0, 1]) as session:
        session.start()
        yield session


def at_a_read_of_word(session, frontier, parent, job):
    """The schedule that also preempts this job before it reads ``word``."""
    [run] = session.force([parent.schedule])
    cuts = conflicts.cuts(run.accesses, locksets(run.accesses))
    users = run.accesses[0].state
    return next(
        child
        for child in frontier.extend(parent, cuts, with_spare=True)
        if (child.cut.access.job, child.cut.access.kind) == (job, Kind.READ)
        if child.cut.access.state != users
    ), users


def test_a_second_preemption_keeps_its_place_once_a_variable_has_private_copies(session):
    (survey := Survey(session, states := States(), False, 10_000)).run()
    frontier = Frontier(Cases(survey.samples), can_repeat=True)
    plain = Candidate(Schedule(Compile(0), Compile(1)))
    first, _ = at_a_read_of_word(session, frontier, plain, job=1)
    second, users = at_a_read_of_word(session, frontier, first, job=2)
    conditions = Conditions(private=(session.private_copy(users),))
    [as_it_was] = session.force([second.schedule], conditions)
    assert as_it_was.preemptions == 1

    forcing = Forcing(Scenes(session, survey.samples, states))
    [(ran, run)] = session.perform([lambda lane: forcing.force(second, conditions, lane)])
    stops = [(each.job, each.state) for each in run.accesses if each.kind is Kind.PREEMPTED]
    assert stops == [(1, first.cut.access.state), (2, second.cut.access.state)]
    old = second.schedule.preemptions[1]
    assert ran.schedule.preemptions[1] == replace(old, hit=old.hit - 5)
    assert (second.is_at_its_own_cut, ran.is_at_its_own_cut) == (True, False)
