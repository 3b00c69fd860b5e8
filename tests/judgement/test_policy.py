from dataclasses import replace

import pytest

from ptxstress.judgement.policy import decide
from ptxstress.model.settings import Settings
from ptxstress.model.shared_state import Audit
from tests.support.results import broken, clean, comparison, finding, inconclusive, leaky, racy

SPOILERS = {
    "race": racy("14.0.0", "./patched.so"),
    "leak": leaky("14.0.0"),
    "inconclusive": inconclusive("14.0.6"),
    "interrupted": clean("14.0.6", interrupted=True),
    "error after loading": clean("14.0.6", verdict=None, error="no module is usable"),
    "error under other settings": broken("./mine.so"),
    "failed download": broken("14.0.0"),
    "the optimiser never ran": clean("14.0.6", optimiser=None),
    "less traced than asked": clean(
        "14.0.6", basis="partly-traced", settings=Settings(fail_on=("untraced",))
    ),
    "failures under the lock": clean("14.0.6", lock_helps=False),
}


def test_only_measured_and_clean_versions_are_cleared():
    policy = decide(comparison(clean("22.1.0"), racy(), clean("14.0.6"), inconclusive(), broken()))
    assert policy.cleared == (14, 22)
    assert policy.lock_will_not_help == ()


@pytest.mark.parametrize("spoiler", SPOILERS.values(), ids=SPOILERS)
def test_the_worst_row_of_a_major_version_wins_in_either_order(spoiler):
    rows = [clean("14.0.6", "./mine.so"), spoiler, clean("22.1.0")]
    assert decide(comparison(*rows)).cleared == (22,)
    assert decide(comparison(*reversed(rows))).cleared == (22,)


def test_a_row_of_unknown_version_clears_none_whatever_its_spec():
    assert decide(comparison(clean(None, "14"), clean(None, "nvvm"))).cleared == ()


def test_a_malformed_spec_counts_for_no_version():
    assert decide(comparison(broken("llvmlite==x"), clean())).majors == (None, 22)


def test_an_interrupted_comparison_clears_nothing():
    assert decide(comparison(clean(), interrupted=True)).cleared == ()


def test_a_warning_that_fails_the_run_calls_for_no_lock():
    drift = finding(kind="drift", severity="warning")
    row = clean(findings=(drift,), settings=Settings(fail_on=("drift",)))
    assert row.exit_code == 1
    assert decide(comparison(row)).cleared == (22,)


def test_the_lock_covers_the_whole_compile_unless_less_was_shown_to_do():
    def narrow(*rows, **how):
        return decide(comparison(*rows, **how)).narrowly_locked

    others = clean(), racy("10.0.1", lock_scope="compile"), inconclusive("14.0.6"), broken("11")
    assert narrow(racy(), *others) == (9,)
    for status in ("partial", "off", "unavailable"):
        assert narrow(racy(audit=Audit(status))) == ()
    assert narrow(racy(shared_state=())) == ()
    assert narrow(racy(), broken("9")) == narrow(racy(), interrupted=True) == ()


def test_where_a_lock_will_not_help():
    rows = racy(), racy("10.0.1", lock_helps=False), replace(leaky(), lock_helps=None)
    assert decide(comparison(*rows)).lock_will_not_help == (10, 19)
