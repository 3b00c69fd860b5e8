"""The search on compilers that share files."""

from pathlib import Path

import pytest

import ptxstress
from benchmarks.faultgen import Ptxstress, case, score
from ptxstress.sensors.native.heap_effects import HeapEffects
from tests.support import crashes, file_toys
from tests.support.cli import ROOT

SLOW = pytest.mark.slow


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT)
    (jobs := tmp_path / "jobs").mkdir()
    for number in "12":
        (jobs / number).write_text(number)
    return jobs


@pytest.fixture
def examine(jobs, tmp_path):
    def examine(name, command=ptxstress.find_shared_state, **options):
        options = {"raw": True, "out": tmp_path / "out", "validators": ("symbols",), **options}
        settings = ptxstress.Settings(**options)
        return command(jobs, llvm=f"{file_toys.__name__}:{name}", settings=settings)

    return examine


def racy(result):
    return [state for state in result.shared_state if state.class_ == "racy"]


def fill_the_cache(name):
    for job in (b"1", b"2"):
        getattr(file_toys, name)(job)
    return {path: path.read_bytes() for path in file_toys.CACHE.iterdir()}


@pytest.mark.parametrize(
    ("name", "scope", "ending"),
    [
        ("entry_in_place", "machine", ".ptx"),
        pytest.param("scratch_of_a_child", "machine", "cache/staged.ptx", marks=SLOW),
        pytest.param("scratch_under_a_mutex", "machine", "cache/staged.ptx", marks=SLOW),
        pytest.param("entry_repaired_in_place", "machine", ".ptx", marks=SLOW),
        pytest.param("scratch_of_each_process", "compile", ".ptx", marks=SLOW),
        pytest.param("scratch_under_lockf", "compile", "cache/staged.ptx", marks=SLOW),
        pytest.param("lock_removed_too_early", "machine", "", marks=SLOW),
        pytest.param("lock_removed_after_use", "machine", "", marks=SLOW),
        pytest.param("locks_in_two_orders", "machine", "", marks=SLOW),
        pytest.param("folder_made_if_missing", "machine", "cache", marks=SLOW),
        pytest.param("newest_in_the_listing", "machine", "", marks=SLOW),
        pytest.param("link_to_the_latest", "machine", "cache/latest", marks=SLOW),
        pytest.param("empty_folders_swept", "machine", "", marks=SLOW),
        pytest.param("temporary_files_swept_late", "machine", "", marks=SLOW),
        pytest.param("mode_set_after_the_rename", "machine", ".ptx", marks=SLOW),
        pytest.param("mode_of_an_open_file_set_after_the_rename", "machine", ".ptx", marks=SLOW),
        pytest.param("offset_taken_before_an_append", "machine", "cache/pack", marks=SLOW),
        pytest.param("linked_before_the_flush", "machine", ".ptx", marks=SLOW),
        pytest.param("default_if_the_range_is_locked", "machine", "cache/lock", marks=SLOW),
        pytest.param("root_renamed_away", "machine", "cache/v1", marks=SLOW),
        pytest.param("header_replaced_by_its_like", "machine", "cache/header", marks=SLOW),
        pytest.param("bytecode_folder_made_if_missing", "machine", "__pycache__", marks=SLOW),
        pytest.param("installed_prelude_built_once", "machine", "prelude", marks=SLOW),
    ],
)
def test_a_race_on_a_file_is_named_with_its_scope_and_replays_every_time(
    examine, tmp_path, monkeypatch, name, scope, ending
):
    (folder := tmp_path.resolve() / "build-2024").mkdir()  # the number must not pass for a key
    monkeypatch.chdir(folder)
    result = examine(name)
    assert (result.verdict, result.lock_scope) == ("lock-needed", scope), result.advice
    state, finding = racy(result)[0], result.findings[0]
    assert state.memory == "file"
    assert state.symbol.startswith(f"{folder}/cache") and state.symbol.endswith(ending)
    assert any(line.startswith(f"{file_toys.__file__}:") for line in state.locations)
    assert {row.thread for row in finding.interleaving.accesses} == {"A", "B"}
    assert (
        finding.interleaving.in_processes
        == ("rename it" in result.advice[0])
        == (scope == "machine")
    )
    replayed = ptxstress.replay(finding.bundle, times=4)
    assert (replayed.reproduced, [each.method for each in replayed.attempts]) == (4, ["schedule"])
    assert not file_toys.CACHE.exists()


