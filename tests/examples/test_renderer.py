"""The example renderer, built as its README says, healthy and with each fault."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from tests.support.cli import ROOT, ptxstress
from tests.support.installs import conda_python

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples" / "renderer"
FAULTS = ("STATIC_BUFFER", "CACHED_MACHINE", "LAZY_SETUP")
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


def tool(*command):
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return tmp_path_factory.mktemp("build")


def build(tree, fault, *options):
    """One tree serves all, so that LLVM's headers are compiled once."""
    switches = (f"-D{each}={'ON' if each == fault else 'OFF'}" for each in FAULTS)
    tool("cmake", "-S", EXAMPLE, "-B", tree, *switches, *options)
    tool("cmake", "--build", tree, "--parallel", "2")


@pytest.fixture(scope="module")
def products(tree, tmp_path_factory):
    @cache
    def products(fault):
        build(tree, fault)
        folder = tmp_path_factory.mktemp(fault)
        for name in ("renderer", "libshade.so"):
            shutil.copy(tree / name, folder)
        return folder

    return products


def run_function(folder):
    spec = "./libshade.so:compile_ptx"
    return ptxstress("run", "--llvm", spec, EXAMPLE / "shaders", "--json", "-", cwd=folder)


def run_program(folder):
    command = ("./renderer", "-j", "{threads}", "--dump-ptx", "{out}", EXAMPLE / "scene.txt")
    return ptxstress("exec", "--json", "-", "--", *command, cwd=folder)


def places_of(file, texts):
    path = EXAMPLE / "src" / file
    lines = enumerate(path.read_text().splitlines(), 1)
    return {f"{path}:{number}" for number, line in lines if any(text in line for text in texts)}


def test_ctest_clears_the_healthy_function_and_program(tree):
    build(tree, None)
    printed = " ".join(tool("ctest", "--test-dir", tree, "--verbose").split())
    assert printed.count("NO RACE FOUND") == 2
    assert printed.count("basis: traced") == 2


@pytest.mark.parametrize(
    ("fault", "name", "file", "texts"),
    [
        ("STATIC_BUFFER", "name_buffer", "compiler.cpp", ("std::snprintf(",)),
        ("CACHED_MACHINE", "cached_machine", "shader.cpp", ("passes.run(", "addPassesToEmitFile(")),
        ("LAZY_SETUP", "curve_is_ready", "compiler.cpp", ("curve_is_ready = true",)),
    ],
)
@pytest.mark.parametrize("run", [run_function, run_program])
def test_each_fault_is_named_with_its_line(products, run, fault, name, file, texts):
    ran = run(products(fault))
    assert (ran.code, ran.result["verdict"]) == (1, "lock-needed"), ran.text
    racy = [state for state in ran.result["shared_state"] if state["class"] == "racy"]
    named = [state for state in racy if (state["reached_from"] or state["symbol"]).endswith(name)]
    assert any(places_of(file, texts) & set(state["locations"]) for state in named), ran.text
    assert (ran.result["lock_scope"] == "first-use") == (fault == "LAZY_SETUP")
    assert_replays_every_time(ran.result, products(fault))


def test_on_llvm_9_the_unchanged_program_has_llvms_own_race(tmp_path):
    llvm_config = conda_python(tmp_path, "llvmdev 9.*").with_name("llvm-config")
    build(tree := tmp_path / "build", None, f"-DLLVM_CONFIG={llvm_config}")
    result = run_program(tree).result
    racy = [state["symbol"] for state in result["shared_state"] if state["class"] == "racy"]
    assert (result["verdict"], racy) == ("lock-needed", ["uniqueCallSite"])
    assert_replays_every_time(result, tree)


def assert_replays_every_time(result, folder):
    bundle = next(each["bundle"] for each in result["findings"] if each["interleaving"])
    replayed = ptxstress("replay", bundle, "--times", "20", "--json", "-", cwd=folder).json
    assert (replayed["reproduced"], replayed["times"]) == (20, 20)
