"""Real compilers, each in a worker: settings take effect or are refused, bad IR is excluded."""

from pathlib import Path

import pytest

from ptxstress.inputs.modules import probes
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import Module
from ptxstress.model.settings import CompileOptions
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials.baseline import establish
from ptxstress.trials.checker import Checker
from ptxstress.trials.preflight import preflight
from tests.support import faults, native
from tests.support.cli import CORPUS

LLVMS = ["9", "22", "llvmlite", "llvmlite==0.36.0"]
DIVIDE = b"""
define internal float @halve(float %x) {
  %y = fmul float %x, 0.5
  ret float %y
}
define float @divide(float %a, float %b) {
  %h = call float @halve(float %a)
  %q = fdiv float %h, %b
  ret float %q
}
"""


def baselines(spec, sources, **settings):
    options = CompileOptions(**settings)
    toolchain = preflight(resolve(spec), options)
    modules = [Module(name, data) for name, data in sources.items()]
    with Checker(("symbols",)) as checker:
        return establish(toolchain, options, modules, checker)


def ptx(spec, **settings):
    [subject], _ = baselines(spec, {"divide": DIVIDE}, **settings)
    return subject.ptx


@pytest.mark.parametrize(
    ("spec", "version"),
    [("9", "9."), ("14", "14."), ("22", "22."), ("llvmlite==0.36.0", "10.")],
)
def test_the_version_is_measured_even_under_another_name(spec, version, tmp_path):
    toolchain = resolve(spec)
    if toolchain.kind == "libllvm":
        (link := tmp_path / "libLLVM-99.so").symlink_to(toolchain.library)
        toolchain = resolve(str(link))
    assert preflight(toolchain, CompileOptions()).llvm_version.startswith(version)


@pytest.mark.parametrize("spec", LLVMS)
def test_each_setting_takes_effect(spec):
    plain = ptx(spec)
    changed = ptx(
        spec,
        cpu="sm_61",
        features="+ptx63",
        passes="default<O2>",
        llvm_options=("-nvptx-prec-divf32=0",),
    )
    for before, after in [
        (".target sm_70", ".target sm_61"),
        (".version 6.0", ".version 6.3"),
        ("div.rn.f32", "div.approx.f32"),
    ]:
        assert (before in plain, after in plain) == (True, False)
        assert (before in changed, after in changed) == (False, True)
    assert ("halve" in plain, "halve" in changed) == (True, False)


@pytest.mark.parametrize("spec", ["22", "llvmlite", "nvvm"])
def test_the_optimisation_level_takes_effect(spec):
    source = {"unoptimised": (CORPUS / "clang-unoptimised.ll").read_bytes()}
    [low], [high] = (baselines(spec, source, opt=level)[0] for level in (0, 3))
    assert low.ptx != high.ptx


@pytest.mark.parametrize(
    ("spec", "settings", "message"),
    [
        ("22", {"cpu": "sm_7000"}, "--cpu sm_7000 cannot be honoured"),
        ("9", {"cpu": "sm_80"}, "--cpu sm_80 cannot be honoured"),
        ("llvmlite", {"cpu": "skylake"}, "--cpu skylake cannot be honoured"),
        ("22", {"features": "+warp-drive"}, "does not know +warp-drive"),
        ("22", {"passes": "no-such-pass"}, "unknown pass name"),
        ("9", {"passes": "instcombine"}, "takes only default<O0>"),
        ("llvmlite", {"passes": "instcombine"}, "takes only default<O0>"),
        ("9", {"llvm_options": ("-no-such-option",)}, "no such option"),
        ("llvmlite", {"llvm_options": ("-no-such-option=1",)}, "no such option"),
        ("22", {"llvm_options": ("-nvptx-short-ptr=maybe",)}, "--llvm-option cannot be honoured"),
        ("14", {"llvm_options": ("-nvptx-prec-divf32",)}, "takes a value"),
        ("14", {"llvm_options": ("nvptx-short-ptr",)}, "starts with a dash"),
        ("nvvm", {"cpu": "sm_7000"}, "cannot be honoured"),
        ("nvvm", {"opt": 2}, "takes 0 or 3"),
        ("nvvm", {"passes": "default<O2>"}, "--passes cannot be honoured"),
        ("llvmlite==0.33.0", {}, "built without the NVPTX target"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_an_error(spec, settings, message):
    with pytest.raises(ToolchainError) as raised:
        preflight(resolve(spec), CompileOptions(**settings))
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("spec", LLVMS)
def test_bad_modules_are_excluded_with_the_reason(spec):
    bitcode = (CORPUS / "clang-by-value.bc").read_bytes()
    bad = {
        "truncated": (DIVIDE[:60], "does not parse"),
        "truncated bitcode": (bitcode[:400], "does not parse"),
        "from the future": (
            b"define void @f(ptr2 %p) {\n ret void\n}\n",
            "in `define void @f(ptr2",
        ),
        "unverifiable": (
            b"define i32 @f() {\n %a = add i32 %b, 1\n %b = add i32 1, 1\n ret i32 %a\n}\n",
            "fails LLVM's verifier",
        ),
        "x86": (b'target triple = "x86_64-pc-linux-gnu"\n', "targets x86_64-pc-linux-gnu"),
        "crashing": (
            b"declare void @llvm.x86.sse2.pause()\n"
            b"define void @f() {\n call void @llvm.x86.sse2.pause()\n ret void\n}\n",
            "crashed with",
        ),
    }
    good = {"no triple": DIVIDE, "bitcode": bitcode}
    subjects, statuses = baselines(spec, {name: data for name, (data, _) in bad.items()} | good)
    assert [subject.module.path for subject in subjects] == list(good)
    assert "define" in subjects[1].text
    for status, (_, reason) in zip(statuses, bad.values(), strict=False):
        assert reason in status.reason


@pytest.mark.parametrize(
    "spec",
    [
        *("9", "14", "22"),
        *(
            pytest.param(str(version), marks=pytest.mark.slow)
            for version in range(8, 24)
            if version not in (9, 14, 22)
        ),
    ],
)
def test_the_corpus_and_probes_load(spec):
    sources = {path.name: path.read_bytes() for path in CORPUS.glob("*.[lb][lc]")}
    assert len(sources) >= 20
    _, statuses = baselines(spec, sources | {probe.path: probe.data for probe in probes()})
    assert [status for status in statuses if status.reason] == []


def test_a_library_that_merely_links_llvm_did_not_run(tmp_path):
    llvm = resolve("22").library
    flags = ("-shared", "-fPIC", "-Wl,--no-as-needed", llvm, f"-Wl,-rpath,{Path(llvm).parent}")
    linking = native.build(tmp_path / "libshade.so", "void LLVMGetVersion(void) {}", flags)
    specs = (linking, faults.build("mutex", tmp_path), llvm)
    ran = [preflight(resolve(str(spec)), CompileOptions()).ran for spec in specs]
    assert ran == [str(Path(llvm).resolve()), None, None]
