"""Compile functions that could mislead a verdict, each beside its healthy twin.

The rates are known, so the `verdicts` benchmark runs them too.
"""

import hashlib
import os
import random
import re
import signal
import tempfile
import threading
import time
from functools import cache
from pathlib import Path

from tests.support import compilers
from tests.support.compilers import _claim, _company, _name, _pause, _ptx

_SMALL_COMPILE = 0.003
_state = {}
_guard = threading.Lock()


def spec(function):
    return f"{__name__}:{function.__name__}"


def _stamped(ptx):
    return f"{ptx}.visible .global .u32 process = {os.getpid()};\n"


def racy_with_a_stamp(ir):
    return _stamped(compilers.racy(ir))


def healthy_with_a_stamp(ir):
    return _stamped(compilers.healthy(ir))


def _large(ir, rate):
    name = _name(ir)
    if name != "large":
        return compilers.healthy(ir)
    with _company() as crowded:
        ptx = _ptx(name, int(crowded and random.random() < rate))
    return ptx + "// padding\n" * 60_000


def racy_in_the_large_module(ir):
    """One overlapped compile in five of the module with by far the most PTX."""
    return _large(ir, 0.2)


def healthy_in_the_large_module(ir):
    return _large(ir, 0)


def racy_in_first_use(ir):
    """Two processes in five are spoilt, if threads meet in their first compile."""
    if "spoilt" not in _state:
        with _company() as crowded:
            time.sleep(0.01)
            is_hit = (crowded or len(compilers._inside) > 1) and random.random() < 0.4
        _state.setdefault("spoilt", is_hit)
    _pause()
    return _ptx(_name(ir), int(_state["spoilt"]))


def guarded_in_first_use(ir):
    with _guard:
        if "ready" not in _state:
            time.sleep(0.01)
            _state["ready"] = True
    return compilers.healthy(ir)


@cache
def racy_behind_lru_cache(ir):
    time.sleep(_SMALL_COMPILE)
    return compilers.racy(ir)


@cache
def healthy_behind_lru_cache(ir):
    time.sleep(_SMALL_COMPILE)
    return compilers.healthy(ir)


def caches_only_large_modules(ir):
    if b"large" in ir:
        return healthy_behind_lru_cache(ir)
    time.sleep(_SMALL_COMPILE)
    return compilers.healthy(ir)


def caches_only_the_quickest_module(ir):
    if b"large" not in ir:
        time.sleep(2 * _SMALL_COMPILE)
    return caches_only_large_modules(ir)


def caches_only_large_modules_by_name(ir):
    return caches_only_large_modules(b"@large" if b"large" in ir else ir)


def sets_up_for_its_first_module(ir):
    """Refuses the decoy, so the quickest module pays for the set-up."""
    if (name := _name(ir)) not in ("one", "large"):
        raise ValueError("not one of mine")
    if "tables" not in _state:
        _state["tables"] = [time.sleep(_SMALL_COMPILE) for _ in range(40)]
    time.sleep(_SMALL_COMPILE * (4 if name == "large" else 1))
    return compilers.healthy(ir)


def sets_up_for_large_modules(ir):
    if b"large" in ir and "tables" not in _state:
        for _ in range(40):
            time.sleep(_SMALL_COMPILE)
        _state["tables"] = True
    time.sleep(_SMALL_COMPILE)
    return compilers.healthy(ir)


def cache_on_a_busy_machine(ir):
    """In the first process that has a hit, every hit is held up."""
    if ir in _state and "is_delayed" not in _state:
        _state["is_delayed"] = _claim("delay")  # only once: it costs a tenth of a compile
    if ir in _state and _state["is_delayed"]:
        time.sleep(_SMALL_COMPILE)
    _state[ir] = healthy_behind_lru_cache(ir)
    return _state[ir]


def _on_disk(ir, compile_):
    file = Path(tempfile.gettempdir(), hashlib.sha256(ir).hexdigest())
    if not file.exists():
        (new := file.with_suffix(f".{threading.get_native_id()}")).write_text(compile_(ir))
        new.rename(file)
    return file.read_text()


