"""Verdicts on compile functions whose faults are known."""

import errno
from pathlib import Path

import pytest

import ptxstress
from tests.support import compilers

slow = pytest.mark.slow


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNALS", str(tmp_path))

    def run(function, names=("one", "two", "three"), **settings):
        folder = compilers.write_modules(tmp_path, *names)
        settings = compilers.quick(tmp_path, **settings)
        return ptxstress.run(folder, llvm=compilers.spec(function), settings=settings)

    return run


def modes(result):
    return {mode.mode: mode for mode in result.modes}


def kinds(result):
    return [finding.kind for finding in result.findings]


def test_a_healthy_function_is_cleared_with_its_evidence(run):
    result = run(compilers.healthy)
    assert (result.verdict, result.safe_threads, result.exit_code) == ("no-race-found", 8, 0)
    assert result.findings == ()
    assert list(modes(result)) == ["serial", "threads", "locked", "processes"]
    assert [name for name, mode in modes(result).items() if mode.overlapped] == ["threads"]
    assert "95% confidence" in result.evidence[0]
    assert (result.basis, result.lock_scope, modes(result)["threads"].peak) == (
        "stress-only",
        None,
        8,
    )
    assert modes(result)["locked"].speedup_interval[1] <= 1


def test_a_race_needs_a_lock(run):
    result = run(compilers.racy)
    assert (result.verdict, result.safe_threads, result.exit_code) == ("lock-needed", 1, 1)
    assert [name for name, mode in modes(result).items() if mode.failures] == ["threads"]
    [finding] = result.findings
    assert (finding.kind, finding.count) == ("different", modes(result)["threads"].failures)
    assert finding.hunks
    assert (Path(finding.bundle) / "bundle.json").is_file()
    assert result.lock_scope == "compile"
    assert "Hold one mutex around each call" in result.advice[0]


@slow
def test_the_same_race_behind_a_lock_is_no_error(run):
    result = run(compilers.racy_behind_a_lock)
    assert (result.verdict, result.findings) == ("no-race-found", ())


@slow
def test_controls_run_even_if_the_modes_left_them_out(run):
    result = run(compilers.racy, modes=("threads",), compiles=200)
    assert result.verdict == "lock-needed"
    assert list(modes(result)) == ["serial", "threads", "locked"]
    assert modes(result)["threads"].compiles == 200


def test_a_function_that_holds_the_gil_is_said_not_to_run_in_parallel(run):
    result = run(compilers.holds_the_gil, modes=("threads",), compiles=400)
    assert result.findings == ()
    assert any("The GIL" in sentence for sentence in result.advice)


@slow
def test_an_exception_is_the_outcome_rejected_with_its_message(run):
    result = run(compilers.raises_in_company, compiles=200)
    assert (result.verdict, kinds(result)) == ("lock-needed", ["rejected"])
    assert "RuntimeError: table changed <during> iteration" in result.findings[0].notes


@slow
def test_a_crash_counts_once_and_the_run_goes_on(run):
    result = run(compilers.crashes_in_company, compiles=40, modes=("threads",))
    threads = modes(result)["threads"]
    assert threads.compiles == 40
    assert 2 <= threads.outcomes["crashed"] < 40
    assert (result.verdict, kinds(result)) == ("lock-needed", ["crashed"])
    assert "crashed with SIGSEGV: heap is corrupt" in result.findings[0].notes


@slow
def test_a_hang_is_an_outcome_and_one_alone_is_no_race(run):
    result = run(compilers.hangs_in_company, compiles=40, modes=("threads",), timeout=2)
    assert modes(result)["threads"].outcomes["hung"] == 1
    assert (result.verdict, kinds(result)) == ("inconclusive", ["hung"])


@slow
def test_waiting_for_a_lock_is_no_hang(run):
    result = run(
        compilers.slow_behind_a_lock, compiles=32, threads=32, modes=("locked",), timeout=2
    )
    assert modes(result)["locked"].outcomes["identical"] == 32


def test_a_leak_is_named_with_its_sequence(run):
    result = run(compilers.leaky, ("one", "poison", "two", "victim"), compiles=100)
    assert (result.verdict, result.safe_threads, result.exit_code) == ("state-leak", None, 1)
    [finding] = result.findings
    folder = Path(finding.module).parent
    assert finding.summary == (
        f"compiling {folder}/poison.ll and then {folder}/victim.ll changes {folder}/victim.ll; "
        "a lock will not help"
    )
    assert (result.lock_helps, result.recommendation) == (False, None)
    assert [path.name for path in Path(finding.bundle).parent.glob("[!.]*")] == ["state-leak"]


@slow
def test_a_leak_that_takes_two_modules_is_shrunk_to_those(run):
    names = ("one", "poison", "venom", "victim")
    result = run(compilers.leaks_after_two, names, compiles=40, modes=("serial",))
    summary = result.findings[0].summary
    assert result.verdict == "state-leak"
    assert [summary.count(f"/{name}.ll") for name in names] == [0, 1, 1, 2]


@slow
def test_a_leak_that_sets_in_late_does_not_pass_for_a_race(run, monkeypatch):
    monkeypatch.setattr("ptxstress.stress.history._SECONDS", 1.0)
    result = run(compilers.leaks_late)
    assert (result.verdict, kinds(result)) == ("state-leak", ["state-leak"])


