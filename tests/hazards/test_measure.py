from dataclasses import replace

import pytest

from ptxstress.api.job import make_job, open_runner
from ptxstress.bundles.store import BundleStore
from ptxstress.hazards import cold_start, fork_after_use, fresh_process, registry
from ptxstress.hazards.base import HazardInputs
from ptxstress.hazards.measure import measure
from ptxstress.judgement.hazards import HazardEvidence, answer
from ptxstress.model.faults import DRIFT_KIND, Fault, Runs
from ptxstress.model.progress import silent
from ptxstress.model.settings import HAZARDS, Settings
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials.full_caches import Files
from tests.support import compilers, hazards, misleading
from tests.support.hazards import row_for


@pytest.fixture(autouse=True)
def signals(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNALS", str(tmp_path))


def test_the_registry_holds_the_hazards_that_the_options_name():
    assert tuple(hazard.name for hazard in registry.ALL) == HAZARDS


def test_a_clean_hazard_is_not_found_after_all_its_batches_and_controls(tmp_path):
    row = row_for(hazards.unharmed, tmp_path)
    assert (row.status, row.advice, row.bundle) == ("not-found", "Go on.", None)
    assert (row.failures, row.trials, row.control_trials) == (0, 30, 30)


def test_a_fault_that_the_control_lacks_is_found_early(tmp_path):
    row = row_for(hazards.harmed, tmp_path)
    assert (row.status, row.advice, row.control_failures) == ("found", "Stop.", 0)
    assert row.failures == row.trials
    assert row.control_trials >= 6
    assert row.finding.module.endswith("victim.ll")
    assert row.bundle == str(tmp_path / "out" / "0001" / "made-up")


@pytest.mark.slow
def test_a_rarer_fault_gets_a_longer_control(tmp_path):
    row = row_for(hazards.harmed_every_third_time, tmp_path)
    assert row.status == "found"
    assert row.failures == row.trials // 3
    assert row.control_trials > 18


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (hazards.harmed_once, "too rare to put down to the hazard"),
        (hazards.victim_always_varies, "the control fails without the hazard"),
        (hazards.victim_varies_once_the_search_is_over, "the control fails without the hazard"),
        (hazards.killed_once, "says nothing of the compiler"),
    ],
)
@pytest.mark.slow
def test_a_doubt_is_neither_found_nor_not_found(tmp_path, function, reason):
    row = row_for(function, tmp_path)
    assert (row.status, row.inconclusive, row.bundle) == ("not-applicable", True, None)
    assert reason in row.reason


@pytest.mark.slow
def test_a_module_that_fails_in_the_control_does_not_mask_another(tmp_path):
    row = row_for(hazards.harmed_while_another_varies, tmp_path)
    assert row.status == "found"
    assert row.finding.module.endswith("victim.ll")
    assert row.control_failures == row.control_trials


@pytest.mark.slow
def test_a_kind_that_the_control_has_is_not_put_down_to_the_hazard(tmp_path):
    row = row_for(hazards.crashes_while_victim_varies, tmp_path)
    assert row.status == "found"
    assert row.finding.summary.startswith("a crash in")
    assert "different" not in row.finding.summary
    assert "the control fails too, but not like this" in row.finding.notes[-1]


def on_a_function(folder, function, *names):
    modules = compilers.write_modules(folder, *names)
    job = make_job(
        modules, f"{function.__module__}:{function.__name__}", compilers.quick(folder, threads=2)
    )
    return open_runner(job, resolve(job.spec), silent)


def test_no_hazard_is_cleared_by_compiles_that_never_happened(tmp_path):
    hazard, store = fork_after_use.HAZARD, BundleStore(str(tmp_path / "out"))
    with on_a_function(tmp_path, misleading.ignores_its_input, "one") as (runner, _):
        [subject] = runner.subjects
        full, cached = (runner.on((replace(subject, source=s),)) for s in ("compile", "cache"))
        full.files = Files(full="/kernels")
        for each, reason in ((runner, "same PTX"), (full, "/kernels"), (cached, "takes two")):
            row = measure(hazard, registry.inputs_for(each, hazard, Settings()), store)
            assert row.status == "not-applicable"
            assert reason in row.reason


def test_the_control_of_a_cold_start_does_not_warm_a_cache_for_its_threads(tmp_path):
    function = misleading.racy_behind_a_cache_by_name
    with on_a_function(tmp_path, function, "one", "two") as (runner, _):
        control = cold_start.HAZARD.design(HazardInputs(runner, (0, 1), (), 2, 1)).control
    assert (control.warm_up, {step.module for step in control.round(0)}) == ((0,), {1})


@pytest.mark.slow
def test_a_fork_is_tried_with_the_heaviest_modules(tmp_path):
    names = (*"abcdef", "big_enough_for_the_pool")
    with on_a_function(tmp_path, hazards.needs_its_pool_for_big_modules, *names) as (runner, _):
        inputs = registry.inputs_for(runner, fork_after_use.HAZARD, Settings())
        row = measure(fork_after_use.HAZARD, inputs, BundleStore(str(tmp_path / "out")))
    assert (row.status, row.finding.module.endswith("pool.ll")) == ("found", True)


@pytest.mark.slow
def test_a_slow_compile_is_no_hang_where_there_is_no_control(tmp_path):
    with on_a_function(tmp_path, hazards.is_slow_after_its_baseline, "one") as (runner, _):
        (tmp_path / "slow").touch()
        inputs = registry.inputs_for(runner, fresh_process.HAZARD, Settings())
        row = measure(fresh_process.HAZARD, inputs, BundleStore(str(tmp_path / "out")))
    assert row.status == "not-found"


def test_trials_that_could_not_show_a_failure_do_not_show_that_there_is_only_drift():
    drift = HazardEvidence(risky=Runs(), control=Runs(), proven=frozenset([Fault(DRIFT_KIND, 0)]))
    assert (answer(drift), answer(replace(drift, can_show=False))) == ("only-drift", "cannot-show")
