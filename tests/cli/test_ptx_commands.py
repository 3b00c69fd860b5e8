import shlex
import shutil

import pytest

from tests.support.cli import SAMPLES, ptxstress

MISJUDGED = SAMPLES / "misjudged"


def test_validate_names_the_broken_file_in_the_words_of_both_validators():
    ran = ptxstress("validate", "llvm9-raced.ptx", "llvm9-serial.ptx", "--json", "-", cwd=SAMPLES)
    assert (ran.code, ran.json["schema_version"]) == (1, 1)
    raced, serial = ran.json["files"]
    assert (raced["valid"], serial["valid"], serial["diagnostics"]) == (False, True, [])
    unknown = [d for d in raced["diagnostics"] if d["message"] == "Unknown symbol 'prototype_12'"]
    assert [d["severity"] for d in unknown if d["line"] == 58] == ["error"] * 2
    assert "llvm9-raced.ptx:58: error: Unknown symbol 'prototype_12' [symbols, " in ran.err
    assert "1 of 2 files invalid" in ran.err


def test_validate_goes_on_past_a_file_that_is_not_ptx(tmp_path):
    shutil.copy(SAMPLES / "llvm22-serial.ptx", tmp_path / "good.PTX")
    shutil.copy(SAMPLES / "indirect-calls.ll", tmp_path / "ir.ptx")
    ran = ptxstress("validate", ".", "--validator", "nvrtc", "--json", "-", cwd=tmp_path)
    assert [file["valid"] for file in ran.json["files"]] == [True, False]
    assert (ran.code, ran.json["validators"]) == (1, ["nvrtc"])
    assert "LLVM IR" in ran.err


def test_ptx_too_new_for_the_jit_is_not_checked_rather_than_invalid(tmp_path):
    text = (SAMPLES / "llvm9-serial.ptx").read_text().replace(".version 6.0", ".version 99.0")
    (tmp_path / "new.ptx").write_text(text)
    ran = ptxstress("validate", "new.ptx", cwd=tmp_path)
    assert ran.code == 0
    assert "1 of 1 file not checked by any JIT; no error found by symbols and calls." in ran.out
    assert "valid" not in ran.out
    ran = ptxstress("validate", "new.ptx", "--fail-on", "not-checked", "--json", "-", cwd=tmp_path)
    assert (ran.code, ran.json["files"][0]["jit_checked"]) == (1, False)


def test_an_external_symbol_is_a_warning_until_the_whole_program_is_asked_for():
    ran = ptxstress("validate", "unresolved.ptx", "--fail-on", "not-checked", cwd=MISJUDGED)
    assert ran.code == 0
    assert "unresolved.ptx:10: warning: '__nv_cbrtf' is not defined here" in ran.out
    ran = ptxstress("validate", "--whole-program", "unresolved.ptx", cwd=MISJUDGED)
    assert ran.code == 1
    assert "unresolved.ptx:10: error: Undefined reference to '__nv_cbrtf'" in ran.out
    assert "warning" not in ran.out


def test_diff_suggests_a_pattern_that_works_as_printed(tmp_path):
    text = (MISJUDGED / "name-1.ptx").read_text()
    (tmp_path / "b.ptx").write_text(text.replace("go", "go__1"))
    files = (MISJUDGED / "name-0.ptx", tmp_path / "b.ptx")
    ran = ptxstress("diff", *files, cwd=tmp_path)
    assert ran.code == 1
    assert "but for the names of visible symbols" in ran.out
    advice = next(line for line in ran.out.splitlines() if "--ignore-names" in line)
    ran = ptxstress("diff", *files, *shlex.split(advice)[-2:], cwd=tmp_path)
    assert (ran.code, ran.out.partition(":")[0]) == (0, "renumbered")
    assert "go is now go__1" in ran.out


def test_a_file_that_the_chosen_jit_cannot_check_is_not_valid_unread(tmp_path):
    for name in ("serial", "raced"):
        text = (SAMPLES / f"llvm9-{name}.ptx").read_text().replace(".version 6.0", ".version 99.0")
        (tmp_path / f"{name}.ptx").write_text(text)
    only_jit = ("--validator", "nvjitlink", "--json", "-")
    ran = ptxstress("validate", ".", *only_jit, cwd=tmp_path)
    assert [file["valid"] for file in ran.json["files"]] == [False, True]
    assert (ran.code, ran.json["validators"]) == (1, ["symbols", "calls"])
    ran = ptxstress("diff", "serial.ptx", "raced.ptx", *only_jit, cwd=tmp_path)
    assert ran.json["outcome"] == "invalid"


@pytest.mark.parametrize(
    ("other", "outcome", "code"),
    [
        ("llvm9-serial.ptx", "identical", 0),
        ("llvm9-renumbered.ptx", "renumbered", 0),
        ("llvm9-raced.ptx", "invalid", 1),
        ("llvm22-serial.ptx", "different", 1),
    ],
)
def test_diff_gives_the_outcome_and_its_exit_code(other, outcome, code):
    ran = ptxstress("diff", "llvm9-serial.ptx", other, "--json", "-", cwd=SAMPLES)
    assert (ran.json["outcome"], ran.code) == (outcome, code)
    assert bool(ran.json["hunks"]) == (outcome != "identical")
    assert ran.err.startswith(f"{outcome}: ")


def test_diff_says_when_a_kernel_became_a_function(tmp_path):
    text = (SAMPLES / "llvm22-serial.ptx").read_text()
    (tmp_path / "b.ptx").write_text(text.replace(".entry", ".func").replace(" .ptr .align 1", ""))
    ran = ptxstress("diff", SAMPLES / "llvm22-serial.ptx", "b.ptx", cwd=tmp_path)
    assert ran.code == 1
    assert "became" in ran.out


def test_diff_sees_no_change_in_a_file_as_an_editor_saved_it(tmp_path):
    text = "// a note\n" + (SAMPLES / "llvm9-serial.ptx").read_text()
    (tmp_path / "b.ptx").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    assert ptxstress("diff", SAMPLES / "llvm9-serial.ptx", "b.ptx", cwd=tmp_path).code == 0


def test_diff_of_a_missing_file_is_one_sentence():
    ran = ptxstress("diff", "llvm9-serial.ptx", "gone.ptx", cwd=SAMPLES)
    assert (ran.code, ran.err.count("\n"), "gone.ptx" in ran.err) == (2, 1, True)


def test_json_taken_for_a_switch_does_not_replace_an_input(tmp_path):
    for name in ("a.ptx", "b.ptx"):
        shutil.copy(SAMPLES / "llvm9-serial.ptx", tmp_path / name)
    ran = ptxstress("validate", "--json", "a.ptx", "b.ptx", cwd=tmp_path)
    assert ran.code == 2
    assert "--json takes the name of the report" in ran.err
    assert (tmp_path / "a.ptx").read_bytes() == (tmp_path / "b.ptx").read_bytes()


def test_ptx_may_come_through_a_shell_s_pipes():
    script = 'cat llvm9-renumbered.ptx | "$@" <(cat llvm9-serial.ptx) /dev/stdin'
    ran = ptxstress("diff", cwd=SAMPLES, prefix=("bash", "-c", script, "bash"))
    assert (ran.code, ran.out.partition(":")[0]) == (0, "renumbered")
