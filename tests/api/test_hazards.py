"""The hazards of real toolchains."""

import pytest

from ptxstress import Interrupted, Settings, measure_hazards
from ptxstress.api.replay import replay
from ptxstress.toolchains.resolve import resolve
from tests.support import compilers
from tests.support.cli import SAMPLES
from tests.support.native import build

EVERYWHERE = ("shared-context", "shared-target-machine", "cold-start", "global-options")


def rows(folder, llvm, paths=(), only=(), **changes):
    settings = Settings(**{"threads": 4, "seed": 1, "out": str(folder / "out"), **changes})
    [result] = measure_hazards(paths, llvm=llvm, only=only, settings=settings).results
    assert result.error is None
    return {row.name: row for row in result.hazards}


def severities(table):
    """For each hazard, how bad it is if found, and else its status."""
    return {n: row.finding.severity if row.finding else row.status for n, row in table.items()}


def assert_replays(table):
    for row in table.values():
        assert (row.bundle is not None) == (row.status == "found")
        if row.bundle:
            assert 0 < row.failures <= row.trials
            assert replay(row.bundle).exit_code == 1, row.name


@pytest.mark.slow
def test_llvm_9_whose_race_and_drift_are_in_the_controls_too(tmp_path):
    table = rows(tmp_path, "9")
    clean = ("reused-target-machine", "abandoned-module", "fresh-process", "fork-after-use")
    assert severities(table) == dict.fromkeys(EVERYWHERE, "error") | dict.fromkeys(
        clean, "not-found"
    )
    assert "drifts either way" in table["reused-target-machine"].advice


@pytest.mark.slow
def test_llvm_22_and_the_replay_of_each_bundle(tmp_path):
    table = rows(tmp_path, "22", SAMPLES / "global-order.ll")
    assert severities(table) == {
        **dict.fromkeys(EVERYWHERE, "error"),
        "reused-target-machine": "warning",
        "abandoned-module": "not-found",
        "fresh-process": "warning",
        "fork-after-use": "not-found",
    }
    assert table["reused-target-machine"].advice.startswith("Only drift")
    assert table["fresh-process"].finding.module.endswith("global-order.ll")
    assert not any(row.control_failures for row in table.values())
    assert_replays(table)


def test_what_cannot_be_tried_is_never_not_found(tmp_path):
    only = ("shared-context", "cold-start", "global-options")
    table = rows(tmp_path, "22", SAMPLES / "global-order.ll", only, threads=1, probes=False)
    assert set(severities(table).values()) == {"not-applicable"}
    assert table["cold-start"].reason == "it takes at least two threads"
    assert "changes none of these modules" in table["global-options"].reason


@pytest.mark.parametrize("function", [compilers.nondeterministic, compilers.varies_by_process])
@pytest.mark.slow
def test_a_function_that_varies_by_itself(tmp_path, function):
    modules = compilers.write_modules(tmp_path, "victim")
    table = rows(tmp_path, compilers.spec(function), modules, probes=False, validators=("calls",))
    fresh = table.pop("fresh-process")
    assert (fresh.status, fresh.finding.severity) == ("found", "error")
    assert {row.status for row in table.values()} == {"not-applicable"}
    for name in ("cold-start", "fork-after-use"):
        assert table.pop(name).inconclusive  # its control varies too
    assert all("gives its caller no control" in row.reason for row in table.values())
    assert replay(fresh.bundle).exit_code == 1


@pytest.mark.slow
def test_an_interrupt_keeps_the_finished_rows(tmp_path):
    def progress(step, done, total):
        if step.endswith("fresh-process"):
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as interrupt:
        measure_hazards(
            compilers.write_modules(tmp_path, "one"),
            llvm=compilers.spec(compilers.healthy),
            settings=compilers.quick(tmp_path),
            progress=progress,
        )
    report = interrupt.value.partial
    assert report.exit_code == 130
    assert len(report.results[0].hazards) == 6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("llvm", "expected"),
    [
        ("18", "not-found"),
        ("19", "error"),
        ("20", "error"),
        ("21", "not-found"),
        ("llvmlite==0.45.0", "error"),
    ],
)
def test_abandoned_module(tmp_path, llvm, expected):
    table = rows(tmp_path, llvm, only=["abandoned-module"])
    assert severities(table) == {"abandoned-module": expected}
    assert_replays(table)


@pytest.mark.slow
@pytest.mark.parametrize("llvm", ["llvmlite", "llvmlite==0.36.0"])
def test_llvmlite(tmp_path, llvm):
    table = rows(tmp_path, llvm, only=EVERYWHERE)
    assert severities(table) == dict.fromkeys(EVERYWHERE, "error")
    assert_replays(table)


@pytest.mark.slow
def test_cold_start_is_not_found_in_a_library_that_initialises_itself(tmp_path):
    calls = "".join(
        f"{{ void LLVMInitializeNVPTX{part}(void); LLVMInitializeNVPTX{part}(); }}"
        for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter")
    )
    llvm = resolve("22").library
    folder = llvm.rpartition("/")[0]
    flags = ("-shared", "-fPIC", "-Wl,--no-as-needed", llvm, f"-Wl,-rpath,{folder}")
    source = f"__attribute__((constructor)) static void start(void) {{ {calls} }}"
    table = rows(tmp_path, str(build(tmp_path / "libeager.so", source, flags)), only=["cold-start"])
    assert (table["cold-start"].status, table["cold-start"].trials) == ("not-found", 220)


def test_the_probes_alone_do_not_clear_a_target_machine_for_the_users_modules(tmp_path):
    (module := tmp_path / "opencl.ll").write_text(
        'target triple = "nvptx64-nvidia-nvcl"\ndefine void @f() {\n  ret void\n}\n'
    )
    [row] = rows(tmp_path, "llvmlite", module, "reused-target-machine").values()
    assert (row.status, "no module of yours" in row.reason) == ("not-applicable", True)


@pytest.mark.parametrize(("comment", "cpu"), [("", "sm_70"), ("-arch=compute_80", None)])
def test_no_default_target_is_claimed_for_a_module_that_has_its_own(tmp_path, comment, cpu):
    (module := tmp_path / "k.ll").write_text(
        f"define void @f() {{\n  ret void\n}}\n; libNVVM options: {comment}\n"
    )
    settings = Settings(out=str(tmp_path / "out"), probes=False)
    report = measure_hazards(module, llvm="nvvm", only="shared-context", settings=settings)
    assert report.results[0].settings.cpu == cpu
