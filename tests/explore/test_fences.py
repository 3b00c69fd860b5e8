"""Faults that only the processor's store buffer brings about."""

import pytest

import ptxstress
from ptxstress.explore.locate import locate
from ptxstress.sensors.native.lane import Lane
from tests.explore.conftest import PRELUDE
from tests.support import native, toys
from tests.support.marks import slow_but
from tests.support.searches import assert_no_race

JOBS = ("a 1 plain", "b 2 other", "c 3 plain")
PETERSON = """
static volatile int wants[2], turn;
static volatile long scratch;
static pthread_mutex_t sides[2];
static void compile_toy(Job *job) {
    int me = is(job, "other");
    pthread_mutex_lock(&sides[me]);
    wants[me] = 1, turn = !me, FENCE;
    while (wants[!me] && turn != me) sched_yield();
    scratch = hash(job->name), add(job, scratch);
    wants[me] = 0;
    pthread_mutex_unlock(&sides[me]);
}
"""
HAZARD = """
static volatile long tables[2] = {32, 32}, *volatile current = tables, *volatile hazard;
static pthread_mutex_t readers;
static void compile_toy(Job *job) {
    volatile long *table;
    if (is(job, "other")) {
        pthread_mutex_lock(&mutex);
        table = tables + (current == tables), *table = 32;
        table = __atomic_exchange_n(&current, table, __ATOMIC_SEQ_CST);
        OTHERS_FENCE;
        while (hazard == table) sched_yield();
        *table = 0xdead;
        pthread_mutex_unlock(&mutex);
        return;
    }
    pthread_mutex_lock(&readers);
    do hazard = table = current, FENCE;
    while (table != current);
    add(job, *table), hazard = 0;
    pthread_mutex_unlock(&readers);
}
"""
FAULTS = {
    "Peterson's lock": (PETERSON, "wants"),
    "a hazard pointer": (HAZARD, "hazard"),
    "an unlock misses a waiter": (
        """
static volatile int is_held, waiters;
static void compile_toy(Job *job) {
    while (__atomic_exchange_n(&is_held, 1, __ATOMIC_SEQ_CST)) {
        __atomic_fetch_add(&waiters, 1, __ATOMIC_SEQ_CST);
        syscall(SYS_futex, &is_held, FUTEX_WAIT, 1, 0);
        __atomic_fetch_sub(&waiters, 1, __ATOMIC_SEQ_CST);
    }
    static volatile long scratch;
    scratch = hash(job->name), add(job, scratch);
    is_held = 0, FENCE;
    if (waiters) syscall(SYS_futex, &is_held, FUTEX_WAKE, 1);
}
""",
        "is_held",
    ),
    "a waiter misses an unlock": (
        """
static volatile int is_held, is_awaited;
static sem_t freed;
static void compile_toy(Job *job) {
    if (__atomic_exchange_n(&is_held, 1, __ATOMIC_SEQ_CST)) {
        if (pthread_mutex_trylock(&mutex)) return;
        is_awaited = 1, FENCE;
        if (is_held) sem_wait(&freed);
        pthread_mutex_unlock(&mutex);
        return;
    }
    __atomic_exchange_n(&is_held, 0, __ATOMIC_SEQ_CST);
    if (__atomic_exchange_n(&is_awaited, 0, __ATOMIC_SEQ_CST)) sem_post(&freed);
}
""",
        "is_awaited",
    ),
}
NO_FENCE, MFENCE = "(void)0", '({ __asm__ volatile("mfence" ::: "memory"); })'
OTHER_FENCES = {
    "an atomic on the stack": ('({ __asm__ volatile("lock orq $0, (%rsp)"); })', NO_FENCE),
    "a system call": ("syscall(SYS_getppid)", NO_FENCE),
    "a lock of its own": (
        "({ pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER; pthread_mutex_lock(&own); })",
        NO_FENCE,
    ),
    "the other side interrupts all cores": (NO_FENCE, "syscall(SYS_membarrier, 1, 0)"),
    "the other side replaces a mapping": (
        NO_FENCE,
        "({ static _Alignas(4096) char page[4096]; "
        "mmap(page, 4096, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); })",
    ),
}
NOT_FENCES = {
    "sfence": MFENCE.replace("mfence", "sfence"),
    "lfence": MFENCE.replace("mfence", "lfence"),
    "a look at the clock": "({ static time_t then; time(&then); })",
    "a set-up that has run": (
        "({ static pthread_once_t once; pthread_once(&once, (void (*)(void))getppid); })"
    ),
}
QUICK = ["a hazard pointer"]


def source(text, fence, others_fence=NO_FENCE):
    headers = ("sched.h", "time.h", "unistd.h", "sys/mman.h", "sys/syscall.h", "linux/futex.h")
    includes = "".join(f"#include <{each}>\n" for each in headers)
    return f"{includes}#define FENCE {fence}\n#define OTHERS_FENCE {others_fence}\n{text}"


