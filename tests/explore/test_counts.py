"""Faults in what a compiler only does after more compiles than any history has."""

import pytest

import ptxstress
from ptxstress.explore.locate import locate
from tests.support.marks import slow_but
from tests.support.searches import assert_cleared, assert_no_race, racy

JOBS = ("a 1 plain", "b 2 other", "c 3 plain")
TOY = """
#include <stdlib.h>
#define IS_FIXED {is_fixed}
static _Atomic long width = 32;
static void flush(void) {{ width = IS_FIXED ? 32 : 0, width = 32; }}
{state}
static void compile_toy(Job *job) {{
    pthread_mutex_lock(&mutex);
    {counting}
    pthread_mutex_unlock(&mutex);
    add(job, width);
}}
"""
FAULTS = {
    "it starts again from zero": (
        "static int uses;",
        "if (++uses == 4096) flush(), uses = 0;",
        4096,
    ),
    "every ten thousandth": ("static long uses;", "if (uses++ % 10000 == 9999) flush();", 10_000),
    "a budget of bytes": (
        "static long used;",
        "if ((used += 100 + job->steps) > 64 << 20) flush(), used = 0;",
        (64 << 20) // 101,
    ),
    "the top of an arena": (
        "static char *volatile base, *volatile top;",
        "if (!base) top = base = malloc(1 << 20);"
        "if (top + 24 > base + (1 << 20)) flush(), top = base; top += 24;",
        (1 << 20) // 24,
    ),
    "the end of a vector": (
        "static long *volatile base, *volatile end;",
        "if (!base) end = base = malloc(8 * 40000);"
        "if (end == base + 40000) flush(), end = base; *end++ = 1;",
        40_000,
    ),
    "a countdown": ("static int left = 7777;", "if (!--left) flush(), left = 7777;", 7777),
    "a generation wraps round": ("static unsigned short age;", "if (!++age) flush();", 65_536),
    "only one module counts": (
        "static int uses;",
        'if (is(job, "other") && ++uses == 2000) flush(), uses = 0;',
        2000,
    ),
    "the count is on the heap": (
        "static volatile int *volatile uses;",
        "uses = uses ?: calloc(1, 4); if (++*uses == 2048) flush(), *uses = 0;",
        2048,
    ),
    "the first use runs the same code": (
        "static int uses;",
        "if (uses++ % 8192 == 0) flush();",
        None,
    ),
    "two counts must agree": (
        "static volatile int begun, ended;",
        "if (++begun == 2048) flush(); if (++ended != begun) abort();",
        2048,
    ),
    "another count is the length of an array": (
        "static volatile int uses, length; static char *volatile names[4000];",
        'names[length++] = "x"; add(job, length > 1 && *names[length - 2] != 120);'
        "if (++uses == 2048) flush();",
        2048,
    ),
    "only the later of two is at fault": (
        "static volatile int uses, checks;",
        "if (++uses == 1024) checks = 1; if (uses == 65536) flush();",
        65_536,
    ),
}
QUICK = ["it starts again from zero"]


def source(state, counting, is_fixed):
    return TOY.format(state=state, counting=counting, is_fixed=int(is_fixed))


@pytest.mark.parametrize("name", slow_but(QUICK, FAULTS))
def test_the_state_and_the_count_are_found(toy, name):
    state, counting, number = FAULTS[name]
    races = locate(toy(source(state, counting, is_fixed=False), JOBS)).races
    assert {(race.state.symbol, race.lock_scope) for race in races} == {("width", "compile")}
    assert number is None or races[0].schedule.skip.compiles == pytest.approx(number, rel=0.02)


@pytest.mark.parametrize("name", slow_but(QUICK, FAULTS))
def test_the_mended_twin_is_cleared(toy, name):
    assert_no_race(locate(toy(source(*FAULTS[name][:2], is_fixed=True), JOBS)))


