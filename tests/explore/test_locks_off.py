"""Real LLVM, with one of its own locks switched off by a library that is loaded ahead of it."""

from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from ptxstress.toolchains.resolve import resolve
from tests.support import native
from tests.support.cli import ptxstress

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
    __attribute__((constructor)) static void find_##name(void) { \
        real_##name = dlsym(RTLD_NEXT, #name); \
    } \
    int name(void *lock) { \
        if (!real_##name) find_##name(); \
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
    ("llvm", "ending", "through", "class_", "guarded"),
    [
        ("22", "getAnnotationCacheEvE2AC", 0, "racy", ["getAnnotationCache()::AC"]),
        ("22", "getPassRegistryEvE15PassRegistryObj", 0, "racy", ["PassRegistryObj"]),
        ("22", "ManagedTimerGlobals", 1024, "unsynchronised", ["Timer"]),
        ("14", "getManagedStaticMutexvE1m", 0, "unsynchronised", ["VTArray", "StaticList"]),
    ],
)
def test_what_the_lock_guards_is_named(tmp_path, llvm, ending, through, class_, guarded):
    variable = variable_ending_in(resolve(llvm).library, ending)
    where = [f"-DOFFSET={variable.st_value}", f"-DSIZE={variable.st_size}", f"-DTHROUGH={through}"]
    switch = native.build(tmp_path / "switch.so", SWITCH, ["-shared", "-fPIC", "-O2", *where])
    command = ["locate", "--llvm", llvm, "--no-probes", "--json", "-", MODULE]
    result = ptxstress(*command, cwd=tmp_path, env={"LD_PRELOAD": str(switch)}).result
    named = [state["symbol"] for state in result["shared_state"] if state["class"] == class_]
    assert result["verdict"] == ("lock-needed" if class_ == "racy" else "no-race-found")
    assert all(any(part in symbol for symbol in named) for part in guarded), named
    assert class_ != "racy" or all(guarded[0] in symbol for symbol in named), named
