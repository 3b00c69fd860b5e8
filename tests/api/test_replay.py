import shutil
from dataclasses import replace

import pytest

import ptxstress
from ptxstress import replay
from ptxstress.api import reopen
from ptxstress.bundles.reader import read
from ptxstress.explore.located import Located
from ptxstress.explore.search import Search
from ptxstress.model.shared_state import Audit
from ptxstress.model.trial import Step, sequence
from ptxstress.sensors.errors import OutOfTime
from ptxstress.sensors.native import session
from ptxstress.trials import classifier
from ptxstress.trials.preflight import preflight
from tests.support import bundles, compilers, faults
from tests.support.bundles import V1, indirect_calls, make, save, threads
from tests.support.cli import ROOT
from tests.support.cli import ptxstress as command
from tests.support.compilers import spec

LEAK = replace(sequence([Step(1, "prepare"), Step(0)], 5), respawn=1)


@pytest.fixture(autouse=True)
def signals(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNALS", str(tmp_path))


@pytest.fixture
def no_tracing(monkeypatch):
    monkeypatch.setattr(session.platform, "machine", lambda: "aarch64")


def methods(result):
    return [attempt.method for attempt in result.attempts]


def test_a_schedule_in_a_published_object_is_stored_and_forced(tmp_path):
    library = faults.build("published-frame", tmp_path, None)
    settings = ptxstress.Settings(probes=False, out=tmp_path / "out")
    modules = compilers.write_modules(tmp_path, "one", "two")
    [finding] = ptxstress.find_shared_state(modules, llvm=library, settings=settings).findings
    assert read(finding.bundle).schedule.published
    result = replay(finding.bundle, times=3)
    assert (result.reproduced, methods(result)) == (3, ["schedule"])


def test_a_failure_under_the_tracer_keeps_a_build_from_being_cleared(monkeypatch):
    stray = classifier.of_refusal(0, "OSError: a stray")
    located = Located(Audit("complete", 1, 1), unexplained=(stray,))
    monkeypatch.setattr(reopen, "search", lambda runner, kind: (located, None))
    result = replay(V1, llvm="22", times=5)
    assert result.exit_code == 3
    assert result.findings[0].summary.endswith("while tracing")


@pytest.mark.slow
def test_a_fixed_llvm_is_searched_and_stressed():
    result = replay(V1, llvm="22", times=50)
    assert (result.exit_code, result.reproduced, result.times) == (0, 0, 50)
    assert methods(result) == ["search", "stress"]
    assert not result.same_build


@pytest.mark.slow
def test_another_faulty_build_is_searched_and_then_forced():
    result = replay(V1, llvm="llvmlite==0.36.0", times=5)
    assert (result.exit_code, result.reproduced, result.times) == (1, 5, 5)
    assert methods(result) == ["search", "schedule"]
    assert "uniqueCallSite" in result.findings[0].cause


@pytest.mark.slow
def test_a_build_with_another_race_is_no_fix(tmp_path):
    result = replay(V1, llvm=str(faults.build("racy-global", tmp_path)), times=1)
    assert (result.exit_code, result.reproduced) == (3, 0)
    assert "fails in another way" in result.doubts[0]
    assert "current_module" in result.findings[0].cause


@pytest.mark.slow
def test_an_incomplete_search_is_no_fix(monkeypatch):
    def run_out_of_time(_):
        raise OutOfTime

    monkeypatch.setattr(Search, "run", run_out_of_time)
    result = replay(V1, llvm="14", times=1)
    assert result.exit_code == 3
    assert "search was incomplete" in " ".join(result.doubts)


@pytest.mark.slow
def test_a_schedule_that_misses_is_searched_anew(tmp_path):
    sample = read(V1)
    result = replay(
        save(replace(sample, schedule=replace(sample.schedule, preemptions=())), tmp_path)
    )
    assert result.exit_code == 1
    assert "search" in methods(result)


def test_without_tracing_stress_decides(tmp_path, no_tracing):
    bundle = replace(read(V1), modules=(indirect_calls(40),), failures=10, compiles=100)
    folder = save(bundle, tmp_path)
    result = replay(save(replace(bundle, trial=None, failures=0, compiles=0), tmp_path))
    assert (result.exit_code, methods(result)) == (1, ["stress"])
    assert "stress alone" in result.notes[0]
    assert replay(folder, llvm="22", times=20).exit_code == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "kind", "outcome"),
    [
        (compilers.leaky, "state-leak", "different"),
        (compilers.racy, "different", "different"),
        (compilers.varies_by_process, "nondeterministic", "different"),
        (compilers.crashes_in_company, "crashed", "crashed"),
    ],
)
def test_what_a_run_leaves_comes_back_and_is_gone_once_fixed(tmp_path, function, kind, outcome):
    modules = compilers.write_modules(tmp_path, "victim", "poison")
    settings = compilers.quick(tmp_path, compiles=100, modes=("serial", "threads"))
    run = ptxstress.run(modules, llvm=spec(function), settings=settings)
    [folder] = [finding.bundle for finding in run.findings if finding.kind == kind]
    result = replay(folder)
    assert (result.exit_code, result.same_build, result.findings[0].kind) == (1, True, outcome)
    fixed = replay(
        folder,
        llvm=spec(compilers.healthy),
        times=20 * read(folder).compiles // read(folder).failures,
    )
    assert (fixed.exit_code, fixed.same_build, fixed.findings) == (0, False, ())


