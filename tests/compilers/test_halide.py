"""The manual's function for Halide, and a whole program, against the real Halide."""

import subprocess
from pathlib import Path

import pytest

import ptxstress
from ptxstress.toolchains import advice
from tests.support import packages

PROGRAMS = Path(__file__).with_name("programs")


def build(source, product, *flags):
    halide = packages.fetch("halide==21.0.0") / "halide"
    [shared] = halide.glob("lib*/libHalide.so")
    command = ["c++", "-std=c++17", *flags, f"-I{advice.INCLUDE}", f"-I{halide}/include"]
    command += [PROGRAMS / source, shared, f"-Wl,-rpath,{shared.parent}", "-o", product]
    subprocess.run(command, check=True)
    return product


@pytest.mark.slow
def test_halide_gets_an_answer_about_threads(tmp_path):
    build("halide_job.cpp", tmp_path / "libjob.so", "-shared", "-fPIC")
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


@pytest.mark.slow
def test_a_halide_program_gets_a_verdict_with_no_option(tmp_path):
    program = build("halide_program.cpp", tmp_path / "program", "-pthread")
    settings = ptxstress.Settings(out=tmp_path / "out")
    result = ptxstress.run_program([program, "{threads}", "{out}"], settings=settings)
    assert (result.verdict, result.suggested_names) == ("state-leak", "__[0-9]+")
    assert "With those names ignored, the verdict is no-race-found" in " ".join(result.advice)
