"""Which copy of NVIDIA's compilers is tested, and with which options."""

import subprocess
import sys

import pytest

from ptxstress.capture.store import Store
from ptxstress.inputs.modules import load
from ptxstress.model.errors import ToolchainError
from ptxstress.model.settings import CompileOptions
from ptxstress.toolchains import nvidia
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials.baseline import establish
from ptxstress.trials.checker import Checker
from ptxstress.trials.preflight import preflight
from tests.support import native

DIVIDES = """define void @k(float* %p, float %a, float %b) {
  %c = fdiv float %a, %b
  store float %c, float* %p
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{void (float*, float, float)* @k, !"kernel", i32 1}
"""
TELLS = '#include <stdio.h>\nint cuInit(unsigned f) { puts("cuInit"); fflush(0); return 100; }'
COMPILES = """
from ptxstress.compilers.registry import load
from ptxstress.model.settings import CompileOptions
from ptxstress.toolchains.resolve import resolve
from ptxstress.validators import nvrtc
ptx = load(resolve("nvrtc"), CompileOptions()).compile(b"__global__ void f() {}")
assert nvrtc.check(ptx.decode()) == []
"""


@pytest.mark.parametrize("has_numba", [True, False])
@pytest.mark.parametrize(("name", "folder"), [("nvvm", "nvvm/lib64"), ("nvrtc", "lib64")])
def test_the_toolkit_in_cuda_home_beats_a_wheel(tmp_path, monkeypatch, name, folder, has_numba):
    assert "site-packages" in str(nvidia.libraries(name)[0])
    library = native.build(tmp_path / folder / f"lib{name}.so.4")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    if not has_numba:
        monkeypatch.setattr(nvidia, "_ASKING", "")
    assert resolve(name).library == str(library)


def test_pathfinder_decides_where_numba_does_not(tmp_path, monkeypatch):
    library = native.build(tmp_path / "libnvrtc.so.12")
    (tmp_path / "numba.py").touch()
    (tmp_path / "cuda").mkdir()
    (tmp_path / "cuda/pathfinder.py").write_text(
        f"class load_nvidia_dynamic_lib(str): abs_path = {str(library)!r}"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert resolve("nvrtc").library == str(library)


@pytest.mark.parametrize(
    ("flags", "cpu", "expected"),
    [
        ([], None, ("sm_70", "div.rn.f32")),
        (["-arch=compute_86", "-prec-div=0"], None, ("sm_86", "div.full.f32")),
        (["-arch=compute_86", "-Xllc", "-out=/x"], "sm_80", ("sm_80", "div.rn.f32")),
        (["-arch=compute_86", "-gen-lto"], None, ("sm_86", "Based on NVVM")),
    ],
)
def test_a_captured_module_keeps_libnvvms_options(tmp_path, flags, cpu, expected):
    Store(tmp_path).add([DIVIDES], ".ll", flags)
    modules, options = load([tmp_path])[0], CompileOptions(cpu)
    with Checker(("symbols",)) as checker:
        made, statuses = establish(preflight(resolve("nvvm"), options), options, modules, checker)
    assert made, statuses
    assert [part for part in expected if part not in made[0].ptx] == []


@pytest.mark.parametrize("name", ["nvvm", "nvrtc"])
def test_a_library_that_only_has_the_name_cannot_be_loaded(tmp_path, name):
    library = native.build(tmp_path / f"lib{name}.so")
    with pytest.raises(ToolchainError, match=f"cannot be loaded: .*undefined symbol: {name}"):
        preflight(resolve(str(library)), CompileOptions())


def test_nvrtc_leaves_the_driver_alone(tmp_path, monkeypatch):
    native.build(tmp_path / "libcuda.so.1", TELLS)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    for flag_is_dropped in (True, False):
        drop = "from ptxstress.toolchains import nvidia; nvidia.without_a_cache = lambda _: []"
        code = drop * flag_is_dropped + COMPILES
        ran = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
        assert (b"cuInit" in ran.stdout) == flag_is_dropped
