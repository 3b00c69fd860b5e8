"""Faults in which one compile stands still while several others come and go."""

import pytest

import ptxstress
from ptxstress.explore.locate import locate
from tests.explore import test_crowds
from tests.explore.conftest import PRELUDE
from tests.explore.test_crowds import JOBS, source
from tests.support import native, toys
from tests.support.marks import slow_but
from tests.support.searches import assert_cleared, racy

FAULTS = {
    "a newcomer steals a wake-up": (
        """
static pthread_cond_t freed;
static int places = 3;
static void compile_toy(Job *job) {
    long own;
    pthread_mutex_lock(&mutex);
    if (!places) pthread_cond_wait(&freed, &mutex);
    while (IS_FIXED && !places) pthread_cond_wait(&freed, &mutex);
    add(job, --places < 0);
    pthread_mutex_unlock(&mutex);
    use(job, &own);
    pthread_mutex_lock(&mutex), places++, pthread_mutex_unlock(&mutex);
    pthread_cond_signal(&freed);
}
""",
        {"places", "statistic"},
    ),
    "a free list has the ABA problem": (
        """
#include <stdatomic.h>
static _Atomic long head, made, next[4096];
static volatile long buffers[4096];
static long after(long old, int top) { return IS_FIXED * ((old >> 32) + 1 << 32) | top; }
static void give(int own) {
    long old = head;
    do next[own] = (int)old;
    while (!atomic_compare_exchange_strong(&head, &old, after(old, own)));
}
__attribute__((constructor)) static void fill(void) { while (made < 4) give(++made); }
static void compile_toy(Job *job) {
    long old = head;
    while ((int)old && !atomic_compare_exchange_strong(&head, &old, after(old, next[(int)old]))) {}
    int own = (int)old ?: ++made;
    buffers[own] = hash(job->name), add(job, buffers[own]);
    give(own);
}
""",
        {"buffers", "head", "next"},
    ),
}
QUICK = ["a newcomer steals a wake-up"]


@pytest.fixture(autouse=True)
def shuffles(monkeypatch, all_crowds):
    """About every third one finds each of these faults."""
    monkeypatch.setattr("ptxstress.explore.crowds.MOST_SHUFFLES", 60)


@pytest.mark.parametrize("name", slow_but(QUICK, FAULTS))
def test_the_fault_is_found_and_cut_down(toy, name):
    text, symbols = FAULTS[name]
    [race] = locate(toy(source(text, is_fixed=False), JOBS), threads=8).races
    assert (race.lock_scope, race.state.symbol in symbols) == ("compile", True)
    assert race.schedule.seed and len(race.schedule.compiles) < 8


@pytest.mark.parametrize("name", slow_but(QUICK, FAULTS))
def test_the_mended_twin_is_cleared(toy, name):
    located = locate(toy(source(FAULTS[name][0], is_fixed=True), JOBS), threads=8)
    assert (located.audit.status, located.races, located.unexplained) == ("complete", (), ())


@pytest.mark.slow
@pytest.mark.parametrize("name", [*test_crowds.FAULTS, *test_crowds.HEALTHY])
def test_no_shuffle_breaks_a_healthy_pool(toy, name):
    text = test_crowds.HEALTHY.get(name) or test_crowds.FAULTS[name][0]
    located = locate(toy(source(text, is_fixed=True), JOBS), threads=16)
    assert (located.races, located.unexplained) == ((), ())


@pytest.mark.slow
def test_a_shuffle_replays_from_its_bundle(tmp_path):
    text = f"{PRELUDE}{source(FAULTS[QUICK[0]][0], is_fixed=False)}EXPORT(toy)"
    flags = ["-shared", "-fPIC", "-pthread", f"-I{toys.SOURCES}"]
    library = native.build(tmp_path / "toy.so", text, flags)
    paths = [tmp_path / job[0] for job in JOBS]
    for path, job in zip(paths, JOBS, strict=True):
        path.write_text(job)
    settings = ptxstress.Settings(raw=True, out=tmp_path / "out", validators=("symbols",))
    [finding] = ptxstress.find_shared_state(
        paths, llvm=f"{library}:toy", settings=settings
    ).findings
    replayed = ptxstress.replay(finding.bundle, times=5)
    assert (replayed.reproduced, [each.method for each in replayed.attempts]) == (5, ["schedule"])


BY_ADDRESS = """
lock, folded, active = threading.Lock(), {}, 0
class Node:
    __slots__ = [f"field{number}" for number in range(41)]
def compile(job):
    global active
    with lock:
        active += 1
        node = Node()
        number, _ = folded.setdefault(id(node), (int(job), IS_FIXED and node))
    work()
    with lock:
        del node
        active -= 1
        if not active:
            folded.clear()
    return _ptx(number)
"""


@pytest.mark.slow
def test_a_memo_by_address_that_is_only_emptied_when_all_compiles_have_left(locate_source):
    result = locate_source(BY_ADDRESS)
    assert (result.verdict, result.lock_scope) == ("lock-needed", "compile")
    assert set(racy(result)) < {"toy.active", "toy.folded"}


@pytest.mark.slow
def test_a_memo_that_keeps_its_objects_alive(locate_source):
    assert_cleared(locate_source(BY_ADDRESS, is_fixed=True))
