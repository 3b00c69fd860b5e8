"""Races with work that a process does once, and that only one of the modules does.

Each is tried with the writer and the reader at several places among the modules, since the place
decides which of the two is recorded first.
"""

import itertools

import pytest

from ptxstress.explore.locate import locate

WRITTEN_BY_A_FIRST_COMPILE = r"""
#include <stdatomic.h>

static volatile long table = 5;
static atomic_long compiles;

static void compile_toy(Job *job) {
    if (++compiles == 1 && is(job, "w"))
        pthread_mutex_lock(&mutex), table = -1, table = 5, pthread_mutex_unlock(&mutex);
    if (!is(job, "r")) return;
    if (IS_FIXED) pthread_mutex_lock(&mutex);
    add(job, table - 5);
    if (IS_FIXED) pthread_mutex_unlock(&mutex);
}
"""
FILLED_AFTER_IT_IS_SHARED = r"""
#include <stdlib.h>

static volatile long *table;

static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex);
    int builds = !table && is(job, "w");
    if (builds) table = malloc(sizeof *table), *table = IS_FIXED ? 5 : -1;
    volatile long *found = table;
    pthread_mutex_unlock(&mutex);
    if (builds && !IS_FIXED) *found = 5;
    if (is(job, "r")) add(job, found ? *found - 5 : 0);
}
"""
SOURCES = {"first": WRITTEN_BY_A_FIRST_COMPILE, "filled": FILLED_AFTER_IT_IS_SHARED}
PLACES = list(itertools.permutations([0, 1, 4, 7], 2))
"""Where the writer and the reader stand among eight modules."""
QUICK = (7, 4)


def cases(chosen):
    return [
        pytest.param(
            name,
            places,
            id=f"{name}-{places[0]}-{places[1]}",
            marks=() if places == QUICK else pytest.mark.slow,
        )
        for name, places in itertools.product(SOURCES, chosen)
    ]


@pytest.fixture
def search(toy, no_cross_check):
    def search(name, places, is_fixed):
        modes = dict(zip(places, "wr", strict=True))
        jobs = [f"{chr(ord('a') + n)} {n} {modes.get(n, '.')}" for n in range(8)]
        source = f"#define IS_FIXED {is_fixed}\n{SOURCES[name]}"
        return locate(toy(source, jobs), ends_at_a_race=True)

    return search


@pytest.mark.parametrize(("name", "places"), cases(PLACES))
def test_the_race_is_named(search, name, places):
    [race] = search(name, places, is_fixed=0).races
    assert "table" in race.interleaving.symbol


@pytest.mark.parametrize(("name", "places"), cases([QUICK, (0, 7)]))
def test_its_mended_twin_is_cleared(search, name, places):
    located = search(name, places, is_fixed=1)
    assert (located.races, located.unexplained, located.audit.status) == ((), (), "complete")
