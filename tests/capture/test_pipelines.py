"""From `capture` to a run of a JIT's whole pipeline, with no glue."""

import os
import sys
from pathlib import Path

import pytest

from tests.support import packages
from tests.support.cli import SAMPLES, ptxstress

SLOW = pytest.mark.slow
JITS = SAMPLES / "jits"
# It has Triton's interface, so that the quick tests need no real JIT.
STAND_IN = """
import types
__version__, first_kernel, compiles = "0.1", None, 0

def compile(src, target=None, options=None):
    global first_kernel, compiles
    if first_kernel is None:
        work()
        first_kernel = src
        work()
        src, first_kernel = first_kernel, "done"
    compiles += 1
    body = f".reg .b32 %r<2>; mov.u32 %r1, {len(src)}; ret;"
    ptx = f".version 6.0\\n.target sm_70\\n.address_size 64\\n.visible .entry k() {{ {body} }}\\n"
    return types.SimpleNamespace(asm={"ptx": ptx}, name="k")

def work():
    pass
"""
SCRIPT = """
import pathlib, sys, triton
from concurrent.futures import ThreadPoolExecutor
def build(name):
    assert ".entry" in triton.compile(name).asm["ptx"]
build("a.ttir")
with ThreadPoolExecutor(1) as pool:
    pool.submit(build, "bb.ttir").result()
build(sys.argv[1])
pathlib.Path("the rest").write_text("of the application")
"""


@pytest.fixture
def captured(tmp_path):
    (tmp_path / "triton.py").write_text(STAND_IN)
    (tmp_path / "app.py").write_text(SCRIPT)
    command = (sys.executable, "app.py", "ccc.ttir", "--token=abc123")
    ran = ptxstress("capture", "--to", "kernels", "--", *command, cwd=tmp_path)
    assert "whole pipeline of 3 compiles: ptxstress run kernels" in ran.err
    assert "worker processes" not in ran.err
    (tmp_path / "the rest").unlink()
    return tmp_path


@SLOW
def test_the_jit_is_as_cold_as_at_the_scripts_first_compile(captured):
    ran = ptxstress("locate", "kernels", "--validator", "symbols", "--json", "-", cwd=captured)
    result = ran.result
    assert (result["verdict"], result["lock_scope"]) == ("lock-needed", "first-use"), ran.text
    assert [m["path"].partition("-")[0] for m in result["modules"]] == [
        "a_ttir",
        "bb_ttir",
        "ccc_ttir",
    ]
    racy = [state["symbol"] for state in result["shared_state"] if state["class"] == "racy"]
    assert racy == ["triton.first_kernel"]
    assert "the whole pipeline of Triton 0.1" in ran.text
    assert not (captured / "the rest").exists()
    assert ptxstress("replay", result["findings"][0]["bundle"], cwd=captured).code == 1


def test_a_strangers_capture_names_its_script_and_no_credential(captured):
    assert "abc123" not in (captured / "kernels/pipeline.json").read_text()
    ran = ptxstress("run", "kernels", cwd=captured, env={"XDG_STATE_HOME": str(captured / "x")})
    assert ran.code == 2
    assert "app.py, and you did not capture it" in ran.text
    assert "--llvm kernels/pipeline.json" in ran.text


def test_a_script_that_no_longer_runs_is_named(captured):
    (captured / "app.py").write_text("import a_package_that_is_gone")
    ran = ptxstress("run", "kernels", cwd=captured)
    assert (ran.code, "app.py raised ModuleNotFoundError" in ran.text) == (2, True), ran.text


def capture_of(folder, name, script):
    (folder / "triton.py").write_text(STAND_IN.replace("{len(src)}", "{len(src) * FACTOR}"))
    (folder / name).write_text(f"import triton\ntriton.FACTOR = 1\n{script}")
    return ptxstress("capture", "--to", "kernels", "--", sys.executable, name, cwd=folder)


def not_as_captured(folder, *options):
    quick = "--no-audit", "--mode", "serial", "--compiles", 2, "--validator", "symbols"
    result = ptxstress("run", "kernels", *quick, *options, "--json", "-", cwd=folder).result
    warnings = [each for each in result["findings"] if each["kind"] == "not-as-captured"]
    names = [module["path"] for module in result["modules"] if module["status"] == "used"]
    return [name in [path for each in warnings for path in each["modules"]] for name in names]


def test_a_kernel_that_reads_a_global_which_changed_later_is_warned_of(tmp_path):
    capture_of(tmp_path, "app.py", "triton.compile('a'); triton.FACTOR = 2; triton.compile('bb')")
    assert not_as_captured(tmp_path) == [True, False]


def test_other_paths_in_the_debug_information_are_no_other_kernel(tmp_path):
    capture_of(tmp_path, "app.py", "triton.compile('a')")
    debug = r""".file 1 \"moved.py\"\n.section .debug_info {{\n.b8 1\n}}\n.visible"""
    (jit := tmp_path / "triton.py").write_text(jit.read_text().replace(".visible", debug))
    assert not_as_captured(tmp_path) == [False]


