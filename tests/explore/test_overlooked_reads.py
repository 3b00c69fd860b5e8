"""Races whose read is only ever made before a process first writes to its location."""

import pytest

from ptxstress.explore.locate import locate
from ptxstress.explore.search import Search

SOURCE = r"""
#include <stdatomic.h>
#include <unistd.h>

static volatile long global_table = 5, *heap_table;
static atomic_long compiles;
static __thread long on_this_thread;
static pthread_once_t once;
static void set_up(void) { heap_table = malloc(sizeof *heap_table), *heap_table = 5; }

static void compile_toy(Job *job) {
    pthread_once(&once, set_up);
    on_this_thread++;
    if (WRITES) pthread_mutex_lock(&mutex), TABLE = -1, TABLE = 5, pthread_mutex_unlock(&mutex);
    if (!is(job, "r")) return;
    usleep(5000); /* so the reader is left out of the long history */
    if (IS_FIXED) pthread_mutex_lock(&mutex);
    add(job, READS ? TABLE - 5 : 0);
    if (IS_FIXED) pthread_mutex_unlock(&mutex);
}
"""
LATE = "++compiles == 17"
CASES = {
    "a slow module reads the heap": ("*heap_table", LATE, "1"),
    "a slow module reads on a used thread": ("global_table", LATE, "on_this_thread > 1"),
}
"""Each has the location, when a compile writes there, and when the module ``r`` reads it."""
JOBS = [f"{chr(ord('a') + n)} {n} {mode}" for n, mode in enumerate("...r.")]


@pytest.fixture
def search(toy, monkeypatch):
    """Searches with no cross-check, which could find a race by luck."""
    monkeypatch.setattr(Search, "_cross_check", lambda self, warm_ups: None)

    def search(name, is_fixed):
        values = zip(
            ["TABLE", "WRITES", "READS", "IS_FIXED"], [*CASES[name], is_fixed], strict=True
        )
        return locate(toy("".join(f"#define {k} ({v})\n" for k, v in values) + SOURCE, JOBS))

    return search


@pytest.mark.parametrize("name", CASES)
def test_the_race_is_named(search, name):
    [race] = search(name, is_fixed=0).races
    assert race.state.symbol.endswith(CASES[name][0].lstrip("*"))


@pytest.mark.parametrize("name", CASES)
def test_its_mended_twin_is_cleared(search, name):
    located = search(name, is_fixed=1)
    assert (located.races, located.unexplained, located.audit.status) == ((), (), "complete")
