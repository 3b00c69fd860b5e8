"""The audit against ground truth: libraries with one known fault, or with none."""

import re

import pytest

from ptxstress.locate.search import force, locate
from ptxstress.tracing.session import NO_WATCHPOINTS_VARIABLE

HEALTHY = ("libLLVM", "libc.", "libc-", "libstdc++")


def classes(located):
    """The class of each state outside the healthy LLVM, which must raise no alarm itself."""
    llvm = [state for state in located.shared_state if state.library.startswith(HEALTHY)]
    assert {state.class_ for state in llvm} <= {"guarded", "lock", "atomic"}
    return {state.symbol: state.class_ for state in located.shared_state if state not in llvm}


@pytest.mark.parametrize(
    ("fault", "expected", "outcome"),
    [
        ("racy-global", {"current_module": "racy", "emitted": "unsynchronised"}, "invalid"),
        ("narrow-race", {"last_module": "racy"}, "invalid"),
        ("put-back", {"depth": "racy"}, "invalid"),
        ("atomic-twice", {"ticket": "racy"}, "invalid"),
        ("repeated-store", {"table": "racy"}, "invalid"),
        ("split-lock", {"current_module": "racy", "mutex": "lock"}, "invalid"),
        ("two-words", {"owner": "racy", "owners_job": "unsynchronised"}, "invalid"),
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
    assert race.at_fault and expected[race.state.symbol] == "racy"
    assert race.state.accessors == ("faulty_emit",)
    assert race.observation.outcome == outcome
    assert 1 <= race.broken <= race.tried
    assert [seen.outcome for seen in force(runner, race.schedule, 2)] == [outcome] * 2


def test_a_buffer_that_only_memcpy_touches_is_blamed_on_the_callers(faulty):
    located = locate(faulty("scratch-buffer"))
    assert classes(located) == {"scratch": "racy"}
    [race] = located.races
    assert {row.function for row in race.interleaving.accesses} == {"faulty_emit"}
    assert race.schedule.first != race.schedule.second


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
        ("atomic-counter", {"atomic_counter": "atomic"}),
        ("mutex", {"current_module": "guarded", "mutex": "lock"}),
        ("spin-lock", {"current_module": "guarded", "busy": "lock"}),
        ("varying", {"plain_counter": "unsynchronised"}),
    ],
)
def test_harmless_state_raises_no_alarm(faulty, fault, expected):
    located = locate(faulty(fault))
    assert (classes(located), located.races) == (expected, ())
    audit = located.audit
    assert audit.status == "complete" and audit.covered == audit.total > 0
    assert all(located.touched[symbol] == (0, 1) for symbol in expected)


def test_a_hang_is_a_failure(faulty):
    [race] = locate(faulty("hanging-race", timeout=2)).races
    assert race.observation.outcome == "hung"


def test_a_race_on_the_heap_blames_no_global(faulty):
    located = locate(faulty("heap-race"))
    assert classes(located) == {}
    [race] = located.races
    assert not race.at_fault and race.state.class_ == "guarded"


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("leak", r"victim.ll fails \(different\) even with no thread switch"),
        ("remembers-last", r"fails \(unknown-symbol\) even with no thread switch"),
        ("system-call", "a system call writes a global"),
        ("holding-the-gil", "holds Python's own lock"),
        ("unseen-lock", "not seen to wait for a lock"),
        ("own-thread", "from threads of its own"),
    ],
)
def test_what_cannot_be_shown_is_neither_race_nor_guard_nor_complete(faulty, fault, reason):
    located = locate(faulty(fault))
    assert located.races == ()
    assert located.audit.status != "complete"
    assert re.search(reason, located.audit.reason)
    assert not {"racy", "guarded"} & set(classes(located).values())


def test_a_leak_does_not_hide_a_race(faulty):
    [race] = locate(faulty("leak-and-race")).races
    assert (race.state.symbol, race.observation.outcome) == ("current_module", "invalid")


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("put-back", {"depth": "racy"}),
        ("mutex", {"current_module": "guarded", "mutex": "lock"}),
        pytest.param(
            "spin-lock", {"current_module": "guarded", "busy": "lock"}, marks=pytest.mark.slow
        ),
    ],
)
def test_page_protection_stands_in_for_watchpoints(faulty, monkeypatch, fault, expected):
    monkeypatch.setenv(NO_WATCHPOINTS_VARIABLE, "1")
    located = locate(faulty(fault))
    assert (classes(located), located.audit.status) == (expected, "complete")
