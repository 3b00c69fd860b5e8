"""Where a run spends its time: on the verdict first, and on speeds only where they are wanted."""

import time

import pytest

import ptxstress
from ptxstress.explore.spare import Spare
from ptxstress.stress.plan import TIME_FOR_TRACING
from tests.support import toys


@pytest.fixture
def run(tmp_path):
    library, jobs = toys.build("ring-of-buffers", tmp_path)

    def run(symbol, **options):
        options |= {"raw": True, "validators": ("symbols",), "out": tmp_path / "out"}
        settings = ptxstress.Settings(threads=4, **options)
        return ptxstress.run(jobs, llvm=f"{library}:{symbol}", settings=settings)

    return run


def speeds(result):
    return {mode.mode for mode in result.modes if mode.speedup}


def test_after_a_complete_search_every_mode_is_checked_and_none_is_timed(run):
    result = run("fixed")
    assert (result.verdict, result.basis, speeds(result)) == ("no-race-found", "traced", set())
    assert [mode.mode for mode in result.modes] == ["serial", "threads", "locked", "processes"]
    assert all(module.threaded.compiles for module in result.used)


@pytest.mark.slow
@pytest.mark.parametrize(("symbol", "options"), [("fixed", {"speeds": True}), ("faulty", {})])
def test_the_modes_are_timed_on_request_and_to_say_what_a_lock_costs(run, symbol, options):
    assert {"locked", "processes"} <= speeds(run(symbol, **options))


@pytest.mark.slow
def test_the_cross_check_keeps_to_the_searchs_share_of_the_time(run, monkeypatch):
    left = []

    def batches(spare, crowding, deadline):
        left.append(deadline - time.monotonic())
        return ()

    monkeypatch.setattr(Spare, "batches", batches)
    assert run("fixed", time=600, compiles=40).audit.status == "complete"
    assert 0 < left[0] < 600 * TIME_FOR_TRACING


@pytest.mark.slow
def test_a_search_that_has_used_its_share_of_the_time_still_tries_what_has_no_lock(
    run, monkeypatch
):
    monkeypatch.setattr("ptxstress.stress.plan.TIME_FOR_TRACING", 0.0)
    result = run("faulty", time=600, compiles=40)
    assert "racy" in {state.class_ for state in result.shared_state}
