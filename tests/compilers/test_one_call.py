"""One native call for each compile: it must do what the Python path does."""

import ctypes
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ptxstress.compilers.base import PLAIN, Conditions
from ptxstress.compilers.one_call import script
from ptxstress.compilers.registry import load
from ptxstress.model.settings import CompileOptions
from ptxstress.toolchains import advice
from ptxstress.toolchains.resolve import resolve
from ptxstress.worker.client import Worker
from tests.support import assemble, native
from tests.support.cli import CORPUS
from tests.support.crashes import death_of
from tests.support.one_call import BothPaths, CompileOnce

FLAGS = ("-shared", "-fPIC", f"-I{advice.INCLUDE}")
CODE = b"""
define internal float @halve(float %x) {
  %y = fmul float %x, 0.5
  ret float %y
}
define float @f(float %a) {
  %h = call float @halve(float %a)
  ret float %h
}
"""
TRIPLES = (b"nvptx-nvidia-cuda", b"nvptx64--", b"unknown", b"unknown-a-b", b"-a-b")
BAD_TRIPLES = (b"x86_64-pc-linux-gnu", b"unknowns", b"nvptx99")
QUICK = ["9", "22", "llvmlite", "llvmlite==0.36.0", "llvmlite==0.44.0"]
SLOW = [*map(str, range(8, 24)), *(f"llvmlite==0.{n}" for n in ("31", "39.1", "43", "45.1"))]

GATED = r"""
#include <ptxstress.h>
#include <stdatomic.h>
#include <unistd.h>
__attribute__((visibility("default"))) atomic_int arrived;
/* Waits for a byte from the descriptor that the input names, if it names one. */
PTXSTRESS_EXPORT int gated(const char *input, size_t size, char **output) {
    char byte;
    arrived++;
    if (*input == '!') return ptxstress_error(output, "no thanks") - 3;
    if (*input == '?') return input[1];
    return atoi(input) && read(atoi(input), &byte, 1) != 1 ? 1 : ptxstress_ptx(output, input);
}
"""


def both(spec, cases, **settings):
    with Worker() as worker:
        python, one_call = worker.perform(
            BothPaths(resolve(spec), CompileOptions(**settings), cases), 120
        )
    assert one_call == python
    return [answer for answer, _ in python]


@pytest.fixture
def gated(tmp_path):
    return native.build(tmp_path / "libgated.so", GATED, FLAGS)


@pytest.mark.parametrize(
    "spec", [*QUICK, *(pytest.param(s, marks=pytest.mark.slow) for s in SLOW if s not in QUICK)]
)
def test_both_paths_give_the_same_outputs_and_errors(spec):
    bitcode = (CORPUS / "clang-by-value.bc").read_bytes()
    unverifiable = b"define i32 @f() {\n %a = add i32 %b, 1\n %b = add i32 1, 1\n ret i32 %a\n}\n"
    good = [
        (CODE, Conditions(lock, passes=f"default<O{n}>"))
        for n, lock in [(2, "emit"), (0, "compile"), (3, None)]
    ]
    good += [(data, PLAIN) for data in (CODE, bitcode, b"")]
    good += [(b'target triple = "%s"%s' % (triple, CODE), PLAIN) for triple in TRIPLES]
    bad = [b'target triple = "%s"%s' % (triple, CODE) for triple in BAD_TRIPLES]
    bad += [CODE[:60], bitcode[:400], unverifiable]
    abandoned = [(CODE, Conditions(passes="default<O2>", abandon=True))]
    # Each failure must also release the lock, or the next compile would hang.
    cases = [(data, Conditions("compile")) for data in bad]
    cases += [(CODE, Conditions("emit", passes="nonsense"))]
    *answers, nothing = both(spec, cases + good + abandoned, cpu="sm_61", features="+ptx63")
    assert nothing == b""
    assert all(isinstance(answer, str) for answer in answers[: len(cases)])
    outputs = answers[len(cases) :]
    assert all(b".target sm_61" in output for output in outputs)
    assert [b"halve" in output for output in outputs[:4]] == [False, True, False, True]


