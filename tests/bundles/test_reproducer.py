"""Each reproducer is really built and run: on a faulty compiler, and on a sound one."""

from dataclasses import replace
from pathlib import Path

import pytest

from ptxstress.model.module import Module
from ptxstress.model.settings import CompileOptions
from ptxstress.model.trial import Step, Trial, sequence
from ptxstress.toolchains import advice
from ptxstress.toolchains.resolve import resolve
from tests.support import bundles, compilers, native
from tests.support.bundles import indirect_calls, make, reproduce, save, threads
from tests.support.cli import CORPUS, SAMPLES

LONG = ("-t", 600)
"""For a run that ends at the fault."""
SHORT = ("-t", 1)
ONCE = ("-t", 0)
"""One process, for a trial of batches whose outcome is certain."""
DIVISION = Module(
    "division.ll", b"define float @f(float %a, float %b) {\n%c = fdiv float %a, %b\nret float %c\n}"
)


def library(spec):
    return resolve(spec).library


def race(spec, **fields):
    """With a neighbour whose declarations come in another order in each process."""
    modules = [indirect_calls(40), bundles.file(SAMPLES / "global-order.ll")]
    return make(spec, modules, threads(0, 0, 0, 1, **fields), "unknown-prototype")


def test_c_shows_the_race_on_llvm_9_and_not_on_14_or_22(tmp_path):
    folder = save(race("9"), tmp_path)
    ran = reproduce(folder, *LONG)
    assert ran.returncode == 1
    assert ".callprototype" in (folder / "wrong.ptx").read_text()
    for spec in ("14", "22"):
        assert reproduce(folder, *SHORT, library(spec)).returncode == 0


@pytest.mark.slow
def test_c_holds_the_trials_lock(tmp_path):
    assert reproduce(save(race("9", lock="global"), tmp_path), *SHORT).returncode == 0


@pytest.mark.slow
def test_c_takes_drift_for_a_fault_only_in_a_drift_bundle(tmp_path):
    drift = make("14", [indirect_calls(2)], threads(0, threads=1), "drift")
    folder = save(drift, tmp_path)
    assert reproduce(folder, *LONG).returncode == 1
    (other := tmp_path / "other.ll").write_bytes(DIVISION.data)
    assert reproduce(folder, *SHORT, "-m", other).returncode == 0


@pytest.mark.parametrize("spec", ["9", "llvmlite"])
def test_a_sequence_sets_its_options(tmp_path, spec):
    steps = [Step(0, "prepare", "default<O2>", ("-nvptx-prec-divf32=0",)), Step(0)]
    folder = save(make(spec, [DIVISION], sequence(steps)), tmp_path)
    assert reproduce(folder, *LONG).returncode == 1
    assert "div.approx" in (folder / "wrong.ptx").read_text()


@pytest.mark.parametrize("spec", ["22", pytest.param("llvmlite", marks=pytest.mark.slow)])
@pytest.mark.parametrize("share", ["context", "target-machine"])
def test_threads_share_what_the_trial_shares(tmp_path, spec, share):
    trial = threads(0, share=share, batch=400)
    bundle = make(spec, [indirect_calls(40)], trial, "crashed", timeout=2)
    ran = reproduce(save(bundle, tmp_path), *LONG)
    assert ran.returncode == 1
    assert "REPRODUCED" in ran.stdout


@pytest.mark.parametrize("spec", ["9", pytest.param("22", marks=pytest.mark.slow), "llvmlite"])
def test_every_setting_and_sort_of_step_passes_on_a_sound_build(tmp_path, spec):
    steps = [Step(1, "prepare"), Step(0, "abandon", "default<O2>"), Step(0), Step(1)]
    options = CompileOptions("sm_60", "+ptx63", 3, "default<O3>", ("-nvptx-prec-divf32=0",))
    modules = [DIVISION, bundles.file(CORPUS / "clang-by-value.bc")]
    bundle = make(spec, modules, replace(sequence(steps), respawn=1), options=options)
    ran = reproduce(save(bundle, tmp_path), *ONCE)
    assert (ran.returncode, ran.stderr) == (0, "")


def test_c_forces_a_cold_start(tmp_path):
    trial = Trial(((Step(0, stall=55), Step(0)),), 2, threads=2, batch=2, cold=True)
    bundle = make("22", [DIVISION], trial, "rejected", timeout=1)
    assert reproduce(save(bundle, tmp_path), *LONG).returncode == 1


def test_c_drives_nvvm(tmp_path):
    bundle = make("nvvm", [indirect_calls(2)], threads(0, threads=2, lock="global", batch=4))
    ran = reproduce(save(bundle, tmp_path), *ONCE)
    assert (ran.returncode, ran.stderr) == (0, "")


