"""The package as others install and import it."""

import graphlib
import os
import subprocess
import sys

import grimp
import pytest

import ptxstress
from tests.support.cli import ROOT


def test_every_public_name_resolves_and_no_other():
    for name in ptxstress.__all__:
        assert getattr(ptxstress, name).__name__ == name
    assert not hasattr(ptxstress, "investigate")


def test_no_module_imports_itself_by_way_of_others():
    """Imports in functions and those for the type checker count too."""
    graph = grimp.build_graph("ptxstress", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "ptxstress.pytest_plugin.corpus" in imports["ptxstress.pytest_plugin"]
    graphlib.TopologicalSorter(imports).prepare()


def call(*command, cwd, **env):
    done = subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def build_wheel(folder):
    code, printed = call(sys.executable, "-m", "build", "--outdir", folder, ROOT, cwd=folder)
    assert code == 0, printed
    [wheel] = folder.glob("*.whl")
    return wheel


def assert_catches_the_race(program, folder, **env):
    arguments = (
        "run",
        "--llvm",
        "9",
        "--mode",
        "serial",
        "--compiles",
        "9",
        "--html",
        "report.html",
    )
    code, printed = call(program, *arguments, cwd=folder, **env)
    assert (code, "LOCK NEEDED" in printed, "uniqueCallSite" in printed) == (1, True, True), printed
    assert (folder / "report.html").is_file()


def test_the_wheel_holds_all_that_a_run_needs(tmp_path):
    target = tmp_path / "site"
    install = ("-m", "pip", "install", "--no-deps", "--target", target, build_wheel(tmp_path))
    assert call(sys.executable, *install, cwd=tmp_path)[0] == 0
    where = "import ptxstress; print(ptxstress.__file__)"
    assert str(target) in call(sys.executable, "-c", where, cwd=tmp_path, PYTHONPATH=str(target))[1]
    assert_catches_the_race(target / "bin" / "ptxstress", tmp_path, PYTHONPATH=str(target))


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_fresh_install_brings_every_dependency(tmp_path, source):
    package = build_wheel(tmp_path) if source == "wheel" else f"git+{ROOT.as_uri()}"
    assert call(sys.executable, "-m", "venv", "env", cwd=tmp_path)[0] == 0
    code, printed = call("env/bin/pip", "install", package, cwd=tmp_path)
    assert code == 0, printed
    assert_catches_the_race(tmp_path / "env" / "bin" / "ptxstress", tmp_path)
