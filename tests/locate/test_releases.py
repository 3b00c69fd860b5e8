"""The audit and the forced schedule on stock builds."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from ptxstress.locate.search import first_race, force, locate
from ptxstress.model.errors import PtxstressError
from ptxstress.model.module import Module

SAMPLE = Path(__file__).parents[1] / "samples" / "indirect-calls.ll"
CALLS = Module("calls.ll", SAMPLE.read_bytes())
NO_CALLS = Module("empty.ll", b"define void @empty() {\n  ret void\n}\n")
LOWERING = "llvm::NVPTXTargetLowering::"
SLOW = [pytest.param(spec, marks=pytest.mark.slow) for spec in ("8", "10", "11")]


@pytest.fixture
def one_core():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    yield
    os.sched_setaffinity(0, cores)


@pytest.mark.parametrize("spec", ["9", "llvmlite==0.36.0", *SLOW])
def test_the_call_counter_is_the_only_racy_variable(runner, spec):
    located = locate(runner(spec, [NO_CALLS, CALLS], validators=()))
    [racy] = [state for state in located.shared_state if state.class_ == "racy"]
    assert racy.symbol == "uniqueCallSite"
    assert racy.accessors == (f"{LOWERING}LowerCall", f"{LOWERING}getPrototype")
    assert located.touched["uniqueCallSite"] == (1,)
    assert located.audit.status == "complete"
    assert located.audit.modules == ("empty.ll", "calls.ll")
    [race] = located.races
    assert race.state == racy
    assert (race.observation.module, race.observation.kind) == (1, "unknown-prototype")
    assert "nvjitlink" in {found.validator for found in race.observation.diagnostics}
    *_, before, other, after = race.interleaving.accesses
    assert (before.thread, before.action, before.function) == ("A", "reads", racy.accessors[1])
    assert (other.thread, other.action, other.times) == ("B", "writes", 4)
    assert other.function == f"{LOWERING}LowerCall"
    assert (after.thread, after.action) == ("A", "reads")
    assert after.value == other.value == before.value + 4


@pytest.mark.parametrize(
    ("spec", "seen"),
    [
        ("14", {"atomic", "lock"}),
        ("22", {"guarded", "lock"}),
        ("llvmlite", {"lock"}),
        pytest.param("nvvm", {"guarded", "lock"}, marks=pytest.mark.slow),
    ],
)
def test_later_releases_have_no_racy_variable(runner, spec, seen):
    located = locate(runner(spec, [CALLS]))
    assert located.races == ()
    assert {state.class_ for state in located.shared_state} >= seen
    for state in located.shared_state:  # and no caller is one that had already returned
        if "PassRegistry" in state.symbol:
            assert {name.rpartition("::")[0] for name in state.accessors} == {"llvm::PassRegistry"}
    assert located.audit.status == "complete"


def test_on_one_core_the_schedule_fails_every_time(runner, one_core):
    nine = runner("9", [CALLS])
    [race] = locate(nine).races
    assert [seen.kind for seen in force(nine, race.schedule, 25)] == ["unknown-prototype"] * 25


def test_only_the_exact_schedule_fails(runner):
    nine = runner("9", [CALLS])
    [race] = locate(nine).races
    schedule = race.schedule
    for access in (schedule.access - 1, 10_000):
        assert force(nine, replace(schedule, access=access), 1) == [None]
    with pytest.raises(PtxstressError, match="for another build"):
        force(runner("22", [CALLS]), schedule, 1)
    with pytest.raises(PtxstressError, match="names a module that is not there"):
        force(nine, replace(schedule, second=1), 1)


def test_a_known_variable_is_searched_on_other_modules(runner):
    [race] = locate(runner("9", [NO_CALLS, CALLS])).races
    near, calls = replace(race.schedule, access=1), runner("9", [CALLS])
    again = first_race(calls, near, "unknown-prototype")
    assert (again.state, again.schedule.first, again.schedule.warm_up) == (race.state, 0, (0,))
    assert first_race(calls, near, "crashed") is None
    assert first_race(runner("9", [NO_CALLS]), near, "unknown-prototype") is None


def test_a_spent_budget_is_partial_and_progress_is_reported(runner):
    fourteen, steps = runner("14", [CALLS]), []
    audit = locate(fourteen, seconds=0).audit
    assert (audit.status, audit.reason) == ("partial", "the time ran out")
    fourteen.progress = lambda step, done, total: steps.append((step, done, total))
    total = locate(fourteen).audit.total
    assert steps[-1] == ("forcing thread switches", total - 1, total)
