"""Whom the checker credits, and what it makes of a JIT that dies."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest

from ptxstress.trials.checker import Checker
from tests.support import fake_cuda, native
from tests.support.jit_cases import GOOD, HEADER, RACED, SAMPLES, errors, reason_not_checked


def test_the_credit_goes_to_the_jit_that_read_the_file(tmp_path, monkeypatch):
    native.build(tmp_path / "libcuda.so.1", fake_cuda.SOURCE)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    with Checker() as checker:
        assert checker.check(GOOD.replace("sm_70", "sm_90").replace("n 6.0", "n 8.0")) == []
        assert list(checker.used) == ["symbols", "calls", "nvjitlink"]
        assert checker.check(GOOD) == []
        assert "driver" in checker.used


def test_a_file_that_crashes_the_assembler_is_invalid_and_the_next_is_checked():
    text = (SAMPLES / "llvm22-serial.ptx").read_text()
    with Checker(("ptxas", "nvjitlink")) as checker:
        found = errors(checker.check(re.sub(r"\tcall [^;]*;", "", text, count=1)))
        assert found == [(None, "jit-crash")] * 2
        assert checker.check(text) == []


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL])
def test_a_death_that_does_not_come_back_is_not_blamed_on_the_file(number):
    with Checker(("nvjitlink",)) as checker:
        assert errors(checker.check(RACED))
        os.kill(checker._worker.pid, number)
        found = checker.check(GOOD)
    assert found == [] if number == signal.SIGSEGV else reason_not_checked(found)


def test_a_write_that_fails_is_not_blamed_on_the_file(tmp_path):
    (path := tmp_path / "large.ptx").write_text(GOOD + "// padding\n" * 20_000)
    limited = ["sh", "-c", 'ulimit -f 128; exec "$@"', "sh", sys.executable, "-m", "ptxstress"]
    command = [*limited, "validate", "--validator", "ptxas", "--json", "-", path]
    [file] = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["files"]
    assert (file["valid"], file["jit_checked"]) == (True, False)
    assert "OSError" in file["diagnostics"][0]["message"]


@pytest.mark.parametrize(("calls", "is_linked"), [("", True), ("call f, (p);", False)])
def test_a_callee_is_made_to_fit_the_registers_of_its_kernel(calls, is_linked):
    loads = "".join(f"ld.volatile.global.f32 v{n}, [a+{4 * n}];\n" for n in range(80))
    stores = "".join(f"st.volatile.global.f32 [a+{4 * n}], v{79 - n};\n" for n in range(80))
    text = (
        f"{HEADER}.visible .func f(.param .b64 q) {{ .reg .b64 a; .reg .f32 v<80>;\n"
        f"ld.param.b64 a, [q];\n{loads}{stores}ret; }}\n"
        f".visible .entry k() .maxntid 1024, 1, 1 {{ .param .b64 p; {calls} ret; }}\n"
    )
    with Checker(spares_gpu=True) as checker:
        assert checker.check(text) == []
    with Checker(("nvjitlink",)) as checker:
        found = checker.check(text)
    assert found == [] if is_linked else "registers" in reason_not_checked(found)
