"""What is passed on shows nothing private, and what comes from a stranger runs nothing."""

import json
import shutil
from pathlib import Path

import pytest

import ptxstress
from ptxstress.bundles import reader
from ptxstress.model.module import Module
from ptxstress.model.settings import CompileOptions
from tests.support import bundles, compilers, native
from tests.support.cli import ROOT
from tests.support.cli import ptxstress as command

PROGRAM = (ROOT / "tests/support/program.c").read_text()
TRAP = "import pathlib; pathlib.Path({!r}).touch()\ndef f(ir): return ''\n"


@pytest.fixture
def become_a_stranger(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda: monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "a stranger's"))


def stock(tmp_path, **changes):
    trial = bundles.threads(0, count=4, threads=2)
    return bundles.save(bundles.make("llvmlite", ["one"], trial, **changes), tmp_path)


def trap(path, tmp_path):
    path.write_text(TRAP.format(str(tmp_path / "sprung")))


@pytest.mark.parametrize("job", [ptxstress.replay, ptxstress.reduce])
def test_a_strangers_function_runs_only_when_trusted(tmp_path, become_a_stranger, job):
    trap(tmp_path / "mine.py", tmp_path)
    bundle = bundles.save(bundles.make("mine:f", ["one"], bundles.threads(0)), tmp_path)
    become_a_stranger()
    with pytest.raises(ptxstress.UsageError, match=r"--trust would run:\nmine:f, from .*mine\.py"):
        job(bundle)
    with pytest.raises(ptxstress.InputError, match=r"cannot compile one\.ll"):
        job(bundle, trust=True)


def test_a_change_makes_a_bundle_a_strangers_and_a_move_does_not(tmp_path):
    bundle = Path(shutil.move(stock(tmp_path), tmp_path / "elsewhere"))
    manifest = bundle / "bundle.json"
    manifest.write_bytes(manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert reader.read(bundle).is_own
    manifest.write_text(manifest.read_text().replace('"timeout": null', '"timeout": 9'))
    assert not reader.read(bundle).is_own


@pytest.mark.parametrize("llvm", [None, "llvmlite"])
@pytest.mark.parametrize(
    ("options", "listed"),
    [
        (CompileOptions(llvm_options=("-stats-file=x",)), "the option -stats-file=x"),
        (CompileOptions(passes="insert-gcov-profiling"), "the passes insert-gcov-profiling"),
        (CompileOptions(real_dirs=("/etc",)), "real writes to /etc"),
    ],
)
def test_a_strangers_settings_are_listed(tmp_path, become_a_stranger, llvm, options, listed):
    bundle = stock(tmp_path, options=options)
    become_a_stranger()
    with pytest.raises(ptxstress.UsageError, match=listed):
        ptxstress.replay(bundle, llvm=llvm)


@pytest.mark.parametrize("is_own", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_stock_compiler_runs_and_no_file_inside_the_bundle(tmp_path, become_a_stranger, is_own):
    bundle = stock(tmp_path)
    module = compilers.__name__.partition(".")[0]
    for name in ("llvmlite", "msgspec", "click", module):
        trap(bundle / f"{name}.py", tmp_path)
    if not is_own:
        become_a_stranger()
    for more in ([], ["--llvm", compilers.spec(compilers.leaky)]):
        ran = command("replay", ".", "--times", 4, *more, cwd=bundle, env={"PYTHONPATH": str(ROOT)})
        assert ran.code == 3, ran.text
    assert not (tmp_path / "sprung").exists()


def test_a_module_keeps_its_constants_and_its_owner_gets_all_of_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    ir = b'source_filename = "/home/me/k.cu"\n@s = constant [8 x i8] c"/home/me"\n'
    made = bundles.make("llvmlite", [Module("k.ll", ir)], bundles.threads(0))
    bundle = bundles.save(made, tmp_path)
    assert (bundle / "module.ll").read_bytes() == ir.replace(b"/home/me/", b"~/")
    assert reader.read(bundle).modules[0].data == ir


@pytest.mark.slow
def test_a_programs_credential_and_home_stay_with_its_owner(tmp_path, become_a_stranger):
    home = tmp_path / "home of mine"
    native.build(home / "app", PROGRAM, ("-g", "-pthread"))
    script = home / "start"
    script.write_text('#!/bin/sh\necho "$1" >&2; [ "$1" = --token=abc123 ] && shift && "$@"\n')
    script.chmod(0o755)
    reports = ("--json", "r.json", "--junit", "r.xml", "--html", "r.html", "--dot", "r.dot")
    options = ("--threads", 4, "--no-audit", "--validator", "symbols", *reports)
    program = (script, "--token=abc123", home / "app", "races", "{threads}", "{out}")
    own = {"HOME": str(home)}
    ran = command("exec", *options, "--", *program, cwd=home, env=own)
    assert (ran.code, "abc123" in ran.text) == (1, False), ran.text
    written = {p: text for p, text in bundles.snapshot(home).items() if p not in program}
    assert len(written) > 8
    assert [p for p, text in written.items() if b"abc123" in text or bytes(home) in text] == []
    bundle = json.loads((home / "r.json").read_text())["results"][0]["findings"][0]["bundle"]
    again = command("replay", bundle, "--json", "-", cwd=home, env=own)
    assert (again.code, "abc123" in again.text) == (1, False), again.text

    become_a_stranger()
    for more in ([], ["--llvm", "/bin/true"]):
        refused = command("replay", bundle, *more, cwd=home, env=own)
        assert (refused.code, "--trust would run: the command" in refused.text) == (2, True)
    assert "Write your own" in command("replay", bundle, "--trust", cwd=home, env=own).text
