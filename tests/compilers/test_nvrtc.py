"""NVRTC as the compiler under test."""

import shutil

import pytest

import ptxstress
from ptxstress.compilers.registry import with_defaults
from ptxstress.inputs.modules import load
from ptxstress.model.errors import ToolchainError
from ptxstress.model.settings import CompileOptions
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials.baseline import establish
from ptxstress.trials.checker import Checker
from ptxstress.trials.preflight import preflight
from tests.support import bundles, packages


@pytest.fixture
def modules(tmp_path):
    (folder := tmp_path / "my kernels é").mkdir()
    (folder / "factor.h").write_text("#define FACTOR (BASE + 1)\n")
    (folder / "good.cu").write_text(
        '#include "factor.h"\nextern "C" __global__ void set(int *p) { *p = FACTOR; }\n'
    )
    (folder / "wrong.cu").write_text("__device__ void f() { int unused; }\nnonsense here;\n")
    return list(load([str(folder)], takes="cuda")[0])


def test_flags_and_local_headers_reach_it(modules):
    options = CompileOptions("sm_80", llvm_options=("-DBASE=12344",))
    toolchain = preflight(resolve("nvrtc"), options)
    with Checker(("symbols",)) as checker:
        [good], statuses = establish(toolchain, options, modules, checker)
    assert "12345" in good.ptx
    assert ".target sm_80" in good.ptx
    assert "wrong.cu(2): error" in statuses[1].reason


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (CompileOptions(llvm_options=("--warp-drive",)), "unrecognized option --warp-drive"),
        (CompileOptions(llvm_options=("-arch=sm_80",)), "give it as --cpu"),
        (CompileOptions(opt=1), "--llvm-option"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_an_error(options, words):
    with pytest.raises(ToolchainError, match=words):
        preflight(resolve("nvrtc"), options)


def test_its_bundle_holds_the_headers(modules, tmp_path, monkeypatch):
    for name, text in {"all/base.h": '#include "../one.h"', "one.h": "#define BASE 1"}.items():
        (tmp_path / "include" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "include" / name).write_text(text)
    (tmp_path / "my kernels é/factor.h").write_text("#include <base.h>\n#define FACTOR BASE\n")
    monkeypatch.chdir(tmp_path)
    options = CompileOptions(llvm_options=("-Iinclude/all", "-I/usr"))
    monkeypatch.setenv("HOME", str(tmp_path))
    bundle = bundles.make(
        "nvrtc", modules[:1], bundles.threads(0, threads=2, batch=4), options=options
    )
    folder = bundles.save(bundle, tmp_path)
    assert [p for p, text in bundles.snapshot(folder).items() if bytes(tmp_path) in text] == []
    for gone in ("include", "my kernels é"):
        shutil.rmtree(gone)
    ran = bundles.reproduce(folder, "-t", 0)
    assert (ran.returncode, ran.stderr) == (0, "")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "a stranger's"))
    assert ptxstress.replay(folder, times=1).times == 1


@pytest.mark.slow
@pytest.mark.parametrize("spec", ["nvvm", "nvrtc"])
def test_cuda_13_gets_a_cpu_that_it_has(spec):
    assert preflight(resolve(spec), CompileOptions()).default_cpu is None
    folder = packages.fetch("nvidia-nvvm==13.0.88", "nvidia-cuda-nvrtc==13.0.88")
    library = resolve(str(next(folder.rglob(f"lib{spec}.so.*"))))
    toolchain = preflight(library, CompileOptions())
    assert with_defaults(CompileOptions(), toolchain, ()).cpu == "sm_75"
    with pytest.raises(ToolchainError, match="cannot be honoured"):
        preflight(library, CompileOptions("sm_70"))
