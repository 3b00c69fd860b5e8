"""What a worker's parent learns of its crash, hang or killing."""

import os
import resource
import signal

import pytest

from ptxstress.model.errors import ToolchainError
from ptxstress.worker.client import Worker
from ptxstress.worker.death import WorkerDied, from_status
from tests.support import crashes, native
from tests.support.crashes import CallTogether, death_of, in_new_process


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return crashes.build(tmp_path_factory.mktemp("crashes") / "libcrashes.so", "-shared", "-fPIC")


def functions(backtrace):
    return [frame.function for frame in backtrace if frame.library == "libcrashes.so"]


@pytest.mark.parametrize(
    ("fault", "forked", "how", "innermost"),
    [
        ("store_to_null", False, "SIGSEGV", "store_to_null"),
        ("free_twice", True, "SIGABRT", "free_twice"),
        ("overflow", True, "SIGSEGV", "recurse"),
    ],
)
def test_a_crash_has_a_backtrace_of_each_busy_thread(library, fault, forked, how, innermost):
    death = death_of(CallTogether(library, ("wait_for_ever", fault), forked), backtraces=True)
    assert (death.cause, death.description) == ("crash", f"crashed with {how}")
    crashed, other = death.backtraces
    frame = next(frame for frame in crashed if frame.library == "libcrashes.so")
    assert frame.function == innermost
    assert frame.location.endswith(f":{crashes.line_of(innermost)}")
    assert other[-1].function == "wait_for_ever"  # and not the interpreter that called it


def test_a_hang_has_them_for_threads_that_sleep_and_that_spin(library):
    with Worker(backtraces=True) as worker:
        next(worker.perform(CallTogether(library, ("wait_for_ever", "spin"), True), 60))
        with pytest.raises(WorkerDied) as raised:
            list(worker.replies(0.5))
    death = raised.value.death
    assert death.cause == "timeout"
    assert sorted(map(functions, death.backtraces)) == [["spin"], ["wait_for_ever"]]


def test_a_crash_is_the_same_crash_without_backtraces(library):
    death = death_of(CallTogether(library, ("wait_for_ever", "store_to_null")))
    assert (death.description, death.backtraces) == ("crashed with SIGSEGV", ())


@pytest.mark.parametrize("backtraces", [False, True])
def test_a_garbled_reply_is_a_crash_and_loses_no_earlier_reply(backtraces):
    replies = []
    with Worker(backtraces=backtraces) as worker, pytest.raises(WorkerDied) as raised:
        replies.extend(worker.perform(crashes.Garble(), 60))
    assert (replies, raised.value.death.cause) == (["sound"], "crash")
    assert "garbled reply" in raised.value.death.description


def test_an_interrupt_of_one_worker_is_no_crash(library):
    with Worker(backtraces=True) as worker:
        next(worker.perform(CallTogether(library, ("wait_for_ever",)), 60))
        os.kill(worker.pid, signal.SIGINT)
        with pytest.raises(WorkerDied, match="killed by SIGINT") as raised:
            list(worker.replies(60))
    assert raised.value.death.cause == "killed"


def test_where_ptrace_is_denied_the_crash_is_still_reported(library):
    task = CallTogether(library, ("wait_for_ever", "store_to_null"), True)
    death = in_new_process(crashes.deny_ptrace, death_of, task, backtraces=True)
    assert death.description == "crashed with SIGSEGV"
    assert list(map(functions, death.backtraces)) == [["store_to_null"]]


def test_a_crash_at_the_limit_on_address_space_names_it(library):
    task = CallTogether(library, ("use_all_memory",))
    death = in_new_process(crashes.limit_address_space, death_of, task, backtraces=True)
    assert death.cause == "memory"
    assert "ulimit -v 2000000" in death.description


def test_a_library_that_does_not_fit_under_the_limit_names_it(tmp_path):
    huge = native.build(tmp_path / "libhuge.so", "char room[2100000000];")
    with pytest.raises(ToolchainError, match="ulimit -v 2000000"):
        in_new_process(crashes.limit_address_space, death_of, crashes.Load(str(huge)))


@pytest.mark.parametrize(
    ("printed", "mapped", "cause"),
    [("RuntimeError: can't start new thread", 0, "memory"), ("Assertion failed", 1 << 30, "crash")],
)
def test_only_a_death_that_points_to_the_limit_is_put_down_to_it(
    monkeypatch, printed, mapped, cause
):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (2 << 30, 2 << 30))
    death = from_status(1, printed, mapped)
    assert (death.cause, "2,048 MiB" in death.description) == (cause, cause == "memory")
