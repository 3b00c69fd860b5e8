"""The audit against ground truth: libraries with one known fault, or with none."""

import re
from dataclasses import replace

import pytest

from ptxstress.explore.frontier import Frontier
from ptxstress.explore.locate import force, locate
from ptxstress.model.module import Module
from ptxstress.sensors.native.outcomes import Outcomes
from ptxstress.trials import classifier
from ptxstress.worker.time_limit import TimeIsUp
from tests.support import faults
from tests.support.marks import slow_but

HEALTHY = ("libLLVM", "libc.", "libc-2.", "libstdc++")


def classes(located):
    """The class of each state outside the healthy LLVM, which must raise no alarm itself."""
    llvm = [state for state in located.shared_state if state.library.startswith(HEALTHY)]
    assert {state.class_ for state in llvm} <= {"guarded", "lock", "atomic"}
    return {state.symbol: state.class_ for state in located.shared_state if state not in llvm}


@pytest.mark.parametrize(
    ("fault", "expected", "outcome"),
    [
        ("racy-global", {"current_module": "racy", "emitted": "unsynchronised"}, "invalid"),
        ("heap-race", {"an object reached from current_module": "racy"}, "invalid"),
        ("narrow-race", {"last_module": "racy"}, "invalid"),
        ("put-back", {"depth": "racy"}, "invalid"),
        ("atomic-twice", {"ticket": "racy"}, "invalid"),
        ("repeated-store", {"table": "racy"}, "invalid"),
        ("split-lock", {"current_module": "racy", "mutex": "lock"}, "invalid"),
        ("two-words", {"owner": "racy", "owners_job": "racy"}, "invalid"),
        ("valid-race", {"current_module": "racy"}, "different"),
        ("crashing-race", {"current_job": "racy"}, "crashed"),
    ],
)
def test_an_injected_race_is_named_and_repeats(faulty, fault, expected, outcome):
    runner = faulty(fault)
    located = locate(runner)
    assert classes(located) == expected
    assert located.audit.status == "complete"
    [race] = located.races
    assert expected[race.state.symbol] == "racy"
    assert race.state.accessors == ("faulty_emit",)
    assert (race.observation.outcome, race.lock_scope) == (outcome, "emit")
    assert all(f"{fault}.c:" in place for place in race.state.locations) and race.state.locations
    if outcome == "crashed":
        assert race.observation.backtraces[0][0].function == "faulty_emit"
    assert [seen.outcome for seen in force(runner, race.schedule, 2)] == [outcome] * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "tunables",
    [
        "",
        "glibc.cpu.x86_rep_movsb_threshold=1:glibc.cpu.hwcaps=-AVX512VL,-AVX_Fast_Unaligned_Load",
        pytest.param("glibc.cpu.hwcaps=-ERMS,-AVX512F,-AVX512VL", marks=pytest.mark.slow),
        "glibc.cpu.hwcaps=Prefer_ERMS",
    ],
)
def test_a_buffer_that_only_memcpy_touches_is_blamed_on_the_callers(faulty, monkeypatch, tunables):
    """Whichever copy the processor selects: the fault writes the buffer, and LLVM reads it."""
    monkeypatch.setenv("GLIBC_TUNABLES", tunables)
    located = locate(faulty("scratch-buffer"))
    assert classes(located) == {"scratch": "racy"}
    [race] = located.races
    reader = "LLVMCreateMemoryBufferWithMemoryRangeCopy"
    assert (race.state.writers, race.state.accessors) == (("faulty_emit",), ("faulty_emit", reader))
    rows = {(row.action, row.function) for row in race.interleaving.accesses}
    assert {("writes", "faulty_emit")} <= rows <= {("writes", "faulty_emit"), ("reads", reader)}
    assert race.schedule.first.module != race.schedule.second.module


def test_state_in_a_second_library_is_found(faulty):
    [race] = locate(faulty("second-library")).races
    assert (race.state.symbol, race.state.library) == ("remembered", "libmemo.so")
    rows = [(row.thread, row.action, row.function) for row in race.interleaving.accesses]
    assert rows == [
        ("A", "writes", "remember"),
        ("B", "writes", "remember"),
        ("A", "reads", "recall"),
    ]
    assert [row.value for row in race.interleaving.accesses] == [None] * 3  # they are pointers


