"""Where two features of the search meet, no work is dropped in silence and no cure is too weak."""

import itertools
import math
from dataclasses import replace

import pytest

from ptxstress.explore import loop, search
from ptxstress.explore.locate import locate
from ptxstress.judgement.verdict import judge
from ptxstress.sensors.native.outcomes import Outcomes
from ptxstress.stress.record import Record
from ptxstress.trials import classifier
from ptxstress.worker import machine
from tests.support.toys import JOBS


def classes(located):
    return {state.symbol: state.class_ for state in located.shared_state}


def spoil(monkeypatch, failures_of):
    """Add the failures that ``failures_of(phases, run)`` returns to each run."""
    real = Outcomes.of_phases

    def of_phases(self, phases, *rest):
        run = real(self, phases, *rest)
        return replace(run, failures=(*run.failures, *failures_of(phases, run)))

    monkeypatch.setattr(Outcomes, "of_phases", of_phases)


SPINS_UNSEEN = r"""
typedef struct { sem_t started; volatile int may_end; } Helper;
static void *help(void *its) {
    sem_post(&((Helper *)its)->started);
    while (!((Helper *)its)->may_end) {}
    return 0;
}
static volatile long word;
static void compile_toy(Job *job) {
    Helper helper = {0};
    pthread_t thread;
    sem_init(&helper.started, 0, 0), pthread_create(&thread, 0, help, &helper);
    sem_wait(&helper.started), helper.may_end = 1, pthread_join(thread, 0);
    split(job, &word);
}
"""


@pytest.mark.slow
def test_a_recording_that_stalls_clears_nothing(toy):
    located = locate(toy(SPINS_UNSEEN, timeout=0.5))
    assert (located.audit.status, located.traced) == ("partial", frozenset())
    assert "stood still" in located.audit.reason


VARIES_AND_CRASHES = r"""
static __thread int compiles;
static void compile_toy(Job *job) {
    if (is(job, "varies")) add(job, __builtin_ia32_rdtsc());
    if (is(job, "varies") && ++compiles == 3) __builtin_trap();
}
"""


def test_an_output_that_varies_does_not_hide_a_later_crash_of_its_module(toy):
    located = locate(toy(VARIES_AND_CRASHES, ("a 1 varies", "b 2 plain")))
    assert [seen.outcome for seen in located.unexplained] == ["crashed"]
    assert located.traced == frozenset()


TWO_RACES = r"""
static volatile long one, other;
static void compile_toy(Job *job) { split(job, &one), split(job, &other); }
"""


@pytest.mark.slow
def test_a_schedule_that_fails_as_the_search_ends_leaves_its_state_open(toy, monkeypatch):
    """With many lanes, every schedule is under way when the first one fails."""
    real, taken = loop.Loop._take_failure, []

    def take_failure(self, candidate, run):
        is_dropped = self.is_over() and not self._is_settled(candidate)
        before = self._found.tried
        real(self, candidate, run)
        taken.extend([self._found.tried - before] if is_dropped else [])

    monkeypatch.setattr(machine, "cores", lambda: 8)
    monkeypatch.setattr(loop.Loop, "_take_failure", take_failure)
    located = locate(toy(TWO_RACES), ends_at_a_race=True)
    assert set(taken) == {0}
    assert sorted(classes(located)[name] for name in ("one", "other")) == ["open", "racy"]


LOCKED = r"""
static volatile long count;
static void compile_toy(Job *job) {
    for (int i = 0; i < 2; i++) pthread_mutex_lock(&mutex), count++, pthread_mutex_unlock(&mutex);
}
"""


def test_schedules_that_the_cross_check_calls_for_too_late_make_the_search_partial(
    toy, monkeypatch
):
    def cross_check(self, warm_ups):
        self._loop._pace = replace(self._pace, enough_at=-math.inf)
        pair = self._chosen[0]
        schedule = search.Schedule(pair.sample.compile, pair.partner, times=2)
        self._loop.explore([search.Candidate(schedule, pair.states)])

    monkeypatch.setattr(search.Search, "_cross_check", cross_check)
    located = locate(toy(LOCKED), 600, 600)
    assert located.audit.covered < located.audit.total
    assert (located.audit.status, located.gap, located.traced) == ("partial", "time", frozenset())


