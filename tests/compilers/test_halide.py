"""The manual's function for Halide, against the real Halide."""

import subprocess
from pathlib import Path

import pytest

import ptxstress
from ptxstress.toolchains import advice
from tests.support import packages

SOURCE = Path(__file__).with_name("programs") / "halide_job.cpp"


@pytest.mark.slow
def test_halide_gets_an_answer_about_threads(tmp_path):
    halide = packages.fetch("halide==21.0.0") / "halide"
    [shared] = halide.glob("lib*/libHalide.so")
    command = [
        "c++",
        "-std=c++17",
        "-shared",
        "-fPIC",
        f"-I{advice.INCLUDE}",
        f"-I{halide}/include",
    ]
    command += [SOURCE, shared, f"-Wl,-rpath,{shared.parent}", "-o", tmp_path / "libjob.so"]
    subprocess.run(command, check=True)
    (job := tmp_path / "radius.txt").write_text("3")
    settings = ptxstress.Settings(
        raw=True,
        ignore_names=("__[0-9]+",),
        threads=4,
        audit=False,
        compiles=400,
        modes=("threads",),
        out=tmp_path / "out",
    )
    result = ptxstress.run([job], llvm=f"{tmp_path}/libjob.so:compile_ptx", settings=settings)
    assert result.exit_code == 0
    assert result.modules[0].threaded.overlapped
    assert [Path(library.path).name for library in result.toolchain.loads] == ["libHalide.so"]