def test_a_stripped_and_renamed_library_gets_the_same_verdict(faulty):
    located = locate(faulty("stripped"))
    assert sorted(classes(located).values()) == ["racy", "unsynchronised"]
    [race] = located.races
    assert race.state.library == "plugin.bin"
    assert re.fullmatch(r"\.bss\+0x[0-9a-f]+", race.state.symbol)
    assert race.state.accessors
    assert all(re.fullmatch(r"\.text\+0x[0-9a-f]+", name) for name in race.state.accessors)


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("plain-counter", {"plain_counter": "unsynchronised"}),
        (
            "atomic-counter",
            {"atomic_counter": "atomic", "ready": "atomic", "set_up_once": "guarded"},
        ),
        ("mutex", {"current_module": "guarded", "mutex": "lock"}),
        ("spin-lock", {"current_module": "guarded", "busy": "lock"}),
        ("unseen-lock", {"current_module": "guarded", "an object reached from busy": "lock"}),
    ],
)
def test_harmless_state_raises_no_alarm(faulty, fault, expected):
    located = locate(faulty(fault))
    assert (classes(located), located.races) == (expected, ())
    audit = located.audit
    assert audit.status == "complete" and audit.covered == audit.total
    assert located.touched[next(iter(expected))] == (0, 1) and located.traced == {0, 1}


def test_a_hang_is_a_failure(faulty):
    [race] = locate(faulty("hanging-race", timeout=2)).races
    assert race.observation.outcome == "hung"


def among_many(count):
    """Modules of which only the last, which is the largest, has ``rare`` in a name."""
    names = [*(f"f{n}" for n in range(count - 1)), "the_rare_one"]
    return [Module(f"{n}.ll", f"define void @{n}() {{\n  ret void\n}}\n".encode()) for n in names]


def twinned(faulty, name):
    return faulty(name, modules=among_many(30 if name == "rare-path" else 3))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "when", "lock_scope"),
    [
        ("heap-object", "every-compile", "emit"),
        ("lazy-set-up", "first-use", "first-use"),
        ("module-cache", "first-use", "emit"),
        ("rare-path", "some-compiles", "emit"),
        ("c-library", "every-compile", "emit"),
        ("published-object", "every-compile", "emit"),
        pytest.param("cached-machine", "every-compile", "emit", marks=pytest.mark.slow),
    ],
)
def test_a_race_outside_the_warm_globals_is_named_and_replays(faulty, fault, when, lock_scope):
    runner = twinned(faulty, fault)
    [race] = locate(runner).races
    state, name = race.state, faults.TWINNED[fault]
    assert state.symbol == name or (name is None and state.library.startswith("libc"))
    assert (state.when, race.lock_scope) == (when, lock_scope)
    assert state.writers and state.locations
    assert {row.thread for row in race.interleaving.accesses} == {"A", "B"}
    if state.memory == "heap":
        assert state.symbol == f"an object reached from {state.reached_from}"
    # Another worker has other addresses.
    assert all(seen and seen.failed for seen in force(runner, race.schedule, 2))


@pytest.mark.parametrize("fault", slow_but({*faults.TWINNED} - {"cached-machine"}, faults.TWINNED))
def test_a_locked_twin_is_clean(faulty, fault):
    runner = twinned(faulty, f"{fault}-locked")
    located = locate(runner)
    assert (located.races, located.unexplained, located.audit.status) == ((), (), "complete")
    assert len(located.traced) == len(runner.subjects)
    guards = {state.guard for state in located.shared_state if state.class_ == "guarded"}
    assert classes(located)["mutex"] == "lock"
    assert "mutex" in guards or fault == "published-object"  # which is freed with no lock


