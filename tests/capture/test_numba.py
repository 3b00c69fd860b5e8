"""Real Numba programs, through `ptxstress capture` and on through `ptxstress run`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite import binding

PTXSTRESS = [sys.executable, "-c", "from ptxstress.cli import main; main()"]
KERNELS = Path(__file__).with_name("programs") / "kernels.py"
NUMBA_CUDA = "numba-cuda[cu12]"


@pytest.fixture(
    scope="module",
    params=["Built-in", pytest.param("NVIDIA", marks=pytest.mark.slow, id="numba-cuda")],
)
def target(request, tmp_path_factory):
    """Numba's name for a CUDA target, and a Python that has it."""
    if request.param == "Built-in":
        return request.param, sys.executable
    # numba-cuda displaces the built-in target, so it gets an environment of its own.
    venv = tmp_path_factory.mktemp("numba-cuda")
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/python", "-m", "pip", "install", "-q", NUMBA_CUDA], check=True)
    return request.param, str(venv / "bin/python")


def capture(folder, *command, hash_seed=1):
    # With no toolkit in CUDA_HOME, Numba gets NVIDIA's wheels whatever this machine has installed.
    environment = {**os.environ, "CUDA_HOME": str(folder), "PYTHONHASHSEED": str(hash_seed)}
    return subprocess.run(
        [*PTXSTRESS, "capture", "--to", folder, "--", *command],
        env=environment,
        capture_output=True,
        text=True,
    )


def kernel_names(folder):
    return sorted(path.name.rpartition("-")[0] for path in folder.glob("*.ll"))


@pytest.fixture(scope="module")
def captured(target, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    compiles = ["scale", "smooth", "scale", "scale-integers", "lambda"]
    result = capture(folder, target[1], KERNELS, *compiles)
    assert result.returncode == 0, result.stderr
    return folder, result


def test_each_distinct_kernel_is_one_readable_file(target, captured):
    folder, result = captured
    assert kernel_names(folder) == ["lambda", "scale", "scale", "smooth"]
    assert result.stdout.splitlines()[:2] == [f"{target[0]} scale True", f"{target[0]} smooth True"]
    assert "saved 4 kernels" in result.stderr


def test_a_kernel_keeps_its_device_functions_and_their_constants(captured):
    (path,) = captured[0].glob("smooth-*.ll")
    module = binding.parse_assembly(path.read_text())
    module.verify()
    external = {function.name for function in module.functions if function.is_declaration}
    assert {name for name in external if not name.startswith("llvm.")} == {"vprintf", "__nv_sinf"}
    assert "-arch=compute_75" in path.read_text().splitlines()[-1]
    tables = [str(table.global_value_type) for table in module.global_variables]
    assert {"[12 x i8]", "[24 x i8]"} <= set(tables)


def test_another_run_adds_no_duplicates(target, captured):
    folder = captured[0]
    before = {path: path.read_bytes() for path in folder.glob("*.ll")}
    result = capture(folder, target[1], KERNELS, "lambda", "smooth", "scale", hash_seed=2)
    assert "saved 0 kernels" in result.stderr
    assert "(3 already there)" in result.stderr
    assert {path: path.read_bytes() for path in folder.glob("*.ll")} == before


def test_a_subprocess_is_captured_though_the_program_then_dies(target, tmp_path):
    script = '"$0" "$1" scale-debug; kill -KILL $$'
    result = capture(tmp_path, "sh", "-c", script, target[1], KERNELS)
    assert result.returncode == -9
    (path,) = tmp_path.glob("*.ll")
    binding.parse_assembly(path.read_text()).verify()
    assert path.read_text().count("!DICompileUnit") == 1


def test_says_so_when_numba_compiled_nothing(target, tmp_path):
    result = capture(tmp_path, target[1], KERNELS)
    assert result.returncode == 0
    assert "captured nothing: the program loaded a JIT but" in result.stderr


@pytest.mark.parametrize("toolchain", ["llvmlite", "nvvm"])
@pytest.mark.slow
def test_captured_kernels_are_ready_for_run(captured, toolchain, tmp_path):
    budget = ["--compiles", "400", "--no-audit", "--threads", "4", "--mode", "threads"]
    result = subprocess.run(
        [*PTXSTRESS, "run", captured[0], "--llvm", toolchain, *budget, "--json", "-"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    # A busy machine may overlap too few compiles for a verdict; none may fail.
    assert result.returncode in (0, 3), result.stderr
    (run,) = json.loads(result.stdout)["results"]
    assert [module["status"] for module in run["modules"] if not module["probe"]] == ["used"] * 4
    assert [finding for finding in run["findings"] if finding["severity"] == "error"] == []
    assert sum(mode["outcomes"]["identical"] for mode in run["modes"]) >= 400
