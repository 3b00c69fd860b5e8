"""Accesses that cover more memory, or other memory, than the address that they start at."""

from pathlib import Path

import pytest

from ptxstress.explore.locate import locate
from tests.support.marks import slow_but

SOURCE = r"""
#include <stdlib.h>

union Options { long whole[3]; int field[6]; char text[24]; };
static union Options options = {.text = "compute_8"};
static volatile union Options *on_the_heap;
static volatile union Options *const global = &options;
__attribute__((constructor)) static void load(void) { on_the_heap = calloc(1, sizeof options); }

static long scanned(const char *text) {
    long left = -1;
    __asm__ volatile("repne scasb" : "+c"(left), "+D"(text) : "a"(0) : "memory", "cc");
    return ~left;
}
static long compared(const char *text, const char *other) {
    long left = 11;
    __asm__ volatile("repe cmpsb" : "+c"(left), "+D"(text), "+S"(other) : : "memory", "cc");
    return left;
}
static void flip(volatile long *words, long bit) {
    __asm__ volatile("lock btcq %1, %0" : "+m"(*words) : "r"(bit) : "memory", "cc");
}

/* Only "w" changes the options, under the lock and for a while. Only "r" reads them. */
static void compile_toy(Job *job) {
    int locks = is(job, "w") || IS_FIXED;
    if (locks) pthread_mutex_lock(&mutex);
    if (is(job, "w")) CHANGE, CHANGE;
    if (is(job, "r")) add(job, READ);
    if (locks) pthread_mutex_unlock(&mutex);
}
"""
ACCESSES = {
    "wide-read": ("global->field[1] ^= 1", "global->whole[0]"),
    "wide-write": ("global->whole[0] ^= 1l << 32", "global->field[1]"),
    "wide-read-on-the-heap": ("on_the_heap->text[3] ^= 1", "on_the_heap->field[0]"),
    "string-function": ("global->text[9] ^= 1", "strlen(options.text)"),
    "scan": ("global->text[9] ^= 1", "scanned(options.text)"),
    "comparison": ("global->text[9] ^= 1", 'compared(options.text, "compute_8\\0")'),
    "later-bit": ("flip(global->whole, 130)", "global->whole[2]"),
    "earlier-bit": ("flip(global->whole + 2, -120)", "global->whole[0]"),
}
QUICK = ("wide-read", "wide-write", "scan", "later-bit")
CASES = slow_but(QUICK, ACCESSES)
JOBS = ["a 1 -", "b 1 w", "c 1 -", "d 1 r"]

GATHER = r"""
#include <immintrin.h>

static int costs[8] = {1, 2, 3, 4};
__attribute__((target("avx2"))) static int gathered(int at) {
    return _mm_cvtsi128_si32(_mm_i32gather_epi32(costs, _mm_set1_epi32(at), 4));
}
static void compile_toy(Job *job) {
    add(job, __builtin_cpu_supports("avx2") && is(job, MODE) ? gathered(job->steps) : 0);
}
"""


@pytest.fixture
def search(toy, no_cross_check):
    def search(change, read, is_fixed=0):
        macros = f"#define IS_FIXED {is_fixed}\n#define CHANGE {change}\n#define READ {read}\n"
        return locate(toy(macros + SOURCE, JOBS))

    return search


@pytest.mark.parametrize("name", CASES)
def test_the_race_is_named(search, name):
    [race] = search(*ACCESSES[name]).races
    assert ("on_the_heap" if "heap" in name else "options") in race.interleaving.symbol


@pytest.mark.parametrize("name", CASES)
def test_a_reader_that_takes_the_lock_is_cleared(search, name):
    located = search(*ACCESSES[name], is_fixed=1)
    assert (located.races, located.unexplained, located.audit.status) == ((), (), "complete")


@pytest.mark.parametrize("mode", ["r", "none"])
def test_a_gather_that_runs_is_listed_as_unwatched(toy, no_cross_check, mode):
    located = locate(toy(f'#define MODE "{mode}"\n{GATHER}', JOBS))
    has_run = mode == "r" and " avx2 " in Path("/proc/cpuinfo").read_text()
    assert [each.what for each in located.unwatched] == ["some vector instructions"] * has_run