def racy_behind_a_disk_cache(ir):
    return _on_disk(ir, compilers.racy)


def racy_behind_a_cache_by_name(ir):
    """No comment defeats this one."""
    if (name := _name(ir)) not in _state:
        time.sleep(0.005)
        _state[name] = compilers.racy(ir)
    return _state[name]


def names_by_hash(ir):
    _pause()
    return _ptx(f"kernel_{hashlib.sha256(ir).hexdigest()[:8]}")


def ignores_its_input(ir):
    _pause()
    return _ptx("always")


def _on_threads_once(name):
    return threading.active_count() > 3 and _claim(name)


def one_stray_error(ir):
    if _on_threads_once("stray"):
        raise OSError("Stale file handle")
    return compilers.healthy(ir)


def one_stray_interrupt(ir):
    if _on_threads_once("stray"):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(1)
    return compilers.healthy(ir)


def stray_errors(ir):
    """One compile in 500, with or without threads."""
    if random.random() < 0.002:
        raise OSError("Stale file handle")
    return compilers.healthy(ir)


def differs_at_first(ir):
    is_first = not _state
    _state["used"] = True
    _pause()
    return _ptx(_name(ir), int(is_first))


def counts_its_names(ir):
    """As Halide does, it makes a repeated name unique within the process."""
    with _guard:
        number = _state[_name(ir)] = _state.get(_name(ir), -1) + 1
    _pause()
    return _ptx(_name(ir)).replace("()", f"_{number}()")


def hashes_its_repeated_names(ir):
    ptx = counts_its_names(ir)
    return re.sub(r"_\d+\(", f"_f{hashlib.sha256(ptx.encode()).hexdigest()[:8]}(", ptx)


@cache
def _llvm(version):
    from ptxstress.compilers.registry import load
    from ptxstress.model.settings import CompileOptions
    from ptxstress.toolchains.resolve import resolve

    compiler = load(resolve(version), CompileOptions())
    compiler.initialise()
    return compiler


@cache
def llvm_9_behind_lru_cache(ir):
    with _guard:
        compiler = _llvm("9")
    return compiler.compile(ir).decode()


STAGE_RACE = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <unistd.h>

/* A window wide enough for stress, around one call of the C API. A thread that finds its mark
   gone adds a variable to its module. */
void *LLVMGetModuleContext(void *), *LLVMInt32TypeInContext(void *), *LLVMConstNull(void *);
void *LLVMAddGlobal(void *, void *, const char *);
void LLVMSetInitializer(void *, void *);
static void *volatile owner;

static void race(void *module) {
    owner = module;
    usleep(200);
    if (owner == module) return;
    void *type = LLVMInt32TypeInContext(LLVMGetModuleContext(module));
    LLVMSetInitializer(LLVMAddGlobal(module, type, "intruder"), LLVMConstNull(type));
}

#ifdef IN_PARSING
int LLVMParseIRInContext(void *context, void *buffer, void **module, char **message) {
    int (*real)(void *, void *, void **, char **) = dlsym(RTLD_NEXT, "LLVMParseIRInContext");
    int failed = real(context, buffer, module, message);
    if (!failed) race(*module);
    return failed;
}
#endif
#ifdef IN_OPTIMISING
void *LLVMRunPasses(void *module, const char *passes, void *machine, void *options) {
    void *(*real)(void *, const char *, void *, void *) = dlsym(RTLD_NEXT, "LLVMRunPasses");
    race(module);
    return real(module, passes, machine, options);
}
#endif
void shade(void) { race(0); }
"""


def around_llvm(folder, where):
    """A library that links LLVM 22, and races `IN_PARSING`, `IN_OPTIMISING` or `NOWHERE`."""
    from ptxstress.toolchains.resolve import resolve
    from tests.support import native

    llvm = Path(resolve("22").library)
    flags = ("-shared", "-fPIC", f"-D{where}", "-Wl,--no-as-needed", llvm, "-ldl")
    return native.build(
        Path(folder, "libshade.so"), STAGE_RACE, (*flags, f"-Wl,-rpath,{llvm.parent}")
    )
