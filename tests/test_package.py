"""The package as others install and import it."""

import graphlib
import sys
import tomllib

import grimp
import pytest
from packaging.requirements import Requirement

import ptxstress
from tests.support.cli import ROOT
from tests.support.installs import build_wheel, call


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


@pytest.mark.parametrize(
    ("name", "pins"),
    [
        ("nvidia-nvjitlink-cu12", "12.4.127 12.6.85 12.8.93"),  # PyTorch 2.6, 2.7, 2.8 to 2.10
        ("nvidia-cuda-nvrtc-cu12", "12.4.127 12.6.77 12.8.93"),
        ("nvidia-cuda-runtime-cu12", "12.4.127 12.6.77 12.8.90"),
        ("llvmlite", "0.43.0"),  # Numba 0.60
        ("numba", "0.60.0"),
    ],
)
def test_an_install_leaves_alone_what_users_packages_pin(name, pins):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    ours = map(Requirement, project["dependencies"] + project["optional-dependencies"]["numba"])
    [allowed] = [requirement.specifier for requirement in ours if requirement.name == name]
    assert all(pin in allowed for pin in pins.split())


@pytest.mark.parametrize(
    ("starts", "code", "ends_cleanly"),
    [(0, 0, True), (0, 1, True), (0, 3, True), (0, 2, False), (0, 130, False), (1, 1, False)],
)
def test_make_run_fails_on_an_error_but_not_on_a_verdict(tmp_path, starts, code, ends_cleanly):
    program = tmp_path / "ptxstress"
    program.write_text(f'#!/bin/sh\n[ "$1" = run ] && exit {code}\nexit {starts}\n')
    program.chmod(0o755)
    make = ("make", "-f", ROOT / "Makefile", "-o", ".venv/installed", "-o", "bytecode")
    status, printed = call(*make, "run", "BIN=.", cwd=tmp_path, MAKEFLAGS="")
    assert (status == 0) == ends_cleanly, printed
    assert (f"ptxstress exited with {code}" in printed) == (ends_cleanly and code > 0)


def assert_catches_the_race(program, folder, *inputs, **env):
    arguments = ["run", "--llvm", "9", "--mode", "serial", "--compiles", "9", *inputs]
    arguments += ["--first-race", "--html", "report.html"]
    code, printed = call(program, *arguments, cwd=folder, **env)
    assert (code, "LOCK NEEDED" in printed, "uniqueCallSite" in printed) == (1, True, True), printed
    assert (folder / "report.html").is_file()


@pytest.mark.slow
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
    inputs = ("--no-probes", ROOT / "tests" / "samples" / "indirect-calls.ll")
    assert_catches_the_race(tmp_path / "env" / "bin" / "ptxstress", tmp_path, *inputs)
