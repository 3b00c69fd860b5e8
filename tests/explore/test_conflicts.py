"""Predicting cuts from accesses, with no process."""

import itertools
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptxstress.explore import conflicts
from ptxstress.explore.sections import locksets
from ptxstress.explore.states import States
from ptxstress.model.schedule import Place
from ptxstress.sensors.accesses import Access, Kind, Site

LOCK, OTHER_LOCK, FLAG = 100, 101, 102


def run(*steps):
    """Each step is a compile, a kind, a location and perhaps a value that it writes."""
    memory, accesses = Counter(), []
    for number, (job, kind, location, *value) in enumerate(steps):
        before = memory[location]
        memory[location] = value[0] if value else before
        site = Site(Place("toy.so", number), None)
        values = before, memory[location]
        accesses.append(Access(kind, job, job, job, location, location, site, *values, False, 1))
    return accesses


def cuts(accesses):
    return conflicts.cuts(accesses, locksets(accesses))


def places(accesses):
    return [(cut.index, cut.moment) for cut in cuts(accesses) if not cut.is_serial]


def locked(job, *steps, lock=LOCK, kind=Kind.ACQUIRE):
    return [(job, kind, lock), *steps, (job, Kind.RELEASE, lock)]


def scratch(job, value):
    return [(job, Kind.WRITE, 1, value), (job, Kind.READ, 1)]


def test_a_value_that_passes_through_a_variable_is_cut_before_its_write_and_its_read():
    assert places(run(*scratch(1, 5), *scratch(2, 7))) == [(0, "before"), (1, "before")]


@pytest.mark.parametrize(("second_lock", "is_unlocked"), [(LOCK, False), (OTHER_LOCK, True)])
def test_one_instruction_that_reads_under_another_lock_too_stays_open(second_lock, is_unlocked):
    write, read = scratch(1, 5)
    accesses = run(*locked(1, write, read), *locked(1, read, lock=second_lock))
    accesses[5] = accesses[5]._replace(site=accesses[2].site)
    (states := States()).note(accesses, locksets(accesses), (0, 0))
    states.owe_everything()
    assert bool(states.known[1].bare_untried) == is_unlocked


def test_equal_values_call_for_no_cut_before_the_read():
    assert places(run(*scratch(1, 5), *scratch(2, 5))) == [(0, "before")]


def test_one_critical_section_calls_for_no_cut_and_two_for_one_between_them():
    assert places(run(*locked(1, *scratch(1, 5)), *locked(2, *scratch(2, 7)))) == []
    write, read = scratch(1, 5)
    assert places(run(*locked(1, write), *locked(1, read), *locked(2, *scratch(2, 7)))) == [
        (3, "before")
    ]


def test_another_lock_and_a_readers_lock_keep_nothing_apart():
    other = locked(2, *scratch(2, 7), lock=OTHER_LOCK)
    assert places(run(*locked(1, *scratch(1, 5)), *other)) == [(2, "before")]
    shared = [locked(job, *scratch(job, job), kind=Kind.SHARE) for job in (1, 2)]
    assert places(run(*shared[0], *shared[1])) == [(1, "before"), (2, "before")]


def test_a_write_that_is_put_back_is_cut_before_that():
    steps = (1, Kind.WRITE, 1, 5), (1, Kind.WRITE, 1, 0), (2, Kind.READ, 1)
    assert places(run(*steps)) == [(0, "before"), (1, "before")]


def test_a_plain_update_can_be_lost_and_an_atomic_one_cannot():
    assert (0, "within") in places(run((1, Kind.UPDATE, 1, 1), (2, Kind.UPDATE, 1, 2)))
    assert places(run((1, Kind.ATOMIC, 1, 1), (2, Kind.ATOMIC, 1, 2))) == []


def test_locks_in_opposite_orders_are_cut_unless_a_third_guards_both():
    first = locked(1, *locked(1, lock=OTHER_LOCK))
    second = locked(2, *locked(2), lock=OTHER_LOCK)
    assert places(run(*first, *second)) == [(1, "before")]
    assert places(run(*first, *locked(2, *locked(2, lock=OTHER_LOCK)))) == []
    assert places(run(*locked(1, *first, lock=FLAG), *locked(2, *second, lock=FLAG))) == []


def test_a_try_is_made_to_fail():
    accesses = run(*locked(1), *locked(2))
    assert places(accesses) == []
    accesses[2] = accesses[2]._replace(is_try=True)
    assert places(accesses) == [(1, "before")]


def test_a_thread_that_had_to_wait_may_be_woken_late():
    def late_wakes(*waiting):
        first = [(1, Kind.ACQUIRE, LOCK), (1, Kind.PREEMPTED, 2), *waiting, (1, Kind.RELEASE, LOCK)]
        accesses = run(*first, *locked(2, *scratch(2, 7)), *locked(1, *scratch(1, 5)))
        return [cut.access.kind for cut in cuts(accesses) if cut.is_a_late_wake]

    assert late_wakes((2, Kind.BLOCKED, LOCK)) == [Kind.ACQUIRE]
    assert late_wakes() == []


