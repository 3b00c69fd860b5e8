"""One compile in many takes away what the others are still using: some pages, or an open file."""

import pytest

from ptxstress.explore.locate import locate
from tests.support.marks import slow_but
from tests.support.searches import racy

JOBS = ("a 1 plain", "b 2 plain", "c 3 plain")
ARENA = """
#include <sys/mman.h>
enum {{ SIZE = 1 << 20, USUAL = PROT_READ | PROT_WRITE, OWN = MAP_PRIVATE | MAP_ANONYMOUS }};
static char *base;
static int uses;
__attribute__((constructor)) static void load(void) {{ base = mmap(0, SIZE, USUAL, OWN, -1, 0); }}
static void compile_toy(Job *job) {{
    pthread_mutex_lock(&mutex);
    if (++uses == 12) {{ {take}; }}
    volatile long *block = (long *)(base + SIZE) - uses;
    *block = hash(job->name);
    if (!{is_fixed}) pthread_mutex_unlock(&mutex);
    add(job, *block);
    if ({is_fixed}) pthread_mutex_unlock(&mutex);
}}
"""
WAYS = {
    "madvise": "madvise(base, SIZE, MADV_DONTNEED)",
    "mmap": "mmap(base, SIZE, USUAL, OWN | MAP_FIXED, -1, 0)",
    "mprotect": "mprotect(base, SIZE, PROT_NONE), base = mmap(0, SIZE, USUAL, OWN, -1, 0)",
    "munmap": "munmap(base, SIZE), base = mmap(0, SIZE, USUAL, OWN, -1, 0)",
}
CASES = slow_but(["madvise"], WAYS)


@pytest.mark.parametrize("name", CASES)
def test_pages_that_go_under_a_reader(toy, no_cross_check, name):
    [race] = locate(toy(ARENA.format(take=WAYS[name], is_fixed=0), JOBS)).races
    assert "base" in " ".join(state.symbol for state in (race.state, *race.others))


@pytest.mark.parametrize("name", CASES)
def test_pages_that_go_while_nobody_reads(toy, no_cross_check, name):
    located = locate(toy(ARENA.format(take=WAYS[name], is_fixed=1), JOBS))
    assert (located.audit.status, located.races, located.unexplained) == ("complete", (), ())


ROTATES_A_LOG = """
import contextlib, os
lock, log, lines = threading.RLock(), open(os.devnull, "w"), 0
def compile(job):
    global log, lines
    with lock if IS_FIXED else contextlib.nullcontext():
        with lock:
            if (lines := lines + 1) % 12 == 0:
                {closed}.close()
                log = open(os.devnull, "w")
            out = log
        work()
        out.write("compiling")
    return _ptx(int(job))
"""


@pytest.mark.slow
@pytest.mark.parametrize("closed", ["log", "log.buffer.raw"])
@pytest.mark.parametrize("is_fixed", [False, True])
def test_a_file_that_is_closed_under_a_writer(locate_source, no_cross_check, is_fixed, closed):
    result = locate_source(ROTATES_A_LOG.format(closed=closed), is_fixed)
    assert result.audit.status == "complete" or not is_fixed
    assert ("toy.log" in racy(result), bool(result.findings)) == (not is_fixed, not is_fixed)
