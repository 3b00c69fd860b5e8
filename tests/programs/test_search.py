"""`exec` names the race in an unchanged program, however its threads get their jobs."""

import subprocess
import sys
from pathlib import Path

import pytest

import ptxstress
from tests.support.marks import slow_but

HERE = Path(__file__).parent
SLOW = pytest.mark.slow
NATIVE = ["counter", "slices", "async-counter", "async-slices", "queue", "waves"]
NATIVE += ["openmp"]
PYTHON = ["executor", "thread-pool", "slices", "queue"]


def build(path, *flags):
    subprocess.run(
        ["c++", "-std=c++17", "-g", "-pthread", *flags, HERE / "pools.cpp", "-o", path], check=True
    )
    return path


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("pools") / "pools", "-fopenmp")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*command, runs=3):
        settings = ptxstress.Settings(threads=3, validators=("symbols",), out=tmp_path / "out")
        return ptxstress.run_program([*command, "{threads}", "{out}"], runs=runs, settings=settings)

    return run


def line_of(file, text):
    [number] = (
        n for n, line in enumerate((HERE / file).read_text().split("\n"), 1) if text in line
    )
    return f"{HERE / file}:{number}"


def assert_named(result, symbol, line, scope="compile"):
    assert (result.verdict, result.lock_scope) == ("lock-needed", scope), result.advice
    racy = {state.symbol: state for state in result.shared_state if state.class_ == "racy"}
    [state] = (its for name, its in racy.items() if name.endswith(symbol))
    assert line in state.locations
    [finding] = (each for each in result.findings if each.interleaving)
    replayed = ptxstress.replay(finding.bundle, times=5)
    assert (replayed.exit_code, replayed.reproduced, replayed.times) == (1, 5, 5)


def assert_cleared(result):
    assert (result.verdict, result.basis) == ("no-race-found", "traced"), result.advice


@pytest.mark.parametrize("pool", slow_but(["async-counter"], [*NATIVE, "openmp-dynamic"]))
def test_a_native_race_is_named_and_replays_every_time(run, program, pool):
    line = line_of("pools.cpp", "current_job = job")
    assert_named(run(program, pool, "global"), "current_job", line)


@pytest.mark.parametrize("pool", slow_but(["queue"], NATIVE))
def test_a_healthy_native_program_is_cleared_by_the_search(run, program, pool):
    assert_cleared(run(program, pool, "none"))


@pytest.mark.parametrize("pool", slow_but(["executor"], PYTHON))
def test_a_race_in_python_is_named_and_replays_every_time(run, pool):
    result = run(sys.executable, HERE / "pools.py", pool, "global")
    assert_named(result, "current_job", line_of("pools.py", "current_job = job"))


@SLOW
@pytest.mark.parametrize("pool", PYTHON)
def test_a_healthy_python_program_is_cleared_by_the_search(run, pool):
    assert_cleared(run(sys.executable, HERE / "pools.py", pool, "none"))


@SLOW
@pytest.mark.parametrize(
    "front",
    [
        pytest.param(["env", "COLOUR=no"], marks=SLOW, id="env"),
        pytest.param(
            ["sh", "-c", 'mkdir work && "$0" "$1" "$2" "$3" work && mv work/* "$4"'], id="script"
        ),
    ],
)
def test_another_program_may_stand_in_front(run, program, front, tmp_path):
    line = line_of("pools.cpp", "current_job = job")
    assert_named(run(*front, program, "counter", "global"), "current_job", line)
    assert not (tmp_path / "work").exists()


@SLOW
@pytest.mark.parametrize("place", ["global", "heap"])
@pytest.mark.parametrize("jobs", ["05", "50", "24", "52", "45"])
def test_a_race_is_named_whichever_two_jobs_have_it(run, program, place, jobs):
    line = line_of("pools.cpp", "scale = 0")
    assert_named(run(program, "counter", f"{place}+{jobs}"), f"{place}_scale", line)


@SLOW
@pytest.mark.parametrize("fault", ["global+05", "heap+50", "heap+25"])
def test_two_jobs_that_share_a_word_under_a_lock_are_cleared(run, program, fault):
    assert_cleared(run(program, "counter", f"locked-{fault}"))


@SLOW
def test_a_loop_over_a_table_meets_the_job_that_reads_one_late_entry(run, program):
    assert_named(run(program, "counter", "table"), "table", line_of("pools.cpp", "table[n] = 1"))


@SLOW
@pytest.mark.parametrize("fault", ["library", "spill", "left-over"])
def test_a_race_that_needs_a_late_job_is_proved_and_its_cure_cleared(
    run, program, fault, no_cross_check
):
    assert run(program, "counter", fault).verdict == "lock-needed"
    assert_cleared(run(program, "counter", f"mended-{fault}"))


@SLOW
def test_a_lost_signal_is_found_though_any_later_job_would_make_up_for_it(run, program):
    result = run(program, "counter", "lost-signal")
    assert (result.verdict, result.findings[0].kind) == ("lock-needed", "hung")


@SLOW
def test_a_cache_that_starts_empty_is_empty_in_every_run(run, program, tmp_path):
    result = run(program, "counter", "cache")
    [state] = (state for state in result.shared_state if state.class_ == "racy")
    assert (result.verdict, state.memory) == ("lock-needed", "file")
    assert state.symbol.endswith("cache/entry")
    assert not (tmp_path / "cache").exists()


@SLOW
@pytest.mark.parametrize("fault", ["thread-count", "path"])
def test_ptx_that_holds_the_thread_count_or_its_own_path_is_no_race(run, program, fault):
    result = run(program, "counter", fault)
    assert_cleared(result)
    assert [each.kind for each in result.findings] == ["thread-count"] * (fault != "path")


@SLOW
def test_ptx_that_follows_the_order_of_the_jobs_is_a_leak_and_no_race(run, program, tmp_path):
    result = run(program, "slices", "order", runs=None)
    [finding] = result.findings
    assert (result.verdict, finding.kind) == ("state-leak", "state-leak")
    assert "the order of the jobs" in finding.summary
    (rebuilt := tmp_path / "rebuilt").write_bytes(program.read_bytes() + b"\0")
    rebuilt.chmod(0o700)
    replayed = ptxstress.replay(finding.bundle, llvm=str(rebuilt), times=2)
    assert (replayed.exit_code, replayed.reproduced) == (1, 2)


@SLOW
def test_a_static_program_is_stressed_and_told_why_it_is_not_traced(run, tmp_path):
    result = run(build(tmp_path / "static", "-static"), "counter", "none", runs=None)
    assert (result.verdict, result.basis) == ("no-race-found", "stress-only")
    assert "static" in result.audit.reason


@SLOW
def test_a_queue_that_was_not_found_leaves_the_verdict_to_stress(run, program):
    result = run(program, "openmp-dynamic", "none")
    assert (result.verdict, result.basis) == ("inconclusive", "partly-traced")


@SLOW
def test_a_program_of_processes_is_never_cleared_by_a_search_of_threads(run, program):
    result = run(program, "processes", "none", runs=None)
    assert (result.verdict, result.basis) == ("no-race-found", "stress-only")


@SLOW
def test_a_program_that_takes_its_jobs_with_no_lock_is_never_cleared(run, program):
    result = run(program, "plain-counter", "none", runs=None)
    assert result.exit_code in (1, 3)
    assert "take their jobs with no lock or atomic" in result.audit.reason
