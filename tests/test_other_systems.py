"""Windows, macOS and Linux on aarch64, as far as they can be imitated here."""

import os
import subprocess
import sys

import pytest

from tests.support import compilers
from tests.support.cli import ROOT, SAMPLES, ptxstress

NOT_LINUX = """
import sys
import click, ctypes, platformdirs, rich.progress, shutil, subprocess, tempfile  # as they are here
import os
for name in ("fcntl", "resource", "termios", "pwd", "drgn", "cxxfilt"):
    sys.modules[name] = None
for name in ("fork", "uname", "getuid", "killpg", "sched_getaffinity", "memfd_create"):
    delattr(os, name)
sys.platform = "darwin"
"""
AARCH64 = """
import os, platform, sys
real = os.uname()
os.uname = lambda: os.uname_result((*real[:4], "aarch64"))
platform.machine = lambda: "aarch64"
sys.modules["drgn"] = None
"""
PTX = ".version 6.0\n.target sm_70\n.address_size 64\n.visible .entry k() { %s }\n"


def imitating(source, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(source)
    env = {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path / "site", ROOT)))}
    return lambda *arguments: ptxstress(*arguments, cwd=tmp_path, env=env)


def test_elsewhere_ptx_can_be_checked_and_the_rest_asks_for_linux(tmp_path):
    run = imitating(NOT_LINUX, tmp_path)
    (tmp_path / "good.ptx").write_text(PTX % "ret;")
    (tmp_path / "bad.ptx").write_text(PTX % "bra nowhere;")
    assert [run(*words, "--help").code for words in ([], ["run"])] == [0, 0]
    good = run("validate", "good.ptx", "--whole-program")
    assert (good.code, "only run on Linux" in good.text) == (0, True)
    assert run("validate", "bad.ptx").code == 1
    assert run("diff", "good.ptx", "bad.ptx", "--json", "-").json["outcome"] == "invalid"
    for words in (["run"], ["exec", "--", "true"], ["toolchain", "list"]):
        ran = run(*words)
        assert (ran.code, f"ptxstress {words[0]} needs Linux" in ran.err) == (2, True)


@pytest.mark.slow
def test_stress_needs_nothing_of_x86_64(tmp_path):
    run = imitating(AARCH64, tmp_path)
    options = ("--mode", "threads", "--compiles", 1500, "--json", "-")
    result = run("run", "--llvm", 9, *options, SAMPLES / "indirect-calls.ll").result
    assert (result["verdict"], result["basis"]) == ("lock-needed", "stress-only")
    assert "on aarch64" in result["audit"]["reason"]
    compilers.write_modules(tmp_path, "poison", "victim")
    spec = compilers.spec(compilers.leaky)
    assert run("run", "--llvm", spec, "--no-probes", "modules").code == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "system", ["aarch64-manylinux_2_28", "aarch64-apple-darwin", "x86_64-pc-windows-msvc"]
)
def test_every_dependency_has_a_wheel(system):
    command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml"]
    command += ["--python-platform", system, "--python-version", "3.12", "--only-binary", ":all:"]
    resolved = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert resolved.returncode == 0, resolved.stderr