def test_nondeterminism_comes_back_in_fresh_processes(tmp_path):
    bundle = make(compilers.varies_by_process, ["a"], sequence([Step(0)]), kind="nondeterministic")
    assert replay(save(bundle, tmp_path), times=3).reproduced == 3


def test_a_hang_comes_back(tmp_path):
    bundle = make(compilers.hangs_in_company, ["a"], threads(0), "hung", timeout=1)
    assert replay(save(bundle, tmp_path)).findings[0].kind == "hung"


def test_drift_comes_back_where_the_counter_is_global(tmp_path):
    folder = save(make("14", [indirect_calls(2)], threads(0, threads=1), "drift"), tmp_path)
    assert replay(folder).exit_code == 1
    assert replay(folder, llvm="22").exit_code == 0


@pytest.mark.slow
def test_a_time_is_one_batch(tmp_path):
    trial = sequence([Step(1, "prepare"), Step(0), Step(0)])
    result = replay(save(make(compilers.leaky, ["victim", "poison"], trial), tmp_path), times=7)
    assert (result.times, result.reproduced, result.attempts[0].unit) == (7, 7, "batch")


@pytest.mark.slow
def test_any_failure_repeats_a_hazard_but_not_another_finding(tmp_path):
    bundle = make(compilers.raises_in_company, ["a"], threads(0, batch=32), "crashed")
    assert replay(save(replace(bundle, kind="shared-context"), tmp_path)).exit_code == 1
    other = replay(save(bundle, tmp_path), times=20)
    assert (other.exit_code, other.findings[0].kind) == (3, "rejected")


def test_too_few_trials_show_nothing(tmp_path):
    folder = save(make(compilers.healthy, ["a", "b"], threads(0, 1), rate=(10, 100)), tmp_path)
    fixed = spec(compilers.racy_behind_a_lock)
    few = replay(folder, llvm=fixed, times=99)
    assert (few.exit_code, few.times) == (3, 99)
    assert "it takes 100" in few.doubts[0]
    enough = replay(folder, llvm=fixed)
    assert enough.exit_code == 0
    assert enough.times >= 100


def test_an_unchanged_build_is_never_called_fixed(tmp_path):
    folder = save(make(compilers.healthy, ["a", "b"], threads(0, 1), rate=(10, 100)), tmp_path)
    result = replay(folder)
    assert (result.exit_code, result.same_build) == (3, True)
    assert "the very build that failed" in result.doubts[0]


@pytest.mark.slow
def test_a_late_leak_is_waited_for(tmp_path):
    bundle = make(compilers.leaks_late, ["a"], threads(0, threads=1), rate=(450, 900))
    folder = save(bundle, tmp_path)
    assert replay(folder, times=100).exit_code == 3
    assert replay(folder).exit_code == 1


@pytest.mark.slow
def test_with_no_rate_it_can_come_back_but_never_be_cleared(tmp_path):
    folder = save(make(compilers.racy, ["a", "b"], threads(0, 1), rate=(0, 0)), tmp_path)
    assert replay(folder).exit_code == 1
    fixed = replay(folder, llvm=spec(compilers.healthy), times=500)
    assert fixed.exit_code == 3
    assert "no rate" in fixed.doubts[0]


