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

from ptxstress.locate.search import force, locate
from ptxstress.model.errors import PtxstressError
from ptxstress.model.shared_state import Schedule
from ptxstress.toolchains.resolve import resolve
from ptxstress.tracing import procfs
from ptxstress.tracing.records import MachineUnfit
from ptxstress.tracing.session import Session
from tests.support import faults, native

PAUSE = "34 "  # how a thread's /proc entry starts while it is in pause()
LOCATE = """
import sys
from ptxstress.locate.search import locate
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


@pytest.mark.parametrize("action", ["SECCOMP_RET_ERRNO|EPERM", "SECCOMP_RET_KILL_PROCESS"])
def test_denied_tracing_is_unavailable(tmp_path, action):
    sandbox = native.build(tmp_path / "sandbox", WITHOUT_PTRACE, [f"-DACTION={action}"])
    command = [sandbox, sys.executable, "-c", LOCATE, resolve("9").library]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.startswith("unavailable ptrace is denied")


def test_another_processor_is_unavailable(runner, monkeypatch):
    nine = runner("9")
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    audit = locate(nine).audit
    assert audit.status == "unavailable" and "Linux on x86-64, not Linux on aarch64" in audit.reason
    with pytest.raises(PtxstressError, match="x86-64"):
        force(nine, Schedule("libLLVM-9.so", 0, 4, 1, 0, 0), 1)


def test_importing_the_search_loads_nothing_that_is_tied_to_linux():
    script = "import sys, ptxstress.locate.search; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {
        "ptxstress.tracing.recorder",
        "capstone",
        "cxxfilt",
        "elftools",
        "networkx",
    }


@pytest.fixture
def functions(tmp_path, monkeypatch):
    library = faults.build("narrow-race", tmp_path, None)
    (tmp_path / "users_own.py").write_text(f"LIBRARY = {str(library)!r}\n{FUNCTIONS}")
    monkeypatch.chdir(tmp_path)


def test_a_function_with_no_native_library_is_unavailable(runner, functions):
    audit = locate(runner("users_own:pure")).audit
    assert audit.status == "unavailable" and "native library" in audit.reason


def test_a_library_that_a_function_loads_on_first_use_is_traced(runner, functions):
    [race] = locate(runner("users_own:lazy")).races
    assert race.state.symbol == "last_module"


def test_a_function_with_its_own_pool_is_unavailable_and_has_not_hung(runner, functions):
    """The baselines' forks would wait for that pool too, so they are borrowed."""
    pooled = runner("users_own:pure", timeout=600)
    pooled.toolchain = replace(pooled.toolchain, spec="users_own:pooled")
    located = locate(pooled)
    assert (located.audit.status, located.gap, located.unexplained) == (
        "unavailable",
        "compiler",
        (),
    )
    assert "threads of its own" in located.audit.reason


def test_a_system_that_hides_system_calls_is_named(monkeypatch):
    procfs.require_system_calls()
    monkeypatch.setattr(procfs, "_fields", lambda *_: [])
    with pytest.raises(MachineUnfit, match="gVisor"):
        procfs.require_system_calls()


def test_an_exception_of_ours_is_a_bug(faulty, monkeypatch):
    monkeypatch.setattr(Session, "census", lambda *_: {}["missing"])
    located = locate(faulty("plain-counter"))
    assert (located.gap, located.traced) == ("bug", frozenset())
    assert "KeyError: 'missing'" in located.audit.reason


def test_a_killed_traced_process_is_blamed_on_no_module(faulty):
    located = locate(faulty("killed-traced"))
    assert (located.gap, located.races, located.traced) == ("machine", (), frozenset())
    assert located.audit.reason.startswith("a traced process was killed by SIGKILL")


def test_a_trace_that_has_lost_its_protection_says_so(faulty):
    located = locate(faulty("unprotects"))
    assert (located.audit.status, located.traced) == ("unavailable", frozenset())
    assert "a store planted at" in located.audit.reason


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
    command = [sys.executable, "-c", LOCATE, faults.build("hanging-race", tmp_path, None)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as tool:

        def is_stuck(pid):
            calls = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/syscall")]
            return status(pid)["TracerPid"] != "0" and any(call.startswith(PAUSE) for call in calls)

        def stuck():
            try:
                return [pid for pid in descendants(tool.pid) if is_stuck(pid)]
            except OSError:
                return []

        try:
            traced, *_ = until(stuck)
            family = descendants(tool.pid)
            os.kill(tool.pid if victim == "tool" else os.getsid(traced), how)
            printed = tool.communicate(timeout=60)[0]
        finally:
            tool.kill()
    until(lambda: all(status(pid)["State"][0] in "XZ" for pid in family))
    if victim == "tracer":
        assert "partial the tracing worker was killed by SIGKILL" in printed
