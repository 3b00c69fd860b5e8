"""The oldest and the newest of NVIDIA's wheels, each on its own."""

import subprocess
import sys
from functools import cache

import pytest

from ptxstress.model.ptx_results import Unit
from ptxstress.validators import driver, jit, nvjitlink, nvrtc, ptxas, registry, whole_program
from tests.support.jit_cases import (
    GOOD,
    HEADER,
    MISJUDGED,
    RACED,
    errors,
    reason_not_checked,
)

pytestmark = pytest.mark.slow

SELF_NAMING = HEADER.replace("sm_70", "sm_75") + ".global .u64 p = p;"
JITS = {
    "nvJitLink 12.4": ("nvidia-nvjitlink-cu12==12.4.99", "libnvJitLink.so.12", nvjitlink.NvJitLink),
    "nvJitLink 13.4": ("nvidia-nvjitlink==13.4.*", "libnvJitLink.so.13", nvjitlink.NvJitLink),
    "NVRTC 12.4": ("nvidia-cuda-nvrtc-cu12==12.4.99", "libnvrtc.so.12", nvrtc.Nvrtc),
    "NVRTC 13.0": ("nvidia-cuda-nvrtc==13.0.*", "libnvrtc.so.13", nvrtc.Nvrtc),
    "ptxas 13.4": ("nvidia-cuda-nvcc==13.4.*", "ptxas", ptxas.Ptxas),
}


@pytest.fixture(scope="module")
def only(tmp_path_factory):
    @cache
    def install(title):
        requirement, file, load = JITS[title]
        folder = tmp_path_factory.mktemp("wheel")
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder]
        subprocess.run([*pip, requirement], check=True)
        found = load(next(folder.rglob(file)))
        assert found.title == title
        return jit.Installed([found])

    return install


@pytest.mark.parametrize("title", JITS)
def test_each_release_judges_ptx_for_sm_70_and_completes_the_link(only, title):
    def check(text):
        return jit.check("jit", only(title), text)

    assert check(GOOD) == []
    assert errors(check(RACED))[0] == (52, "unknown-prototype")
    # Before 12.8 a kernel may have all the shared memory of its GPU, and not just 48 KiB.
    greedy = MISJUDGED["too-much-shared"].replace("60000", "60000" if " 13." in title else "90000")
    assert "too much shared data" in check(greedy)[0].message
    assert [(d.line, d.kind) for d in check(MISJUDGED["unresolved"])] == [(10, "unresolved-symbol")]
    # Some releases take an accent in a comment. That is then a warning.
    assert [d.line for d in check(MISJUDGED["accent"])] == [20]
    if " 13." in title:
        assert errors(check(MISJUDGED["broken-ptx9"]))[0] == (26, "invalid-ptx")
        assert check(MISJUDGED["spilling"]) == []
    else:
        assert "PTX 9.0" in reason_not_checked(check(MISJUDGED["broken-ptx9"]))


def test_the_default_turns_to_a_newer_ptxas(only, monkeypatch):
    monkeypatch.setattr(driver, "has_gpu", lambda: False)
    monkeypatch.setattr(nvjitlink, "installed", lambda: only("nvJitLink 12.4"))
    monkeypatch.setattr(ptxas, "installed", lambda: only("ptxas 13.4"))
    name, found = registry.ask("jit", MISJUDGED["broken-ptx9"])
    assert (name, errors(found)[0]) == ("ptxas", (26, "invalid-ptx"))
    assert errors(nvjitlink.check(SELF_NAMING))
    assert registry.ask("jit", SELF_NAMING) == ("ptxas", [])
    assert registry.ask("jit", RACED.replace("sm_70", "sm_75")).validator == "nvjitlink"


@pytest.mark.parametrize("version", ["7.0", "9.0"])
def test_a_whole_program_with_an_old_nvjitlink_and_a_new_toolkit(only, monkeypatch, version):
    monkeypatch.setattr(nvjitlink, "installed", lambda: only("nvJitLink 12.4"))
    monkeypatch.setattr(ptxas, "installed", lambda: only("ptxas 13.4"))

    def link(parameters):
        codes = (
            ".extern .func f(); .entry k() { call f; }",
            f".visible .func f({parameters}) {{}}",
        )
        header = f".version {version}\n.target sm_75\n.address_size 64\n"
        return whole_program.check([Unit("u.ptx", header + code, True) for code in codes])

    assert link("") == []
    assert [(unit, d.line, d.kind) for unit, d in link(".param .b32 a")] == [
        (0, 4, "call-mismatch")
    ]
