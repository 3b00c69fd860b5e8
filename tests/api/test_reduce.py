import llvmlite.binding as llvm
import pytest

import ptxstress
from ptxstress import Settings, reduce
from ptxstress.bundles.reader import read
from ptxstress.model.module import Module
from ptxstress.model.trial import Step, sequence
from tests.support import bundles, compilers, native, toys
from tests.support.bundles import V1, make, save, threads
from tests.support.cli import CORPUS

DIVIDES = Module(
    "divides.ll",
    b"""\
define float @sum(float %a) {
  %b = fadd float %a, %a
  ret float %b
}

define float @ratio(float %a) {
  %b = call float @sum(float %a)
  %c = fdiv float %a, %b
  ret float %c
}
""",
)
LEAK = sequence([Step(1, "prepare"), Step(0)])


def locate(path, tmp_path):
    settings = Settings(probes=False, first_race=True, out=str(tmp_path / "out"))
    return ptxstress.find_shared_state(path, llvm="9", settings=settings)


def leak(tmp_path):
    spec = bundles.spec(bundles.leaks_into_divisions)
    return save(make(spec, [DIVIDES, "poison"], LEAK, rate=(5, 5)), tmp_path)


@pytest.mark.slow
def test_the_large_shader_network_reduces_to_under_20_lines(tmp_path):
    found = locate(CORPUS / "shader-network-large.ll", tmp_path)
    result = reduce(found.findings[0].bundle)
    assert (result.exit_code, result.method, result.complete) == (0, "schedule", True)
    assert result.lines == len(result.ir.splitlines()) < 20
    (reduced := tmp_path / "reduced.ll").write_text(result.ir)
    assert locate(reduced, tmp_path).findings[0].kind == "unknown-prototype"


@pytest.mark.slow
def test_bitcode_is_reduced_as_text(tmp_path):
    with (
        llvm.create_context() as context,
        llvm.parse_assembly(DIVIDES.data.decode(), context) as ir,
    ):
        bitcode = Module("divides.bc", ir.as_bitcode())
    steps = [Step(0, "prepare", llvm_options=("-nvptx-prec-divf32=0",)), Step(0)]
    result = reduce(save(make("llvmlite", [bitcode], sequence(steps), rate=(5, 5)), tmp_path))
    assert "fdiv" in result.ir
    assert "fadd" not in result.ir


@pytest.mark.slow
def test_it_reduces_on_another_faulty_build():
    result = reduce(V1, llvm="llvmlite==0.36.0")
    assert (result.method, result.ir.count("call ")) == ("schedule", 1)


@pytest.mark.slow
def test_a_leak_is_reduced_in_its_sequence(tmp_path):
    result = reduce(leak(tmp_path))
    assert (result.method, result.companions) == ("stress", ("poison.ll",))
    assert "fdiv" in result.ir
    assert "@sum" not in result.ir


@pytest.mark.slow
def test_a_race_with_no_schedule_is_reduced_by_stress_without_its_neighbours(tmp_path):
    spec = bundles.spec(bundles.races_on_divisions)
    result = reduce(save(make(spec, [DIVIDES, "other"], threads(0, 1)), tmp_path))
    assert (result.method, result.companions) == ("stress", ())
    assert "fdiv" in result.ir
    assert "@sum" not in result.ir


@pytest.mark.slow
def test_a_cut_that_fails_in_the_same_way_with_no_threads_is_not_kept(tmp_path):
    spec = bundles.spec(bundles.races_on_divisions_or_leaks)
    small = Module("small.ll", b"define void @f() {\n  %a = fdiv float 1.0, 2.0\n  ret void\n}\n")
    assert "fdiv" in reduce(save(make(spec, [small], threads(0)), tmp_path)).ir


def test_a_failure_that_does_not_come_back_gives_no_ir(tmp_path):
    result = reduce(leak(tmp_path), llvm=compilers.spec(compilers.healthy))
    assert (result.exit_code, result.ir, result.complete) == (3, None, True)


@pytest.mark.slow
def test_an_interrupt_keeps_the_best_so_far(tmp_path):
    def interrupt(step, done, total):
        if step.startswith("cutting instructions"):
            raise KeyboardInterrupt

    with pytest.raises(ptxstress.Interrupted) as raised:
        reduce(leak(tmp_path), progress=interrupt)
    partial = raised.value.partial
    assert (partial.exit_code, partial.complete) == (130, False)
    assert "fdiv" in partial.ir
    assert "fadd" not in partial.ir


@pytest.mark.slow
def test_when_time_runs_out_the_best_so_far_stands(monkeypatch):
    monkeypatch.setattr("ptxstress.worker.time_limit._GRACE_SECONDS", 600)
    result = reduce(V1, time=1e-3)
    assert (result.exit_code, result.complete) == (0, False)
    assert result.ir == read(V1).modules[0].data.decode()


ON_DIVISIONS = """
#define _GNU_SOURCE
#include "toy.h"
static _Atomic long uses, under_way, width = 32;
int toy(const char *input, size_t size, char **output) {{
    Job job = {{"k"}};
    if (memmem(input, size, "fdiv", 4)) {{
        long is_due = {is_due};
        if (is_due) width = 0, width = 32;
        add(&job, width), under_way--;
    }}
    add(&job, size);
    return finish(&job, output);
}}
"""


@pytest.mark.slow
@pytest.mark.parametrize("is_due", ["++uses % 4096 == 0", "++uses % 70 == 0", "++under_way > 3"])
def test_a_race_that_needs_many_compiles_is_reduced_by_a_schedule(tmp_path, all_crowds, is_due):
    flags = ["-shared", "-fPIC", f"-I{toys.SOURCES}"]
    library = native.build(tmp_path / "toy.so", ON_DIVISIONS.format(is_due=is_due), flags)
    (path := tmp_path / "divides.ll").write_bytes(DIVIDES.data)
    settings = Settings(probes=False, first_race=True, out=str(tmp_path / "out"), threads=4)
    [finding] = ptxstress.find_shared_state(path, llvm=f"{library}:toy", settings=settings).findings
    result = reduce(finding.bundle)
    assert (result.method, result.complete) == ("schedule", True)
    assert "fdiv" in result.ir
    assert "fadd" not in result.ir
