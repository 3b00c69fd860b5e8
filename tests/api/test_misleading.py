"""Compilers that a simpler judgement would clear, or blame, wrongly."""

import re
from pathlib import Path

import pytest

import ptxstress
from ptxstress import Settings
from ptxstress.reports.phrases import verdict_subject
from ptxstress.worker import time_limit
from tests.support import compilers, misleading, native
from tests.support.cli import CORPUS
from tests.support.cli import ptxstress as command


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNALS", str(tmp_path))

    def run(function, names=("one", "two"), **settings):
        folder = tmp_path / "modules"
        if not folder.exists():
            compilers.write_modules(tmp_path, *names)
        settings = compilers.quick(tmp_path, **{"modes": ("threads",), **settings})
        spec = function if isinstance(function, str) else misleading.spec(function)
        return ptxstress.run(folder, llvm=spec, settings=settings)

    return run


def errors(result):
    return [finding for finding in result.findings if finding.severity == "error"]


def said(result):
    return " ".join((*result.advice, *result.evidence))


@pytest.mark.slow
def test_outputs_with_a_per_process_constant_are_compared_within_the_process(run):
    racy = run(misleading.racy_with_a_stamp)
    assert (racy.verdict, len(errors(racy))) == ("lock-needed", 1)
    assert ptxstress.replay(errors(racy)[0].bundle).exit_code == 1
    healthy = run(misleading.healthy_with_a_stamp)
    assert (healthy.verdict, errors(healthy)) == ("no-race-found", [])
    assert "compared within each" in said(healthy)


@pytest.mark.slow
def test_one_large_module_among_small_ones_gets_its_share(run):
    names = ("large", "one", "two")
    assert run(misleading.racy_in_the_large_module, names).verdict == "lock-needed"
    healthy = run(misleading.healthy_in_the_large_module, names)
    weakest = min(healthy.used, key=lambda module: module.threaded.overlapped)
    assert (healthy.verdict, weakest.threaded.overlapped >= 60) == ("no-race-found", True)
    assert f"{weakest.path}, had {weakest.threaded.overlapped:,}," in said(healthy)


@pytest.mark.slow
def test_a_race_in_first_use_is_found_and_cured_by_a_warm_up(run):
    result = run(misleading.racy_in_first_use)
    assert (result.verdict, result.lock_scope) == ("lock-needed", "first-use")
    assert "compile one module before any thread starts" in result.advice[0]
    healthy = run(misleading.guarded_in_first_use)
    assert (healthy.verdict, healthy.used[0].threaded.processes >= 20) == ("no-race-found", True)


@pytest.mark.parametrize(
    ("function", "status"),
    [(misleading.racy_in_first_use, "found"), (misleading.guarded_in_first_use, "not-found")],
)
@pytest.mark.slow
def test_cold_start_works_for_functions(tmp_path, function, status):
    report = ptxstress.measure_hazards(
        compilers.write_modules(tmp_path, "one"),
        llvm=misleading.spec(function),
        only="cold-start",
        settings=compilers.quick(tmp_path, threads=4),
    )
    assert report.results[0].hazards[0].status == status


@pytest.mark.slow
@pytest.mark.parametrize(
    "function", [misleading.racy_behind_lru_cache, misleading.racy_behind_a_disk_cache]
)
def test_a_cache_is_defeated_in_the_run_and_in_its_replay(run, function):
    result = run(function)
    assert result.verdict == "lock-needed"
    assert ptxstress.replay(errors(result)[0].bundle).exit_code == 1


@pytest.mark.slow
def test_llvm_9_behind_a_cache_needs_a_lock(tmp_path):
    spec = misleading.spec(misleading.llvm_9_behind_lru_cache)
    settings = Settings(out=tmp_path / "out", audit=False, modes="threads")
    result = ptxstress.run(CORPUS / "shader-network-medium.ll", llvm=spec, settings=settings)
    assert result.verdict == "lock-needed"
    assert ptxstress.replay(errors(result)[0].bundle).exit_code == 1


