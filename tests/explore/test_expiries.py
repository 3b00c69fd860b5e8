"""Faults in what a compiler only does once some time has passed."""

import pytest

import ptxstress
from ptxstress.explore.locate import locate
from tests.support.marks import slow_but
from tests.support.searches import assert_cleared, assert_no_race, racy

JOBS = ("a 1 plain", "b 2 other", "c 3 plain")
CLOCKS = {
    "monotonic": "struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec;",
    "time": "return time(NULL);",
    "rdtsc": "return __builtin_ia32_rdtsc() >> 31;",
    "rdtscp": "unsigned core; return __builtin_ia32_rdtscp(&core) >> 31;",
    "gettimeofday": "struct timeval t; gettimeofday(&t, NULL); return t.tv_sec;",
}
REFILL = """
static _Atomic long loaded, width = 32;
__attribute__((constructor)) static void load(void) { loaded = now(); }
static void compile_toy(Job *job) {
    if (now() - loaded > 60) {
        pthread_mutex_lock(&mutex);
        if (now() - loaded > 60) width = IS_FIXED ? 32 : 0, width = 32, loaded = now();
        pthread_mutex_unlock(&mutex);
    }
    add(job, width);
}
"""
FAULTS = {
    "a reader has passed the check": (REFILL, "width", 60),
    "the time is noted before the refill": (
        """
static _Atomic long loaded, width = 32;
__attribute__((constructor)) static void load(void) { loaded = now(); }
static void compile_toy(Job *job) {
    if (is(job, "other") && now() - loaded > 86400)
        loaded = now(), width = IS_FIXED ? 32 : 0, width = 32;
    add(job, width);
}
""",
        "width",
        86400,
    ),
    "the first use is safe, and runs the same code": (
        """
static _Atomic long loaded, width;
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex);
    if (!loaded || now() - loaded > 600) width = 0, width = 32, loaded = now();
    if (IS_FIXED) add(job, width);
    pthread_mutex_unlock(&mutex);
    if (!IS_FIXED) add(job, width);
}
""",
        "width",
        600,
    ),
    "only the later of two expiries is at fault": (
        """
static _Atomic long checked, loaded, width = 32;
__attribute__((constructor)) static void load(void) { checked = loaded = now(); }
static void compile_toy(Job *job) {
    if (now() - checked > 30) checked = now();
    pthread_mutex_lock(&mutex);
    if (now() - loaded > 3600) width = IS_FIXED ? 32 : 0, width = 32, loaded = now();
    pthread_mutex_unlock(&mutex);
    add(job, width);
}
""",
        "width",
        3600,
    ),
    "only every thirteenth compile looks at the clock": (
        """
static _Atomic long calls, loaded, width = 32;
__attribute__((constructor)) static void load(void) { loaded = now(); }
static void compile_toy(Job *job) {
    now();
    if (++calls % 13 == 0 && now() - loaded > 60)
        loaded = now(), width = IS_FIXED ? 32 : 0, width = 32;
    add(job, width);
}
""",
        "width",
        60,
    ),
    "a compile also takes a short cut when it is late": (
        REFILL.replace(
            "if (now() - loaded > 60) {", "long start = now();\nif (start - loaded > 60) {"
        ).replace("add(job, width);", "add(job, width), add(job, now() - start > 1);"),
        "width",
        60,
    ),
    "each compile waits for a timer": (
        REFILL.replace(
            "    add(job, width);",
            """
    struct itimerspec soon = {0};
    long ticks, timer = timerfd_create(CLOCK_MONOTONIC, 0);
    clock_gettime(CLOCK_MONOTONIC, &soon.it_value);
    timerfd_settime(timer, TFD_TIMER_ABSTIME, &soon, NULL), read(timer, &ticks, 8), close(timer);
    add(job, width);""",
        ),
        "width",
        60,
    ),
}
QUICK = ["a reader has passed the check"]


def source(text, is_fixed, clock="monotonic"):
    headers = ("fcntl", "stdlib", "time", "unistd", "sys/stat", "sys/time", "sys/timerfd")
    return "".join(f"#include <{each}.h>\n" for each in headers) + (
        f"#define IS_FIXED {int(is_fixed)}\nstatic long now(void) {{ {CLOCKS[clock]} }}\n{text}"
    )


@pytest.mark.parametrize("name", slow_but(QUICK, FAULTS))
def test_the_state_and_the_time_are_found(toy, name):
    text, symbol, seconds = FAULTS[name]
    [race] = locate(toy(source(text, is_fixed=False), JOBS)).races
    assert (race.state.symbol, race.lock_scope) == (symbol, "compile")
    assert seconds < race.schedule.latest_start / 1000 < seconds + 10
    assert race.state.when == "some-compiles"