def test_c_drives_nvrtc_through_a_sequence_with_the_users_options(tmp_path):
    module = Module("k.cu", b"__global__ void k(int *p) { *p = VALUE; }\n", is_ir=False)
    options = CompileOptions(llvm_options=("-DVALUE=1",))
    bundle = make("nvrtc", [module], sequence([Step(0, "prepare"), Step(0)]), options=options)
    ran = reproduce(save(bundle, tmp_path), *ONCE)
    assert (ran.returncode, ran.stderr) == (0, "")


def test_c_says_why_it_cannot_run(tmp_path):
    folder = save(make("22", [DIVISION], threads(0)), tmp_path)
    (bad := tmp_path / "bad.ll").write_text("nonsense")
    for arguments, words in [
        ([tmp_path / "absent.so"], "cannot load the library"),
        (["-m", "absent.ll"], "cannot read: absent.ll"),
        (["-m", bad], "does not compile even alone"),
    ]:
        ran = reproduce(folder, *arguments)
        assert ran.returncode == 2
        assert words in ran.stderr


def test_python_lifts_llvmlites_lock(tmp_path):
    folder = save(race("llvmlite==0.36.0"), tmp_path)
    assert reproduce(folder, *LONG).returncode == 1
    assert ".callprototype" in (folder / "wrong.ptx").read_text()
    installed = Path(library("llvmlite")).parents[2]
    assert reproduce(folder, *SHORT, installed).returncode == 0


@pytest.mark.slow
def test_python_overlooks_renumbering_under_llvmlites_lock(tmp_path):
    folder = save(race("llvmlite==0.36.0", lock="stock"), tmp_path)
    assert reproduce(folder, *SHORT).returncode == 0


@pytest.mark.parametrize(
    ("function", "trial", "code", "words"),
    [
        (compilers.racy, threads(0, 1), 1, "wrong output"),
        (compilers.racy, threads(0, 1, lock="global"), 0, ""),
        (compilers.leaky, sequence([Step(1, "prepare"), Step(0)]), 1, "module.ll: wrong output"),
        (compilers.leaky, sequence([Step(0), Step(1)]), 0, ""),
        (compilers.varies_by_process, sequence([Step(0)]), 1, "wrong output"),
        (compilers.crashes_in_company, threads(0), 1, "crash: Segmentation fault"),
        (compilers.raises_in_company, threads(0), 1, "RuntimeError"),
    ],
)
def test_python_calls_the_users_function(tmp_path, function, trial, code, words):
    folder = save(make(function, ["victim", "poison"], trial), tmp_path)
    ran = reproduce(folder, *(LONG if code else ("-t", 0.1)))
    assert ran.returncode == code
    assert words in ran.stderr


@pytest.mark.parametrize("spec", ["22", "llvmlite"])
def test_users_text_stays_text(tmp_path, spec):
    hostile = 'a"; */ \'\'\' """ \\ ??/ é\n{{ 7 * 7 }}'
    toolchain = resolve(spec)
    real = Path(toolchain.library)
    root = real.parents[2]
    (link := tmp_path / hostile.replace("/", "_")).symlink_to(root)
    toolchain = replace(toolchain, spec=hostile, library=str(link / real.relative_to(root)))
    modules = [replace(DIVISION, path=hostile), replace(DIVISION, path=f"{hostile}2")]
    steps = [Step(0, "prepare", llvm_options=(f"-info-output-file={hostile}",)), Step(1)]
    bundle = make(spec, modules, sequence(steps), summary=hostile, kind=hostile)
    ran = reproduce(save(replace(bundle, toolchain=toolchain), tmp_path), *ONCE)
    assert (ran.returncode, ran.stderr) == (0, "")


CACHING = r"""
#include <ptxstress.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>
static atomic_int inside, warm;
static int per_process;
PTXSTRESS_EXPORT void build_init(void) { per_process = getpid(); }
PTXSTRESS_EXPORT int build(const char *input, size_t size, char **output) {
    char text[64];
    const int is_miss = !strstr(input, "cached") || strstr(input, "\n; ");
    const int was_warm = warm && strstr(input, "first_use");
    inside++;
    usleep(2000);
    const int races = inside-- > 1 && is_miss && !was_warm;
    warm = 1;
    sprintf(text, "ptx %d %d", races, strstr(input, "varies") ? per_process : 0);
    return ptxstress_ptx(output, text);
}
"""


