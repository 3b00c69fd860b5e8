"""The whole search on small compilers with one fault each, and on their mended twins."""

import itertools

import pytest

import ptxstress
from benchmarks.faultgen import Ptxstress, case, score
from ptxstress.bundles.reader import read
from ptxstress.explore import spare
from ptxstress.explore.survey import Survey
from ptxstress.worker import machine
from tests.support import native, toys
from tests.support.marks import slow_but

KERNEL = "the process's state in the kernel"
NAMED = {
    "scoped-option": "approximate_division",
    "lazy-engine": "engine",
    "late-budget-leak": "budget",
    "plugin-static-scratch": "accumulator",
    "one-turn-of-many": "current",
    "ring-of-buffers": "ring",
    "rare-eviction": "entry",
    "trylock-skips-retarget": "subtarget",
    "mapped-arena-reset": "an object reached from arena",
    "stale-hit": "last_result",
    "counted-in-a-loop": "depth",
    "thread-id-in-a-global": "helper",
    "kernel-fills-a-global": "status",
    "early-flush": "an object reached from entry",
    "tier-up-on-repeat": "level",
    "rebuild-after-many": "index_",
    "once-outlived": "an object reached from costs",
    "late-entry-two-sections": "syms",
    "coroutine-exceptions": "unwound_at",
    "shared-serial-number": "serial",
    "pages-opened-late": "open_pages",
    "snapshot-written-back": "imports",
    "sweep-misses-a-handoff": "literals",
    "two-passes-one-bank": "staging_bank",
    "pressure-unloads-line-table": "lines",
    "random-names-from-one-seed": "archives",
    "conflict-table-one-sided": "tables",
    "blank-types-interned-as-one": "an object reached from types",
    "visiting-taken-for-recursion": "states",
    "code-page-not-executable": "an object reached from code",
    "budget-timer-disarmed": KERNEL,
    "descriptor-closed-twice": KERNEL,
    "process-title-in-note": KERNEL,
    "record-lock-per-process": KERNEL,
    "sandbox-lowers-limit": KERNEL,
    "wrong-child-reaped": KERNEL,
    "archive-offset-shared": KERNEL,
    "source-on-a-fixed-descriptor": KERNEL,
    "umask-read-by-setting": KERNEL,
    "includes-found-by-chdir": KERNEL,
    "symbol-of-a-passing-plugin": "the loader's list of libraries",
    "shared-entry-after-many": "an object reached from registers",
    "device-opened-by-a-compile": "name",
    "sole-owner-edits-in-place": "an object reached from cached",
    "maximum-read-back": "widest",
    "maximum-result-used": "widest",
    "statistics-share-a-note": "note",
}
QUICK, QUICK_TWINS = {"stale-hit", "two-passes-one-bank", "budget-timer-disarmed"}, {"stale-hit"}
NEEDS_THE_SWEEP = "retry-keeps-the-old-padding"
SEEDS = [*range(1, 43), 170, 385]
"""In 170 a thread is woken, and then runs late. In 385 one instruction runs under two locks."""


@pytest.fixture
def locate(tmp_path):
    def locate(name, function, libraries=(), first_race=False, **options):
        library, jobs = toys.build(name, tmp_path, libraries)
        settings = ptxstress.Settings(
            raw=True, out=tmp_path / "out", validators=("symbols",), first_race=first_race
        )
        spec = f"{library}:{function}"
        return ptxstress.find_shared_state(jobs, llvm=spec, settings=settings, **options)

    return locate


def of_class(result, name):
    return {state.symbol for state in result.shared_state if state.class_ == name}


@pytest.mark.parametrize(
    ("last_step", "verdict", "racy"),
    [
        ("recording accesses", "inconclusive", set()),
        ("forcing schedules", "inconclusive", set()),
        ("found a race, and looking for others", "lock-needed", {"last_key", "last_result"}),
    ],
)
def test_an_interrupt_keeps_a_race_that_is_already_proved(locate, last_step, verdict, racy):
    def progress(step, done, total):
        if step == last_step:
            raise KeyboardInterrupt

    with pytest.raises(ptxstress.Interrupted) as raised:
        locate("stale-hit", "faulty", progress=progress)
    result = raised.value.partial
    assert (result.interrupted, result.verdict, of_class(result, "racy")) == (True, verdict, racy)
    assert (result.audit.status, result.audit.reason) == ("partial", "the run was interrupted")
    replayed = [ptxstress.replay(each.bundle, times=2).reproduced for each in result.findings]
    assert replayed == ([2] if racy else [])