@slow
def test_a_leak_and_a_race_are_both_listed(run):
    result = run(compilers.leaky_and_racy, ("poison", "victim", "racer"))
    assert (result.verdict, kinds(result)) == ("state-leak", ["state-leak", "different"])
    assert [[Path(path).stem for path in f.modules] for f in result.findings] == [
        ["victim"],
        ["racer"],
    ]


@pytest.mark.parametrize(
    ("function", "verdict"),
    [
        (compilers.nondeterministic, "inconclusive"),
        pytest.param(compilers.seldom_nondeterministic, "inconclusive", marks=slow),
        pytest.param(compilers.varies_by_process, "no-race-found", marks=slow),
    ],
)
def test_a_compiler_that_varies_by_itself_is_neither_race_nor_leak(run, function, verdict):
    result = run(function, ("one", "victim"), fail_on=("nondeterministic",))
    assert (result.verdict, kinds(result)) == (verdict, ["nondeterministic"])
    assert (result.findings[0].severity, result.exit_code) == ("warning", 1)


@slow
def test_a_failure_that_a_lock_does_not_cure_is_inconclusive(run):
    result = run(compilers.belongs_to_one_thread, compiles=200)
    assert (result.verdict, result.lock_helps, result.exit_code) == ("inconclusive", False, 3)
    assert "even under a lock" in result.advice[0]


def test_a_worker_killed_from_outside_is_neither_safe_nor_a_race(run):
    result = run(compilers.killed_in_company)
    assert (result.verdict, kinds(result)) == ("inconclusive", ["killed"])


def test_a_baseline_killed_from_outside_is_tried_again(run):
    result = run(compilers.killed_at_first, compiles=10, modes=("serial",))
    assert (len(result.used), result.excluded) == (3, ())


@pytest.mark.slow
def test_a_worker_that_eats_memory_is_stopped(run, monkeypatch):
    monkeypatch.setenv("PTXSTRESS_WORKER_MEMORY_MB", "200")
    result = run(compilers.eats_memory_in_company, compiles=400, timeout=600)
    assert (result.verdict, kinds(result)) == ("inconclusive", ["out-of-memory"])
    assert "was stopped for using over 200 MiB of memory" in result.findings[0].notes


def test_modules_that_fail_alone_are_excluded_and_the_rest_run(run):
    reasons = {
        "crash": "crashed with SIGABRT",
        "exit": "crashed with exit status 0",
        "flood": "printing over 64 MiB",
        "garbage": "its PTX is invalid",
        "nothing": "returned NoneType",
        "quits": "SystemExit: giving up",
        "raises": "ValueError: no such intrinsic",
    }
    result = run(compilers.obeys_the_name, ("fine", *reasons))
    assert (result.verdict, result.findings) == ("no-race-found", ())
    excluded = {Path(module.path).stem: module.reason for module in result.excluded}
    assert excluded.keys() == reasons.keys()
    for name, reason in reasons.items():
        assert reason in excluded[name]


def test_with_no_usable_module_there_is_no_verdict(run):
    result = run(compilers.obeys_the_name, ("hang",), timeout=0.5)
    assert (result.verdict, result.exit_code) == (None, 2)
    assert "hang.ll: compiled alone, it hung" in result.error


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"threads": 1, "compiles": 50}, "No two compiles overlapped"),
        ({"modes": ("locked",), "compiles": 50}, "No two compiles overlapped"),
        ({"modes": ("threads",), "compiles": 200}, "a verdict takes 300"),
    ],
)
def test_too_little_overlap_is_inconclusive(run, settings, advice):
    result = run(compilers.healthy, **settings)
    assert (result.verdict, result.safe_threads) == ("inconclusive", None)
    assert advice in result.advice[0]


def test_probes_that_yield_no_indirect_call_prove_nothing(run):
    result = run(compilers.healthy, probes=True, modes=("threads",))
    assert result.verdict == "inconclusive"
    assert "No baseline holds an indirect call" in result.advice[0]


@slow
def test_a_sweep_with_one_race_is_safe_at_no_level(run):
    result = run(compilers.racy, threads=(2, 8), compiles=100)
    assert [mode.workers for mode in result.modes if mode.mode == "threads"] == [2, 8]
    assert (result.verdict, result.safe_threads) == ("lock-needed", 1)


def test_a_function_cannot_honour_compile_settings(run):
    assert "--cpu cannot be honoured" in run(compilers.healthy, cpu="sm_80").error


def test_an_unwritable_out_folder_is_an_error_before_the_work(run, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ptxstress.UsageError, match="file is not a folder"):
        run(compilers.racy, out=str(tmp_path / "file" / "out"))


@pytest.mark.slow
def test_a_disk_that_fills_during_the_run_costs_only_the_bundles(run, monkeypatch):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("ptxstress.bundles.store.BundleStore._write", fail)
    result = run(compilers.racy, compiles=100, modes=("threads",))
    assert (result.verdict, result.findings[0].bundle) == ("lock-needed", None)
    assert any("could not be written" in sentence for sentence in result.advice)
