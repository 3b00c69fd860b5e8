"""Races that only arise after some history of compiles, which the search must arrange."""

import pytest

from ptxstress.explore.locate import locate

PRELUDE = r"""
#define LOCK pthread_mutex_lock(&mutex)
#define UNLOCK pthread_mutex_unlock(&mutex)
static volatile long table = 5, is_wide;
static long compiles, modules, times[16], has_rebuilt, has_read;
static __thread long on_this_thread;

/* Two ways to write, each with its way to read. A reader adds 0 to the PTX unless it races. */
static void rebuild(void) { table = -1, table = 5; }
static long look_up(void) {
    if (IS_FIXED) LOCK;
    long entry = table;
    if (IS_FIXED) UNLOCK;
    return entry - 5;
}
static void widen(void) { is_wide = 1; }
static long compare_widths(void) {
    LOCK;
    long before = is_wide;
    if (!IS_FIXED) UNLOCK, LOCK;
    long after = is_wide;
    UNLOCK;
    return after - before;
}

static void compile_toy(Job *job) {
    LOCK;
    int is_new = !times[job->steps], is_reader = is(job, "r"), is_writer = is(job, "w");
    times[job->steps]++, modules += is_new, compiles++, on_this_thread++;
    WRITE;
    int reads = READS;
    has_read |= reads;
    UNLOCK;
    add(job, reads ? READ() : 0);
}
"""
ONCE = "if (is_writer && !has_rebuilt) has_rebuilt = 1, rebuild()"
WIDENS = "if (is_writer) widen()"
FIRST_READ = "is_reader && !has_read"
CASES = {
    "growth at the last module": ("r...", "if (is_new && modules == 4) rebuild()", FIRST_READ),
    "one module at one count": ("r.w.", "if (is_writer && compiles == 14) rebuild()", FIRST_READ),
    "a used thread reads": ("w....", ONCE, "on_this_thread > 1"),
    "a repeat reads": ("..w.r", WIDENS, "is_reader && !is_new"),
    "a late reader needs a third module": ("..w....r", WIDENS, "is_reader && times[5]"),
    "an early reader needs a third module": ("..rw....", WIDENS, "is_reader && times[5]"),
    "a new thread reads": ("...", "if (compiles == 24) rebuild()", "on_this_thread == 1"),
    "each at a count of its own": (
        ".wr",
        "if (is_writer && times[1] == 2) rebuild()",
        "is_reader && times[2] == 3",
    ),
}
"""Each has its modules, of which ``w`` is the writer and ``r`` the reader, then the code that
writes, and when a compile reads."""


@pytest.fixture
def search(toy, no_cross_check):
    def search(modules, write, reads, is_fixed=False):
        read = "compare_widths" if write == WIDENS else "look_up"
        values = {"WRITE": write, "READS": reads, "READ": read, "IS_FIXED": int(is_fixed)}
        defines = "".join(f"#define {name} {value}\n" for name, value in values.items())
        jobs = [f"{chr(ord('a') + n)} {n} {mode}" for n, mode in enumerate(modules)]
        return locate(toy(defines + PRELUDE, jobs))

    return search


@pytest.mark.parametrize("name", CASES)
def test_the_race_is_named(search, name):
    [race] = search(*CASES[name]).races
    assert race.state.symbol == ("is_wide" if WIDENS in CASES[name] else "table")


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_its_mended_twin_is_cleared(search, name):
    located = search(*CASES[name], is_fixed=True)
    assert (located.races, located.unexplained, located.audit.status) == ((), (), "complete")
    assert located.audit.covered == located.audit.total


@pytest.mark.slow
@pytest.mark.parametrize("is_fixed", [False, True])
def test_a_rare_write_that_the_first_compile_makes_too(toy, monkeypatch, is_fixed):
    monkeypatch.setattr("ptxstress.explore.survey.LONGEST_HISTORY", 60)
    monkeypatch.setattr("ptxstress.explore.counts.histories", lambda *_: [])
    source = f"""
static _Atomic long width;
static int uses;
static void compile_toy(Job *job) {{
    pthread_mutex_lock(&mutex);
    if (uses++ % 23 == 0) width = {32 * is_fixed}, width = 32;
    pthread_mutex_unlock(&mutex);
    add(job, width);
}}
"""
    located = locate(toy(source, ("a 1 plain", "b 2 plain", "c 3 plain")))
    assert located.audit.status == "complete"
    assert [race.state.symbol for race in located.races] == ([] if is_fixed else ["width"])
