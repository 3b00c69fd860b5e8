"""Faults that need more than two compiles under way at once."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import ptxstress
from ptxstress.bundles.reader import read as read_bundle
from ptxstress.explore.locate import locate
from tests.explore.conftest import PRELUDE
from tests.support import bundles, native, toys
from tests.support.marks import slow_but
from tests.support.searches import assert_cleared, racy

pytestmark = pytest.mark.usefixtures("all_crowds")

JOBS = ("a 1 plain", "b 2 plain", "c 3 plain")
SCRATCH = """
static long statistic;
static void use(Job *job, volatile long *scratch) {
    *scratch = hash(job->name);
    pthread_mutex_lock(&mutex), statistic++, pthread_mutex_unlock(&mutex);
    add(job, *scratch);
}
"""
POOL = """
static int is_taken[4];
static long buffers[4], spare;
static void compile_toy(Job *job) {
    long own, n = 0;
    pthread_mutex_lock(&mutex);
    while (n < 4 && is_taken[n]) n++;
    if (n < 4) is_taken[n] = 1;
    pthread_mutex_unlock(&mutex);
    use(job, n < 4 ? &buffers[n] : IS_FIXED ? &own : &spare);
    if (n < 4) pthread_mutex_lock(&mutex), is_taken[n] = 0, pthread_mutex_unlock(&mutex);
}
"""
FAULTS = {
    "a pool runs out": (POOL, "spare", 6),
    "a harmless variable is written on the same path": (
        """
static sem_t places;
static volatile long spare, last_to_overflow;
__attribute__((constructor)) static void set_up(void) { sem_init(&places, 0, 1); }
static void compile_toy(Job *job) {
    long own;
    if (!sem_trywait(&places)) return split(job, &own), use(job, &own), (void)sem_post(&places);
    last_to_overflow = hash(job->name);
    split(job, IS_FIXED ? &own : &spare), add(job, hash(job->name));
    last_to_overflow = 0;
}
""",
        "spare",
        3,
    ),
    "a semaphore runs out": (
        """
static sem_t places;
static long spare;
__attribute__((constructor)) static void set_up(void) { sem_init(&places, 0, 3); }
static void compile_toy(Job *job) {
    long own;
    if (!sem_trywait(&places)) use(job, &own), sem_post(&places);
    else if (IS_FIXED) use(job, &own);
    else spare = hash(job->name), add(job, *(volatile long *)&spare);
}
""",
        "spare",
        5,
    ),
    "two compiles fail to take a lock": (
        """
static pthread_mutex_t arena_lock;
static volatile long arena, spare;
static void compile_toy(Job *job) {
    if (!pthread_mutex_trylock(&arena_lock))
        arena = hash(job->name), add(job, arena), pthread_mutex_unlock(&arena_lock);
    else if (IS_FIXED) add(job, hash(job->name));
    else spare = hash(job->name), add(job, spare);
}
""",
        "spare",
        3,
    ),
    "the first buffer is taken from its owner": (
        """
static _Atomic int is_taken[3];
static long buffers[3];
static void compile_toy(Job *job) {
    long own, n = 0;
    while (n < 3 && __atomic_exchange_n(&is_taken[n], 1, __ATOMIC_SEQ_CST)) n++;
    if (n < 3) use(job, &buffers[n]), is_taken[n] = 0;
    else if (IS_FIXED) use(job, &own);
    else buffers[0] = 0, add(job, hash(job->name));
}
""",
        "buffers",
        4,
    ),
    "only one waiter is woken": (
        """
static pthread_cond_t changed;
static enum { MISSING, LOADING, READY } library;
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex);
    if (library == MISSING) {
        library = LOADING;
        pthread_mutex_unlock(&mutex), pthread_mutex_lock(&mutex);
        library = READY;
        (IS_FIXED ? pthread_cond_broadcast : pthread_cond_signal)(&changed);
    }
    while (library != READY) pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
}
""",
        None,
        3,
    ),
    "three locks form a ring": (
        """
static pthread_mutex_t tables[3];
static void compile_toy(Job *job) {
    int one = job->steps % 3, other = (one + 1) % 3;
    if (IS_FIXED && other < one) one = 0, other = 2;
    pthread_mutex_lock(&tables[one]), pthread_mutex_lock(&tables[other]);
    pthread_mutex_unlock(&tables[other]), pthread_mutex_unlock(&tables[one]);
}
""",
        "tables",
        3,
    ),
    "the eighth compile under way rebuilds a table": (
        """
