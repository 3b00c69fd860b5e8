"""Exit code 1 means a race, so no fault of ptxstress or of the machine may end with it."""

import subprocess
import sys

import pytest

from tests.support.cli import ptxstress


@pytest.mark.parametrize("arguments", [["--help"], ["toolchain", "list"]])
def test_output_to_a_full_disk(tmp_path, arguments):
    ran = ptxstress(*arguments, cwd=tmp_path, prefix=("sh", "-c", '"$@" >/dev/full', "sh"))
    assert (ran.code, ran.err.count("\n")) == (2, 1)
    assert "No space left on device" in ran.err


def test_a_current_folder_that_was_deleted(tmp_path):
    (gone := tmp_path / "gone").mkdir()
    prefix = ("sh", "-c", 'rmdir ../gone && "$@"', "sh")
    ran = ptxstress("run", "--json", "report.json", cwd=gone, prefix=prefix)
    assert ran.code == 2
    assert "the current folder" in ran.err


def test_a_cache_whose_name_the_terminal_cannot_show(tmp_path):
    env = {"PYTHONIOENCODING": "latin-1", "PTXSTRESS_CACHE": str(tmp_path / "\u65e5")}
    ran = ptxstress("toolchain", "list", cwd=tmp_path, env=env)
    assert ran.code == 0
    assert r"\u65e5" in ran.out


def test_a_bug_keeps_its_traceback():
    code = """
from ptxstress.cli import main
from ptxstress.toolchains import cache
cache.entries = None
main(["toolchain", "list"])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 2
    assert "TypeError" in done.stderr
    assert "a bug in ptxstress" in done.stderr