@pytest.mark.parametrize("name", slow_but(QUICK, toys.NAMES))
def test_a_fault_is_named_and_replays_every_time(locate, monkeypatch, name):
    if name == NEEDS_THE_SWEEP:
        monkeypatch.setattr(spare, "SWEEP_SECONDS", 3600)
    result = locate(name, "faulty")
    assert (result.verdict, bool(racy := of_class(result, "racy"))) == ("lock-needed", True)
    assert name not in NAMED or NAMED[name] in racy
    replayed = ptxstress.replay(result.findings[0].bundle, times=5)
    assert (replayed.reproduced, [each.method for each in replayed.attempts]) == (5, ["schedule"])


@pytest.mark.parametrize("name", slow_but(QUICK_TWINS, toys.NAMES))
def test_a_mended_twin_is_cleared_with_no_warning(locate, all_crowds, name):
    result = locate(name, "fixed")
    assert (result.audit.status, result.findings) == ("complete", ())
    assert result.audit.covered == result.audit.total
    assert (result.verdict, result.basis, result.unwatched) == ("no-race-found", "traced", ())


@pytest.mark.slow
def test_a_sweep_raises_no_false_alarm(locate, monkeypatch):
    monkeypatch.setattr(spare, "SWEEP_SECONDS", 3600)
    result = locate("stale-hit", "fixed")
    assert (result.verdict, result.audit.status) == ("no-race-found", "complete")


def test_first_race_ends_the_search_and_says_so(locate):
    result = locate("stale-hit", "faulty", first_race=True)
    assert (result.verdict, result.audit.status) == ("lock-needed", "partial")
    assert result.audit.reason == "--first-race ended it"
    assert result.audit.covered < result.audit.total


@pytest.mark.slow
def test_first_race_takes_nothing_from_a_search_that_finds_none(locate):
    result = locate("stale-hit", "fixed", first_race=True)
    assert (result.verdict, result.audit.status) == ("no-race-found", "complete")


def test_a_maximum_that_nothing_reads_needs_no_schedule(locate):
    result = locate("maximum-result-used", "fixed")
    assert (of_class(result, "atomic"), result.audit.total) == ({"widest"}, 0)


def test_a_late_write_is_met_however_the_recordings_overlap(locate, monkeypatch):
    """With many cores, the cold compiles are all recorded before the long history gets far."""
    in_order = Survey._tasks

    def long_history_last(survey):
        tasks = in_order(survey)
        long_history = next(tasks)
        yield from itertools.takewhile(bool, tasks)
        yield long_history
        yield from tasks

    monkeypatch.setattr(machine, "cores", lambda: 1)
    monkeypatch.setattr(Survey, "_tasks", long_history_last)
    assert of_class(locate("rebuild-after-many", "faulty"), "racy") == {"index_"}


@pytest.mark.slow
def test_a_busy_machine_does_not_shorten_the_long_history(locate, monkeypatch):
    monkeypatch.setattr("ptxstress.explore.survey._HISTORY_SECONDS", 0.003)
    monkeypatch.setattr(machine, "crowding", lambda: 1000.0)
    assert of_class(locate("rebuild-after-many", "faulty"), "racy") == {"index_"}


def test_a_deadlock_is_reported_with_each_threads_locks_and_stack(locate):
    """Its compiles take a millisecond, and a hang would only count after ten seconds."""
    result = locate("lock-order-types-constants", "faulty")
    [finding] = result.findings
    assert (finding.kind, of_class(result, "racy")) == ("hung", {"types", "constants"})
    assert finding.notes[0].startswith("deadlocked: ")
    assert "holds types and waits for constants" in finding.notes[0]
    assert "holds constants and waits for types" in finding.notes[0]
    for backtrace in finding.backtraces:
        assert any("case.c:" in (frame.location or "") for frame in backtrace)
    assert (len(finding.backtraces), result.lock_scope) == (2, "compile")


def test_a_lost_update_takes_two_preemptions_and_one_inside_an_instruction(locate):
    schedule = read(locate("refcount-lost-update", "faulty").findings[0].bundle).schedule
    assert len(schedule.preemptions) == 2
    assert "within" in {preemption.moment for preemption in schedule.preemptions}


