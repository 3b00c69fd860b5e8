"""Where tracing cannot be had, and when the tool is killed in the middle of it."""

import os
import platform
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from ptxstress.explore import conflicts, loop
from ptxstress.explore.durations import is_slow
from ptxstress.explore.locate import force, locate
from ptxstress.model.errors import PtxstressError
from ptxstress.model.schedule import Compile, Schedule
from ptxstress.sensors.errors import OutOfTime
from ptxstress.worker import machine
from tests.support import faults, native

LOCATE = """
import sys
from ptxstress.explore.locate import locate
from ptxstress.model.module import Module
from ptxstress.model.settings import CompileOptions
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials.baseline import establish
from ptxstress.trials.runner import Runner
from ptxstress.trials.checker import Checker

toolchain, options, checker = resolve(sys.argv[1]), CompileOptions(), Checker(("symbols",))
module = Module("f.ll", b"define void @f() {\\n ret void\\n}")
subjects, _ = establish(toolchain, options, [module], checker)
audit = locate(Runner(toolchain, options, subjects, checker, 600)).audit
print(audit.status, audit.reason)
"""
WITHOUT_PTRACE = r"""
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **words) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, ACTION),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {4, rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) || execv(words[1], words + 1);
}
"""
FUNCTIONS = """
import hashlib
from concurrent.futures import ThreadPoolExecutor
from ptxstress.compilers.libllvm import LibLlvm
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain

def pure(ir):
    hashlib.sha256(ir)
    return ".version 6.0\\n.target sm_70\\n.address_size 64\\n.visible .func f()\\n{\\nret;\\n}\\n"

pool = ThreadPoolExecutor(1)
pool.submit(int).result()

def pooled(ir):
    return pool.submit(pure, ir).result()

compiler = None

def lazy(ir):
    global compiler
    if compiler is None:
        compiler = LibLlvm(Toolchain("", library=LIBRARY), CompileOptions())
        compiler.initialise()
    return compiler.compile(ir)
"""


def printed_by(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_tracing_needs_no_ptrace(tmp_path):
    sandbox = native.build(
        tmp_path / "sandbox", WITHOUT_PTRACE, ["-DACTION=SECCOMP_RET_ERRNO|EPERM"]
    )
    library = faults.build("plain-counter", tmp_path, None)
    assert printed_by(sandbox, sys.executable, "-c", LOCATE, library) == "complete None\n"


def test_a_limited_address_space_is_named(tmp_path):
    library = faults.build("plain-counter", tmp_path, None)
    limited = "sh", "-c", 'ulimit -v 16000000 && exec "$@"', "sh"
    printed = printed_by(*limited, sys.executable, "-c", LOCATE, library)
    assert printed.startswith("unavailable") and "the address space is limited" in printed


def test_another_processor_is_unavailable(runner, monkeypatch):
    nine = runner("9")
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    located = locate(nine)
    audit = located.audit
    assert [part.what for part in located.unwatched] == ["the compiler"]
    assert audit.status == "unavailable" and "Linux on x86-64, not Linux on aarch64" in audit.reason
    with pytest.raises(PtxstressError, match="x86-64"):
        force(nine, Schedule(Compile(0), Compile(0)), 1)


def test_importing_the_search_loads_nothing_that_is_tied_to_linux():
    script = "import sys, ptxstress.explore.locate; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {
        "ptxstress.sensors.native.agent",
        "cxxfilt",
        "elftools",
        "networkx",
    }


@pytest.fixture
def functions(tmp_path, monkeypatch):
    library = faults.build("narrow-race", tmp_path, None)
    (tmp_path / "users_own.py").write_text(f"LIBRARY = {str(library)!r}\n{FUNCTIONS}")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["pure", "pooled"])
def test_a_python_function_is_watched_whole(runner, functions, name):
    located = locate(runner(f"users_own:{name}"))
    assert (located.audit.status, located.unexplained) == ("complete", ())
    assert located.unwatched == ()


