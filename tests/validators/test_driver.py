import threading

import pytest

import ptxstress
from ptxstress.model.diagnostics import Diagnostic
from ptxstress.validators import best_jit, driver
from tests.support import fake_cuda
from tests.support.jit_cases import (
    GOOD,
    HEADER,
    INVALID,
    RACED,
    UNRESOLVED,
    VALID,
    errors,
    reason_not_checked,
    wheel_ptxas,
)

INPUT = "ptxas application ptx input, line"
WRONG_TARGET = "ptxas fatal : PTX with .target 'sm_90a' cannot be compiled for architecture 'sm_90'"
TOO_NEW = f"{INPUT} 5; fatal   : Unsupported .version 6.0; current version is '5.0'"


@pytest.fixture
def script(tmp_path, monkeypatch):
    fake_cuda.install(tmp_path, monkeypatch)

    def answer(**answers):
        for name, value in answers.items():
            monkeypatch.setenv(f"FAKE_{name.upper()}", str(value))

    yield answer
    for timer in timers():
        timer.cancel()


def timers():
    return [each for each in threading.enumerate() if isinstance(each, threading.Timer)]


def test_valid_ptx_with_and_without_a_warning(script):
    assert driver.has_gpu()
    assert driver.check(GOOD) == []
    script(info=f"ptxas info    : 0 bytes gmem\n{INPUT} 9; warning : Beware")
    assert driver.check(GOOD) == [Diagnostic("driver", "warning", 9, "Beware", "jit-warning")]


def test_errors_keep_their_words_and_lines(script):
    message = "Unknown symbol 'prototype_12'"
    script(status=218, errors=f"{INPUT} 52; error   : {message}")
    assert driver.check(RACED) == [Diagnostic("driver", "error", 52, message, "unknown-prototype")]


def test_a_limit_that_only_unoptimised_code_breaks_is_no_error(script):
    script(status=218, errors="ptxas fatal   : Register allocation failed")
    assert errors(driver.check(GOOD)) == [(None, "invalid-ptx")]
    script(optimising_helps=1)
    assert driver.check(GOOD) == []


@pytest.mark.parametrize(
    ("answers", "reason"),
    [
        ({"init": 100}, "CUDA_ERROR_NO_DEVICE"),
        ({"status": 2}, "error 2"),
        ({"status": 218, "errors": WRONG_TARGET}, "does not take the target"),
        ({"status": 218, "errors": "ptxas fatal   : Memory allocation failure"}, "out of memory"),
        (
            {
                "status": 222,
                "errors": TOO_NEW,
            },
            "reads up to 5.0",
        ),
    ],
)
def test_a_failure_of_the_driver_is_not_blamed_on_the_file(script, answers, reason):
    script(**answers)
    assert reason in reason_not_checked(driver.check(GOOD))


@pytest.mark.parametrize("target", ["sm_86", "sm_70a", "sm_70f"])
def test_a_target_that_the_gpu_cannot_run(script, target):
    assert "the GPU is sm_80" in reason_not_checked(driver.check(GOOD.replace("sm_70", target)))


def test_a_target_with_a_suffix_is_asked_for(script):
    script(major=9)
    assert driver.check(GOOD.replace("sm_70", "sm_90a")) == []


def test_the_gpu_is_never_held_against_the_compiler(script, tmp_path):
    script(log=(log := tmp_path / "log"), mode=3)
    assert "takes one process" in reason_not_checked(driver.check(GOOD, spares_gpu=True))
    assert best_jit.ask(GOOD, spares_gpu=True) == ("nvjitlink", [])
    assert not log.exists()
    assert best_jit.ask(GOOD) == ("driver", [])
    assert log.read_text() == "retain "


def test_the_context_lasts_from_one_file_to_the_next_and_is_then_let_go(
    script, tmp_path, monkeypatch
):
    script(log=(log := tmp_path / "log"))
    driver.check(GOOD)
    assert log.read_text() == "retain "
    monkeypatch.setattr(driver, "_LINGER_SECONDS", 0)
    driver.check(GOOD)
    for timer in timers():
        timer.join()
    assert log.read_text() == "retain retain release release "


def test_a_run_of_the_users_own_code_takes_no_context(script, tmp_path, monkeypatch):
    script(log=(log := tmp_path / "log"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    (tmp_path / "k.ptx").write_text(GOOD)
    settings = ptxstress.Settings(threads=1, out=tmp_path / "out")
    result = ptxstress.run_program(["cp", tmp_path / "k.ptx", "{out}"], settings=settings)
    assert ("nvjitlink" in result.validators, log.exists()) == (True, False)
    assert "driver" in ptxstress.validate(tmp_path / "k.ptx").validators


def test_the_link_is_completed(script):
    script(link_errors="error   : Entry function 'go' uses too much shared data")
    assert errors(driver.check(GOOD)) == [(None, "invalid-ptx")]
    script(link_errors="error   : Undefined reference to 'far' in 'input'")
    (warning,) = driver.check(HEADER + UNRESOLVED["function"])
    assert (warning.severity, warning.line, warning.kind) == ("warning", 4, "unresolved-symbol")


@pytest.mark.parametrize("target", ["100", "100f", "100a", "101f", "103f", "120f", "121f"])
def test_a_gpu_is_given_the_targets_that_ptxas_assembles_for_it(target):
    text = f".version 8.8\n.target sm_{target}\n.entry k() {{ ret; }}"
    for capability in (100, 101, 103, 120, 121):
        architecture = f"sm_{capability}{target[3:]}"
        takes = wheel_ptxas().assemble(text, architecture, optimise=False).accepted
        assert driver.runs(capability, int(target[:3]), target[3:]) == takes, capability


def test_no_driver(tmp_path, monkeypatch):
    fake_cuda.use(tmp_path / "absent.so", monkeypatch)
    assert not driver.has_gpu()
    assert "no CUDA driver" in reason_not_checked(driver.check(GOOD))


@pytest.mark.gpu
def test_on_a_real_gpu():
    if not driver.has_gpu():
        pytest.skip("there is no NVIDIA GPU")
    assert errors(driver.check(RACED))[0] == (52, "unknown-prototype")
    for text in VALID.values():
        assert driver.check(text) == []
    for code, line, kind in INVALID.values():
        assert errors(driver.check(HEADER + code))[0] == (line, kind)
