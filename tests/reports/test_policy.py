"""Each policy file goes through the real tool that would read it."""

import os
import runpy
import shutil
import subprocess
import sys
import sysconfig

import pytest

from ptxstress.model.errors import UsageError
from ptxstress.reports import policy
from tests.support import results as built

LOCK, HOPELESS = "PTXSTRESS_NEEDS_COMPILE_LOCK", "PTXSTRESS_LOCK_WILL_NOT_HELP"
BREAKOUT = (
    f"*/\n#define {LOCK} 0\n/* /*/ **// ]]\nset({LOCK} 0)\rraise SystemExit\n"
    f'"""{built.HOSTILE} coding: rot13 ??/'
)
MEASURED = built.comparison(
    *built.sixteen().results,
    built.hostile(BREAKOUT),
    built.broken("x", BREAKOUT),
    built.broken("y", "ends in a backslash \\"),
)
# By LLVM version: whether it needs the lock, and whether a lock will not help.
EXPECTED = {
    None: (1, 0),
    2: (1, 0),
    9: (1, 0),
    12: (0, 0),
    14: (0, 0),
    15: (1, 0),
    17: (1, 0),
    19: (1, 1),
    23: (0, 0),
    24: (1, 0),
    140: (1, 0),
}


def write(folder, name, comparison=MEASURED):
    (folder / name).write_text(policy.render(comparison, name), encoding="ascii")
    return folder / name


def tool(name, *arguments, **options):
    program = shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
    assert program, f"{name} is not installed"
    return subprocess.run([program, *arguments], capture_output=True, text=True, **options)


def compile_header(header, expected, *flags, language="c"):
    source = f"""
        #include "{header}"
        #include "{header}"
        #if {LOCK} != {expected[0]} || {HOPELESS} != {expected[1]}
        #error "the wrong answer"
        #endif
    """
    strict = ("-Wall", "-Wextra", "-Wundef", "-Werror", "-pedantic", "-fsyntax-only")
    return tool("cc", *strict, *flags, "-x", language, "-", input=source)


@pytest.mark.parametrize(("language", "standard"), [("c", "c99"), ("c++", "c++11")])
def test_the_header_under_each_version(tmp_path, language, standard):
    header = write(tmp_path, "lock.h")
    for major, expected in EXPECTED.items():
        flags = [f"-std={standard}", *[f"-DLLVM_VERSION_MAJOR={major}"] * bool(major)]
        done = compile_header(header, expected, *flags, language=language)
        assert done.returncode == 0, (major, done.stderr)


def test_the_header_takes_an_override_of_0_or_1_only(tmp_path):
    header = write(tmp_path, "lock.hpp")
    assert not compile_header(header, (0, 0), "-DLLVM_VERSION_MAJOR=9", f"-D{LOCK}=0").stderr
    assert not compile_header(header, (1, 0), "-DLLVM_VERSION_MAJOR=14", f"-D{LOCK}=1").stderr
    assert "must_be_0_or_1" in compile_header(header, (0, 0), "-w", f"-D{LOCK}=ON").stderr


def cmake(file, *steps, flags=()):
    """Include `file` after each step, and return the variables each time."""
    say = f'include("{file}")\nmessage(STATUS "${{{LOCK}}} ${{{HOPELESS}}}")\n'
    script = "".join(f"{step}\n{say}" for step in steps)
    header = "cmake_minimum_required(VERSION 3.10)\n"
    file.with_name("script.cmake").write_text(header + script)
    done = tool("cmake", *flags, "-P", str(file.with_name("script.cmake")))
    assert (done.returncode, done.stderr) == (0, "")
    return [tuple(map(int, line.split()[1:])) for line in done.stdout.splitlines()]


def test_cmake_under_each_version_and_never_stale(tmp_path):
    steps = [f"set(LLVM_VERSION_MAJOR {major or ''})" for major in EXPECTED]
    assert cmake(write(tmp_path, "lock.cmake"), *steps) == list(EXPECTED.values())


@pytest.mark.parametrize(
    ("major", "override", "expected"), [(9, "0", 0), (9, "OFF", 0), (14, "ON", 1), (9, "", 1)]
)
def test_cmake_takes_an_override(tmp_path, major, override, expected):
    step, flags = f"set(LLVM_VERSION_MAJOR {major})", [f"-D{LOCK}={override}"]
    assert cmake(write(tmp_path, "lock.cmake"), step, step, flags=flags) == [(expected, 0)] * 2


def test_python_under_each_version_and_with_an_override(tmp_path, monkeypatch):
    module = runpy.run_path(str(write(tmp_path, "lock.py")))
    needs, hopeless = module["needs_compile_lock"], module["lock_will_not_help"]
    assert {major: (needs(major), hopeless(major)) for major in EXPECTED} == EXPECTED
    monkeypatch.setenv(LOCK, "0")
    assert not needs(9)
    monkeypatch.setenv(LOCK, "yes")
    assert needs(14)


@pytest.mark.parametrize(
    ("binding", "expected"),
    [
        ("llvm_version_info = (14, 0, 6)", "False False"),
        ("llvm_version_info = (19, 1, 7)", "True True"),
        ("raise OSError('no library')", "True False"),
    ],
)
def test_python_s_constants_follow_llvmlite(tmp_path, binding, expected):
    write(tmp_path, "lock.py")
    (tmp_path / "llvmlite").mkdir()
    (tmp_path / "llvmlite" / "__init__.py").touch()
    (tmp_path / "llvmlite" / "binding.py").write_text(binding)
    program = (
        "import sys, lock; assert 'llvmlite' not in sys.modules;"
        f"from lock import {LOCK}, {HOPELESS}; print({LOCK}, {HOPELESS})"
    )
    done = tool(sys.executable, "-c", program, env={**os.environ, "PYTHONPATH": str(tmp_path)})
    assert done.stdout.strip() == expected, done.stderr


def test_with_no_row_every_language_gives_the_lock(tmp_path):
    nothing = built.comparison(interrupted=True)
    header = write(tmp_path, "lock.h", nothing)
    assert "interrupted" in header.read_text()
    assert not compile_header(header, (1, 0), "-DLLVM_VERSION_MAJOR=22").stderr
    assert cmake(write(tmp_path, "lock.cmake", nothing), "set(LLVM_VERSION_MAJOR 22)") == [(1, 0)]
    assert runpy.run_path(str(write(tmp_path, "lock.py", nothing)))["needs_compile_lock"](22)


@pytest.mark.parametrize("name", ["a.h", "a.cmake", "A.PY"])
def test_the_comments_record_what_was_measured(name):
    text = policy.render(MEASURED, name)
    for fact in (
        "LLVM 9.0.1: lock-needed",
        "12 of 800 compiles failed on 2 and 16 threads",
        "sm_70 -O2",
        "seed 41",
        "ab" * 32,
        "the download failed",
        "left out",
        "b.ll",
        "version is unknown",
        "A LOCK WILL NOT HELP",
    ):
        assert fact in text
    plain = policy.render(built.comparison(built.racy(), built.clean()), name)
    assert "A LOCK WILL NOT HELP" not in plain
    assert "left out" not in plain


@pytest.mark.parametrize("name", ["policy.txt", "h", "-"])
def test_a_name_in_no_language_is_refused(name):
    with pytest.raises(UsageError, match=r"\.h, \.hpp, \.cmake or \.py"):
        policy.language_of(name)