def test_a_thread_is_not_cut_where_it_resumes_but_is_at_its_next_access():
    accesses = run(
        *[(1, Kind.PREEMPTED, 1), (2, Kind.ATOMIC, 1, 1), (2, Kind.PREEMPTED, 1)],
        *[(1, Kind.ATOMIC, 1, 2), (1, Kind.ATOMIC, 1, 3), (2, Kind.ATOMIC, 1, 4)],
    )
    accesses[3] = accesses[3]._replace(site=accesses[0].site)
    assert places(accesses) == [(4, "before")]


def test_a_claim_is_probed_from_inside_since_it_may_be_no_lock():
    def claimed(job):
        return [(job, Kind.ATOMIC, FLAG, 1), *scratch(job, job), (job, Kind.WRITE, FLAG, 0)]

    [probe] = [cut for cut in cuts(run(*claimed(1), *claimed(2))) if not cut.is_serial]
    assert probe.index == 3 and "probe" in {conflict.manner for conflict in probe.conflicts}


def test_what_a_set_up_writes_is_hidden_only_from_those_that_wait_for_it():
    set_up = locked(
        1, (1, Kind.WRITE, 1, 5), (1, Kind.WRITE, 2, 6), lock=FLAG, kind=Kind.ONCE_BEGIN
    )
    reads = (2, Kind.READ, 1), (2, Kind.READ, 2)
    assert places(run(*set_up, (2, Kind.ONCE_PASSED, FLAG), *reads)) == []
    assert places(run(*set_up, *reads)) == [(2, "before")]


STEPS = st.lists(
    st.tuples(st.just(Kind.READ), st.integers(1, 3))
    | st.tuples(st.just(Kind.WRITE), st.integers(1, 3), st.integers(0, 2)),
    max_size=6,
)


@given(STEPS, STEPS)
def test_every_single_preemption_shows_what_one_of_the_cuts_shows(first, second):
    """For straight code: what each read sees, and what is left at the end."""
    first, second = [(1, *step) for step in first], [(2, *step) for step in second]
    final = [(3, Kind.READ, location) for location in (1, 2, 3)]

    def seen(at):
        accesses = run(*first[:at], *second, *first[at:], *final)
        reads = sorted((a for a in accesses if a.kind == Kind.READ), key=lambda a: a.job)
        return tuple(access.before for access in reads)

    tried, waiting = set(), [len(first), 0]
    while waiting:  # each run is asked for the cuts in the part that comes before the other compile
        tried.add(at := waiting.pop())
        found = cuts(run(*first[:at], *second))
        waiting += {cut.index for cut in found} - tried
    assert set(map(seen, tried)) == set(map(seen, range(len(first) + 1)))


def test_a_data_race_is_only_shown_where_a_thread_stands_at_its_access():
    marker = (1, Kind.PREEMPTED, 1)
    assert len(list(conflicts.exposed(run(marker, (2, Kind.WRITE, 1, 5))))) == 1
    for steps in itertools.permutations([(1, Kind.WRITE, 1, 4), (2, Kind.WRITE, 1, 5)]):
        assert not list(conflicts.exposed(run(*steps)))
    assert not list(conflicts.exposed(run(marker, (1, Kind.READ, 1), (2, Kind.WRITE, 1, 5))))


def filling(entries):
    writes = [(1, Kind.WRITE, entry, 5) for entry in entries]
    return locked(1, *writes, lock=FLAG, kind=Kind.ONCE_BEGIN)


def as_one_table(accesses):
    return [each._replace(state="table") if each.location < LOCK else each for each in accesses]


def test_a_table_that_a_set_up_fills_is_one_conflict_however_large():
    reads = [(2, Kind.READ, entry) for entry in range(50)]
    [cut] = cuts(as_one_table(run(*filling(range(50)), (2, Kind.ONCE_PASSED, FLAG), *reads)))
    assert [conflict.manner for conflict in cut.conflicts] == ["once"]


def test_the_one_entry_that_is_read_without_waiting_for_the_set_up_is_still_cut():
    waiting = [(2, Kind.ONCE_PASSED, FLAG), *((2, Kind.READ, entry) for entry in range(50))]
    accesses = as_one_table(run(*filling(range(50)), (2, Kind.READ, 30), *waiting))
    assert places(accesses) == [(31, "before")]


def test_a_read_with_no_lock_is_cut_if_its_compile_has_been_through_the_writers_lock():
    writer = locked(2, (2, Kind.WRITE, 1, 5), (2, Kind.WRITE, 1, 0))
    assert places(run(*locked(1), (1, Kind.READ, 1), *writer)) == [(2, "before")]
    assert places(run(*locked(1, lock=OTHER_LOCK), (1, Kind.READ, 1), *writer)) == []
