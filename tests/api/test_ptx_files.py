import pytest

from ptxstress import UsageError, diff, validate
from ptxstress.reports.text_ptx import render_validation
from tests.support.jit_cases import GOOD, HEADER, PTXAS, SAMPLES

MISJUDGED = SAMPLES / "misjudged"


def test_valid_means_that_the_jit_takes_this_very_file(monkeypatch):
    monkeypatch.setenv("CUDA_HOME", str(PTXAS.parents[1]))
    names = ("accent", "spilling", "too-much-shared", "unit-a", "unit-b", "unresolved")
    result = validate([MISJUDGED / f"{name}.ptx" for name in names], validators="ptxas")
    assert [[(d.severity, d.line) for d in file.diagnostics] for file in result.files] == [
        [("error", 20)],
        [],
        [("error", None)],
        [],
        [],
        [("warning", 10)],
    ]


def test_a_whole_program(tmp_path):
    (tmp_path / "a.ptx").write_text(HEADER + ".extern .func f(); .entry k() { call f; }")
    (tmp_path / "b.ptx").write_text(HEADER + ".visible .func f() { ret; }")
    result = validate(tmp_path, whole_program=True, fail_on="not-checked")
    assert (result.exit_code, result.linked, result.files[0].diagnostics) == (0, True, ())
    assert "2 files valid as one program" in render_validation(result)
    (tmp_path / "c.ptx").write_text(HEADER + ".visible .func f() { ret; }")
    (tmp_path / "d.ptx").write_bytes(b"")
    result = validate(tmp_path, whole_program=True, validators="symbols")
    assert [file.valid for file in result.files] == [True, True, False, False]
    assert result.linked is False


@pytest.mark.parametrize("others", [0, 1])
def test_a_whole_program_is_assembled_even_if_only_static_validators_are_named(tmp_path, others):
    for number in range(others):
        (tmp_path / f"a{number}.ptx").write_text(HEADER + ".entry k() { ret; }")
    (tmp_path / "bad.ptx").write_text(HEADER + ".entry bad() { bogus; }")
    result = validate(tmp_path, whole_program=True, validators="symbols")
    assert [file.valid for file in result.files] == [True] * others + [False]


def test_a_whole_program_keeps_the_default_validators_beside_stores(tmp_path):
    (tmp_path / "a.ptx").write_text(GOOD)
    assert "symbols" in validate(tmp_path, whole_program=True, validators="stores").validators


def test_one_file_that_no_jit_can_read_is_not_said_to_link(tmp_path):
    (tmp_path / "a.ptx").write_text(HEADER.replace("7.0", "99.0") + ".entry k() { ret; }")
    assert validate(tmp_path, whole_program=True).linked is False


@pytest.mark.parametrize(("encoding", "cause"), [("utf-8-sig", "mark"), ("utf-16", "UTF-16")])
def test_an_encoding_that_a_jit_would_refuse_is_named(tmp_path, encoding, cause):
    (tmp_path / "a.ptx").write_text(GOOD, encoding=encoding)
    (warning,) = validate(tmp_path, validators="symbols").files[0].diagnostics
    assert warning.severity == "warning"
    assert cause in warning.message


def test_diff_does_not_excuse_an_accent_that_the_jit_refuses(tmp_path):
    (tmp_path / "b.ptx").write_text("// café\n" + GOOD, encoding="utf-8")
    difference = diff(SAMPLES / "llvm9-serial.ptx", tmp_path / "b.ptx", validators="nvjitlink")
    assert (difference.outcome, difference.diagnostics[0].line) == ("invalid", 1)


def test_bad_arguments_name_their_option():
    with pytest.raises(UsageError, match="--ignore-names"):
        diff(MISJUDGED / "name-0.ptx", MISJUDGED / "name-1.ptx", ignore_names="(")
    with pytest.raises(UsageError, match="--fail-on"):
        validate(MISJUDGED, fail_on="drift")


@pytest.mark.parametrize("validators", [(), ("nvjitlink",), ("ptxas",)])
def test_32_bit_addresses_are_refused_and_an_old_file_gets_no_warning(tmp_path, validators):
    kernel = ".visible .entry k() { ret; }\n"
    (tmp_path / "a.ptx").write_text(f".version 6.0\n.target sm_70\n.address_size 32\n{kernel}")
    (tmp_path / "b.ptx").write_text(f".version 3.0\n.target sm_20\n{kernel}")
    short, old = validate(tmp_path, validators=validators).files
    assert (short.valid, old.valid) == (False, True)
    assert [each for each in old.diagnostics if each.severity == "warning"] == []


def test_spaces_at_the_ends_of_lines_leave_a_file_identical(tmp_path):
    text = ".version 6.0\n.target sm_70\n.visible .entry k()\n{\nL1:\n\tret;\n}\n"
    (tmp_path / "a.ptx").write_text(text)
    (tmp_path / "b.ptx").write_text(text.replace("\n", " \t\r\n"))
    assert diff(tmp_path / "a.ptx", tmp_path / "b.ptx").outcome == "identical"
