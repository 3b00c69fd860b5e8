"""One race, with every combination of when it is written, when it is read and where it lies.

In most of them, a plain recording leaves out one of the two accesses.
"""

import itertools

import pytest

import ptxstress
from ptxstress.explore.locate import locate
from tests.support.marks import slow_but

SOURCE = r"""
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static volatile long global_table = 5, *heap_table;
static atomic_long compiles, writers, readers;
static __thread long on_this_thread;
static pthread_once_t once;
static void set_up(void) { heap_table = malloc(sizeof *heap_table), *heap_table = 5; }

static void compile_toy(Job *job) {
    int is_writer = is(job, "w");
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
TABLES = {"global": "global_table", "heap": "*heap_table"}
WRITES = {
    "late": "++compiles == 17",
    "first": "is_writer && ++writers == 1",
    "second": "is_writer && ++writers == 2",
    "new": "is_writer && on_this_thread == 1",
    "used": "is_writer && on_this_thread > 1",
    "old": "on_this_thread == 5",
}
READS = {
    "always": "1",
    "new": "on_this_thread == 1",
    "used": "on_this_thread > 1",
    "first": "++readers == 1",
    "second": "++readers == 2",
}
ORDERS = ["w..r.", "r..w."]
"""The modules. The first one also allocates the table on the heap."""
EVERY = list(itertools.product(TABLES, WRITES, READS, ORDERS))
QUICK = [
    ("heap", "late", "always", "w..r."),  # read before the first write
    ("global", "new", "used", "r..w."),  # read in one history, and written in the other
    ("global", "late", "second", "w..r."),  # first met in a run that goes round
]


def cases(chosen):
    return slow_but(QUICK, dict.fromkeys([*QUICK, *chosen]), "-".join)


@pytest.fixture
def search(toy, no_cross_check):
    def search(table, write, read, order, is_fixed=0):
        values = {"TABLE": TABLES[table], "WRITES": WRITES[write], "READS": READS[read]}
        defines = [f"#define {k} ({v})\n" for k, v in {**values, "IS_FIXED": is_fixed}.items()]
        jobs = [f"{chr(ord('a') + n)} {n} {mode}" for n, mode in enumerate(order)]
        return locate(toy("".join(defines) + SOURCE, jobs), ends_at_a_race=True)

    return search


@pytest.mark.parametrize("case", cases(EVERY))
def test_the_race_is_named(search, case):
    [race] = search(*case).races
    assert f"{case[0]}_table" in race.interleaving.symbol


@pytest.mark.parametrize("case", cases(EVERY[::7]))
def test_its_mended_twin_is_cleared(search, case):
    located = search(*case, is_fixed=1)
    assert (located.races, located.unexplained, located.audit.status) == ((), (), "complete")


LARGE_TABLE = r"""
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static volatile long global_table[1000], *heap_table;
static atomic_long compiles;
static pthread_once_t once;
static void set_up(void) { heap_table = calloc(1000, sizeof *heap_table); }

static void compile_toy(Job *job) {
    int is_writer = is(job, "w");
    pthread_once(&once, set_up);
    if (WRITES) {
        pthread_mutex_lock(&mutex);
        for (int n = 0; n < 1000; n++) TABLE[n] = TABLE[n] + 1, TABLE[n] = 0;
        pthread_mutex_unlock(&mutex);
    }
    if (is(job, "r")) usleep(5000), add(job, TABLE[900]);
}
"""


@pytest.mark.slow
@pytest.mark.parametrize("table", ["global_table", "heap_table"])
@pytest.mark.parametrize("writes", ["is_writer", "++compiles == 17"])
def test_a_loop_over_a_table_meets_the_reader_of_one_late_entry(toy, no_cross_check, table, writes):
    source = f"#define TABLE {table}\n#define WRITES ({writes})\n{LARGE_TABLE}"
    jobs = [f"{chr(ord('a') + n)} {n} {mode}" for n, mode in enumerate("..wr.")]
    [race] = locate(toy(source, jobs), ends_at_a_race=True).races
    assert table in race.interleaving.symbol


IN_PYTHON = """
import threading, time
from tests.support.python_toys import _ptx

class Table:
    pass

table, other, local, lock = Table(), None, threading.local(), threading.Lock()
table.entry = 5

def compile(job):
    global other
    with lock:
        if other is None:  # so every history writes this attribute, though of another object
            other = Table()
            other.entry = 5
    local.compiles = compiles = getattr(local, "compiles", 0) + 1
    if job == b"w" and compiles == 1:
        with lock:
            table.entry = -1
            _ptx()
            table.entry = 5
    if job == b"r":
        time.sleep(0.005)
    return _ptx(job[0], table.entry if job == b"r" and compiles > 1 else 5)
"""


@pytest.mark.slow
def test_python_that_writes_on_new_threads_and_reads_on_used_ones(
    tmp_path, monkeypatch, no_cross_check
):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "compiler.py").write_text(IN_PYTHON)
    (jobs := tmp_path / "jobs").mkdir()
    for number, job in enumerate("rabwc"):
        (jobs / str(number)).write_text(job)
    settings = ptxstress.Settings(raw=True, out=tmp_path / "out", validators=("symbols",))
    result = ptxstress.find_shared_state(jobs, llvm="compiler:compile", settings=settings)
    [racy] = (state.symbol for state in result.shared_state if state.class_ == "racy")
    assert racy.endswith(".entry")