@pytest.mark.parametrize("name", slow_but(QUICK, FAULTS))
def test_the_mended_twin_is_cleared(toy, name):
    assert_no_race(locate(toy(source(FAULTS[name][0], is_fixed=True), JOBS)))


@pytest.mark.slow
@pytest.mark.parametrize("clock", ["time", "gettimeofday", "rdtsc", "rdtscp"])
def test_the_other_clocks_move_too(toy, clock):
    [race] = locate(toy(source(REFILL, False, clock), JOBS)).races
    assert race.state.symbol == "width"


@pytest.mark.slow
def test_the_cycle_counter_keeps_pace_with_the_clock(toy):
    text = """
static _Atomic long loaded, first_cycles, per_second;
static long nanoseconds(void) {
    struct timespec t;
    return clock_gettime(CLOCK_MONOTONIC, &t), t.tv_sec * 1000000000 + t.tv_nsec;
}
__attribute__((constructor)) static void load(void) {
    long start = nanoseconds();
    first_cycles = __builtin_ia32_rdtsc(), loaded = now();
    while (nanoseconds() - start < 100000000) {}
    per_second = (__builtin_ia32_rdtsc() - first_cycles) * 1e9 / (nanoseconds() - start);
}
static void compile_toy(Job *job) {
    static _Atomic long width = 32;
    long by_cycles = (__builtin_ia32_rdtsc() - first_cycles) / per_second;
    if (now() - loaded > 3600 && by_cycles > 1800 && by_cycles < 2 * (now() - loaded))
        width = 0, width = 32;
    add(job, width);
}
"""
    [race] = locate(toy(source(text, is_fixed=False), JOBS)).races
    assert 3600 < race.schedule.latest_start / 1000 < 3610


@pytest.mark.slow
def test_the_one_reader_among_many_modules_is_paired_with_the_refill(toy):
    text = """
static _Atomic long loaded, width = 32;
__attribute__((constructor)) static void load(void) { loaded = now(); }
static void compile_toy(Job *job) {
    if (is(job, "other") && now() - loaded > 60) loaded = now(), width = 0, width = 32;
    if (is(job, "reader")) usleep(2000), add(job, width);
}
"""
    jobs = ["a 1 other", *(f"{name} 2 plain" for name in "bcdefghijk"), "l 3 reader"]
    [race] = locate(toy(source(text, False), jobs)).races
    assert race.state.symbol == "width"


