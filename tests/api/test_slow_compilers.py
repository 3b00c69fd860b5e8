"""Budgets that follow the cost, and what a failure of a Python function keeps."""

import re
import time
from pathlib import Path

import pytest

import ptxstress
from ptxstress.model.progress import Notice
from ptxstress.worker import machine
from tests.support import compilers, slow


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNALS", str(tmp_path))
    folder = compilers.write_modules(tmp_path, "one", "two")

    def run(function, command=ptxstress.run, progress=lambda *_: None, **settings):
        settings = compilers.quick(tmp_path, **{"modes": ("threads",), **settings})
        spec = f"{function.__module__}:{function.__name__}"
        return command(folder, llvm=spec, settings=settings, progress=progress)

    return run


@pytest.fixture
def tight_budgets(monkeypatch):
    """As if each compile took some hundred times as long."""
    monkeypatch.setattr("ptxstress.stress.needs._SECONDS", 0.01)
    monkeypatch.setattr("ptxstress.stress.modes._HUNTING_SECONDS", 0.01)


@pytest.mark.slow
def test_the_minimums_are_met_however_long_they_take(run, tight_budgets):
    result = run(slow.takes_a_while)
    assert result.verdict == "no-race-found", result.advice
    assert sum(module.threaded.overlapped for module in result.used) >= 300


@pytest.mark.slow
def test_a_failure_that_keeps_coming_is_followed_to_a_verdict(run, tight_budgets):
    assert run(slow.takes_a_while_and_races).verdict == "lock-needed"


@pytest.mark.slow
def test_a_slow_compiler_gets_an_estimate_and_a_short_stress_before_its_search(run, monkeypatch):
    monkeypatch.setattr(machine, "crowding", lambda: 1.0)  # its sleep is as long under any load
    steps = []
    result = run(slow.very_slow_and_racy, progress=lambda step, *_: steps.append(step), audit=True)
    [notice] = [step for step in steps if isinstance(step, Notice)]
    least, most = re.fullmatch(
        r"This should take between (\d+) and (\d+) minutes.", notice
    ).groups()
    assert int(least) < 30 <= int(most), "the search alone may take half an hour"
    assert steps.index(notice) < steps.index("threads ×8") < steps.index("recording accesses")
    assert [each.symbol for each in result.shared_state if each.class_ == "racy"] == [
        f"{compilers.__name__}._scratch"
    ]


@pytest.mark.parametrize("command", [ptxstress.run, ptxstress.find_shared_state])
def test_time_is_wall_time_even_in_a_baseline(run, command, monkeypatch):
    """The compile would take an hour, and only counts as hung after a minute."""
    monkeypatch.setattr("ptxstress.worker.time_limit._GRACE_SECONDS", 0.5)
    start, result = time.monotonic(), run(slow.takes_an_hour, command, time=0.5)
    assert (result.verdict, "Raise --time" in result.advice[0]) == ("inconclusive", True)
    assert time.monotonic() - start < 55


@pytest.mark.slow
def test_each_kind_of_failure_is_kept_with_its_diff_traceback_and_stderr(run):
    [finding] = run(slow.raises_or_differs).findings
    folders = {finding.kind: Path(finding.bundle)}
    folders |= {each.name: each for each in Path(finding.bundle, "also").iterdir()}
    assert sorted(folders) == ["different", "rejected"]
    assert "+mov.u32 %r2, 1;" in (folders["different"] / "output.diff").read_text()
    stderr = (folders["rejected"] / "stderr.txt").read_text()
    assert "error: identifier is undefined" in stderr
    assert "RuntimeError: build failed with error code 6" in stderr
    assert "_build at" in (folders["rejected"] / "backtraces.txt").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "function", [slow.crashes_while_the_others_wait, compilers.hangs_in_company]
)
def test_a_crash_or_a_hang_under_stress_has_pythons_frames(run, function):
    [finding] = run(function, timeout=5).findings
    frames = [frame for stack in finding.backtraces for frame in stack]
    assert any(each.function == function.__name__ and each.location for each in frames)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "is_cached"),
    [
        (slow.sets_up_in_each_modules_first_compile, False),
        (slow.answers_from_memory, True),
    ],
)
def test_a_cache_is_told_from_the_recording(run, function, is_cached):
    result = run(function, ptxstress.find_shared_state, raw=True, audit=True)
    assert ("answered by a cache" in " ".join(result.advice)) == is_cached
    assert result.verdict == ("inconclusive" if is_cached else "no-race-found")
