import pytest

from ptxstress.model.diagnostics import Diagnostic
from ptxstress.toolchains import nvidia
from ptxstress.validators import nvjitlink
from ptxstress.validators.nvjitlink import check
from tests.support import native
from tests.support.jit_cases import GOOD, HEADER, RACED, SAMPLES, errors, reason_not_checked


def test_the_race_in_the_words_of_the_jit():
    message = "Unknown symbol 'prototype_12'"
    assert check(RACED)[0] == Diagnostic("nvjitlink", "error", 52, message, "unknown-prototype")


def test_a_warning_is_not_an_error():
    found = check(
        ".version 6.0\n.target sm_60\n.entry k() { .reg .b32 r; shfl.up.b32 r, r, 1, 0; }"
    )
    assert {(d.severity, d.line) for d in found} == {("warning", 3)}


@pytest.mark.parametrize("target", ["sm_90a", "sm_100f", "sm_120", "compute_70"])
def test_the_architecture_follows_the_file(target):
    assert check(GOOD.replace("sm_70", target).replace("version 6.0", "version 8.8")) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (".version 6.0", ""),
        ("6.0", "6.9"),
        (".target sm_70", ""),
        ("sm_70", "sm_80"),
        ("_70", "_x"),
    ],
)
def test_a_wrong_header_is_an_error(old, new):
    assert errors(check(GOOD.replace(old, new)))


def test_no_file_spoils_the_check_of_a_later_one():
    assert errors(check((SAMPLES / "producers/unusual-layout.ptx").read_text())) == []
    assert check(GOOD.replace("sm_70", "sm_100f").replace("version 6.0", "version 8.8")) == []


def test_what_is_too_new_is_not_checked():
    assert "PTX 99.0" in reason_not_checked(check(RACED.replace("version 6.0", "version 99.0")))
    assert "sm_99" in reason_not_checked(check(RACED.replace("sm_70", "sm_99")))


@pytest.mark.parametrize("header", [".version 1.4\n.target sm_13\n", HEADER + ".reg .b32 r;\n"])
def test_valid_ptx_that_cannot_be_linked_is_not_called_invalid(header):
    assert "requires" in reason_not_checked(check(header + ".entry k { ret; }"))
    assert errors(check(header + ".entry k { frobnicate; }"))


def test_an_internal_failure_is_not_blamed_on_this_file_or_the_next():
    assert reason_not_checked(check(GOOD.replace("sm_70", "sm_990")))
    assert check(GOOD) == []
    assert errors(check(RACED))


def test_a_missing_or_broken_library_gives_way_to_the_next(tmp_path, monkeypatch):
    real = nvidia.libraries("nvJitLink")
    broken = (tmp_path / "gone.so", native.build(tmp_path / "other.so"))
    monkeypatch.setattr(nvjitlink, "installed", nvjitlink.installed.__wrapped__)
    monkeypatch.setattr(nvidia, "libraries", lambda _: ())
    assert "not installed" in reason_not_checked(check(RACED))
    monkeypatch.setattr(nvidia, "libraries", lambda _: broken)
    assert "cannot be used" in reason_not_checked(check(RACED))
    monkeypatch.setattr(nvidia, "libraries", lambda _: broken + real)
    assert errors(check(RACED))
