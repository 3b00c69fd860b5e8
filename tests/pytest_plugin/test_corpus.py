"""``pytest --ptxstress``"""

import re

import pytest

from tests.support import compilers, native
from tests.support.cli import CORPUS
from tests.support.inner_pytest import QUICK, run_pytest, write

HEALTHY = f"--ptxstress-llvm={compilers.spec(compilers.healthy)}"
ORDINARY = "def test_ordinary():\n    pass\n"
RACES_IN_ONE = """
from tests.support.compilers import healthy, raises_in_company

def compile(ir):
    return (raises_in_company if b"@racer" in ir else healthy)(ir)
"""
SCENES = r"""
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <unistd.h>
int build(const char *input, size_t size, char **output) {
    if (*input != '{') return *output = strdup("not a scene"), 1;
    usleep(500);
    const char *ptx = ".version 6.0\n.target sm_70\n.address_size 64\n"
                      ".visible .entry %c() { ret; }\n";
    return asprintf(output, ptx, input[1]) < 0;
}
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "pyproject.toml").write_text(QUICK)
    compilers.write_modules(tmp_path, "racer", "calm")
    return tmp_path


def test_a_plain_run_imports_only_the_table_of_options_and_collects_no_module(project):
    conftest = """
import sys

def pytest_unconfigure():
    print("loaded:", sorted(name for name in sys.modules if name.startswith("ptxstress")))
"""
    broken = "[tool.ptxstress]\nthreads = 0\n"
    write(project, {"conftest.py": conftest, "test_own.py": ORDINARY, "pyproject.toml": broken})
    ran = run_pytest(cwd=project)
    assert ran.outcomes == {"test_ordinary": "passed"}
    loaded = set(re.findall(r"'ptxstress\.([\w.]+)'", ran.out))
    table = {"model", "model.errors", "model.option", "model.options", "model.settings"}
    assert loaded == {"pytest_plugin", "pytest_plugin.flags", *table}


@pytest.mark.slow
def test_xdist_workers_share_one_run_and_a_failure_shows_its_finding_and_bundle(project):
    files = {"mine.py": RACES_IN_ONE, "test_own.py": ORDINARY, "modules/empty.ll": ""}
    write(project, files)
    (project / "modules" / "twin.ll").symlink_to("racer.ll")
    ran = run_pytest("--ptxstress", "-n", "2", "--ptxstress-llvm=mine:compile", "-v", cwd=project)
    assert ran.outcomes == {
        "calm.ll": "passed",
        "empty.ll": "skipped",
        "racer.ll": "failure",
        "twin.ll": "failure",
        "verdict": "failure",
        "test_ordinary": "passed",
    }
    assert set(re.findall(r"\[(gw\d)\].* modules/", ran.out)) == {"gw0", "gw1"}
    assert [run.name for run in (project / "ptxstress-out").iterdir()] == ["0001"]
    assert "excluded modules/empty.ll: it is empty" in ran.messages["empty.ll"]
    assert "table changed <during> iteration" in ran.messages["racer.ll"]
    bundle = re.search(r"ptxstress replay (\S+)", ran.messages["racer.ll"])[1]
    assert (project / bundle / "bundle.json").is_file()
    assert re.search(r"= ptxstress =+\nLOCK NEEDED for mine:compile", ran.out)
    assert "\x1b" not in ran.out

    listed = run_pytest("--ptxstress", "--collect-only", "-q", cwd=project)
    assert [line for line in listed.out.splitlines() if "::" in line] == [
        *(f"modules/{name}.ll::thread_safe" for name in ("calm", "empty", "racer", "twin")),
        "test_own.py::test_ordinary",
        "ptxstress::verdict",
    ]


@pytest.mark.slow
def test_a_safe_toolchain_passes_without_xdist(project):
    module = (CORPUS / "switch.ll").read_text()
    write(project, {"real/switch.ll": module, "pyproject.toml": QUICK + 'paths = "real"\n'})
    ran = run_pytest(
        "--ptxstress",
        "-p",
        "no:xdist",
        "--ptxstress-threads=16",
        "--ptxstress-opt=0",
        cwd=project,
    )
    assert (ran.code, ran.outcomes) == (0, {"switch.ll": "passed", "verdict": "passed"})
    assert "NO RACE FOUND for libllvmlite.so at up to 16 threads" in ran.text


@pytest.mark.slow
def test_a_race_that_only_the_probes_show_fails_the_verdict(project):
    source = """
from tests.support.compilers import healthy, raises_in_company

def compile(ir):
    return (healthy if len(ir) < 100 else raises_in_company)(ir)
