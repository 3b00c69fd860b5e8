import json
import re

import pytest

from tests.support.cli import CORPUS, SAMPLES, ptxstress


def drifts(result):
    return any(finding["kind"] == "drift" for finding in result["findings"])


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
def test_every_version_from_8_to_23(tmp_path):
    module = (SAMPLES / "indirect-calls.ll", "--no-probes", "--first-race")
    ptxstress("compare", "--llvm", "8..23", *module, "--json", "rows.json", cwd=tmp_path)
    results = json.loads((tmp_path / "rows.json").read_text())["results"]
    rows = dict(zip(range(8, 24), results, strict=True))
    for version, row in rows.items():
        assert row["verdict"] == ("lock-needed" if version <= 11 else "no-race-found"), version
        assert drifts(row) == (version <= 20), version
        assert version <= 11 or row["basis"] == "traced", version
        assert (row["safe_threads"] > 1) == (version > 11), version
        assert all(module["status"] == "used" for module in row["modules"]), version
