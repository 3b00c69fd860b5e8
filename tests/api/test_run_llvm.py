"""Verdicts on real compilers."""

import shutil
from importlib.metadata import version
from pathlib import Path

import pytest

import ptxstress
from ptxstress import Settings
from ptxstress.toolchains.resolve import resolve
from tests.support import faults
from tests.support.cli import CORPUS, SAMPLES

slow = pytest.mark.slow
# Even on one core the race breaks a tenth of this module's compiles, so 160 do not all pass.
OFTEN_BROKEN = {"paths": CORPUS / "shader-network-small.ll", "probes": False, "compiles": 160}


@pytest.fixture
def run(tmp_path):
    def run(llvm, paths=(), **settings):
        settings = Settings(**{"out": str(tmp_path / "out"), "audit": False, **settings})
        return ptxstress.run(paths, llvm=str(llvm), settings=settings)

    return run


def modes(result):
    return {mode.mode: mode for mode in result.modes}


def kinds(result):
    return [finding.kind for finding in result.findings]


@slow
def test_the_installed_llvmlite_has_no_race_on_the_corpus(run):
    result = run("llvmlite", CORPUS, audit=True, validators=("stores",))
    assert (result.verdict, result.safe_threads) == ("no-race-found", 16)
    assert (result.findings, result.excluded) == ((), ())
    assert [name for name, mode in modes(result).items() if mode.overlapped] == ["threads"]
    assert (result.basis, result.optimiser) == ("traced", "default<O2>")
    assert result.toolchain.release == version("llvmlite")
    assert {"symbols", "calls", "stores"} < set(result.validators)


@slow
@pytest.mark.parametrize("release", ["0.36.0", "0.39.1"])
def test_an_old_llvmlite_needs_a_lock_by_stress_alone(run, release):
    result = run(f"llvmlite=={release}", **OFTEN_BROKEN)
    assert result.verdict == "lock-needed"
    assert [name for name, mode in modes(result).items() if mode.failures] == ["threads"]
    assert (modes(result)["locked"].overlapped, modes(result)["stock"].overlapped) == (0, 0)
    finding = result.findings[kinds(result).index("unknown-prototype")]
    said = {d.validator for d in finding.diagnostics if "Unknown symbol 'prototype_" in d.message}
    assert said in ({"symbols", "nvjitlink"}, {"symbols", "driver"})
    assert any("own lock already protects Python callers" in line for line in result.advice)


@slow
def test_llvmlite_0_44_only_drifts(run):
    result = run("llvmlite==0.44.0", modes=("threads",), fail_on=("drift",))
    assert (result.verdict, kinds(result), result.exit_code) == ("no-race-found", ["drift"], 1)


@slow
def test_a_lock_that_cannot_be_lifted_does_not_hide_the_race(run, tmp_path):
    """Native calls go round the binding, and so round whatever lock a release has."""
    package = Path(resolve("llvmlite==0.36.0").library).parents[1]
    copy = shutil.copytree(package, tmp_path / "site" / "llvmlite")
    ffi = copy / "binding" / "ffi.py"
    source = ffi.read_text().replace("with self._lock:", "with _stubborn:")
    ffi.write_text(
        source.replace("import threading", "import threading; _stubborn = threading.RLock()")
    )
    result = run(tmp_path / "site", modes=("threads",), compiles=400)
    assert (result.verdict, result.findings[0].kind) == ("lock-needed", "unknown-prototype")


@pytest.mark.slow
def test_a_forced_schedule_finds_the_race_with_next_to_no_stress(run):
    result = run(
        "9", CORPUS / "numba-saxpy.ll", audit=True, modes=("serial",), compiles=10, first_race=True
    )
    assert (result.verdict, result.findings[0].kind) == ("lock-needed", "unknown-prototype")
    assert "uniqueCallSite" in result.findings[0].cause
    assert result.advice[0] == "Only the built-in probes failed; your own modules did not."


@slow
def test_stress_and_schedule_merge_into_one_finding(run):
    result = run("9", **OFTEN_BROKEN, audit=True, first_race=True, modes=("threads",))
    [finding] = [finding for finding in result.findings if finding.severity == "error"]
    assert finding.count == modes(result)["threads"].failures
    assert {access.thread for access in finding.interleaving.accesses} == {"A", "B"}
    assert "inferred" in finding.cause
    assert "uniqueCallSite" in result.graph
    assert any(span.outcome == "invalid" for span in result.timeline)


@slow
def test_nvvm_has_no_race(run):
    result = run("nvvm", modes=("threads",), compiles=500)
    assert (result.verdict, result.excluded) == ("no-race-found", ())


@pytest.mark.slow
def test_globals_in_another_order_are_only_drift(run):
    result = run("22", SAMPLES / "global-order.ll", probes=False, modes=("serial", "threads"))
    assert result.verdict == "no-race-found"
    assert set(kinds(result)) <= {"drift"}


@pytest.mark.parametrize(
    ("llvm", "expected"), [("22", []), pytest.param("19", ["wrong-baseline"], marks=slow)]
)
def test_a_helper_that_became_a_kernel_is_a_warning(run, llvm, expected):
    settings = {"passes": "default<O2>", "modes": ("serial",), "compiles": 1, "probes": False}
    assert kinds(run(llvm, CORPUS / "dead-kernel.ll", **settings)) == expected


def test_only_llvmlite_has_a_stock_mode(run):
    assert "--mode stock cannot be honoured" in run("22", modes=("stock",)).error


@slow
def test_a_race_on_the_heap_is_caught_by_stress(run, tmp_path):
    result = run(faults.build("heap-race", tmp_path), modes=("threads",), compiles=100)
    assert result.verdict == "lock-needed"


@slow
@pytest.mark.parametrize("fault", ["leak", "leak-and-race"])
def test_an_injected_leak_is_named_with_its_sequence(run, tmp_path, fault):
    for name in ("poison", "victim"):
        body = f"define i32 @{name}(i32 %x) {{\n %y = add i32 %x, 1\n ret i32 %y\n}}\n"
        (tmp_path / f"{name}.ll").write_text(body)
    paths = [tmp_path / "poison.ll", tmp_path / "victim.ll"]
    result = run(faults.build(fault, tmp_path), paths, compiles=200, audit=True)
    assert result.verdict == "state-leak"
    assert result.findings[0].summary.startswith(f"compiling {paths[0]} and then {paths[1]} ")
    errors = [finding for finding in result.findings if finding.severity == "error"]
    assert len(errors) == (2 if fault == "leak-and-race" else 1)


@slow
def test_a_deadlock_is_not_given_more_time_for_having_many_threads(run, tmp_path):
    library = faults.build("deadlock", tmp_path)
    result = run(library, modes=("threads",), threads=64, compiles=64, timeout=2, time=10)
    assert "hung: nothing finished in 2 s" in result.findings[0].notes


@slow
def test_a_failure_seen_only_while_tracing_is_not_passed_over(run, tmp_path):
    result = run(faults.build("fails-traced", tmp_path), modes=("threads",), audit=True)
    assert (result.verdict, modes(result)["threads"].failures) == ("inconclusive", 0)
    assert result.findings[0].summary.endswith("while tracing")