@pytest.mark.slow
def test_a_set_up_that_a_fork_would_break_is_searched_in_fresh_processes(locate):
    result = locate("set-up-bound-to-process", "faulty")
    assert (result.toolchain.survives_fork, of_class(result, "racy")) == (False, {"shared_scratch"})


@pytest.mark.slow
def test_fresh_processes_on_more_cores_than_the_survey_has_used(locate, monkeypatch):
    monkeypatch.setattr("ptxstress.worker.machine.cores", lambda: 8)
    result = locate("device-opened-by-a-compile", "faulty")
    assert of_class(result, "racy") == {"name"}, result.audit.reason


@pytest.mark.slow
@pytest.mark.parametrize(("function", "racy"), [("faulty", {"engine"}), ("fixed", set())])
def test_a_compiler_that_is_linked_to_jemalloc_is_traced(locate, function, racy):
    result = locate("lazy-engine", function, ["-Wl,--no-as-needed", "-ljemalloc"])
    assert (result.basis, of_class(result, "racy")) == ("traced", racy)


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed",
    SEEDS,
)
def test_a_generated_compiler_gets_its_true_verdict(tmp_path, seed):
    generated = case("c", seed)
    answer = score(generated, tmp_path, Ptxstress("locate")).answer
    assert answer == ("named" if generated.is_racy else "cleared")


OUTSIDE_MEMORY = r"""
#define _GNU_SOURCE
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>
#include "toy.h"

static void compile_picks_an_address(Job *job) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    void *gap = mmap(0, 4096, PROT_NONE, flags, -1, 0);
    munmap(gap, 4096), munmap(mmap(gap, 4096, PROT_READ, flags | MAP_FIXED, -1, 0), 4096);
}

static pthread_mutex_t mutex;
static void compile_gives_up(Job *job) {
    struct timespec soon = {time(0) + 60};
    if (pthread_mutex_timedlock(&mutex, &soon)) return add(job, -1);
    pthread_mutex_unlock(&mutex);
}
EXPORT(picks_an_address) EXPORT(gives_up)
"""


@pytest.mark.parametrize(
    ("function", "what"),
    [("picks_an_address", "some state in the kernel"), ("gives_up", "timeouts")],
)
def test_what_no_schedule_can_try_is_said_to_be_unwatched(tmp_path, function, what):
    flags = ["-shared", "-fPIC", "-pthread", f"-I{toys.SOURCES}"]
    library = native.build(tmp_path / "case.so", OUTSIDE_MEMORY, flags)
    settings = ptxstress.Settings(raw=True, out=tmp_path / "out", validators=("symbols",))
    jobs = toys.SOURCES / "stale-hit" / "jobs"
    result = ptxstress.find_shared_state(jobs, llvm=f"{library}:{function}", settings=settings)
    assert ([part.what for part in result.unwatched], result.verdict) == ([what], "inconclusive")


GUARDED_STACKS = r"""
#include <pthread.h>
#include <sys/mman.h>
#include "toy.h"
enum { SIZE = 1 << 20, MADV_GUARD = 102 };
static char *volatile last_stack;
static void *helper(void *unused) { return unused; }
/* As glibc does from 2.42 on. A kernel without such guards leaves the page readable. */
static void compile_guarded(Job *job) {
    char *stack = mmap(0, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_STACK, -1, 0);
    madvise(last_stack = stack, 4096, MADV_GUARD);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes), pthread_attr_setstack(&attributes, stack, SIZE);
    pthread_create(&thread, &attributes, helper, 0), pthread_join(thread, 0);
    munmap(stack, SIZE);
    add(job, job->steps);
}
EXPORT(guarded)
"""


@pytest.mark.slow
def test_a_guard_page_inside_a_writable_mapping_is_not_read(tmp_path):
    flags = ["-shared", "-fPIC", "-pthread", f"-I{toys.SOURCES}"]
    library = native.build(tmp_path / "case.so", GUARDED_STACKS, flags)
    settings = ptxstress.Settings(raw=True, out=tmp_path / "out", validators=("symbols",))
    jobs = toys.SOURCES / "stale-hit" / "jobs"
    result = ptxstress.find_shared_state(jobs, llvm=f"{library}:guarded", settings=settings)
    assert (result.verdict, result.basis) == ("no-race-found", "traced"), result.audit


@pytest.mark.slow
@pytest.mark.parametrize("seed", [44, 58, 91, 136, 137])
def test_a_generated_program_has_its_race_named(tmp_path, seed):
    assert score(case("c", seed), tmp_path, Ptxstress("exec")).answer == "named"
