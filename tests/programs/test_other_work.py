"""A program is not `traced` if its threads share state outside the jobs that are searched."""

import pytest

import ptxstress
from tests.support import native

SLOW = pytest.mark.slow
SOURCE = r"""
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *out, *fault;
static int count, taken[2];
static volatile int option = 3, scratch;
static __thread int own_option;
static int is(const char *name) { return !strcmp(fault, name); }
static __attribute__((noipa)) int step(int value) { return value * 31 % 1009; }
static int work(int value, int steps) { while (steps--) value = step(value); return value; }
static FILE *create(const char *stem, int job, char *path) {
    return sprintf(path, "%s/%s%d.ptx", out, stem, job), fopen(path, "w");
}
static void emit(int job, int value) {
    char path[4096];
    FILE *file = create("k", job, path);
    fprintf(file, ".version 6.0\n.target sm_70\n.address_size 64\n.visible .entry k%d()\n{\n"
                  ".reg .b32 r;\nmov.u32 r, %d;\nret;\n}\n", job, value), fclose(file);
}
static void leave_a_part(int job) { /* which is removed again, unless another job interferes */
    char path[4096];
    FILE *file = create("part", job, path);
    fputs(".version 6.0\n.target sm_70\n.entry half(", file), fclose(file);
    scratch = job, sprintf(path, "%s/part%d.ptx", out, scratch), unlink(path);
}
/* Like a race that goes one way under tracing and in the first threaded run, and else the other. */
static int is_first_run;
static int seems_the_count(void) { return count > 1 && (is_first_run || getenv("LD_PRELOAD")); }
static void *compile(void *unused) {
    for (int job; (job = __atomic_fetch_add(&taken[0], 1, __ATOMIC_SEQ_CST)) < 6;) {
        if (is("capped-count")) { work(job, 200000), emit(job, count > 1 ? 2 : 1); continue; }
        if (is("order")) own_option++;
        if (is("extra-file")) leave_a_part(job);
        emit(job, work(job, 200000) + option + own_option +
                      (is("seems-the-count") && seems_the_count()));
    }
    return 0;
}
static void *tidy_up(void *unused) {
    for (int job; (job = __atomic_fetch_add(&taken[1], 1, __ATOMIC_SEQ_CST)) < 6;)
        scratch = work(job, 20000);
    return 0;
}
static void pool(void *(*function)(void *)) {
    pthread_t threads[16];
    for (int n = 0; n < count; n++) pthread_create(&threads[n], 0, function, 0);
    if (is("first-thread")) option = option;
    for (int n = 0; n < count; n++) pthread_join(threads[n], 0);
}
int main(int argc, char **argv) {
    fault = argv[1], count = atoi(argv[2]), out = argv[3];
    is_first_run = count > 1 && !mkdir("real/has-run", 0700);
    if (is("option-of-the-first-thread")) own_option = 7;
    own_option && count == 1 ? (void)compile(0) : pool(compile);
    if (is("crashes-at-first") && is_first_run) abort();
    if (is("second-pool")) pool(tidy_up);
}
"""
TWICE = '"$0" none "$1" "$2" && "$0" none "$1" "$2"'


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = native.build(tmp_path / "program", SOURCE, ["-pthread"])

    def run(fault=None, before=(), threads=2, runs=3, **options):
        settings = ptxstress.Settings(
            threads=threads, validators=("symbols",), out=tmp_path / "out", **options
        )
        command = [*before, program, *filter(None, [fault]), "{threads}", "{out}"]
        return ptxstress.run_program(command, runs=runs, settings=settings)

    return run


@pytest.mark.parametrize(
    ("fault", "unwatched"),
    [
        pytest.param("none", [], marks=SLOW),
        ("first-thread", ["the first thread"]),
        pytest.param("second-pool", ["some of the program's threads"], marks=SLOW),
    ],
)
def test_work_outside_the_jobs_is_listed(run, fault, unwatched):
    result = run(fault)
    assert [each.what for each in result.unwatched] == unwatched
    assert (result.basis == "traced") == (not unwatched)


@SLOW
def test_a_second_process_with_threads_is_listed(run):
    result = run(before=["sh", "-c", TWICE])
    assert [each.what for each in result.unwatched] == ["some of the program's threads"]


@SLOW
def test_a_schedule_that_leaves_an_invalid_file_is_a_race(run):
    racy = [each.symbol for each in run("extra-file").shared_state if each.class_ == "racy"]
    assert racy == ["scratch"]


@SLOW
def test_ptx_that_only_some_threaded_runs_give_is_not_put_down_to_the_thread_count(run, tmp_path):
    (real := tmp_path / "real").mkdir()
    result = run("seems-the-count", real_dirs=(real,), audit=False)
    assert [each.kind for each in result.findings] == ["different"]


def test_a_crash_of_the_first_threaded_run_counts(run, tmp_path):
    (real := tmp_path / "real").mkdir()
    result = run("crashes-at-first", real_dirs=(real,), audit=False)
    assert [each.kind for each in result.findings] == ["crashed"]


@SLOW
def test_ptx_that_holds_a_capped_thread_count_is_cleared(run):
    result = run("capped-count", threads=4)
    assert (result.verdict, result.findings[0].kind) == ("no-race-found", "thread-count")


@SLOW
def test_a_fix_of_a_leak_through_the_order_of_the_jobs_is_seen(run, tmp_path):
    [finding] = run("order", runs=None).findings
    fixed = native.build(tmp_path / "fixed", SOURCE.replace('"order"', '""'), ["-pthread"])
    assert ptxstress.replay(finding.bundle, llvm=str(fixed)).exit_code == 0


@SLOW
def test_ptx_that_any_number_of_threads_changes_alike_is_not_cleared(run):
    result = run("option-of-the-first-thread")
    assert (result.verdict, "only the first thread has" in result.advice[0]) == (
        "inconclusive",
        True,
    )
    [warning] = result.findings
    assert (warning.kind, bool(warning.hunks)) == ("thread-count", True)
