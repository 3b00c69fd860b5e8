"""The main job and ``locate`` from fresh installs, at the ends of what the package allows."""

import shutil
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from tests.support import python_toys
from tests.support.cli import CORPUS, ROOT, SAMPLES
from tests.support.installs import Install, build_wheel, conda_python

pytestmark = pytest.mark.slow

MODULE = SAMPLES / "indirect-calls.ll"
SMALL = (MODULE, "--no-probes", "--json", "-")
NVVM = ("--llvm", "nvvm", "--threads", "2", "--mode", "threads", "--no-audit")
KERNEL = """
from numba import cuda, float32

def scale(values):
    values[0] *= 2

cuda.compile_ptx(scale, (float32[:],), cc=(7, 5))
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("wheel"))


def assert_clears_its_own_llvmlite(install, modes=("--mode", "threads")):
    ran = install.run("ptxstress", "run", *SMALL, *modes, "--threads", "4", "--html", "page.html")
    assert ran.code == 0, ran.err
    assert (ran.result["verdict"], ran.result["basis"]) == ("no-race-found", "traced"), ran.err
    assert ran.result["toolchain"]["library"].startswith(str(install.folder))


def assert_names_the_race(install, llvm="9", **env):
    ran = install.run("ptxstress", "locate", *SMALL, "--first-race", "--llvm", llvm, **env)
    assert ran.code == 1, ran.err
    assert ran.result["verdict"] == "lock-needed"
    assert "uniqueCallSite" in ran.text


def assert_names_a_race_in_python(install):
    """Each version has its own bytecode and frames."""
    shutil.copy(python_toys.__file__, install.folder)
    (jobs := install.folder / "jobs").mkdir()
    for number in "12":
        (jobs / number).write_text(number)
    spec = "python_toys:a_lock_that_is_dropped_midway"
    ran = install.run("ptxstress", "locate", "--llvm", spec, "--raw", jobs)
    assert (ran.code, "python_toys._state.arch" in ran.text) == (1, True), ran.err


def assert_has_a_jit(install, validator="nvjitlink"):
    files = (SAMPLES / "llvm9-serial.ptx", SAMPLES / "llvm9-raced.ptx")
    ran = install.run("ptxstress", "validate", *files, "--validator", validator, "--json", "-")
    raced, serial = ran.json["files"]
    assert (serial["valid"], serial["diagnostics"], raced["valid"]) == (True, [], False), ran.err
    assert {each["validator"] for each in raced["diagnostics"]} == {validator}


def test_on_conda_forge_s_newest_python_with_an_empty_cache(tmp_path, wheel):
    install = Install.on(conda_python(tmp_path, "python"), tmp_path)
    install.pip("install", wheel)
    assert_clears_its_own_llvmlite(install, modes=())
    assert_names_a_race_in_python(install)
    assert_names_the_race(install, PTXSTRESS_CACHE=str(tmp_path / "cache"))
    assert_has_a_jit(install)


def test_with_only_cuda_13_s_wheels(tmp_path, wheel):
    install = Install.on(sys.executable, tmp_path)
    wheels = ("nvidia-nvjitlink", "nvidia-cuda-nvrtc", "nvidia-nvvm")
    install.pip("install", wheel, *(f"{name}==13.*" for name in wheels))
    install.pip("uninstall", "nvidia-nvjitlink-cu12", "nvidia-cuda-nvrtc-cu12")
    assert not [name for name in install.versions() if name.endswith("cu12")]
    assert_clears_its_own_llvmlite(install)
    assert_names_the_race(install)
    assert_has_a_jit(install)
    assert_has_a_jit(install, "nvrtc")
    ran = install.run("ptxstress", "run", CORPUS / "switch.ll", *SMALL[1:], *NVVM)
    assert ran.result["verdict"] == "no-race-found", ran.err
    assert ran.result["toolchain"]["library"].startswith(str(tmp_path))


def test_with_the_oldest_versions_allowed(tmp_path, wheel):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    required = map(Requirement, project["dependencies"] + extras["numba"] + extras["cluster"])
    oldest = {each.name: next(iter(each.specifier)).version for each in required}
    python = conda_python(tmp_path, f"python {project['requires-python'].removeprefix('>=')}.*")
    install = Install.on(python, tmp_path)
    install.pip("install", wheel, "pytest==8.0.0", *map("==".join, oldest.items()))
    assert Version(install.versions()["llvmlite"]) == Version(oldest["llvmlite"])
    assert_clears_its_own_llvmlite(install)
    assert_names_the_race(install, PTXSTRESS_CACHE=str(tmp_path / "cache"))
    assert_has_a_jit(install)

    python = tmp_path / "env" / "bin" / "python"
    capture = ("capture", "--to", "kernels", "--", python, "-c", KERNEL)
    ran = install.run("ptxstress", *capture, CUDA_HOME=str(tmp_path))
    assert ran.code == 0, ran.err
    ran = install.run("pytest", "--ptxstress", "kernels", "--collect-only", "-q")
    assert "::thread_safe" in ran.out and "ptxstress::verdict" in ran.out


def test_free_threaded_python_installs_and_says_what_it_cannot_download(tmp_path, wheel):
    install = Install.on(conda_python(tmp_path, "python-freethreading 3.14.*"), tmp_path)
    install.pip("install", wheel)
    assert install.run("python", "-c", "import sys; print(sys.abiflags)").out == "t\n"
    assert_clears_its_own_llvmlite(install)
    assert_names_the_race(install, "llvmlite==0.36.0")
    assert_names_a_race_in_python(install)
    ran = install.run("ptxstress", "toolchain", "add", "9", PTXSTRESS_CACHE=str(tmp_path / "cache"))
    assert ran.code == 2
    assert "no wheel for this Python" in ran.text