static _Atomic long under_way, spare = 32;
static void compile_toy(Job *job) {
    if (++under_way == 8) spare = IS_FIXED ? 32 : 0, spare = 32;
    add(job, spare), under_way--;
}
""",
        "spare",
        8,
    ),
}
QUICK = ["two compiles fail to take a lock"]


def source(text, is_fixed):
    return f"#define IS_FIXED {int(is_fixed)}\n{SCRATCH}{text}"


@pytest.mark.parametrize("name", slow_but(QUICK, FAULTS))
def test_the_state_and_the_fewest_compiles_are_named(toy, name):
    text, symbol, compiles = FAULTS[name]
    [race] = locate(toy(source(text, is_fixed=False), JOBS), threads=8).races
    assert (len(race.schedule.compiles), race.suspect.cures["compile"]) == (compiles, True)
    assert race.state.symbol in ([symbol] if symbol else ["library", "changed", "mutex"])
    assert race.lock_scope == ("compile" if symbol else "first-use")
    assert (race.state.when == "some-compiles") == (symbol == "spare")


@pytest.mark.parametrize("name", slow_but(QUICK, FAULTS))
def test_the_mended_twin_is_cleared(toy, name):
    located = locate(toy(source(FAULTS[name][0], is_fixed=True), JOBS), threads=8)
    assert (located.audit.status, located.races, located.unexplained) == ("complete", (), ())


@pytest.mark.slow
def test_a_pool_that_is_large_enough_for_the_users_threads_is_cleared(toy):
    located = locate(toy(source(POOL, is_fixed=False), JOBS), threads=5)
    assert (located.audit.status, located.races) == ("complete", ())


@pytest.mark.slow
def test_a_crowd_that_is_too_busy_to_record_does_not_spoil_the_search(toy, caplog):
    busy = """
static _Atomic long tickets;
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex);
    for (int n = 0; n < 8000; n++) add(job, 0), job->used = ++tickets < 0;
    pthread_mutex_unlock(&mutex);
    job->body[0] = 0;
}
"""
    caplog.set_level("DEBUG", "ptxstress.sensors.native.lane")
    located = locate(toy(busy), threads=63)
    assert (located.audit.status, located.races) == ("complete", ())
    assert "too busy" in caplog.text


HEALTHY = {
    "more helper threads than the tracer can hold": """
#include <stdlib.h>
static void *help(void *job) { long own; return use(job, &own), NULL; }
static void compile_toy(Job *job) {
    pthread_t helpers[40];
    Job *parts = calloc(40, sizeof *parts);
    for (int n = 0; n < 40; n++)
        if (pthread_create(helpers + n, NULL, help, parts + n)) abort();
    for (int n = 0; n < 40; n++) pthread_join(helpers[n], NULL);
    free(parts);
}
""",
    "a wait of up to ten seconds for a buffer": """
#include <stdlib.h>
#include <unistd.h>
static sem_t places;
__attribute__((constructor)) static void set_up(void) { sem_init(&places, 0, 2); }
static void compile_toy(Job *job) {
    long own;
    for (int tries = 1; sem_trywait(&places); sleep(1))
        if (++tries > 10) abort();
    for (int n = 0; n < 20; n++) use(job, &own);
    sem_post(&places);
}
""",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", HEALTHY)
def test_a_failure_that_only_the_tracer_would_cause_is_avoided(toy, name):
    located = locate(toy(source(HEALTHY[name], is_fixed=True)), threads=16)
    assert (located.races, located.unexplained) == ((), ())


@pytest.mark.slow
@pytest.mark.parametrize(("is_fixed", "cure"), [(False, "compile"), (True, "first-use")])
def test_a_warm_up_is_no_cure_if_a_crowd_fails_after_it(toy, is_fixed, cure):
    lazy = """