"""
    settings = QUICK.replace("no-probes = true", "")
    write(project, {"mine.py": source, "pyproject.toml": settings})
    ran = run_pytest("--ptxstress", "modules", "--ptxstress-llvm=mine:compile", cwd=project)
    assert ran.outcomes == {"calm.ll": "passed", "racer.ll": "passed", "verdict": "failure"}
    assert "Only the built-in probes failed" in ran.messages["verdict"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((HEALTHY, "--ptxstress-compiles=10"), "INCONCLUSIVE"),
        (("--ptxstress-llvm=./absent.so",), "COULD NOT RUN: There is no file"),
    ],
)
def test_a_run_without_a_verdict_passes_nothing(project, options, message):
    ran = run_pytest("--ptxstress", "modules", *options, cwd=project)
    assert ran.outcomes == {"calm.ll": "skipped", "racer.ll": "skipped", "verdict": "failure"}
    assert all(message in text for text in ran.messages.values())


@pytest.mark.slow
def test_selected_modules_answer_for_the_verdict_when_its_test_is_deselected(project):
    ran = run_pytest("--ptxstress", "-k", "calm", HEALTHY, "--ptxstress-compiles=10", cwd=project)
    assert ran.outcomes == {"calm.ll": "failure"}
    assert "INCONCLUSIVE" in ran.messages["calm.ll"]
    assert "· 1 module ·" in ran.messages["calm.ll"]


@pytest.mark.slow
def test_fail_on_turns_an_exclusion_into_a_failure(project):
    write(project, {"modules/empty.ll": ""})
    ran = run_pytest("--ptxstress", HEALTHY, "--ptxstress-fail-on=excluded", cwd=project)
    failed = {name for name, outcome in ran.outcomes.items() if outcome != "passed"}
    assert (ran.code, failed) == (1, {"empty.ll", "verdict"})


def test_with_no_module_collected_nothing_is_stressed(project):
    write(project, {"test_own.py": ORDINARY})
    ran = run_pytest("--ptxstress", "test_own.py", cwd=project)
    assert ran.outcomes == {"test_ordinary": "passed"}
    assert "nothing was stressed" in ran.out


def test_a_bad_option_is_a_usage_error(project):
    ran = run_pytest("--ptxstress", "--ptxstress-threads=many", cwd=project)
    assert ran.code == pytest.ExitCode.USAGE_ERROR
    assert "--threads takes counts such as 16 or 2,16, not 'many'" in ran.err


@pytest.mark.parametrize(
    ("options", "collected"),
    [
        ((), ["a.llir"]),
        (("--ptxstress-compiler=nvrtc",), ["b.cu"]),
        (("--ptxstress-raw", HEALTHY), ["a.llir", "b.cu", "c.json"]),
    ],
)
def test_the_files_that_the_compiler_takes_are_collected(tmp_path, options, collected):
    names = ("a.llir", "b.cu", "c.json", ".hidden", "conftest.py")
    write(tmp_path / "in", {**dict.fromkeys(names, ""), "test_own.py": ORDINARY})
    ran = run_pytest("--ptxstress", "in", *options, "--collect-only", "-q", cwd=tmp_path)
    assert re.findall(r"in/(.*)::thread_safe", ran.out) == collected


def test_raw_does_not_take_a_whole_project_for_modules(tmp_path):
    ran = run_pytest("--ptxstress", "--ptxstress-raw", HEALTHY, cwd=tmp_path)
    assert ran.code == pytest.ExitCode.USAGE_ERROR
    assert "name their folder" in ran.err


@pytest.mark.slow
def test_a_native_function_gets_raw_files_from_the_settings_file(tmp_path):
    native.build(tmp_path / "libscenes.so", SCENES)
    own = 'compiler = "libscenes.so:build"\nraw = true\npaths = "scenes"\n'
    files = {"scenes/a.json": "{a}", "scenes/b.txt": "{b}", "scenes/bad.json": "oops"}
    write(tmp_path, {**files, "pyproject.toml": QUICK + own})
    ran = run_pytest("--ptxstress", cwd=tmp_path)
    assert ran.outcomes == {
        **dict.fromkeys(("a.json", "b.txt", "verdict"), "passed"),
        "bad.json": "skipped",
    }, ran.out
    assert "not a scene" in ran.messages["bad.json"]


@pytest.mark.slow
def test_nvrtc_is_stressed_on_cuda_files(tmp_path):
    source = 'extern "C" __global__ void scale(float *x) { *x *= 2; }'
    write(tmp_path, {"k/scale.cu": source, "pyproject.toml": QUICK})
    ran = run_pytest("--ptxstress", "--ptxstress-compiler=nvrtc", cwd=tmp_path)
    assert ran.outcomes == {"scale.cu": "passed", "verdict": "passed"}, ran.out


def test_a_captured_folder_is_not_passed_on_the_strength_of_another_compiler(project):
    write(project, {"modules/pipeline.json": "{}"})
    ran = run_pytest("--ptxstress", "modules", cwd=project)
    assert (ran.code, "is from capture" in ran.messages["verdict"]) == (1, True)