def test_two_scripts_may_each_have_a_kernel_of_one_name(tmp_path):
    script = """
import types
source = type("Source", (), {"__len__": lambda self: %d})()
source.name, source.fn = "k", types.SimpleNamespace(fn=None)
source.signature = source.constants = source.attrs = None
triton.compile(source)
"""
    for name, size in ("a.py", 1), ("b.py", 2):
        capture_of(tmp_path, name, script % size)
    assert not_as_captured(tmp_path) == [False, False]


def test_scripts_that_share_a_module_which_compiles_are_each_stopped_in_time(tmp_path):
    (tmp_path / "common.py").write_text("import triton; triton.compile('a')")
    (rest := tmp_path / "real" / "the rest").parent.mkdir()
    for name in ("bb", "ccc"):
        capture_of(
            tmp_path,
            f"{name}.py",
            f"import common; triton.compile({name!r}); open('real/the rest', 'w')",
        )
    rest.unlink()
    assert not_as_captured(tmp_path, "--real-dir", "real") == [False] * 3
    assert not rest.exists()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_compiles_in_a_pool_of_processes_are_said_to_be_left_out(tmp_path, method):
    script = f"""
import multiprocessing
def build(name):
    triton.compile(name)
if __name__ == "__main__":
    build("a")
    with multiprocessing.get_context({method!r}).Pool(1) as pool:
        pool.map(build, ["bb"])
"""
    said = capture_of(tmp_path, "app.py", script).err
    assert ("of 1 compile:" in said, "ran in worker processes" in said) == (True, True)
    assert not_as_captured(tmp_path) == [False]


def with_packages(*requirements):
    folder = packages.fetch(*requirements)
    (folder / "sitecustomize.py").write_text(f"import site; site.addsitedir({str(folder)!r})")
    return {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}


def whole_pipeline(script, folder, env, command="run"):
    ran = ptxstress("capture", "--to", "k", "--", sys.executable, script, cwd=folder, env=env)
    assert ran.code == 0, ran.text
    return lambda *options: ptxstress(command, "k", "--json", "-", *options, cwd=folder, env=env)


NUMBA_CUDA = ("numba-cuda==0.30.4", "cuda-bindings==12.9.11", "cuda-core==1.3.1")
NUMBA_CUDA += ("cuda-pathfinder==1.10.2", "nvidia-cuda-cccl-cu12==12.9.27")


@SLOW
@pytest.mark.parametrize(
    ("script", "requirements", "lock", "owners"),
    [
        ("numba_script.py", NUMBA_CUDA, "global_compiler_lock", ""),
        ("warp_script.py", ["warp-lang==1.15.0"], "_codegen_lock", ("Adjoint.", "Block.")),
    ],
    ids=["numba", "warp"],
)
def test_a_jit_races_without_its_own_lock(tmp_path, script, requirements, lock, owners):
    """The same JITs with their locks on take half an hour each, and are in ``benchmarks/jits``."""
    run = whole_pipeline(JITS / script, tmp_path, with_packages(*requirements), "locate")
    ran = run("--lift", lock, "--first-race")
    assert (ran.code, ran.result["verdict"]) == (1, "lock-needed"), ran.text
    assert "not-as-captured" not in [finding["kind"] for finding in ran.result["findings"]]
    racy = [state for state in ran.result["shared_state"] if state["class"] == "racy"]
    assert any(s["memory"] == "python" and s["symbol"].startswith(owners) for s in racy), ran.text


@SLOW
def test_tritons_newest_ptx_is_checked_by_its_own_assembler(tmp_path):
    script = Path(__file__).parents[1] / "compilers/programs/triton_kernels.py"
    run = whole_pipeline(script, tmp_path, with_packages("triton==3.9.0"))
    result = run("--no-audit", "--time", 60).result
    assert [module["status"] for module in result["modules"]] == ["used"] * 3
    assert (result["jit_checked"], result["toolchain"]["release"]) == (True, "Triton 3.9.0")
    assert [finding for finding in result["findings"] if finding["severity"] == "error"] == []
    assert "not-as-captured" not in [finding["kind"] for finding in result["findings"]]


@SLOW
def test_numba_cuda_mlir_has_its_pipeline_and_its_ir_captured(tmp_path):
    env = with_packages("numba-cuda-mlir==0.6.1", *NUMBA_CUDA[1:], "typing-extensions==4.15.0")
    run = whole_pipeline(JITS / "mlir_script.py", tmp_path, env)
    for options in ([], ["--llvm", "nvvm", "--no-probes"]):
        result = run("--no-audit", "--mode", "threads", "--compiles", 20, *options).result
        assert [module["status"] for module in result["modules"]] == ["used"] * 2