static void compile_toy(Job *job) {
    static volatile long is_ready, table;
    if (!is_ready) is_ready = 1, table = 42;
    add(job, table), with_a_buffer(job);
}
"""
    text = source(POOL.replace("compile_toy", "with_a_buffer") + lazy, is_fixed)
    assert {race.lock_scope for race in locate(toy(text, JOBS), threads=8).races} == {cure}


def build(path, is_fixed, rest="EXPORT(toy)", flags=("-shared", "-fPIC")):
    text = f"{PRELUDE}{source(POOL, is_fixed)}{rest}"
    return native.build(path, text, [*flags, "-g", "-pthread", f"-I{toys.SOURCES}"])


@pytest.mark.slow
def test_the_report_shows_two_of_the_crowd_and_its_bundle_replays(tmp_path):
    for job in JOBS:
        (tmp_path / job[0]).write_text(job)
    settings = ptxstress.Settings(raw=True, out=tmp_path / "out", validators=("symbols",))
    faulty, fixed = (f"{build(tmp_path / f'{n}.so', n)}:toy" for n in (False, True))
    paths = [tmp_path / job[0] for job in JOBS]
    [finding] = ptxstress.find_shared_state(paths, llvm=faulty, settings=settings).findings
    assert finding.cause.endswith("with 6 compiles under way at once")
    own, other, read = finding.interleaving.accesses[:3]
    assert [(each.thread, each.action) for each in (own, other, read)] == [
        ("A", "writes"),
        ("B", "writes"),
        ("A", "reads"),
    ]
    assert own.value != other.value == read.value

    replayed = ptxstress.replay(finding.bundle, times=3)
    assert (replayed.reproduced, [each.method for each in replayed.attempts]) == (3, ["schedule"])
    rebuilt = build(tmp_path / "again.so", False, "EXPORT(toy) int other_build;")
    searched = ptxstress.replay(finding.bundle, llvm=f"{rebuilt}:toy").attempts[0]
    assert (searched.method, searched.reproduced) == ("search", 1)
    assert ptxstress.replay(finding.bundle, llvm=fixed).exit_code == 0
    bundle = read_bundle(finding.bundle)
    with_few = bundles.save(replace(bundle, trial=replace(bundle.stress, threads=2)), tmp_path)
    assert ptxstress.replay(with_few, llvm=f"{rebuilt}:toy").attempts[0].reproduced == 1

    manifest = Path(finding.bundle, "bundle.json")
    stored = json.loads(manifest.read_text())
    stored["schedule"]["crowd"] = [0] * 62
    manifest.write_text(json.dumps(stored))
    with pytest.raises(ptxstress.InputError, match="crowd"):
        ptxstress.replay(finding.bundle, trust=True)


IN_PYTHON = """
class Builder:
    pass
idle, spare = [Builder(), Builder()], Builder()
def compile(job):
    try:
        builder = pooled = idle.pop()
    except IndexError:
        builder, pooled = Builder() if IS_FIXED else spare, None
    builder.number = int(job)
    work()
    ptx = _ptx(builder.number)
    if pooled:
        idle.append(pooled)
    return ptx
"""


@pytest.mark.slow
def test_a_pool_in_python(locate_source):
    result = locate_source(IN_PYTHON)
    [symbol] = racy(result)
    assert symbol.endswith("number")
    assert result.findings[0].cause.endswith("with 4 compiles under way at once")


@pytest.mark.slow
def test_a_mended_pool_in_python(locate_source):
    assert_cleared(locate_source(IN_PYTHON, is_fixed=True))


MAIN = r"""
#include <stdlib.h>
EXPORT(toy)
static _Atomic int next;
static void *work(void *folder) {
    for (int n; (n = next++) < 12;) {
        char input[32], path[4096], *ptx;
        sprintf(input, "k%d 1 plain", n), sprintf(path, "%s/%d.ptx", (char *)folder, n);
        toy(input, 0, &ptx);
        FILE *file = fopen(path, "w");
        fputs(ptx, file), fclose(file), free(ptx);
    }
    return NULL;
}
int main(int count, char **arguments) {
    pthread_t threads[64];
    for (int n = 0; n < atoi(arguments[1]); n++) pthread_create(threads + n, 0, work, arguments[2]);
    for (int n = 0; n < atoi(arguments[1]); n++) pthread_join(threads[n], NULL);
}
"""


@pytest.mark.slow
@pytest.mark.parametrize("is_fixed", [False, True])
def test_a_pool_in_a_program(tmp_path, is_fixed):
    program = build(tmp_path / "program", is_fixed, MAIN, ())
    settings = ptxstress.Settings(threads=8, validators=("symbols",), out=tmp_path / "out")
    result = ptxstress.run_program([program, "{threads}", "{out}"], runs=3, settings=settings)
    if is_fixed:
        assert_cleared(result)
    else:
        assert [*racy(result)] == ["spare"]
        [finding] = (each for each in result.findings if each.interleaving)
        assert ptxstress.replay(finding.bundle, times=3).reproduced == 3
