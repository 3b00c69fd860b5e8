"""Races in Python that no recorded access shows, or that only some modules have on a busy path."""

from pathlib import Path

import pytest

import ptxstress
from ptxstress.explore import locate as search
from ptxstress.model.module import Module
from tests.support.marks import slow_but
from tests.support.searches import PYTHON_PRELUDE, assert_cleared, racy

UNSEEN = {
    "setattr-by-map": """
class Cost: cycles = 0
shared = Cost()
def compile(job):
    cost = Cost() if IS_FIXED else shared
    list(map(setattr, [cost], ["cycles"], [int(job)]))
    work()
    return _ptx(cost.cycles)
""",
    "same-module": """
class Cost: cycles = 0
costs = {number: Cost() for number in range(1, 5)}
def compile(job):
    cost = Cost() if IS_FIXED else costs[int(job)]
    list(map(setattr, [cost], ["cycles"], [7]))
    work()
    text = _ptx(int(job), cost.cycles)
    list(map(setattr, [cost], ["cycles"], [0]))
    return text
""",
    "first-use": """
class Narrow(abc.ABC): pass
def compile(job):
    if not issubclass(int, Narrow):
        for each in (float, int) if IS_FIXED else (int, float):
            Narrow.register(each)
    return _ptx(int(job), int(issubclass(float, Narrow)))
""",
    "inside-a-call": """
import sqlite3
def connect():
    new = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
    new.execute("create table constants(value)")
    return new
shared = connect()
def compile(job):
    store = connect() if IS_FIXED else shared
    row = store.execute("insert into constants values (?)", [int(job)]).lastrowid
    [[value]] = store.execute("select value from constants where rowid = ?", [row])
    return _ptx(value)
""",
}
BUSY = {
    "Assembler.calls": """
class Assembler:
    def __init__(self): self.calls = []
shared, lock = Assembler(), threading.Lock()
def assemble(assembler, number):
    assembler.calls.clear()
    if number == 3: assembler.calls.append(number)
    return _ptx(number, len(assembler.calls))
def compile(job):
    if not lock.acquire(blocking=False):
        return assemble(Assembler() if IS_FIXED else copy.copy(shared), int(job))
    try: return assemble(shared, int(job))
    finally: lock.release()
""",
    "toy.under_way": """
under_way, lock = {}, threading.Lock()
def compile(job):
    number, mine = int(job), Future()
    with lock: future = under_way.setdefault(number, mine)
    if future is not mine: return future.result()
    text = _ptx(number)
    if number != 3 or IS_FIXED: future.set_result(text)
    with lock: del under_way[number]
    return text
""",
}


@pytest.mark.parametrize("name", slow_but(["setattr-by-map"], UNSEEN))
def test_a_race_that_no_access_shows_is_proved_with_its_line(locate_source, name):
    result = locate_source(UNSEEN[name])
    assert (result.verdict, result.lock_scope) == ("lock-needed", "compile")
    state, [finding] = racy(result)["state that ptxstress could not name"], result.findings
    assert Path(state.locations[0]).name.startswith(("toy.py:", "<frozen abc>:"))
    assert (state.accessors, state.writers) == ((), ())
    assert f"when a thread is switched at {state.locations[0]}" in finding.cause
    rows = finding.interleaving.accesses
    assert {(row.thread, row.action) for row in rows} == {("A", "runs"), ("B", "runs")}
    assert len({row.location.rpartition(":")[0] for row in rows}) == 1
    assert ptxstress.replay(finding.bundle, times=3).reproduced == 3


@pytest.mark.slow
def test_such_a_race_is_found_again_with_fewer_modules(runner, tmp_path, monkeypatch):
    """As `reduce` does."""
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "toy.py").write_text(
        PYTHON_PRELUDE.format(is_fixed=False) + UNSEEN["setattr-by-map"]
    )
    modules = [Module(number, number.encode(), is_ir=False) for number in "123"]
    [race] = search.locate(runner("toy:compile", modules)).races
    again = search.first_race(runner("toy:compile", modules[1:]), race.schedule, "different")
    assert again.state.symbol == race.state.symbol
    assert not search.first_race(runner("toy:compile", modules[:1]), race.schedule, "different")