@pytest.mark.parametrize(
    ("module", "fields", "code"),
    [
        (bundles.empty("plain"), {"cold": True}, 1),
        (bundles.empty("plain"), {"lock": "whole"}, 0),
        (bundles.empty("cached"), {}, 0),
        (replace(bundles.empty("cached"), salted=True), {}, 1),
        (bundles.empty("first_use"), {"warm_up": (0,)}, 0),
        (bundles.empty("varies"), {"lock": "global"}, 1),
        (bundles.empty("varies"), {"lock": "global", "in_process": True}, 0),
        (bundles.empty("varies"), {"in_process": True, "batch": 9}, 1),
    ],
)
def test_c_calls_the_users_native_function(tmp_path, module, fields, code):
    flags = ("-shared", "-fPIC", f"-I{advice.INCLUDE}")
    library = native.build(tmp_path / "libmine.so", CACHING, flags)
    bundle = make(f"{library}:build", [module], threads(0, **{"batch": 16, **fields}))
    assert reproduce(save(bundle, tmp_path), *(LONG if code else ONCE)).returncode == code


FORKING = {
    "forks.c": r"""
        #include <ptxstress.h>
        #include <unistd.h>
        PTXSTRESS_EXPORT int build(const char *input, size_t size, char **output) {
            static int owner;
            owner = owner ? owner : getpid();
            if (owner != getpid())
                abort();
            return ptxstress_ptx(output, "ptx");
        }""",
    "forks.py": """
import os
owner = os.getpid()
def build(ir):
    return "ptx" if owner == os.getpid() else os.abort()
""",
}


def users_function(name, source):
    """Put the function `build` into the current folder, and return its spec."""
    path = Path(name).absolute()
    if path.suffix == ".py":
        path.write_text(source)
        return f"{path.stem}:build"
    native.build(path.with_suffix(".so"), source, ("-shared", "-fPIC", f"-I{advice.INCLUDE}"))
    return f"{path.stem}.so:build"


@pytest.mark.parametrize("source", FORKING)
@pytest.mark.parametrize("forks", [False, True])
def test_a_child_compiles_if_the_trial_forks(tmp_path, monkeypatch, source, forks):
    monkeypatch.chdir(tmp_path)
    trial = replace(sequence([Step(0)]), warm_up=(0,), forks=forks)
    folder = save(make(users_function(source, FORKING[source]), ["one"], trial), tmp_path)
    ran = reproduce(folder, *ONCE)
    assert (ran.returncode, "crash: Aborted" in ran.stderr) == (int(forks), forks)
    assert "in 50 of 100 fresh processes" in (folder / "README.txt").read_text()


NAMING = {
    "names.c": r"""
        #include <ptxstress.h>
        #include <stdio.h>
        PTXSTRESS_EXPORT int build(const char *input, size_t size, char **output) {
            static int n;
            char text[99];
            n++;
            sprintf(text, ".entry k%d() // %d\n{ add.s32 %%r1, k%d, %d; }", n, n, n,
                    strstr(input, "wrong") ? n : 0);
            return ptxstress_ptx(output, text);
        }""",
    "names.py": r"""
import itertools
numbers = itertools.count(1)
def build(ir):
    n = next(numbers)
    return f".entry k{n}() // {n}\n{{ add.s32 %r1, k{n}, {n * (b'wrong' in ir)}; }}"
""",
}


@pytest.mark.parametrize("source", NAMING)
@pytest.mark.parametrize(
    ("module", "output", "code"), [("good", "k1 1", 0), ("wrong", "k1 1", 1), ("good", "k2 0", 1)]
)
def test_generated_names_are_overlooked_unless_they_are_the_fault(
    tmp_path, monkeypatch, source, module, output, code
):
    monkeypatch.chdir(tmp_path)
    spec = users_function(source, NAMING[source])
    bundle = make(spec, [module], sequence([Step(0)] * 3), baseline="k1 0")
    bundle = replace(bundle, observation=replace(bundle.observation, output=output))
    assert reproduce(save(bundle, tmp_path), *ONCE).returncode == code


@pytest.mark.parametrize("spec", ["9", "llvmlite"])
def test_a_module_has_its_own_pipeline(tmp_path, spec):
    """Only the optimiser removes the call that the back end cannot emit."""
    source = b"""
    declare void @llvm.x86.sse2.pause()
    define internal void @unused() {
      call void @llvm.x86.sse2.pause()
      ret void
    }"""
    modules = [Module("a.ll", source, passes="default<O2>"), Module("b.ll", source)]
    bundle = make(spec, modules, threads(0, 1, threads=2, lock="whole", warm_up=(0,), batch=4))
    ran = reproduce(save(bundle, tmp_path), *ONCE)
    assert ran.returncode == 0
    assert "b.ll" in ran.stderr
    assert "module.ll" not in ran.stderr