@pytest.mark.parametrize(
    ("change", "facts"),
    [
        ("", "True False"),
        ("back_end._NEWEST_KNOWN = (0, 1)", "True True"),
        ("back_end._NEWEST_KNOWN = (0, 1); grow()", "False True"),
    ],
)
def test_an_unknown_llvmlite_is_held_to_the_signatures_that_it_declares(change, facts):
    program = f"""if True:
        import ctypes, sys
        from ptxstress.compilers import llvmlite as back_end, registry
        from ptxstress.model.settings import CompileOptions
        from ptxstress.toolchains.resolve import resolve
        def grow():
            from llvmlite.binding import ffi
            ffi.lib.LLVMPY_RunNewModulePassManager.argtypes += [ctypes.c_int]
        {change}
        spec = "llvmlite" if "grow" in {change!r} else "llvmlite==0.44.0"
        compiler = registry.load(resolve(spec), CompileOptions(), one_call=True)
        compiler.initialise()
        assert b".target" in compiler.compile(b"")
        print(all(compiler._scripts.values()), "llvmlite.binding" in sys.modules)
    """
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ran.stdout.strip() == facts, ran.stderr


def test_a_native_function_gives_the_same_on_both_paths(gated):
    texts = (b"!", b"?", b"?\7", b"", b"text")
    answers = both(f"{gated}:gated", [(text, Conditions("emit")) for text in texts])
    assert answers[0] == "rejected: the function returned -2: no thanks"
    assert answers[3:] == [b"", b"text"]


@pytest.mark.parametrize("one_call", [False, True])
@pytest.mark.parametrize("lock", [None, "emit"])
def test_the_clock_counts_the_crowd_inside_the_lock(gated, one_call, lock):
    compiler = load(resolve(f"{gated}:gated"), CompileOptions(), one_call=one_call)
    arrived = ctypes.c_int.in_dll(ctypes.CDLL(gated), "arrived")
    gate, opener = os.pipe()

    def timed(data):
        compiler.compile(data, Conditions(lock))
        return compiler.clock.take()

    before = time.monotonic()
    with ThreadPoolExecutor(3) as pool:
        calls = pool.map(timed, [b"%d" % gate] * 3)
        while arrived.value < (1 if lock else 3):
            time.sleep(0.001)
        os.write(opener, b"...")
        emits = list(calls)
    assert sorted(emit.crowd for emit in emits) == ([1, 1, 1] if lock else [1, 2, 3])
    assert [emit.overlapped for emit in emits] == [not lock] * 3
    assert all(before <= emit.start <= emit.end <= time.monotonic() for emit in emits)
    assert timed(b"alone")[2:] == (False, 1)
    os.close(gate)
    os.close(opener)


def test_python_compiles_where_executable_memory_is_forbidden(gated, monkeypatch):
    monkeypatch.setattr(script.LIBC, "mprotect", lambda *arguments: -1)
    script.interpreter.cache_clear()
    try:
        compiler = load(resolve(f"{gated}:gated"), CompileOptions(), one_call=True)
        assert script.interpreter() is None
    finally:
        script.interpreter.cache_clear()
    assert compiler.compile(b"text") == b"text"


def test_a_backtrace_passes_through_the_machine_code(tmp_path):
    source = "int fails(void) { return *(volatile int *)0; } void outer(void (*f)(void)) { f(); }"
    library = native.build(tmp_path / "libfails.so", source)
    death = death_of(CompileOnce(resolve(f"{library}:fails")), backtraces=True)
    innermost, interpreter, *_, outermost = death.backtraces[0]
    assert (innermost.function, outermost.function) == ("fails", "outer")
    assert interpreter.library == "no library"


def test_the_machine_code_is_that_of_its_source(tmp_path):
    command = [sys.executable, "-P", assemble.__file__, tmp_path / "code"]
    subprocess.run(command, check=True)
    assert (tmp_path / "code").read_text() == assemble.CODE.read_text()