@pytest.mark.parametrize(
    ("fault", "symbol", "lock_scope"),
    [
        ("double-checked", "is_ready", "first-use"),
        ("published-frame", "an object reached from listeners", "emit"),
        ("race-in-parsing", "parsing_context", "compile"),
        ("cleared-by-disposal", "current_module", "compile"),
        ("cleared-by-a-rare-parse", "current_module", "compile"),
        ("borrowed-by-a-busy-parse", "emitters_scratch", "compile"),
        ("read-by-disposal", "current_module", "emit"),
        ("rare-reader", "compiles", "emit"),
    ],
)
def test_the_cure_is_the_least_that_works(faulty, fault, symbol, lock_scope):
    [race] = locate(faulty(fault, modules=among_many(4))).races
    assert (race.state.symbol, race.lock_scope) == (symbol, lock_scope)


def test_a_warm_race_under_the_narrow_lock_rules_out_a_warm_up_too(faulty):
    [race] = locate(faulty("borrowed-by-a-busy-parse")).races
    assert race.suspect.cures == {"first-use": False, "emit": False, "compile": True}


def test_the_search_under_the_narrow_lock_is_cross_checked(faulty, monkeypatch):
    """With every second preemption left out as a repeat, only the cross-check can refute it."""
    real = Frontier._takes_a_goal
    monkeypatch.setattr(
        Frontier,
        "_takes_a_goal",
        lambda its, parent, cut, *more: not cut.depth and real(its, parent, cut, *more),
    )
    monkeypatch.setattr("ptxstress.explore.spare.SAMPLE_SECONDS", 60)
    [race] = locate(faulty("borrowed-by-a-busy-parse")).races
    assert race.lock_scope == "compile"


@pytest.mark.parametrize(
    ("fault", "others"), [("set-up-threads", ()), ("system-call", ()), ("unprotects", ("atomic",))]
)
def test_writes_that_are_hard_to_see_are_seen(faulty, fault, others):
    located = locate(faulty(fault))
    assert (located.audit.status, located.races) == ("complete", ())
    assert set(classes(located).values()) == {"unsynchronised", *others}


def test_a_race_on_a_thread_that_the_compile_starts_is_named(faulty):
    [race] = locate(faulty("own-thread")).races
    assert (race.state.symbol, race.state.writers) == ("current_module", ("work",))


def test_a_stray_failure_in_one_schedule_is_no_race(faulty, monkeypatch):
    real, spoilt = Outcomes.of_phases, []

    def fail_once(*arguments, **how):
        run = real(*arguments, **how)
        if run.preemptions and not spoilt:
            spoilt.append(classifier.of_refusal(0, "OSError: a stray"))
            return replace(run, failures=tuple(spoilt))
        return run

    monkeypatch.setattr(Outcomes, "of_phases", fail_once)
    located = locate(faulty("plain-counter"))
    assert (located.races, located.unexplained) == ((), tuple(spoilt))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("leak", r"victim.ll fails \(different\) even with no thread switch"),
        ("remembers-last", r"fails \(unknown-symbol\) even with no thread switch"),
        ("varying", "varies by itself"),
        ("fails-traced", "under the tracer"),
    ],
)
def test_what_cannot_be_shown_is_neither_a_race_nor_complete(faulty, fault, reason):
    located = locate(faulty(fault))
    assert located.races == ()
    assert (located.audit.status != "complete", located.gap) == (True, "compiler")
    assert 1 not in located.traced
    assert re.search(reason, located.audit.reason)
    assert "racy" not in classes(located).values()


def test_a_failure_in_the_survey_is_kept_when_the_time_runs_out(faulty, monkeypatch):
    def run_out(survey):
        raise TimeIsUp

    monkeypatch.setattr("ptxstress.explore.late.pairs", run_out)
    located = locate(faulty("fails-traced"))
    assert (located.gap, bool(located.unexplained)) == ("time", True)


@pytest.mark.slow
def test_a_leak_does_not_hide_a_race(faulty):
    [race] = locate(faulty("leak-and-race")).races
    assert (race.state.symbol, race.observation.outcome) == ("current_module", "invalid")


def test_translated_code_keeps_flags_registers_and_odd_returns(faulty):
    located = locate(faulty("unusual-code"))
    assert (located.audit.status, located.traced, located.races) == ("complete", {0, 1}, ())
