import codecs
import sys
from pathlib import Path

import pytest

from ptxstress.inputs.settings_file import load
from ptxstress.model.errors import InputError
from ptxstress.model.settings import Settings
from ptxstress.toolchains.resolve import resolve

SAMPLE = """\
# Réglages
[tool.ptxstress]
llvm = "14"
threads = 8
paths = ["noyaux été"]
fail-on = ["drift"]
no-probes = true
"""
SAVED = {
    "CRLF": SAMPLE.replace("\n", "\r\n").encode(),
    "CR": SAMPLE.replace("\n", "\r").encode(),
    "byte-order mark": codecs.BOM_UTF8 + SAMPLE.encode(),
    "PowerShell": SAMPLE.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no mark": SAMPLE.encode("utf-16-be"),
    "Latin-1": SAMPLE.encode("latin-1"),
    "trailing NUL": SAMPLE.encode() + b"\0",
    "no final newline": SAMPLE.strip().encode(),
}


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(lines):
    Path("pyproject.toml").write_text(f"[tool.ptxstress]\n{lines}\n", encoding="utf-8")


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it(data):
    Path("pyproject.toml").write_bytes(data)
    found = load(".")
    assert (found.llvm, found.paths) == ("14", ("noyaux été",))
    assert found.settings == Settings(threads=8, fail_on=("drift",), probes=False)


def test_only_the_nearest_file_counts():
    save("threads = 8")
    Path("a/b").mkdir(parents=True)
    assert load("a/b").settings.threads == 8
    Path("a/pyproject.toml").write_text("[tool.other]\nthreads = 2\n")
    found = load("a/b")
    assert (found.file, found.llvm, found.settings) == ("a/pyproject.toml", None, Settings())


def test_with_no_file_nothing_is_set():
    assert load(".").values == {}


def test_paths_are_relative_to_the_file(monkeypatch):
    save("""
        paths = ["kernels", "/opt/ir", "~/ir"]
        llvm = ["14", "8..11,llvmlite", "venv", "build/libLLVM.so", "app.jit:compile"]
        out = "bundles"
        json = "-"
        policy = "lock.h"
    """)
    for folder in ("src", "14", "llvmlite", "venv"):
        Path(folder).mkdir()
    monkeypatch.chdir("src")
    monkeypatch.setenv("HOME", "/home/me")
    found = load(".", "compare")
    assert found.paths == ("../kernels", "/opt/ir", "/home/me/ir")
    assert found.llvm == "14,8..11,llvmlite,../venv,../build/libLLVM.so,app.jit:compile"
    assert [found.values[key] for key in ("out", "json", "policy")] == [
        "../bundles",
        "-",
        "../lock.h",
    ]


def test_compiler_is_another_name_and_a_native_function_s_library_is_a_path(monkeypatch):
    save('compiler = ["mine.so:compile", "app:compile", "triton"]')
    for folder in ("src", "app", "triton"):
        Path(folder).mkdir()
    Path("mine.so").touch()
    monkeypatch.chdir("src")
    assert load(".", "compare").llvm == "../mine.so:compile,app:compile,triton"


def test_a_function_beside_the_file_is_found_from_a_subfolder(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    save('llvm = "renderer_job:compile"')
    (source := Path("renderer_job.py").absolute()).touch()
    Path("src").mkdir()
    monkeypatch.chdir("src")
    assert resolve("renderer_job:compile").library is None
    assert resolve(load(".").llvm).library == str(source.resolve())


def test_a_command_s_own_table_wins_and_other_keys_pass_it_by():
    save("""
        llvm = 14
        threads = 8
        json = "run.json"
        validator = "symbols"
        [tool.ptxstress.compare]
        llvm = [9, 22]
    """)
    assert (load(".").llvm, load(".", "compare").llvm) == ("14", "9,22")
    assert set(load(".", "locate").values) == {"llvm", "threads", "json", "validator"}
    assert load(".", "validate").values == {"validator": ("symbols",)}


@pytest.mark.parametrize(
    "line", ["llvm = [9, 14]", 'llvm = "9,14"', 'llvm = "8..23"', "opt = [0, 3]"]
)
def test_run_never_picks_from_a_list_in_silence(line):
    save(line)
    key = line.split()[0]
    with pytest.raises(InputError, match=f"{key} is a list, but run takes one"):
        load(".")
    assert load(".", overridden=[key]).values == {}
    assert key in load(".", "compare").values


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("thread = 4", "has no key 'thread'; write threads"),
        ("fail_on = []", "write fail-on"),
        ('"\\u001b" = 1', "has no key '\\x1b'; its keys are paths, llvm"),
        ("[tool.ptxstress.compar]", "write compare"),
        ("[tool.ptx-stress]", "write [tool.ptxstress], not [tool.ptx-stress]"),
        ('threads = "16"', "must be a whole number or a list of them, not '16'"),
        ("threads = true", "not true"),
        ("threads = []", "must not be empty"),
        ("threads = [2, 0]", "threads in [tool.ptxstress] must be between 1 and 1,024, not 0"),
        ("llvm = 14.10", 'a string such as "14.0"'),
        ('no-probes = "yes"', "must be true or false"),
        ("time = nan", "time in [tool.ptxstress] must be a number of seconds above 0"),
        ('fail-on = ["drfit"]', "does not know 'drfit'"),
        ('out = "a\\u0000"', "must be a path"),
        ('paths = [["a"]]', "not a list"),
        ("llvm = 9\ncompiler = 9", "has llvm and compiler, which are one key"),
        ('ignore-names = "(a"', "'(a' is not one: missing ), unterminated subpattern"),
        ("run = 1", "tool.ptxstress.run must be a table"),
        ('[tool.ptxstress.locate]\npolicy = "a.h"', "is not a setting of locate"),
        ("[tool.ptxstress.compare]\nopt = 4", "opt in [tool.ptxstress.compare] must be between"),
        ("threads = ", "it is not valid TOML: Invalid value (at line 2"),
        ("threads\xa0= 4", "look for no-break spaces"),
        pytest.param("seed = " + "9" * 5000, "not valid TOML", id="huge number"),
        pytest.param("paths = " + "[" * 5000, "nested too deeply", id="deep list"),
    ],
)
def test_a_fault_is_one_sentence_that_names_the_file(lines, cause):
    save(lines)
    with pytest.raises(InputError) as raised:
        load(".")
    message = str(raised.value)
    assert message.startswith("pyproject.toml: ")
    assert cause in message
    assert message.isprintable()


def test_a_file_that_cannot_be_read_is_not_passed_over():
    Path("pyproject.toml").symlink_to("gone.toml")
    with pytest.raises(InputError, match="a link to something that does not exist"):
        load(".")