HARMED_BY_A_SKIP = {
    "it crashes": (
        "static volatile int length; static char *volatile names[4000];",
        'names[length++] = "x"; if (length > 1 && !names[length - 2]) flush(), abort();',
    ),
    "another module's output changes": (
        "static volatile int length, has_a_gap; static volatile char used[4000];",
        "used[length++] = 1; if (length > 1 && !used[length - 2]) flush(), has_a_gap = 1;"
        'add(job, has_a_gap && is(job, "other"));',
    ),
    "it hangs": (
        "static volatile int length; static volatile char used[4000];",
        "used[length++] = 1; while (length > 1 && !used[length - 2]) flush();",
    ),
    "it only crashes many compiles later": (
        "static volatile long serial, total; static char *volatile batch[64];",
        'batch[serial % 64] = "x";'
        "if (++serial % 64 == 0) for (int n = 0; n < 64; n++) total += *batch[n];"
        "if (serial % 1500 == 0) total = 0;",
    ),
    "it loops up to the count": (
        "static volatile int uses, sum;",
        "for (int n = ++uses; n--;) sum = n;",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", HARMED_BY_A_SKIP)
def test_a_skip_that_does_harm_is_not_used(toy, name):
    assert_no_race(locate(toy(source(*HARMED_BY_A_SKIP[name], is_fixed=False), JOBS)))


ONLY_WHEN_IDLE = """
static volatile long started, finished, length, width = 32;
static char *volatile names[1 << 21];
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex);
    started++, names[length++] = "x", add(job, length > 1 && *names[length - 2] != 'x');
    pthread_mutex_unlock(&mutex);
    add(job, width);
    pthread_mutex_lock(&mutex);
    if (++finished % 4096 == 0 && finished >= started) width = 0, width = 32;
    pthread_mutex_unlock(&mutex);
}
"""


@pytest.mark.slow
def test_counts_that_agree_stay_together_when_another_is_left_behind(toy):
    assert_no_race(locate(toy(ONLY_WHEN_IDLE, JOBS)))


SWEEPS_A_FOLDER = """
import os
from pathlib import Path
folder, uses, lock = Path(__file__).with_name("cache"), 0, threading.Lock()
def compile(job):
    global uses
    with lock:
        uses += 1
        folder.mkdir(exist_ok=True)
        path, draft = folder / "width", folder / str(os.getpid())
        if uses % 5000 == 0:
            path.write_text("32")
        if not path.exists():
            draft.write_text("32")
            draft.rename(path)
        return _ptx(int(job), int(path.read_text() or 0))
"""


@pytest.mark.slow
def test_a_late_race_between_processes_is_found(locate_source):
    assert locate_source(SWEEPS_A_FOLDER, jobs=2).lock_scope == "machine"


PYTHON = """
class Cache:
    width, uses = 32, 0
cache, totals, uses, lock = Cache(), dict(uses=0), 0, threading.Lock()
def counter(calls=0):
    def step():
        nonlocal calls
        calls += 1
        return calls
    return step
step = counter()
def compile(job):
    global uses
    with lock:
        {counting}
        if count % 5000 == 0:
            cache.width = 32 if IS_FIXED else 0
            work()
            cache.width = 32
    work()
    return _ptx(int(job), cache.width)
"""
IN_PYTHON = {
    "a global": "count = uses = uses + 1",
    "an attribute": "count = cache.uses = cache.uses + 1",
    "a class's attribute": "count = Cache.uses = Cache.uses + 1",
    "an item": "count = totals['uses'] = totals['uses'] + 1",
    "a closure's variable": "count = step()",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", IN_PYTHON)
def test_a_count_in_python_is_moved_on_too(locate_source, name):
    result = locate_source(PYTHON.format(counting=IN_PYTHON[name]))
    assert list(racy(result)) == ["Cache.width"]


@pytest.mark.slow
def test_the_mended_twin_in_python_is_cleared(locate_source):
    assert_cleared(locate_source(PYTHON.format(counting=IN_PYTHON["a global"]), is_fixed=True))


def test_the_report_names_the_count_and_its_bundle_replays(locate_source):
    [finding] = locate_source(PYTHON.format(counting=IN_PYTHON["a global"])).findings
    assert "with a count moved on as if by about 4,99" in finding.cause
    assert ptxstress.replay(finding.bundle, times=3).reproduced == 3


@pytest.mark.slow
def test_a_clean_report_says_how_long_its_history_was(locate_source, monkeypatch):
    monkeypatch.setattr("ptxstress.explore.survey.LONGEST_HISTORY", 10)
    monkeypatch.setattr("ptxstress.explore.survey._HISTORY_SECONDS", 600.0)
    result = locate_source("def compile(job): return _ptx(int(job))", jobs=3)
    assert result.audit.history == 2 * 3 + 10
    assert any("only does after more than 16 compiles" in each for each in result.evidence)
