"""Real LLVM, with one of its own locks switched off by a library that is loaded ahead of it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from ptxstress.toolchains.resolve import resolve
from tests.support import native

MODULE = Path(__file__).parents[2] / "corpus" / "annotations.ll"
SWITCH = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

static char *variable;

/* Whether the lock lies in the variable, or with THROUGH in the object that it points to. */
static int is_off(char *lock, void *caller) {
    Dl_info info;
    if (!variable && dladdr(caller, &info) && strstr(info.dli_fname, "libLLVM"))
        variable = (char *)info.dli_fbase + OFFSET;
    char *start = variable && THROUGH ? *(char **)variable : variable;
    return start && start <= lock && lock < start + (THROUGH ?: SIZE);
}

#define SWITCH(name) \
    static int (*real_##name)(void *); \
    int name(void *lock) { \
        if (!real_##name) real_##name = dlsym(RTLD_NEXT, #name); \
        return is_off(lock, __builtin_return_address(0)) ? 0 : real_##name(lock); \
    }
SWITCH(pthread_mutex_lock) SWITCH(pthread_mutex_unlock)
SWITCH(pthread_rwlock_rdlock) SWITCH(pthread_rwlock_wrlock) SWITCH(pthread_rwlock_unlock)
"""


def variable_ending_in(library, ending):
    with Path(library).open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".symtab").iter_symbols()
        return next(s for s in symbols if s.name.endswith(ending) and "_ZGV" not in s.name).entry


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "through", "guarded"),
    [
        ("getAnnotationCacheEvE2AC", 0, "getAnnotationCache()::AC"),
        ("getPassRegistryEvE15PassRegistryObj", 0, "PassRegistryObj"),
        ("ManagedTimerGlobals", 1024, "Timer"),
        ("getManagedStaticMutexvE1m", 0, "ManagedTimerGlobals"),
    ],
)
def test_what_the_lock_guards_is_named(tmp_path, ending, through, guarded):
    variable = variable_ending_in(resolve("22").library, ending)
    where = [f"-DOFFSET={variable.st_value}", f"-DSIZE={variable.st_size}", f"-DTHROUGH={through}"]
    switch = native.build(tmp_path / "switch.so", SWITCH, ["-shared", "-fPIC", "-O2", *where])
    command = ["locate", "--llvm", "22", "--no-probes", "--json", "report.json", MODULE]
    subprocess.run(
        [sys.executable, "-m", "ptxstress", *command],
        cwd=tmp_path,
        env={**os.environ, "LD_PRELOAD": str(switch)},
        check=False,
    )
    [result] = json.loads((tmp_path / "report.json").read_text())["results"]
    racy = [state["symbol"] for state in result["shared_state"] if state["class"] == "racy"]
    assert result["verdict"] == "lock-needed"
    assert any(guarded in symbol for symbol in racy), racy
