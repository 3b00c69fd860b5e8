"""Whom the checker credits, and what it makes of a JIT that dies."""

import os
import re
import signal

import pytest

from ptxstress.trials.checker import Checker
from tests.support import fake_cuda, native
from tests.support.jit_cases import GOOD, RACED, SAMPLES, errors, reason_not_checked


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