def test_hits_of_a_cache_that_cannot_be_defeated_are_no_evidence(run):
    names = ("one", "two", "three")
    result = run(misleading.racy_behind_a_cache_by_name, names, threads=1, compiles=9)
    assert (result.verdict, "answered by a cache" in said(result)) == ("inconclusive", True)
    raw = run(misleading.cache_on_a_busy_machine, raw=True)
    assert (raw.verdict, "answered by a cache" in said(raw)) == ("inconclusive", True)
    assert [module.threaded.overlapped for module in raw.used] == [0, 0, 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "function", [misleading.healthy_behind_lru_cache, misleading.names_by_hash]
)
def test_a_healthy_function_is_cleared_whatever_it_makes_of_the_comment(run, function):
    assert run(function).verdict == "no-race-found"


SOME_LARGE = ("one", "two", "three", "four", "large")


@pytest.mark.parametrize(
    ("function", "settings"),
    [
        (misleading.caches_only_large_modules, {"raw": True}),
        (misleading.caches_only_the_quickest_module, {"raw": True}),
        (misleading.caches_only_large_modules_by_name, {}),
        pytest.param(
            misleading.caches_only_large_modules,
            {"raw": True, "audit": True},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_cache_of_only_some_modules_is_no_evidence_for_those(run, function, settings):
    result = run(function, SOME_LARGE, **settings)
    assert (result.verdict, "answered by a cache" in said(result)) == ("inconclusive", True)
    unseen = [Path(each.path).stem for each in result.used if not each.threaded.overlapped]
    assert unseen == ["large"]


@pytest.mark.slow
@pytest.mark.parametrize("audit", [False, True])
def test_a_set_up_for_only_some_modules_is_not_taken_for_a_cache(run, audit):
    result = run(misleading.sets_up_for_large_modules, SOME_LARGE, raw=True, audit=audit)
    assert result.verdict == "no-race-found", result.advice


@pytest.mark.parametrize(
    "function", [misleading.guarded_in_first_use, misleading.sets_up_for_its_first_module]
)
def test_slow_set_up_is_not_taken_for_a_cache(run, function):
    assert run(function, ("one", "large"), raw=True).verdict == "no-race-found"


@pytest.mark.parametrize("settings", [{"probes": True}, {}, {"raw": True}])
def test_a_function_that_ignores_its_input_is_never_cleared(run, settings):
    result = run(misleading.ignores_its_input, ("one",), compiles=400, **settings)
    assert (result.verdict, result.exit_code) == ("inconclusive", 3)
    assert "same PTX for different inputs" in result.advice[0]
    assert "--" not in " ".join(result.advice)


def test_native_code_that_holds_the_gil_is_cleared_only_for_python_callers(
    run, tmp_path, monkeypatch
):
    source = (
        "#include <unistd.h>\nint last; int echo(int n) { last = n; usleep(200); return last; }"
    )
    library = native.build(tmp_path / "libecho.so", source)
    (tmp_path / "held.py").write_text(
        "import ctypes, time\nfrom tests.support.compilers import _name, _ptx\n"
        f"echo = ctypes.PyDLL({str(library)!r}).echo\n"
        "def compile(ir):\n    time.sleep(0.0003)\n    return _ptx(_name(ir), echo(len(ir)))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    result = run("held:compile", ("a", "longer"))
    assert result.verdict == "no-race-found"
    assert "only for Python callers" in verdict_subject(result)


def test_safe_threads_are_those_that_were_in_flight(run, monkeypatch):
    monkeypatch.setattr("ptxstress.stress.needs._SPARE_SECONDS", 0.0)
    result = run(compilers.spec(compilers.healthy), threads=1024, compiles=400)
    assert result.safe_threads == result.modes[0].peak <= 80
    assert f"at most {result.safe_threads} were ever at work" in said(result)


@pytest.mark.parametrize(
    "function",
    [
        pytest.param(misleading.one_stray_error, marks=pytest.mark.slow),
        misleading.one_stray_interrupt,
    ],
)
def test_one_stray_failure_is_no_race(run, function):
    result = run(function)
    assert (result.verdict, len(errors(result))) == ("inconclusive", 1)


@pytest.mark.slow
def test_where_only_the_first_compile_differs_the_baseline_is_doubted(run):
    result = run(misleading.differs_at_first, modes=("serial",), compiles=20)
    assert (result.verdict, len(errors(result))) == ("state-leak", 1)
    assert "the baseline may be the faulty one" in said(result)
    assert "use a fresh process" not in said(result)


def test_a_counter_in_names_is_drift(run):
    result = run(misleading.counts_its_names)
    assert (result.verdict, [each.kind for each in result.findings]) == ("no-race-found", ["drift"])


@pytest.mark.slow
def test_other_generated_names_get_a_pattern_and_the_threads_their_answer(run):
    result = run(misleading.hashes_its_repeated_names)
    assert (result.verdict, "--ignore-names" in result.advice[0]) == ("state-leak", True)
    assert "With those names ignored, the verdict is no-race-found" in said(result)
    again = run(misleading.hashes_its_repeated_names, ignore_names=result.suggested_names)
    assert again.verdict == "no-race-found"


def test_a_budget_that_the_baselines_use_up_says_so_and_gives_the_amount(run, monkeypatch):
    monkeypatch.setattr(time_limit, "_GRACE_SECONDS", 600)  # for the baselines on a busy machine
    result = run(compilers.spec(compilers.healthy), time=0.01)
    assert result.verdict == "inconclusive"
    assert re.search(r"used up --time .* pass --time \d+\.", result.advice[0])
    assert "--threads" not in said(result)


@pytest.mark.slow
def test_the_compiles_advised_are_enough(run):
    few = run(compilers.spec(compilers.healthy), compiles=100)
    advised = int(re.search(r"--compiles (\d+)", few.advice[0])[1])
    assert run(compilers.spec(compilers.healthy), compiles=advised).verdict == "no-race-found"


def llvm_run(tmp_path, where, **settings):
    folder = compilers.write_modules(tmp_path, "one")
    settings = compilers.quick(tmp_path, modes=("threads",), threads=4, **settings)
    return ptxstress.run(
        folder, llvm=str(misleading.around_llvm(tmp_path, where)), settings=settings
    )


@pytest.mark.slow
def test_a_race_in_the_optimiser_is_found_with_no_passes_given(tmp_path):
    result = llvm_run(tmp_path, "IN_OPTIMISING", compiles=100)
    assert (result.verdict, result.lock_scope) == ("lock-needed", "emit")
    assert "the example was optimised with default<O2> first" in errors(result)[0].notes
    assert ptxstress.replay(errors(result)[0].bundle).exit_code == 1


@pytest.mark.slow
def test_a_race_in_parsing_needs_a_lock_around_the_whole_compile(tmp_path):
    result = llvm_run(tmp_path, "IN_PARSING", compiles=100)
    assert (result.verdict, result.lock_scope) == ("lock-needed", "compile")
    assert "around the whole compile" in result.advice[0]


@pytest.mark.slow
def test_a_library_that_only_links_llvm_is_not_the_one_cleared(tmp_path):
    result = llvm_run(tmp_path, "NOWHERE")
    assert result.verdict == "no-race-found"
    assert verdict_subject(result).startswith(f"for {Path(result.toolchain.ran).name} at")
    assert "libshade.so was not called" in verdict_subject(result)


@pytest.mark.slow
def test_under_a_limit_on_address_space_it_runs_or_names_the_limit(tmp_path):
    limited = ("bash", "-c", 'ulimit -v 2000000; exec "$@"', "bash")
    arguments = ("run", "--llvm", "14", "--no-audit", "--mode", "threads", "--compiles", "40")
    ran = command(*arguments, "--json", "-", cwd=tmp_path, prefix=limited)
    assert ran.result["modes"][0]["compiles"] == 40
    assert not [finding for finding in ran.result["findings"] if finding["severity"] == "error"]
    ran = command(*arguments[:-1], "8000", "--threads", "400", cwd=tmp_path, prefix=limited)
    assert (ran.code, "ulimit -v 2000000" in ran.text) == (3, True)