HEALTHY = {
    "a compile takes a short cut when it is late": """
static long loaded, flushes;
__attribute__((constructor)) static void load(void) { loaded = now(); }
static double seconds(void) {
    struct timespec t;
    return clock_gettime(CLOCK_MONOTONIC, &t), t.tv_sec + t.tv_nsec / 1e9;
}
static void compile_toy(Job *job) {
    double start = seconds();
    pthread_mutex_lock(&mutex);
    if (now() - loaded > 60) loaded = now(), flushes++;
    pthread_mutex_unlock(&mutex);
    add(job, seconds() - start > 1.9);
}
""",
    "an entry is only freed after ten idle minutes": """
static volatile long last_used[2], entries[2];
static void compile_toy(Job *job) {
    int own = is(job, "other");
    pthread_mutex_lock(&mutex);
    last_used[own] = now(), entries[own] = 32;
    if (now() - last_used[!own] > 600) entries[!own] = 0;
    pthread_mutex_unlock(&mutex);
    add(job, entries[own]);
}
""",
    "a licence runs out": """
static long loaded;
__attribute__((constructor)) static void load(void) { loaded = now(); }
static void compile_toy(Job *job) {
    if (now() - loaded > 30 * 86400) abort();
}
""",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", HEALTHY)
def test_a_failure_that_only_the_moved_clock_would_cause_is_avoided(toy, name):
    assert_no_race(locate(toy(source(HEALTHY[name], is_fixed=True), JOBS)))


@pytest.mark.slow
def test_a_compiler_that_fails_as_soon_as_the_clock_is_moved_is_not_cleared(toy):
    text = """
static void compile_toy(Job *job) {
    struct timespec real;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &real);
    add(job, now() - real.tv_sec > 2);
}
"""
    located = locate(toy("#include <sys/syscall.h>\n" + source(text, is_fixed=True), JOBS))
    assert (located.audit.status, located.races) == ("partial", ())
    assert "fails when the clock is moved on" in located.audit.reason


@pytest.mark.slow
def test_a_lock_file_that_only_a_refill_makes_is_neither_stale_nor_from_the_future(toy, tmp_path):
    text = f"""
static _Atomic long loaded, is_refilling;
__attribute__((constructor)) static void load(void) {{ loaded = now(); }}
static void compile_toy(Job *job) {{
    long start = now();
    struct stat lock;
    char path[4096];
    snprintf(path, sizeof path, "{tmp_path}/%d.lock", getpid());
    if (start - loaded > 60 && !__atomic_exchange_n((long *)&is_refilling, 1, __ATOMIC_SEQ_CST))
        close(creat(path, 0600)), loaded = now(), unlink(path), is_refilling = 0;
    add(job, is_refilling && !stat(path, &lock) && (unsigned long)(now() + 1 - lock.st_mtime) > 30);
    long latest = loaded;
    add(job, now() < start || now() < latest);
}}
"""
    assert_no_race(locate(toy(source(text, True, "time"), JOBS)))


@pytest.mark.slow
@pytest.mark.parametrize(("is_fixed", "cure"), [(False, "compile"), (True, "first-use")])
def test_a_warm_up_is_no_cure_if_what_it_fills_expires(toy, is_fixed, cure):
    text = """
static volatile long loaded, width;
static void compile_toy(Job *job) {
    if (!loaded || (now() - loaded > 60 && !IS_FIXED)) loaded = now(), width = 0, width = 32;
    add(job, width);
}
"""
    assert {race.lock_scope for race in locate(toy(source(text, is_fixed), JOBS)).races} == {cure}


IN_PYTHON = """
import time
lock, sizes, loaded = threading.Lock(), {"warp": 32}, time.monotonic()
def compile(job):
    global loaded, sizes
    if time.monotonic() - loaded > 60:
        with lock:
            if time.monotonic() - loaded > 60:
                if IS_FIXED:
                    sizes = {"warp": 32}
                else:
                    sizes.clear()
                    sizes.update(warp=32)
                loaded = time.monotonic()
    return _ptx(int(job) + sizes.get("warp", 0))
"""


@pytest.mark.slow
def test_a_cache_in_python_and_its_bundle(locate_source):
    result = locate_source(IN_PYTHON)
    [symbol], [finding] = racy(result), result.findings
    assert "sizes" in symbol
    assert "with the clock moved on by 6" in finding.cause
    assert ptxstress.replay(finding.bundle, times=3).reproduced == 3


@pytest.mark.slow
def test_a_mended_cache_in_python(locate_source):
    assert_cleared(locate_source(IN_PYTHON, is_fixed=True))


SWEPT = """
import os, tempfile, time
lock = threading.Lock()
def sweep():
    for each in os.scandir(FOLDER):
        try:
            if time.time() - each.stat().st_mtime > 7200:
                os.remove(each)
        except FileNotFoundError:
            pass
def is_usable(path):
    try:
        return time.time() - os.stat(path).st_mtime < (3600 if IS_FIXED else 1e9)
    except FileNotFoundError:
        return False
def compile(job):
    path = os.path.join(FOLDER, job.decode())
    if not is_usable(path):
        with tempfile.NamedTemporaryFile("w", dir=FOLDER, delete=False) as new:
            new.write(_ptx(int(job)))
        os.replace(new.name, path)
        return _ptx(int(job))
    with open(path) as entry:
        ptx = entry.read()
    sweep()
    return ptx
"""


@pytest.mark.slow
@pytest.mark.parametrize("is_fixed", [False, True])
def test_files_age_with_the_clock(locate_source, tmp_path, is_fixed):
    """The mended reader leaves an entry alone long before the sweep may remove it."""
    (folder := tmp_path / "cache").mkdir()
    result = locate_source(f"FOLDER = {str(folder)!r}{SWEPT}", is_fixed, jobs=2)
    assert result.audit.status == "complete"
    assert {each.memory for each in racy(result).values()} == (set() if is_fixed else {"file"})


@pytest.mark.slow
@pytest.mark.parametrize("expires", [False, True])
def test_processes_are_not_cleared_for_files_that_an_expiry_writes(toy, tmp_path, expires):
    text = f"""
static _Atomic long loaded;
__attribute__((constructor)) static void load(void) {{ loaded = now(); }}
static void compile_toy(Job *job) {{
    if (now() - loaded > 60 || !{int(expires)}) close(creat("{tmp_path}/mark", 0600));
}}
"""
    located = locate(toy(source(text, is_fixed=True), JOBS))
    assert_no_race(located)
    assert (located.has_tried_processes, located.has_unsearched_files) == (not expires, expires)


@pytest.mark.slow
def test_new_files_do_not_look_stale(locate_source, tmp_path):
    (tmp_path / "scratch").mkdir()
    text = f"""
import os, tempfile, time
swept = time.time()
def compile(job):
    global swept
    with tempfile.NamedTemporaryFile(dir={str(tmp_path / "scratch")!r}) as own:
        if time.time() - swept > 7200:
            swept = time.time()
            for each in os.scandir(os.path.dirname(own.name)):
                try:
                    if each.path != own.name and time.time() - each.stat().st_mtime > 3600:
                        os.remove(each)
                except FileNotFoundError:
                    pass
        os.stat(own.name)
    return _ptx(int(job))
"""
    assert not racy(locate_source(text))