@pytest.mark.parametrize("name", slow_but(QUICK, FAULTS))
def test_a_missing_fence_is_found_and_the_delayed_store_is_named(toy, name):
    text, symbol = FAULTS[name]
    [race] = locate(toy(source(text, NO_FENCE), JOBS)).races
    assert (race.state.symbol, race.lock_scope) == (symbol, "compile")
    assert race.schedule.buffers_stores


@pytest.mark.parametrize("name", slow_but(QUICK, FAULTS))
def test_the_twin_with_a_fence_is_cleared(toy, name):
    assert_no_race(locate(toy(source(FAULTS[name][0], MFENCE), JOBS)))


@pytest.mark.slow
@pytest.mark.parametrize("name", OTHER_FENCES)
def test_whatever_else_acts_as_a_fence_counts(toy, name):
    assert_no_race(locate(toy(source(HAZARD, *OTHER_FENCES[name]), JOBS)))


@pytest.mark.slow
@pytest.mark.parametrize("name", NOT_FENCES)
def test_what_does_not_order_a_store_before_a_load_does_not_count(toy, name):
    [race] = locate(toy(source(HAZARD, NOT_FENCES[name]), JOBS)).races
    assert race.state.symbol == "hazard"


@pytest.mark.slow
def test_a_masked_store_leaves_the_other_lanes_alone(toy):
    """Each side has a lane of its own. The flags only make the search hold stores back."""
    text = """
#include <immintrin.h>
static volatile int lanes[4], flags[2];
static pthread_mutex_t sides[2];
__attribute__((target("avx"))) static void store_masked(int me, int value) {
    __m128i mask = _mm_setr_epi32(-!me, -me, 0, 0);
    _mm_maskstore_ps((float *)lanes, mask, _mm_castsi128_ps(_mm_set1_epi32(value)));
}
static void compile_toy(Job *job) {
    int me = is(job, "other"), own = hash(job->name);
    static volatile int last[2];
    pthread_mutex_lock(&sides[me]);
    add(job, lanes[me] != last[me]);
    flags[me]++, last[me] += own;
    if (__builtin_cpu_supports("avx")) store_masked(me, last[me]);
    else lanes[me] = last[me];
    (void)flags[!me];
    pthread_mutex_unlock(&sides[me]);
}
"""
    assert_no_race(locate(toy(text, JOBS)))


@pytest.mark.slow
def test_stores_keep_their_order(toy):
    """Data and then a flag need no fence on x86, even if the writer goes on to read."""
    text = """
static volatile long data, is_ready, hint;
static void compile_toy(Job *job) {
    if (is(job, "other")) hint++, add(job, is_ready ? data : 42);
    else data = 42, is_ready = 1, (void)hint;
}
"""
    assert_no_race(locate(toy(text, JOBS)))


@pytest.mark.parametrize(("lock", "is_needed"), [("&mutex", False), ("&sides[me]", True)])
def test_stores_are_not_held_back_under_a_common_lock(toy, monkeypatch, lock, is_needed):
    text = f"""
static volatile int flags[2];
static pthread_mutex_t sides[2];
static void compile_toy(Job *job) {{
    int me = is(job, "other");
    pthread_mutex_lock({lock}), flags[me]++, (void)flags[!me], pthread_mutex_unlock({lock});
}}
"""
    tried, force = [], Lane.force
    monkeypatch.setattr(Lane, "force", lambda *how: (tried.append(how[1]), force(*how))[1])
    assert_no_race(locate(toy(text, JOBS)))
    assert {one.buffers_stores for one in tried} == {False, is_needed}


@pytest.mark.slow
def test_the_report_speaks_of_the_fence_and_its_bundle_replays(tmp_path):
    def build(name, fence):
        text = f"{PRELUDE}{source(HAZARD, fence)}EXPORT(toy)"
        flags = ["-shared", "-fPIC", "-g", "-pthread", f"-I{toys.SOURCES}"]
        return f"{native.build(tmp_path / name, text, flags)}:toy"

    paths = [tmp_path / job[0] for job in JOBS]
    for path, job in zip(paths, JOBS, strict=True):
        path.write_text(job)
    settings = ptxstress.Settings(raw=True, out=tmp_path / "out", validators=("symbols",))
    result = ptxstress.find_shared_state(paths, llvm=build("a.so", NO_FENCE), settings=settings)
    finding = result.findings[0]
    assert finding.cause.endswith("with no fence between them")
    steps = [(row.thread, row.action, row.symbol) for row in finding.interleaving.accesses]
    wanted = [
        ("A", "writes", "hazard"),
        ("A", "reads", "current"),
        ("B", "writes", "current"),
        ("B", "reads", "hazard"),
    ]
    assert [step for step in dict.fromkeys(reversed(steps)) if step in wanted[1:]] == wanted[:0:-1]
    assert wanted[0] in steps[:2]
    assert ptxstress.replay(finding.bundle, times=3).reproduced == 3
    assert ptxstress.replay(finding.bundle, llvm=build("b.so", NO_FENCE + ", 0")).reproduced
    assert ptxstress.replay(finding.bundle, llvm=build("c.so", MFENCE)).exit_code == 0
