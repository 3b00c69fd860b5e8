"""The real Triton in the slow tests, and one that no longer fits in a quick one."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import ptxstress
from ptxstress.capture.session import capture
from ptxstress.model.errors import ToolchainError
from ptxstress.model.settings import CompileOptions
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials.preflight import preflight
from tests.support import bundles, native, packages
from tests.support.cli import SAMPLES

KERNELS = Path(__file__).with_name("programs") / "triton_kernels.py"


@pytest.fixture
def triton(request, monkeypatch, tmp_path):
    version = getattr(request, "param", "3.9.0")
    folder = packages.fetch(f"triton=={version}")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    return version


def test_a_release_that_no_longer_fits_is_named(tmp_path, monkeypatch):
    native.build(tmp_path / "triton/_C/libtriton.so")
    (tmp_path / "triton/__init__.py").write_text("__version__ = '9.0'")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ToolchainError, match=r"Triton 9.0 does not make PTX.*module:function"):
        preflight(resolve("triton"), CompileOptions())


@pytest.mark.slow
@pytest.mark.parametrize("triton", ["3.2.0", "3.9.0"], indirect=True)
def test_captured_kernels_get_a_verdict(triton, tmp_path):
    command = [sys.executable, str(KERNELS)]
    saved = capture(command, tmp_path / "kernels").saved
    assert sorted(path.name.split("-")[0] for path in saved) == ["log_sum", "scale", "square_tile"]
    assert all(path.name.endswith(".sm_80.llir") for path in saved)
    from_tritons_cache = capture(command, tmp_path / "kernels")
    assert set(from_tritons_cache.already_there) == set(saved)

    settings = ptxstress.Settings(
        audit=False, probes=False, threads=4, modes=("threads",), compiles=400, out=tmp_path / "out"
    )
    result = ptxstress.run([tmp_path / "kernels"], llvm="triton", settings=settings)
    assert (result.toolchain.release, result.settings.cpu) == (triton, "sm_80")
    assert [module.status for module in result.modules] == ["used"] * 3
    assert result.exit_code == 0


@pytest.mark.slow
def test_its_settings_and_its_reproducer(triton, tmp_path):
    toolchain = preflight(resolve("triton"), CompileOptions("sm_90"))
    assert toolchain.default_cpu is None
    for options in (CompileOptions("skylake"), CompileOptions("sm_11"), CompileOptions(opt=1)):
        with pytest.raises(ToolchainError, match="cannot be honoured"):
            preflight(toolchain, options)
    with pytest.raises(ToolchainError, match="--llvm triton"):
        preflight(resolve(toolchain.library), CompileOptions())

    modules = [bundles.file(path) for path in sorted((SAMPLES / "triton").iterdir())]
    bundle = bundles.make("triton", modules, bundles.threads(0, 1, 2, threads=2))
    bundle = replace(bundle, options=CompileOptions("sm_90"))
    ran = bundles.reproduce(bundles.save(bundle, tmp_path), "-t", 1)
    assert (ran.returncode, ran.stdout) == (0, "not reproduced in 1 seconds\n")