@SLOW
def test_a_newcomer_is_not_only_a_module_that_the_cache_has(examine, jobs):
    (jobs / "3").write_text("3")
    result = examine("lock_removed_after_a_look_in_the_cache")
    assert (result.verdict, result.lock_scope) == ("lock-needed", "machine")
    assert ptxstress.replay(result.findings[0].bundle, times=3).reproduced == 3


@pytest.mark.parametrize(
    "name",
    [
        "entry_renamed",
        pytest.param("scratch_of_each_process_under_a_mutex", marks=SLOW),
        pytest.param("scratch_under_flock", marks=SLOW),
        pytest.param("lock_removed_after_use_and_checked", marks=SLOW),
        pytest.param("scratch_under_a_lock_file", marks=SLOW),
        pytest.param("scratch_of_each_child", marks=SLOW),
        pytest.param("folder_renamed_into_place", marks=SLOW),
        pytest.param("lock_with_patient_retries", marks=SLOW),
        pytest.param("patient_retries_against_many_writes", marks=SLOW),
        pytest.param("mode_set_before_the_rename", marks=SLOW),
        pytest.param("linked_after_the_flush", marks=SLOW),
        pytest.param("waiting_for_the_range", marks=SLOW),
        pytest.param("temporary_files_swept_late_under_flock", marks=SLOW),
    ],
)
def test_a_cure_is_cleared_by_a_complete_search(examine, name):
    result = examine(name)
    assert (result.verdict, result.basis, result.findings) == ("no-race-found", "traced", ()), (
        result.advice
    )
    assert result.audit.covered > 0


@SLOW
def test_calls_with_six_arguments_work_under_tracing(examine):
    result = examine("calls_with_six_arguments")
    assert (result.audit.status, result.audit.reason, result.findings) == ("complete", None, ())


@SLOW
def test_both_sides_operations_are_shown_with_their_lines(examine):
    rows = examine("entry_in_place").findings[0].interleaving.accesses
    lines = Path(file_toys.__file__).read_text().splitlines()
    shown = {
        (row.thread, row.action, lines[int(row.location.rpartition(":")[2]) - 1].strip())
        for row in rows
    }
    assert ("A", "truncates it", "path.write_text(_ptx(job))") in shown
    assert ("B", "finds it empty", "return path.read_text()") in shown


@pytest.mark.slow
def test_a_full_cache_is_hidden_and_left_as_it_was(examine):
    before = fill_the_cache("racy_behind_pickles")
    result = examine("racy_behind_pickles")
    assert [state.symbol for state in racy(result)] == [f"{file_toys.__name__}._current"]
    assert f"The cache in {file_toys.CACHE.resolve()} was full" in " ".join(result.evidence)
    assert {path: path.read_bytes() for path in file_toys.CACHE.iterdir()} == before


@SLOW
def test_a_cache_that_cannot_be_hidden_safely_is_named_with_the_option_to_pass(examine):
    for path in fill_the_cache("entry_renamed"):
        path.write_text(path.read_text().replace("add.s32", "sub.s32"))  # it is stale
    result = examine("entry_renamed")
    assert result.verdict == "inconclusive"
    assert f"pass --cache-dir {file_toys.CACHE.resolve()}." in result.advice[0]
    assert examine("entry_renamed", cache_dirs=file_toys.CACHE).verdict == "no-race-found"


@SLOW
def test_files_that_were_built_earlier_are_no_evidence(examine):
    fill_the_cache("entry_renamed")
    assert examine("reads_what_was_built").verdict == "inconclusive"