def test_a_nondeterministic_neighbour_is_not_the_race(tmp_path):
    bundle = make(compilers.racy, ["a", "victim"], threads(0, 1))
    assert replay(save(bundle, tmp_path), llvm=spec(compilers.nondeterministic)).exit_code == 0


def test_a_module_that_no_longer_compiles_stops_it_only_if_needed(tmp_path):
    shuffled = make(compilers.racy, ["a", "raises", "b"], threads(0, 1, 2))
    other = spec(compilers.obeys_the_name)
    result = replay(save(shuffled, tmp_path), llvm=other)
    assert result.exit_code == 0
    assert "raises.ll was left out" in result.notes[0]
    with pytest.raises(ptxstress.InputError, match=r"cannot compile raises\.ll"):
        replay(save(replace(shuffled, trial=LEAK), tmp_path), llvm=other)


def test_a_relative_function_is_found_from_elsewhere(tmp_path, monkeypatch):
    shutil.copy(compilers.__file__, tmp_path / "mine.py")
    monkeypatch.chdir(tmp_path)
    folder = save(make("mine:leaky", ["victim", "poison"], LEAK), tmp_path)
    monkeypatch.chdir(folder)
    assert replay(".").exit_code == 1
    (tmp_path / "mine.py").unlink()
    with pytest.raises(ptxstress.ToolchainError, match="importing mine failed"):
        replay(".")


@pytest.mark.slow
def test_a_relative_library_is_found_from_elsewhere_and_a_rebuild_is_noticed(tmp_path, monkeypatch):
    library = faults.build("leak", tmp_path)
    monkeypatch.chdir(tmp_path)
    bundle = make("./libleak.so", ["victim", "poison"], LEAK, rate=(5, 5))
    folder = save(replace(bundle, toolchain=preflight(bundle.toolchain, bundle.options)), tmp_path)
    monkeypatch.chdir(folder)
    result = replay(".")
    assert (result.exit_code, result.same_build) == (1, True)
    faults.build("mutex", tmp_path).replace(library)
    rebuilt = replay(".", times=10)
    assert (rebuilt.exit_code, rebuilt.same_build) == (0, False)
    library.unlink()
    with pytest.raises(ptxstress.ToolchainError, match="name it with --llvm"):
        replay(".")


def test_an_interrupt_keeps_the_counts(tmp_path):
    def interrupt(step, done, total):
        if step == "stress" and done:
            raise KeyboardInterrupt

    folder = save(make(compilers.healthy, ["a"], threads(0)), tmp_path)
    with pytest.raises(ptxstress.Interrupted) as raised:
        replay(folder, times=10**6, progress=interrupt)
    assert raised.value.partial.exit_code == 130
    assert raised.value.partial.times > 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["abandoned-module", "cold-start", "shared-target-machine"])
def test_a_hazards_bundle_comes_back(tmp_path, name):
    ran = command("hazards", "--llvm", "20", "--only", name, "--json", "-", cwd=tmp_path)
    [hazard] = ran.result["hazards"]
    assert replay(folder := tmp_path / hazard["bundle"]).exit_code == 1
    assert bundles.reproduce(folder, "-t", 600).returncode == 1


CACHED = """
import os, pathlib, threading
from tests.support.compilers import _name, _ptx
CACHE, state = pathlib.Path(__file__).with_name("cache"), {}
def compile_ptx(ir):
    if not (entry := CACHE / _name(ir)).exists():
        state["name"] = _name(ir)
        aside = CACHE / f"{os.getpid()}-{threading.get_ident()}"
        aside.write_text(_ptx(state["name"]))
        aside.replace(entry)
    return entry.read_text()
"""


@pytest.mark.slow
def test_a_cache_that_has_filled_since_does_not_hide_the_race(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    (cache := tmp_path / "cache").mkdir()
    (source := tmp_path / "cached_job.py").write_text(CACHED)
    modules = compilers.write_modules(tmp_path, "one", "two")
    settings = compilers.quick(tmp_path, audit=True, first_race=True, real_dirs=())
    found = ptxstress.find_shared_state(modules, llvm="cached_job:compile_ptx", settings=settings)
    source.write_text(f"{CACHED}# no fix")
    for name in ("one", "two"):
        (cache / name).write_text(compilers._ptx(name))
    assert replay(found.findings[0].bundle).exit_code == 1
