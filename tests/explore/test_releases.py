"""The audit and the forced schedule on stock builds."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from ptxstress.bundles.reader import read
from ptxstress.explore.locate import first_race, force, locate
from ptxstress.model.errors import PtxstressError
from ptxstress.model.module import Module
from ptxstress.model.schedule import Compile

SAMPLE = Path(__file__).parents[1] / "samples" / "indirect-calls.ll"
CORPUS = Path(__file__).parents[2] / "corpus"
CALLS = Module("calls.ll", SAMPLE.read_bytes())
NO_CALLS = Module("empty.ll", b"define void @empty() {\n  ret void\n}\n")
LOWERING = "llvm::NVPTXTargetLowering::"
SLOW = [
    pytest.param(spec, marks=pytest.mark.slow) for spec in ("8", "10", "11", "llvmlite==0.36.0")
]


@pytest.fixture
def one_core():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    yield
    os.sched_setaffinity(0, cores)


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["9", *SLOW])
def test_the_call_counter_is_the_only_racy_variable(runner, spec):
    located = locate(runner(spec, [NO_CALLS, CALLS], validators=()))
    [racy] = [state for state in located.shared_state if state.class_ == "racy"]
    assert racy.symbol == "uniqueCallSite"
    assert racy.accessors == (f"{LOWERING}LowerCall", f"{LOWERING}getPrototype")
    assert located.touched["uniqueCallSite"] == (1,)
    assert located.audit.status == "complete"
    assert located.audit.modules == ("empty.ll", "calls.ll")
    assert (located.traced, located.gap, racy.when) == ({0, 1}, None, "some-compiles")
    [race] = located.races
    assert (race.state, race.lock_scope) == (racy, "emit")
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
        ("22", {"guarded", "lock"}),
        pytest.param("llvmlite", {"lock"}, marks=pytest.mark.slow),
    ],
)
def test_later_releases_have_no_racy_variable(runner, spec, seen):
    built, steps = runner(spec, [CALLS]), {}
    built.progress = lambda step, done, total: steps.update({step: (done, total)})
    located = locate(built, 600)
    assert 0 < steps["forcing schedules"][0] < located.audit.total
    assert located.races == ()
    assert {state.class_ for state in located.shared_state} >= seen
    assert (located.audit.status, located.traced) == ("complete", {0})
    assert [state for state in located.shared_state if state.class_ == "unsynchronised"] == []


@pytest.mark.slow
def test_on_one_core_the_whole_corpus_is_traced_with_no_alarm(runner, one_core):
    files = [path for path in sorted(CORPUS.glob("*.ll")) if "large" not in path.name]
    ways = (None, "default<O2>")
    modules = [Module(path.name, path.read_bytes(), passes=way) for path in files for way in ways]
    built = runner("19", modules, all_used=False)
    located = locate(built)
    assert (located.races, located.unexplained, located.audit.reason) == ((), (), None)
    assert len(located.traced) == len(built.subjects) > 30


@pytest.mark.slow
def test_warnings_go_to_an_unguarded_stream_that_does_the_ptx_no_harm(runner):
    files = sorted(SAMPLE.with_name("warnings").glob("*.ll"))
    modules = [Module(path.name, path.read_bytes(), passes="default<O3>") for path in files]
    located = locate(runner("22", modules), 600)
    [stream] = [state for state in located.shared_state if state.class_ == "unsynchronised"]
    assert stream.symbol == "llvm::errs()::S"
    assert (located.races, located.audit.status, located.traced) == ((), "complete", {0, 1, 2})


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["19", "20"])
def test_a_kernel_that_only_a_reused_address_makes_is_no_failure(runner, spec):
    module = Module("dead.ll", (CORPUS / "dead-kernel.ll").read_bytes(), passes="default<O2>")
    located = locate(runner(spec, [module]))
    assert (located.unexplained, located.audit.reason, located.traced) == ((), None, {0})


@pytest.fixture
def schedule():
    """The one in a released bundle, which must go on failing."""
    return read(SAMPLE.with_name("bundle-v1")).schedule


def test_on_one_core_the_schedule_fails_every_time(runner, schedule, one_core):
    failures = force(runner("9", [CALLS]), schedule, 10)
    assert [seen.kind for seen in failures] == ["unknown-prototype"] * 10


def test_only_the_exact_schedule_fails(runner, schedule):
    nine = runner("9", [CALLS])
    [exact] = schedule.preemptions
    for hit in (exact.hit - 1, 10_000):
        assert force(nine, replace(schedule, preemptions=(replace(exact, hit=hit),)), 1) == [None]
    with pytest.raises(PtxstressError, match="for another build"):
        force(runner("22", [CALLS]), schedule, 1)
    with pytest.raises(PtxstressError, match="names a module that is not there"):
        force(nine, replace(schedule, second=Compile(1)), 1)


@pytest.mark.slow
def test_a_known_variable_is_searched_on_other_modules(runner, schedule):
    near, calls = replace(schedule, preemptions=()), runner("9", [CALLS])
    again = first_race(calls, near, "unknown-prototype")
    assert (again.state.symbol, again.schedule.variable) == ("uniqueCallSite", schedule.variable)
    assert first_race(calls, near, "crashed") is None
    assert first_race(runner("9", [NO_CALLS]), near, "unknown-prototype") is None


def test_a_spent_budget_is_partial_and_says_what_is_needed(runner):
    located = locate(runner("14", [CALLS]), seconds=0)
    assert (located.audit.status, located.audit.reason) == ("partial", "the time ran out")
    assert (located.gap, located.traced) == ("time", frozenset())
    assert located.seconds_needed > 0
