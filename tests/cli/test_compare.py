import json
import re

import pytest

from tests.support.cli import CORPUS, SAMPLES, ptxstress


def drifts(result):
    return any(finding["kind"] == "drift" for finding in result["findings"])


def compare(versions, folder, *options):
    module = (SAMPLES / "indirect-calls.ll", "--no-probes")
    llvm = ",".join(map(str, versions))
    ptxstress("compare", "--llvm", llvm, *module, *options, "--json", "rows.json", cwd=folder)
    results = json.loads((folder / "rows.json").read_text())["results"]
    return dict(zip(versions, results, strict=True))


@pytest.mark.slow
def test_a_table_of_versions_with_a_sweep_and_a_row_that_fails(tmp_path):
    (tmp_path / "opaque.ll").write_text("define void @f(ptr %p) {\n  ret void\n}\n")
    ran = ptxstress(
        *("compare", "opaque.ll", CORPUS / "switch.ll", "--llvm", "9,./missing.so,22"),
        *("--threads", "2,16", "--compiles", "120", "--json", "-", "--policy", "lock.py"),
        "--first-race",
        cwd=tmp_path,
    )
    old, missing, new = results = ran.json["results"]
    assert ran.code == 2
    assert [(row["verdict"], row["safe_threads"]) for row in results] == [
        ("lock-needed", 1),
        (None, None),
        ("no-race-found", max(mode["peak"] for mode in new["modes"] if mode["mode"] == "threads")),
    ]
    assert "missing.so" in missing["error"]
    assert [drifts(row) for row in (old, new)] == [True, False]
    assert [(row["basis"], row["lock_scope"]) for row in (old, new)] == [
        ("partly-traced", "emit"),
        ("traced", None),
    ]
    assert [mode["workers"] for mode in new["modes"] if mode["mode"] == "threads"] == [2, 16]
    assert len({row["seed"] for row in results}) == 1
    assert re.findall(r"^LLVM (\d+)\S* +\S+ +\S+ +\d+ +\S+ +(?:yes|no) +(\S+)", ran.err, re.M) == [
        ("9", "5/6*"),
        ("22", "6/6"),
    ]
    assert "left out 1 module that another row used: opaque.ll" in ran.text
    assert ("too few to tell" in ran.text) == (new["cores"] < 16)
    assert "PTXSTRESS_NEEDS_COMPILE_LOCK" in (tmp_path / "lock.py").read_text()


def test_settings_are_a_second_axis(tmp_path):
    ran = ptxstress(
        *("compare", "--llvm", "9", "--cpu", "sm_60,sm_80", "--opt", "0,3", "--json", "-"),
        *("--mode", "serial", "--compiles", "4", "--no-audit"),
        cwd=tmp_path,
    )
    rows = [(r["settings"]["cpu"], r["settings"]["opt"], r["verdict"]) for r in ran.json["results"]]
    assert rows == [
        ("sm_60", 0, "inconclusive"),
        ("sm_60", 3, "inconclusive"),
        ("sm_80", 0, None),
        ("sm_80", 3, None),
    ]
    assert "LLVM 9.0.1 sm_60 -O3" in ran.err


@pytest.mark.slow
def test_every_version_from_8_to_23_compiles_and_drifts_up_to_20(tmp_path):
    rows = compare(range(8, 24), tmp_path, "--no-audit", "--mode", "serial", "--compiles", "6")
    for version, row in rows.items():
        assert drifts(row) == (version <= 20), version
        assert [module["status"] for module in row["modules"]] == ["used"], version


@pytest.mark.slow
def test_the_first_and_last_versions_with_the_race_and_without(tmp_path):
    rows = compare((8, 11, 12, 23), tmp_path, "--first-race")
    assert [row["verdict"] for row in rows.values()] == ["lock-needed"] * 2 + ["no-race-found"] * 2
    assert (rows[12]["basis"], rows[23]["basis"]) == ("traced", "traced")
