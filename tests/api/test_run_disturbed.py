"""Verdicts that a budget, a kill, a pause or the environment must not falsify."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import ptxstress
from ptxstress.api import investigation
from ptxstress.model.job import Interrupted
from ptxstress.model.progress import silent
from ptxstress.sensors.native.session import Session
from ptxstress.worker import machine
from tests.support import compilers


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNALS", str(tmp_path))

    def run(function, progress=silent, **settings):
        folder = compilers.write_modules(tmp_path, "poison", "victim")
        spec = function if isinstance(function, str) else compilers.spec(function)
        settings = compilers.quick(tmp_path, **{"modes": ("threads",), **settings})
        return ptxstress.run(folder, llvm=spec, settings=settings, progress=progress)

    return run


def test_a_tracer_killed_from_outside_leaves_no_verdict(run, monkeypatch):
    trace = Session.perform

    def kill_and_trace(session, *arguments):
        os.kill(session.lanes[0].link.worker.pid, signal.SIGKILL)
        return trace(session, *arguments)

    monkeypatch.setattr(Session, "perform", kill_and_trace)
    result = run(compilers.healthy, compiles=400, audit=True)
    assert (result.verdict, result.exit_code) == ("inconclusive", 3)
    [finding] = result.findings
    assert (finding.summary, finding.module) == ("the worker was killed while tracing", None)
    assert "killed from outside" in result.advice[0]


@pytest.mark.slow
def test_a_leak_in_a_server_started_at_import_is_no_nondeterminism(run):
    result = run("tests.support.compile_server:ask", modes=("serial",), compiles=20)
    assert result.verdict == "state-leak"


@pytest.mark.slow
def test_a_rare_leak_that_raises_is_a_leak(run, monkeypatch):
    monkeypatch.setattr("ptxstress.stress.history._SECONDS", 0.0)
    result = run(compilers.seldom_leaks, modes=("serial", "processes"))
    assert result.verdict == "state-leak"


@pytest.mark.slow
def test_one_odd_process_is_no_race(run):
    result = run(compilers.varies_in_one_process, compiles=40)
    assert result.verdict == "inconclusive"
    assert "did not come back in new processes" in result.advice[0]


@pytest.mark.slow
def test_a_race_that_fills_each_process_is_a_race(run):
    result = run(compilers.races_in_set_up, compiles=40)
    assert (result.verdict, result.lock_scope) == ("lock-needed", "first-use")


@pytest.mark.slow
def test_a_pause_of_the_parent_is_no_hang(run):
    pauses = [2.1]

    def progress(step, done, total):
        if "threads" in step and done and pauses:
            time.sleep(pauses.pop())

    result = run(compilers.prints_a_lot, progress, threads=1, compiles=4, timeout=2)
    assert (pauses, result.findings) == ([], ())


@pytest.mark.slow
def test_taking_turns_at_the_gil_is_no_hang(run, monkeypatch):
    monkeypatch.setattr(machine, "cores", lambda: 32)
    result = run(compilers.computes_in_python, threads=32, compiles=32, timeout=1)
    assert (result.modes[0].compiles, result.findings) == (32, ())


def test_an_interrupt_while_concluding_loses_nothing(run, monkeypatch):
    describe, interrupts = investigation.describe, [KeyboardInterrupt()]

    def interrupted_once(*arguments):
        if interrupts:
            raise interrupts.pop()
        return describe(*arguments)

    monkeypatch.setattr(investigation, "describe", interrupted_once)
    with pytest.raises(Interrupted) as raised:
        run(compilers.healthy, compiles=20)
    assert raised.value.partial.modes[0].compiles == 20


def test_an_ignored_sigchld_and_a_low_soft_limit_on_files_do_no_harm(tmp_path):
    def hand_down():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (12, hard))

    command = [sys.executable, "-m", "ptxstress", "run", "--no-probes", "--no-audit"]
    command += ["--llvm", compilers.spec(compilers.obeys_the_name), "--validator", "symbols"]
    command += ["--mode", "processes", "--processes", "2", "--compiles", "4"]
    command += ["--out", tmp_path / "out", compilers.write_modules(tmp_path, "crash", "fine")]
    ended = subprocess.run(
        command, capture_output=True, text=True, preexec_fn=hand_down, cwd=Path(__file__).parents[2]
    )
    assert ended.returncode == 3, ended.stderr
    assert "SIGABRT" in ended.stdout