def test_state_stays_open_if_its_schedules_die_with_no_preemption(toy, monkeypatch):
    crash = replace(classifier.of_refusal(0, "it died"), outcome="crashed", in_flight=(0, 1))
    spoil(monkeypatch, lambda phases, run: [crash] * (len(phases[0].compiles) == 2))
    located = locate(toy(LOCKED))
    assert "even with no thread switch" in located.audit.reason
    assert classes(located)["count"] == "open"


@pytest.mark.slow
def test_a_stray_failure_does_not_drop_the_schedules_that_follow_from_its_run(toy, monkeypatch):
    built = toy(LOCKED)
    usual, seen = locate(built).audit, set()

    def once_each(phases, run):
        key = phases[0].compiles, tuple(step[4] for step in phases[0].steps)
        is_new = run.preemptions == 1 and phases[0].is_thorough and key not in seen
        seen.update([key] * is_new)
        return [classifier.of_refusal(0, f"stray {next(numbers)}")] * is_new

    numbers = itertools.count()
    monkeypatch.setattr(loop.Blame, "unexcused", lambda self, schedule, run: [*run.failures])
    spoil(monkeypatch, once_each)
    assert locate(built).audit == usual


LEAKS_IN_A_LONG_ROW = r"""
static volatile long count;
static __thread long last, row;
static void compile_toy(Job *job) {
    if (is(job, "loops"))
        for (int i = 0; i < 30; i++)
            pthread_mutex_lock(&mutex), count++, pthread_mutex_unlock(&mutex);
    else pthread_mutex_lock(&mutex), count += 2, pthread_mutex_unlock(&mutex);
    row = last == hash(job->name) ? row + 1 : 0, last = hash(job->name);
    add(job, row > 20);
}
"""


def test_a_leak_that_only_many_rounds_reach_is_no_race(toy):
    located = locate(toy(LEAKS_IN_A_LONG_ROW, ("a 1 loops", "b 2 plain")))
    assert located.races == ()
    assert "even with no thread switch" in located.audit.reason


LEAKS_AFTER_A_LONG_ROW = r"""
static volatile long ring[4], next, last, row;
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex);
    volatile long *own = &ring[next++ % 4];
    pthread_mutex_unlock(&mutex), *own = hash(job->name), add(job, *own == 0);
    pthread_mutex_lock(&mutex);
    add(job, is(job, "victim") && last != hash(job->name) && row > 12);
    row = last == hash(job->name) ? row + 1 : 0, last = hash(job->name);
    pthread_mutex_unlock(&mutex);
}
"""


def test_a_leak_into_the_compile_that_waits_for_many_others_is_no_race(toy):
    located = locate(toy(LEAKS_AFTER_A_LONG_ROW, ("a 1 victim", "b 2 plain")))
    assert located.races == ()
    assert "even with no thread switch" in located.audit.reason


FIRST_USE = r"""
static volatile long words[2], is_ready;
static void set_up(Job *job) {
    if (is_ready) return;
    words[0] = hash(job->name);
    if (words[0] != hash(job->name)) job->used += sprintf(job->body, "mov.u64 %%rd2, missing;\n");
    is_ready = 1;
}
"""


def test_a_race_in_first_use_does_not_hide_the_cure_for_another_word_of_its_symbol(toy):
    source = FIRST_USE + "static void compile_toy(Job *job) { set_up(job), split(job, words + 1); }"
    [race] = locate(toy(source)).races
    assert (race.state.symbol, race.lock_scope) == ("words", "compile")


