"""Which partners a compile gets when a schedule has sent it down a path that no recording shows."""

import pytest

from ptxstress.explore.detours import Detours
from ptxstress.explore.frontier import Candidate
from ptxstress.explore.samples import Sample, Touch
from ptxstress.model.schedule import Compile, Place, Schedule
from ptxstress.sensors.accesses import Access, Kind, Run, Site

USUAL, DETOUR = (Site(Place("toy.so", offset), None) for offset in (1, 2))
USER = 1
"""The only module that was recorded to use the buffer."""


def detours(can_repeat):
    touches = frozenset([Touch(8, "buffer", USUAL, True, 1, True, True, False)])
    return Detours([Sample([Compile(USER)], 0, "cold", False, touches, {}, {}, 0.01)], can_repeat)


def pairs_after(detours, module, site=DETOUR):
    """The pairs that follow if ``module`` writes the buffer while it runs beside module 0."""
    write = Access(Kind.WRITE, 2, 2, 2, 8, "buffer", site, 0, 1, False, 1)
    found = detours.follow(Candidate(Schedule(Compile(0), Compile(module))), Run([write]))
    return {(each.schedule.first.module, each.schedule.second.module) for each in found}


@pytest.mark.parametrize("can_repeat", [True, False])
def test_a_detour_meets_the_users_of_its_state_once(can_repeat):
    known = detours(can_repeat)
    assert pairs_after(known, 2, USUAL) == set()
    assert pairs_after(known, 2) == {(2, USER), (USER, 2)}
    assert pairs_after(known, 3) == set()


def test_a_job_that_cannot_meet_itself_leaves_the_meeting_to_the_next_job():
    known = detours(can_repeat=False)
    assert pairs_after(known, USER) == set()
    assert pairs_after(known, 2) == {(2, USER), (USER, 2)}
