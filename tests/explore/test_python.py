"""The whole search on small compilers in Python."""

import sys

import pytest

import ptxstress
from benchmarks.faultgen import Ptxstress, case, score
from ptxstress.bundles.reader import read
from tests.support import native, python_toys
from tests.support.marks import slow_but
from tests.support.searches import assert_cleared, racy

HAS_GIL = getattr(sys, "_is_gil_enabled", lambda: True)()
QUICK = {
    "an_option_that_is_put_back",
    "the_environment_as_native_code_reads_it",
    "a_turn_that_is_waited_for",
}


@pytest.fixture
def locate(tmp_path, monkeypatch):
    monkeypatch.setenv("TOY_FOLDER", str(tmp_path))
    (jobs := tmp_path / "jobs").mkdir()
    for number in "12":
        (jobs / number).write_text(number)

    def locate(function, module=python_toys.__name__):
        settings = ptxstress.Settings(raw=True, out=tmp_path / "out", validators=("symbols",))
        return ptxstress.find_shared_state(jobs, llvm=f"{module}:{function}", settings=settings)

    return locate


@pytest.mark.parametrize("name", slow_but(QUICK, python_toys.RACY))
def test_a_race_is_named_with_its_lines_and_replays_every_time(locate, name):
    result = locate(name)
    assert result.verdict == "lock-needed", result.advice
    state = racy(result)[python_toys.RACY[name]]
    is_of_the_process = "environment" in name or "directory" in name
    assert state.memory == ("environment" if is_of_the_process else "python")
    assert any(f"{python_toys.__file__}:" in line for line in state.locations)
    replayed = ptxstress.replay(result.findings[0].bundle, times=5)
    assert (replayed.reproduced, [each.method for each in replayed.attempts]) == (5, ["schedule"])


@pytest.mark.slow
@pytest.mark.parametrize("name", python_toys.RACY)
def test_the_same_function_under_a_lock_is_cleared(locate, name):
    assert_cleared(locate(f"{name}_locked"))


@pytest.mark.parametrize("name", slow_but(QUICK, python_toys.HEALTHY[1:]))
def test_what_only_looks_racy_is_cleared(locate, name):
    assert_cleared(locate(name))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "a_limit_on_digits_that_is_found_lifted",
        "an_operator_that_is_patched",
        "an_operator_that_is_patched_before_many_others",
        "an_attribute_that_only_native_code_reads",
        "a_class_attribute_read_through_a_new_subclass",
    ],
)
def test_a_read_that_no_instruction_shows_needs_no_cross_check(locate, no_cross_check, name):
    assert python_toys.RACY[name] in racy(locate(name))


def test_only_switches_that_this_interpreter_could_make_are_forced(locate):
    result = locate("an_update_that_the_gil_makes_atomic")
    assert result.verdict == ("no-race-found" if HAS_GIL else "lock-needed")
    assert f"{python_toys.__name__}._total" in {state.symbol for state in result.shared_state}


def line_of(text):
    lines = enumerate(open(python_toys.__file__), 1)  # noqa: PTH123, SIM115
    return next(f"{python_toys.__file__}:{n}" for n, line in lines if text in line)


def test_a_finding_has_the_interleaving_and_the_traceback(locate):
    [finding] = locate("an_entry_that_is_evicted").findings
    rows = [(each.thread, each.action, each.location) for each in finding.interleaving.accesses]
    assert ("B", "writes", line_of("_latest.clear()")) in rows
    assert rows[-1] == ("A", "reads", line_of("_ptx(_latest[job])"))
    assert finding.backtraces[0][0].location == line_of("_ptx(_latest[job])")
    assert "Traceback (most recent call last)" in read(finding.bundle).observation.stderr


def test_a_deadlock_has_each_threads_locks_and_python_frames(locate):
    [finding] = locate("locks_in_opposite_orders").findings
    assert f"holds {python_toys.__name__}._types and waits for" in finding.notes[0]
    assert [stack[0].location for stack in finding.backtraces] == [line_of("with second:")] * 2


MIXED = """
import ctypes, threading
from tests.support.python_toys import _ptx
library, lock = ctypes.CDLL({library!r}), threading.Lock()

def faulty(job):
    library.set_arch(int(job))
    return _ptx(library.get_arch())

def fixed(job):
    with lock:
        return faulty(job)
"""


@pytest.mark.slow
def test_native_state_is_searched_too_and_a_lock_of_pythons_guards_it(
    locate, tmp_path, monkeypatch
):
    source = "int arch; void set_arch(int n) { arch = n; } int get_arch(void) { return arch; }"
    library = native.build(tmp_path / "libarch.so", source)
    (tmp_path / "mixed.py").write_text(MIXED.format(library=str(library)))
    monkeypatch.syspath_prepend(tmp_path)
    assert racy(locate("faulty", "mixed"))["arch"].memory == "global"
    assert_cleared(fixed := locate("fixed", "mixed"))
    assert {each.symbol: each.guard for each in fixed.shared_state}["arch"] == "mixed.lock"


BUSY = """
import ctypes
from tests.support import python_toys
library = ctypes.CDLL({library!r})

def compile(job):
    library.churn()
    return python_toys.a_global(job)
"""


@pytest.mark.slow
def test_a_library_too_busy_to_watch_does_not_take_the_rest_with_it(locate, tmp_path, monkeypatch):
    source = "volatile long n; void churn(void) { for (long i = 0; i < 7000000; i++) n = i; }"
    library = native.build(tmp_path / "libbusy.so", source)
    (tmp_path / "busy.py").write_text(BUSY.format(library=str(library)))
    monkeypatch.syspath_prepend(tmp_path)
    result = locate("compile", "busy")
    assert [part.what for part in result.unwatched] == ["libbusy.so"]
    assert (list(racy(result)), result.basis) == ([python_toys.RACY["a_global"]], "partly-traced")
    assert ptxstress.replay(result.findings[0].bundle, times=2).reproduced == 2


@pytest.mark.parametrize(
    ("statement", "what"),
    [
        ("sys.settrace(None)", "some Python code"),
        ("_thread.start_new_thread(int, ())", "some Python code"),
        ("signal.setitimer(signal.ITIMER_VIRTUAL, 0)", "some state in the kernel"),
        ("os.write(PIPE[1], b'x'), os.read(PIPE[0], 1)", "some state in the kernel"),
    ],
    ids=["trace", "thread", "timer", "pipe"],
)
@pytest.mark.slow
def test_what_escapes_tracing_is_not_called_traced(locate, tmp_path, monkeypatch, statement, what):
    (tmp_path / "escaping.py").write_text(
        "import _thread, os, signal, sys\nfrom tests.support.python_toys import _ptx\n"
        "PIPE = os.pipe()\n"
        f"def compile(job):\n    {statement}\n    return _ptx(int(job))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    result = locate("compile", "escaping")
    assert [part.what for part in result.unwatched] == [what]
    assert result.verdict == "inconclusive"


@pytest.mark.slow
def test_a_wait_that_could_time_out_is_not_called_traced(locate):
    result = locate("a_lock_with_a_time_limit")
    assert (result.verdict, [part.what for part in result.unwatched]) == (
        "inconclusive",
        ["timeouts"],
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 13))
def test_a_generated_compiler_gets_its_true_verdict(tmp_path, seed):
    generated = case("python", seed)
    answer = score(generated, tmp_path, Ptxstress("locate")).answer
    assert answer == ("named" if generated.is_racy else "cleared")