def test_a_warm_up_is_no_cure_while_warm_schedules_on_the_state_are_put_off(toy):
    source = """static void compile_toy(Job *job) {
        int is_warm = is_ready;
        set_up(job);
        if (is(job, "late")) is_warm ? split(job, words) : add(job, 0);
    }"""
    jobs = (*JOBS, "c 30 late", "d 31 late")
    [race] = locate(toy(FIRST_USE + source, jobs), 600, 600).races
    assert (race.state.symbol, race.lock_scope) == ("words", "compile")


def test_processes_do_not_count_as_tried_where_files_lie_in_a_real_folder(toy, tmp_path):
    (real := tmp_path / "real").mkdir()
    built = toy(f'static void compile_toy(Job *job) {{ fclose(fopen("{real}/log", "w")); }}')
    built.options = replace(built.options, real_dirs=(str(real),))
    record = Record(built, 2, (), located=locate(built))
    assert [part.what for part in record.located.unwatched] == ["the folders of --real-dir"]
    assert "processes" in judge(record.evidence()).unsafe


READS_AFTER_ANOTHER = r"""
static volatile long table = 5;
static long is_known[16];
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex);
    is_known[job->steps] = 1;
    long reuses = is(job, "reuses") && is_known[6];
    if (is(job, "rebuilds")) table = -1, table = 5;
    pthread_mutex_unlock(&mutex);
    add(job, reuses ? table : 5);
}
"""


@pytest.mark.parametrize("last_two", [("reuses", "rebuilds"), ("rebuilds", "reuses")])
def test_a_short_warm_up_keeps_the_compile_that_a_conflict_needs(toy, monkeypatch, last_two):
    monkeypatch.setattr("ptxstress.explore.scenes._QUICK_SECONDS", 0)
    monkeypatch.setattr("ptxstress.explore.survey.LONGEST_HISTORY", 0)
    modes = [*["plain"] * 14, *last_two]
    jobs = [f"{name} {n} {modes[n]}" for n, name in enumerate("abcdefghijklmnop")]
    [race] = locate(toy(READS_AFTER_ANOTHER, jobs)).races
    assert race.state.symbol == "table"


def test_a_warm_up_is_no_cure_if_some_module_would_leave_the_set_up_undone(toy):
    source = FIRST_USE + 'static void compile_toy(Job *job) { if (!is(job, "skips")) set_up(job); }'
    [race] = locate(toy(source, (*JOBS, "c 3 plain", "d 4 skips"))).races
    assert race.lock_scope == "compile"


A_SLOW_READER = r"""
static long total, count;
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex);
    long seen = total;
    if (is(job, "slow")) add(job, total - count);
    pthread_mutex_unlock(&mutex);
    if (is(job, "slow")) return;
    pthread_mutex_lock(&mutex), total = seen + 1, count++, pthread_mutex_unlock(&mutex);
}
"""


def test_damage_is_found_that_only_a_slow_module_reads(toy, monkeypatch, no_cross_check):
    def is_quick(self, compiles):
        return all(each.module != 2 for each in compiles)

    monkeypatch.setattr(loop.Scenes, "is_quick", is_quick)
    [race] = locate(toy(A_SLOW_READER, (*JOBS, "c 90 slow"))).races
    assert (race.state.symbol, race.observation.module) == ("total", 2)


SPINS_OVER_A_TABLE = """
static volatile long wants[4], owner;
static _Atomic long inside;
static void compile_toy(Job *job) {
    for (;;) {
        long others = 0;
        for (int n = 0; n < 4; n++) others |= wants[n];
        if (!others && !__atomic_exchange_n(&inside, 1, __ATOMIC_SEQ_CST)) break;
    }
    wants[job->steps % 4] = 1, owner = hash(job->name);
    add(job, owner), wants[job->steps % 4] = 0, inside = 0;
}
"""


def test_a_thread_that_scans_a_table_again_and_again_is_seen_to_wait(toy):
    located = locate(toy(SPINS_OVER_A_TABLE))
    assert (located.audit.status, located.races, located.unexplained) == ("complete", (), ())
    assert located.audit.covered > 2
