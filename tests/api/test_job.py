from dataclasses import replace

import pytest

from ptxstress import Settings
from ptxstress.api.investigation import despite_names
from ptxstress.api.job import make_job, make_jobs
from ptxstress.api.lifting import without_each_lock
from ptxstress.model.job import Interrupted
from ptxstress.model.results import Finding
from ptxstress.model.shared_state import OwnLock
from ptxstress.reports import formats
from tests.support.results import clean, comparison, inconclusive, racy


def test_each_toolchain_gets_the_inputs_that_it_takes(tmp_path):
    (tmp_path / "k.ll").write_text("define void @k() {\n  ret void\n}\n")
    (tmp_path / "k.cu").write_text("__global__ void k() {}\n")
    jobs = make_jobs(tmp_path, "21..22,nvrtc", Settings(probes=False))
    assert [(job.spec, [m.path[-2:] for m in job.modules]) for job in jobs] == [
        ("21", ["ll"]),
        ("22", ["ll"]),
        ("nvrtc", ["cu"]),
    ]
    assert len({job.settings.seed for job in jobs}) == 1


@pytest.mark.parametrize("is_racy", [False, True])
def test_a_race_that_generated_names_hid_decides_the_verdict(is_racy):
    first = replace(clean(), suggested_names="_[0-9]+")
    second = replace(racy(), findings=(Finding("different", "error", "", 1),))
    result = despite_names(
        make_job((), "22", Settings()), first, lambda job: second if is_racy else clean()
    )
    assert (result.verdict, result.exit_code) == (
        ("lock-needed", 1) if is_racy else ("no-race-found", 0)
    )
    assert ("--ignore-names '_[0-9]+'" in result.advice[-1]) == is_racy


def test_a_lock_stays_if_generated_names_would_hide_its_race():
    def without(job):
        return racy() if "_[0-9]+" in job.settings.ignore_names else clean()

    first = replace(clean(), suggested_names="_[0-9]+", locks=(OwnLock("lock", "jit.py:3", 0.9),))
    [lock] = without_each_lock(make_job((), "22", Settings()), first, without).locks
    assert lock.needed is True


def test_a_lifted_lock_that_is_still_taken_leaves_no_recommendation():
    first = replace(clean(), locks=(OwnLock("lock", "jit.py:3", 0.9),))
    assert first.recommendation and first.evidence
    result = without_each_lock(make_job((), "22", Settings(lift="lock")), first, lambda job: first)
    assert (result.exit_code, result.recommendation, result.evidence) == (2, None, ())


def test_a_second_run_with_names_ignored_can_take_a_pass_away():
    first, job = replace(clean(), suggested_names="_[0-9]+"), make_job((), "22", Settings())
    assert despite_names(job, first, lambda job: inconclusive()).exit_code == 3

    def interrupted(job):
        raise Interrupted(replace(racy(), findings=(Finding("different", "error", "", 1),)))

    with pytest.raises(Interrupted) as raised:
        despite_names(job, first, interrupted)
    assert (raised.value.partial.verdict, raised.value.partial.exit_code) == ("lock-needed", 130)


def test_a_lock_only_goes_as_far_as_the_run_without_it_went():
    first = replace(clean(), locks=(OwnLock("lock", "jit.py:3", 0.9),))
    job = make_job((), "22", Settings())
    own, *rest = clean().modules
    fewer = clean(modules=(replace(own, status="excluded", reason="it crashed"), *rest))
    assert without_each_lock(job, first, lambda job: fewer).locks[0].needed is None
    result = without_each_lock(job, first, lambda job: clean(python_callers_only=True))
    assert (result.locks[0].needed, "the GIL may be" in " ".join(result.advice)) == (False, True)


def test_a_secret_that_looks_like_a_version_does_not_change_the_policy(monkeypatch):
    monkeypatch.setenv("LLVM_CACHE_KEY", "14.0.6")
    both = comparison(clean("14.0.0"), racy("14.0.6"))
    assert "_CLEARED: tuple[int, ...] = ()" in formats.render("policy", both, "lock.py")