@SLOW
def test_stress_alone_shows_that_processes_break_one_another(examine):
    result = examine("scratch_under_a_mutex", ptxstress.run, audit=False, processes=4)
    assert (result.verdict, result.lock_scope, result.recommendation) == (
        "lock-needed",
        "machine",
        None,
    )


@SLOW
def test_processes_are_not_recommended_unless_they_were_tried_on_the_files(examine):
    untried = examine("scratch_of_each_process", ptxstress.run, audit=False)
    assert "processes are not recommended" in " ".join(untried.advice)
    assert "use processes" not in " ".join(untried.advice)
    assert "use processes" in examine("scratch_of_each_process", ptxstress.run).advice[0]


@SLOW
def test_where_ptrace_is_denied_a_compiler_that_writes_files_is_not_cleared(jobs, tmp_path):
    settings = ptxstress.Settings(raw=True, out=tmp_path / "out", validators=("symbols",))
    how = {"llvm": f"{file_toys.__name__}:entry_in_place", "settings": settings}
    result = crashes.in_new_process(crashes.deny_ptrace, ptxstress.find_shared_state, jobs, **how)
    assert (result.verdict, "no private view" in result.advice[0]) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("name", "status"),
    [
        pytest.param("pool_of_the_first_process", "found", marks=SLOW),
        ("pool_of_each_process", "not-found"),
    ],
)
def test_a_fork_after_use_is_tried(jobs, tmp_path, name, status):
    settings = ptxstress.Settings(raw=True, out=tmp_path / "out", validators=("symbols",))
    spec = f"{file_toys.__name__}:{name}"
    report = ptxstress.measure_hazards(jobs, llvm=spec, only="fork-after-use", settings=settings)
    assert [row.status for row in report.results[0].hazards] == [status]


@SLOW
@pytest.mark.parametrize("name", ["pool_of_the_first_process", "pool_of_each_process"])
def test_a_default_run_warns_of_a_pool_that_a_fork_would_lack(examine, name):
    result = examine(name, ptxstress.run)
    kinds = [finding.kind for finding in result.findings]
    assert (result.exit_code, kinds) == (0, ["fork-after-use"] * ("first" in name))


@SLOW
@pytest.mark.parametrize("seed", range(1, 6))
def test_generated_compilers_with_files(tmp_path, seed):
    scored = score(case("files", seed), tmp_path, Ptxstress("locate"))
    assert scored.answer == ("named" if scored.case.is_racy else "cleared")


@SLOW
def test_hits_of_a_cache_on_disk_do_not_make_stress_give_up(examine, tmp_path, monkeypatch):
    """A real folder is unwatched, so stress must meet its minimums, however long that seems."""
    monkeypatch.setattr("ptxstress.stress.needs._SECONDS", 0.001)
    monkeypatch.setattr("ptxstress.stress.needs._COMPILES_AN_OVERLAP", 1)
    (real := tmp_path / "real").mkdir()
    result = examine("slow_entry_renamed", ptxstress.run, real_dirs=real)
    assert "A cache on disk answers repeats" in " ".join(result.evidence), result.advice
    assert (result.verdict, result.basis) == ("no-race-found", "partly-traced")


def test_the_process_that_was_not_preempted_gets_no_second_baseline(jobs, examine, monkeypatch):
    """An output with other kernels is only put down to the allocator if neither was preempted."""
    for job in [*jobs.iterdir()]:
        job.with_suffix(".ll").write_text(f"define void @k{job.name}() {{\n  ret void\n}}\n")
        job.unlink()
    real, excused = HeapEffects.explain, []

    def explain(*arguments):
        excused.append(real(*arguments))
        return excused[-1]

    monkeypatch.setattr(HeapEffects, "explain", explain)
    result = examine("kernel_in_place", raw=False)
    assert set(excused) == {False}
    assert (result.verdict, result.lock_scope) == ("lock-needed", "machine"), result.advice


def test_read_locks_on_a_file_do_not_conflict(examine):
    result = examine("reading_under_a_shared_range")
    assert (result.basis, result.shared_state) == ("traced", ())
