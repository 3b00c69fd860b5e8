"""Running other people's programs."""

import psutil
import pytest

from ptxstress.model.errors import ToolchainError
from ptxstress.worker.commands import CommandRunner
from tests.support import crashes


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return crashes.build(tmp_path_factory.mktemp("crashes") / "program", "-no-pie")


@pytest.fixture(scope="module")
def runner():
    with CommandRunner() as runner:
        yield runner


def own(backtrace):
    return [frame.function for frame in backtrace if frame.library == "program"]


@pytest.mark.parametrize(("how", "peak"), [("in-turn", 2), ("together", 9)])
def test_threads_are_counted_exactly_also_under_a_script(runner, program, how, peak):
    ran = runner.run(["sh", "-c", '"$0" "$1"; true', program, how], timeout=60)
    assert (ran.death, ran.peak_threads, ran.peak_is_exact) == (None, peak, True)


def test_the_status_and_the_end_of_the_output_come_back(runner, tmp_path):
    script = 'seq 100000; pwd; echo "$WORD" "$1" >&2; exit 7'
    command = ["sh", "-c", script, "sh", "$HOME *"]
    ran = runner.run(command, timeout=60, environment={"WORD": "hello"}, folder=str(tmp_path))
    assert ("exit status 7" in ran.death.explanation, ran.peak_threads) == (True, 1)
    assert ran.death.backtraces == ()
    assert ran.death.stderr.endswith(f"100000\n{tmp_path.resolve()}\nhello $HOME *\n")


def test_a_crash_under_a_script_has_the_faulting_thread_first(runner, program):
    ran = runner.run(["sh", "-c", '"$0" crash || exit 5', program], timeout=60)
    assert ("exit status 5" in ran.death.explanation, ran.death.cause) == (True, "crash")
    assert [own(each)[0] for each in ran.death.backtraces] == [
        "store_to_null",
        "main",
        "wait_for_ever",
    ]
    assert ran.death.backtraces[0][0].location.endswith(f":{crashes.line_of('store_to_null')}")


def test_a_hang_has_backtraces(runner, program):
    ran = runner.run([program, "hang"], timeout=1)
    assert ran.death.cause == "timeout"
    assert [own(each)[0] for each in ran.death.backtraces] == ["main", "wait_for_ever", "spin"]


def test_a_signal_that_the_program_handles_is_no_crash(runner, tmp_path):
    command = ["sh", "-c", "trap 'echo caught > said' SEGV; kill -SEGV $$"]
    assert runner.run(command, timeout=60, folder=str(tmp_path)).death is None
    assert (tmp_path / "said").read_text() == "caught\n"


def test_a_daemon_does_not_outlive_its_run(runner, tmp_path):
    command = ["sh", "-c", "setsid sleep 600 & echo $! > pid"]
    assert runner.run(command, timeout=60, folder=str(tmp_path)).death is None
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_a_command_that_cannot_start_is_named(runner, tmp_path):
    with pytest.raises(ToolchainError, match="absent: cannot be run: No such file"):
        runner.run([str(tmp_path / "absent")], timeout=60)
    assert runner.run(["true"], timeout=60).death is None


def test_where_ptrace_is_denied_threads_are_sampled(program):
    ran = crashes.in_new_process(crashes.deny_ptrace, crashes.run_once, program, "together", "wait")
    assert (ran.death, ran.peak_threads, ran.peak_is_exact) == (None, 9, False)


def test_output_is_not_lost_when_the_command_ends_between_two_looks():
    assert crashes.in_new_process(None, crashes.supervise_with_a_late_reader) == "last words\n"
