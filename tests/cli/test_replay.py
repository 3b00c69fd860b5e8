"""``replay`` and ``reduce`` as commands."""

import json
import os
import shutil

import pytest

from ptxstress.inputs import ledger
from ptxstress.model.module import Module
from ptxstress.model.trial import Step, sequence
from ptxstress.reports import overwriting
from tests.support import bundles, compilers
from tests.support.bundles import V1, make, save
from tests.support.cli import ptxstress


@pytest.fixture
def leak(tmp_path):
    trial = sequence([Step(1, "prepare"), Step(0)])
    spec = bundles.spec(bundles.leaks_into_divisions)
    victim = Module("\x1b[2J.ll", b"@a = global i8 0\n@fdiv = global i8 0\n")
    return save(make(spec, [victim, "poison"], trial, rate=(5, 5), summary="\x1b[2J"), tmp_path)


@pytest.mark.slow
def test_on_one_core_a_moved_bundle_fails_100_times_and_is_left_as_it_was(tmp_path):
    folder = shutil.copytree(V1, tmp_path / "moved here")
    before = bundles.snapshot(tmp_path)
    one_core = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
    ran = ptxstress("replay", ".", "--times", 100, "--json", "-", cwd=folder, prefix=one_core)
    assert ran.code == 1
    assert (ran.json["schema_version"], ran.json["times"], ran.json["reproduced"]) == (1, 100, 100)
    assert "REPRODUCED on libLLVM-9.so, 100 of 100 times." in ran.text
    assert ran.json["toolchain"]["library"] in ran.text
    assert "Unknown symbol 'prototype_" in ran.text
    assert bundles.snapshot(tmp_path) == before


def test_a_clean_and_an_inconclusive_replay_read_differently(leak, tmp_path):
    fixed = ("replay", leak, "--llvm", compilers.spec(compilers.healthy), "--times")
    clean, short = (ptxstress(*fixed, times, cwd=tmp_path) for times in (10, 2))
    assert (clean.code, short.code) == (0, 3)
    assert "0 of 10 fresh processes NOT REPRODUCED" in clean.text
    assert "INCONCLUSIVE" in short.text
    assert "raise --times" in short.text
    assert "\x1b" not in clean.out


@pytest.mark.slow
def test_reduce_writes_the_ir(leak, tmp_path):
    ran = ptxstress("reduce", leak, "-o", "small.ll", "--json", "r.json", cwd=tmp_path)
    assert ran.code == 0
    assert (tmp_path / "small.ll").read_text() == "@fdiv = global i8 0\n"
    overwriting.refuse("ir", str(tmp_path / "small.ll"), [])  # a later reduction may replace it
    assert json.loads((tmp_path / "r.json").read_text())["lines"] == 1
    assert "from 2 to 1 line" in ran.text
    assert "\x1b" not in ran.out


def test_reduce_writes_nothing_if_the_failure_does_not_come_back(leak, tmp_path):
    (kept := tmp_path / "small.ll").write_text("earlier")
    ledger.enter("earlier", {})
    healthy = compilers.spec(compilers.healthy)
    ran = ptxstress("reduce", leak, "-o", kept, "--llvm", healthy, cwd=tmp_path)
    assert ran.code == 3
    assert "did not come back" in ran.text
    assert kept.read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("reduce", ".", "-o", "module.ll"), "module.ll is a file of the bundle"),
        (("replay", ".", "--json", "bundle.json"), "bundle.json is a file of the bundle"),
        (("replay", ".", "--times", "0"), "--times must be between"),
        (("reduce", ".", "-o", "-", "--time", "-1"), "--time must be"),
        (("replay", "others"), "others is not a bundle"),
    ],
)
def test_wrong_usage_gets_one_sentence_and_changes_nothing(leak, arguments, words):
    before = bundles.snapshot(leak)
    ran = ptxstress(*arguments, cwd=leak)
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert words in ran.err
    assert bundles.snapshot(leak) == before
