"""Locks and descriptors that look as if they kept two compiles apart, but do not."""

import pytest

from ptxstress.explore.locate import locate
from tests.support.searches import assert_cleared, racy

SOURCE = r"""
#include <fcntl.h>
#include <unistd.h>

static volatile long scratch;
static int file;
__attribute__((constructor)) static void load(void) { file = open("/proc/self/exe", O_RDONLY); }

static void use_scratch(Job *job) { scratch = hash(job->name), add(job, scratch); }
static void with_the_mutex(Job *job) {
    pthread_mutex_lock(&mutex), use_scratch(job), pthread_mutex_unlock(&mutex);
}
static void read_a_byte(Job *job, int own) {
    char byte = 0;
    lseek(own, job->steps, SEEK_SET), add(job, read(own, &byte, 1)), add(job, byte), close(own);
}
static void compile_toy(Job *job) { BODY; }
"""
REOPENED = 'open("/proc/self/exe", O_RDONLY)'
FAULTS = {
    "initialised-again": (
        'if (is(job, "w")) pthread_mutex_init(&mutex, 0); with_the_mutex(job)',
        "scratch",
    ),
    "unlocked-when-free": (
        'if (is(job, "w")) pthread_mutex_unlock(&mutex); with_the_mutex(job)',
        "scratch",
    ),
    "copied-offset": ("read_a_byte(job, dup(file))", "kernel"),
}
HEALTHY = ["with_the_mutex(job)", f"read_a_byte(job, {REOPENED})"]
JOBS = ["a 1 -", "b 2 -", "c 3 w", "d 1 -"]


@pytest.mark.parametrize("name", FAULTS)
def test_the_race_is_named(toy, no_cross_check, name):
    body, symbol = FAULTS[name]
    [race] = locate(toy(f"#define BODY {body}\n{SOURCE}", JOBS)).races
    assert symbol in race.interleaving.symbol


@pytest.mark.slow
@pytest.mark.parametrize("body", HEALTHY)
def test_its_mended_twin_is_cleared(toy, no_cross_check, body):
    located = locate(toy(f"#define BODY {body}\n{SOURCE}", JOBS))
    assert (located.races, located.unexplained, located.audit.status) == ((), (), "complete")


A_NEW_LOCK_EACH_TIME = """
guard, locks, users, scratch = threading.Lock(), {}, [], {}
def compile(job):
    with guard:
        lock = locks.setdefault("key", threading.Lock())
        if IS_FIXED: users.append(job)
    with lock:
        scratch["job"] = int(job)
        work()
        ptx = _ptx(scratch["job"])
        with guard:
            if IS_FIXED: users.pop()
            if not users: locks.pop("key", None)
    return ptx
"""


@pytest.mark.slow
def test_a_lock_that_is_dropped_while_another_compile_waits_for_it(locate_source, no_cross_check):
    assert any("toy.scratch" in name for name in racy(locate_source(A_NEW_LOCK_EACH_TIME)))


@pytest.mark.slow
def test_a_lock_that_its_last_user_drops_is_cleared(locate_source, no_cross_check):
    assert_cleared(locate_source(A_NEW_LOCK_EACH_TIME, is_fixed=True))
