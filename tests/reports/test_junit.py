from xml.etree import ElementTree

import pytest

from ptxstress.model.settings import Settings
from ptxstress.reports import junit
from tests.support import results as built

DRIFT = built.finding("b.ll", kind="drift", severity="warning", summary="drift in 3 compiles")
UNSYNCHRONISED = built.finding(kind="unsynchronised", severity="warning", module=None, modules=())
WITH_EXCLUSION = (*built.used("a.ll"), built.excluded("new.ll"))


def parse(*results, interrupted=False):
    text = junit.render(built.comparison(*results, interrupted=interrupted))
    return ElementTree.fromstring(text.encode())


def states(root):
    return {
        case.get("name"): case[0].tag if len(case) else "passed" for case in root.iter("testcase")
    }


def failing_on(name, **changes):
    return built.clean(settings=Settings(fail_on=(name,)), **changes)


def test_a_clean_row_is_green_with_exclusions_as_skips_and_warnings_as_output():
    root = parse(built.clean(modules=WITH_EXCLUSION, findings=(DRIFT, UNSYNCHRONISED)))
    assert states(root) == {"a.ll": "passed", "new.ll": "skipped"}
    assert root.find(".//skipped").get("message") == "excluded: it does not parse"
    assert "drift in 3 compiles" in root.find(".//system-out").text


def test_a_failure_holds_the_finding_and_its_bundle():
    root = parse(built.racy())
    assert states(root) == {"a.ll": "failure", "b.ll": "passed", built.PROBE: "passed"}
    failure = root.find(".//failure")
    assert failure.get("type") == "unknown-prototype"
    assert failure.get("message") == "unknown prototype in 12 compiles of a.ll"
    assert "Unknown symbol prototype_8" in failure.text
    assert "ptxstress replay out/0001/prototype_8" in failure.text
    assert "x1b" not in failure.text


def test_each_row_is_a_suite_and_the_counts_add_up():
    root = parse(built.racy(), built.clean(modules=WITH_EXCLUSION), built.broken())
    keys = ("name", "tests", "failures", "errors", "skipped")
    assert [[each.get(key) for key in keys] for each in (root, *root)] == [
        ["ptxstress", "6", "1", "1", None],
        ["LLVM 9.0.1", "3", "1", "0", "0"],
        ["LLVM 22.1.0", "2", "0", "0", "1"],
        ["17", "1", "0", "1", "0"],
    ]


RED = {
    "inconclusive": (built.inconclusive(), "verdict", "error"),
    "error": (built.broken(), "verdict", "error"),
    "interrupt": (built.inconclusive(interrupted=True), "verdict", "error"),
    "interrupt after a race": (built.racy(interrupted=True), "verdict", "error"),
    "leak": (built.leaky(), "a.ll", "failure"),
    "probe only": (built.racy(findings=(built.finding(built.PROBE),)), built.PROBE, "failure"),
    "forced only": (built.racy(modes=()), "a.ll", "failure"),
    "no module": (built.racy(findings=(built.finding("other.ll"),)), "verdict", "failure"),
    "no finding": (built.racy(findings=()), "verdict", "failure"),
    "fail on drift": (failing_on("drift", findings=(DRIFT,)), "b.ll", "failure"),
    "fail on exclusion": (failing_on("excluded", modules=WITH_EXCLUSION), "new.ll", "failure"),
    "fail on a global": (
        failing_on("unsynchronised", findings=(UNSYNCHRONISED,)),
        "verdict",
        "failure",
    ),
}


@pytest.mark.parametrize(("result", "case", "state"), RED.values(), ids=RED)
def test_an_exit_code_other_than_0_is_never_all_green(result, case, state):
    assert result.exit_code
    assert states(parse(result))[case] == state


@pytest.mark.parametrize("finished", [(), (built.clean(),)])
def test_an_interrupt_between_rows_is_an_error(finished):
    assert parse(*finished, interrupted=True).get("errors") == "1"


def test_a_module_passes_only_where_something_cleared_it():
    assert "passed" not in states(parse(built.inconclusive())).values()
    assert "passed" not in states(parse(built.racy(modes=()))).values()
    traced = states(parse(built.clean(modes=())))
    assert traced == {"a.ll": "passed", "b.ll": "skipped", built.PROBE: "passed"}


def test_hostile_names_parse_and_stay_text():
    root = parse(built.hostile(), built.broken(built.HOSTILE, built.HOSTILE))
    assert states(root[0]) == {built.SPELT_OUT: "failure", f"x{built.SPELT_OUT}": "skipped"}
    assert root[1].find(".//error").get("message") == built.SPELT_OUT
    assert root.find(".//script") is None


@pytest.mark.parametrize("result", [result for result, *_ in RED.values()], ids=RED)
def test_the_body_says_all_for_gitlab_and_the_class_has_one_dot_for_jenkins(result):
    for case in parse(result).iter("testcase"):
        assert case.get("classname").rpartition(".")[0] == "ptxstress"
        assert all(outcome.get("message") in outcome.text for outcome in case)


def test_the_basis_and_the_cure_are_properties():
    root = parse(built.racy(basis="partly-traced", lock_scope="emit"))
    properties = {each.get("name"): each.get("value") for each in root.iter("property")}
    assert (properties["basis"], properties["lock_scope"]) == ("partly-traced", "emit")