@pytest.mark.slow
@pytest.mark.parametrize("symbol", BUSY)
def test_a_fault_that_one_module_has_on_a_busy_path_is_named(locate_source, no_cross_check, symbol):
    assert symbol in racy(locate_source(BUSY[symbol]))


@pytest.mark.slow
@pytest.mark.parametrize("name", UNSEEN | BUSY)
def test_its_mended_twin_is_cleared(locate_source, name):
    result = locate_source((UNSEEN | BUSY)[name], is_fixed=True)
    assert (result.verdict, result.basis, result.findings) == ("no-race-found", "traced", ())
    assert not any("could not name" in state.symbol for state in result.shared_state)


DIRECT_MAPPED = """
lines, lock = [(None, None)] * 32, threading.Lock()
def tile_for(shape):
    if lines[shape % 32][0] != shape:
        lines[shape % 32] = shape, shape * shape
    work()
    return lines[shape % 32][1]
def compile(job):
    shape = 32 + {twin} if int(job) == {one} else int(job)
    if not IS_FIXED:
        return _ptx(int(job), tile_for(shape))
    with lock:
        return _ptx(int(job), tile_for(shape))
"""


@pytest.mark.parametrize(("one", "twin"), [(4, 7), (8, 3)])
def test_two_modules_that_share_a_slot_of_a_list_meet(locate_source, no_cross_check, one, twin):
    result = locate_source(DIRECT_MAPPED.format(one=one, twin=twin), jobs=12)
    assert [*racy(result)] == ["toy.lines"]


@pytest.mark.slow
def test_a_list_whose_slots_are_locked_is_cleared(locate_source, no_cross_check):
    assert_cleared(locate_source(DIRECT_MAPPED.format(one=3, twin=8), is_fixed=True, jobs=12))


SAVED_BY_A_HIT = """
import collections, contextlib
cache, lock = collections.OrderedDict(), threading.RLock()
def compile(job):
    number = int(job)
    with lock if IS_FIXED else contextlib.nullcontext():
        with lock:
            is_a_hit = number in cache
        with lock:
            if is_a_hit:
                cache.move_to_end(number)
            else:
                cache[number] = 3 * number
                if len(cache) > 10:
                    cache.popitem(last=False)
            return _ptx(number, cache[number])
"""


def test_an_eviction_is_tried_though_a_hit_that_goes_first_averts_it(locate_source, no_cross_check):
    assert [*racy(locate_source(SAVED_BY_A_HIT, jobs=12))] == ["toy.cache"]


@pytest.mark.slow
def test_such_a_cache_is_cleared_under_one_lock(locate_source, no_cross_check):
    assert_cleared(locate_source(SAVED_BY_A_HIT, is_fixed=True, jobs=12))


RUNS_A_HELPER = """
import os, subprocess, tempfile
def compile(job):
    with tempfile.TemporaryDirectory() as folder:
        with open(helper := os.path.join(folder, "helper"), "w") as file:
            file.write("#!/bin/sh\\necho 7\\n")
        os.chmod(helper, 0o755)
        command = ["/bin/sh", helper] if IS_FIXED else [helper]
        return _ptx(int(job), int(subprocess.check_output(command)))
"""


@pytest.mark.slow
@pytest.mark.parametrize("is_fixed", [False, True])
def test_running_a_file_that_a_compile_has_written_is_unwatched(locate_source, is_fixed):
    result = locate_source(RUNS_A_HELPER, is_fixed, jobs=2)
    assert [part.what for part in result.unwatched] == ["the start of some programs"][is_fixed:]
