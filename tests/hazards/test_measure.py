import pytest

from ptxstress.hazards import registry
from ptxstress.model.settings import HAZARDS
from tests.support import hazards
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
