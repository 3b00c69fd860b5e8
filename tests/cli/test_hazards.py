import json
import os
import signal
import subprocess
import time

import pytest

from tests.support import compilers, hazards
from tests.support.cli import COMMAND, ROOT, ptxstress

QUICK = ("--no-probes", "--validator", "calls")
VARIES = compilers.spec(compilers.nondeterministic)


def run(folder, *arguments, module="victim"):
    modules = compilers.write_modules(folder, module)
    env = {"PYTHONPATH": str(ROOT)}
    return ptxstress("hazards", modules, *QUICK, *arguments, cwd=folder, env=env)


@pytest.mark.slow
def test_only_a_hazard_that_fail_on_names_decides_the_exit_code(tmp_path):
    ran = run(tmp_path, "--llvm", VARIES, "--json", "-", "--fail-on", "cold-start")
    assert (ran.code, ran.json["schema_version"]) == (3, 1)
    assert ran.result["toolchain"]["spec"] == VARIES
    [fresh] = (row for row in ran.result["hazards"] if row["name"] == "fresh-process")
    others = [row for row in ran.result["hazards"] if row != fresh]
    assert fresh["status"] == "found"
    assert fresh["failures"] == fresh["trials"] > 1
    assert (tmp_path / fresh["bundle"]).is_dir()
    assert {(row["status"], row["bundle"]) for row in others} == {("not-applicable", None)}
    assert [row["name"] for row in others if row["trials"]] == ["cold-start", "fork-after-use"]
    assert f"replay: ptxstress replay {fresh['bundle']}" in ran.text
    assert "shared-context: Not tried: this toolchain gives its caller no control" in ran.text
    assert "--fail-on names cold-start, for which this run has no answer" in ran.text


@pytest.mark.parametrize(("module", "code"), [("victim", 1), ("steady", 0)])
def test_fail_on(tmp_path, module, code):
    names = ("--only", "fresh-process", "--fail-on", "fresh-process")
    ran = run(tmp_path, "--llvm", VARIES, *names, module=module)
    assert ran.code == code
    assert ("Failing, as --fail-on asks" in ran.text) == bool(code)
    assert "cold-start" not in ran.text


@pytest.mark.slow
def test_a_toolchain_that_fails_does_not_lose_the_next(tmp_path):
    ran = run(tmp_path, "--llvm", f"./absent.so,{VARIES}", "--only", "cold-start", "--json", "-")
    lost, kept = ran.json["results"]
    assert ran.code == 2
    assert "absent.so" in lost["error"] and "absent.so" in ran.err
    assert (kept["error"], len(kept["hazards"])) == (None, 1)


@pytest.mark.parametrize("option", ["--only", "--fail-on"])
def test_an_unknown_name_lists_the_choices(tmp_path, option):
    ran = run(tmp_path, option, "cold")
    assert ran.code == 2
    assert f"{option} does not know 'cold'" in ran.text and "cold-start" in ran.text


@pytest.mark.slow
def test_ctrl_c_writes_the_rows_so_far(tmp_path):
    llvm = f"{hazards.__name__}:{hazards.stops_in_a_thread_of_many.__name__}"
    modules = compilers.write_modules(tmp_path, "one")
    arguments = ("hazards", modules, *QUICK, "--llvm", llvm, "--timeout", "600", "--json", "r.json")
    env = {**os.environ, "PYTHONPATH": str(ROOT), "SIGNALS": str(tmp_path)}
    with subprocess.Popen(
        [*COMMAND, *arguments, "--real-dir", tmp_path],
        cwd=tmp_path,
        env=env,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        while not (tmp_path / "stopped").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        text = process.communicate()[0]
    report = json.loads((tmp_path / "r.json").read_text())
    assert (process.returncode, report["interrupted"]) == (130, True)
    assert len(report["results"][0]["hazards"]) == 3  # those before cold-start
    assert "Interrupted" in text