def test_a_library_that_a_function_loads_on_first_use_is_traced(runner, functions):
    [race] = locate(runner("users_own:lazy")).races
    assert race.state.symbol == "last_module"


def test_an_exception_of_ours_is_a_bug(faulty, monkeypatch):
    monkeypatch.setattr(conflicts, "cuts", lambda *_: {}["missing"])
    located = locate(faulty("plain-counter"))
    assert (located.gap, located.traced) == ("bug", frozenset())
    assert "KeyError: 'missing'" in located.audit.reason


def test_a_killed_traced_process_is_blamed_on_no_module(faulty):
    located = locate(faulty("killed-traced"))
    assert (located.gap, located.races, located.traced) == ("machine", (), frozenset())
    assert located.audit.reason.startswith("a traced process was killed by SIGKILL")


@pytest.mark.parametrize(
    ("fault", "symbol", "blocks"),
    [("plain-counter", "plain_counter", True), ("split-lock", "current_module", False)],
)
def test_state_whose_schedules_did_not_all_run_is_open(faulty, monkeypatch, fault, symbol, blocks):
    """Where there is no lock in common, the judgement does not let stress clear it either."""
    real = loop.Loop._force

    def only_in_sequence(self, candidate, lane):
        if candidate.cut:
            raise OutOfTime
        return real(self, candidate, lane)

    monkeypatch.setattr(loop.Loop, "_force", only_in_sequence)
    located = locate(faulty(fault))
    assert (located.audit.status, located.gap, located.traced) == ("partial", "time", frozenset())
    assert 0 < located.audit.covered < located.audit.total
    assert {state.symbol: state.class_ for state in located.shared_state}[symbol] == "open"
    assert any(state.untried_with_no_lock for state in located.states) == blocks


def descendants(pid):
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return []
    return [each for child in map(int, children) for each in (child, *descendants(child))]


def status(pid):
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return {"State": "X", "TracerPid": "0"}
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


@pytest.mark.parametrize(
    ("victim", "how"),
    [("tool", signal.SIGKILL), ("tool", signal.SIGINT), ("tracer", signal.SIGKILL)],
)
def test_no_traced_process_outlives_the_tool(tmp_path, victim, how):
    library = faults.build("stuck-traced", tmp_path, None)
    command, note = [sys.executable, "-c", LOCATE, library], tmp_path / "stuck"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, cwd=tmp_path, **pipes) as tool:
        try:
            traced = int(until(lambda: note.exists() and note.read_text()))
            family = descendants(tool.pid)
            os.kill(tool.pid if victim == "tool" else os.getsid(traced), how)
            printed = tool.communicate(timeout=60)[0]
        finally:
            tool.kill()
    until(lambda: all(status(pid)["State"][0] in "XZ" for pid in family))
    if victim == "tracer":
        assert "the tracing worker was killed by SIGKILL" in printed


@pytest.mark.parametrize(("crowding", "expected"), [(1.0, True), (8.0, False)])
def test_a_busy_machine_does_not_make_a_compiler_slow(faulty, monkeypatch, crowding, expected):
    """The search of a slow compiler is cut short, and stress may then clear what it has left."""
    built = faulty("mutex")
    built.subjects = tuple(replace(subject, seconds=0.5) for subject in built.subjects)
    monkeypatch.setattr(machine, "crowding", lambda: crowding)
    assert is_slow(built) == expected


GROWING_PYTHON = """
import sys
ballast = []
def grow(event, arguments):
    if event == "ctypes.dlsym" and arguments[1] == "ptxstress_start":
        ballast.extend(bytes(size) for size in range(2, 400, 8) for _ in range(500))
sys.addaudithook(grow)
"""


def test_memory_that_python_maps_while_the_tracer_starts_is_not_shared_state(
    toy, no_cross_check, tmp_path, monkeypatch
):
    """The function's output pointer lies there."""
    (tmp_path / "sitecustomize.py").write_text(GROWING_PYTHON)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    located = locate(toy("static void compile_toy(Job *job) { add(job, 1); }"))
    assert (located.shared_state, located.audit.total) == ((), 0)
