"""A library that is linked to an allocator, such as jemalloc, loads and runs in a worker."""

import os
import subprocess

from ptxstress.model.settings import CompileOptions
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials.preflight import preflight
from ptxstress.worker.client import Worker
from tests.support import native

ALLOCATOR = """
#include <stddef.h>
__attribute__((tls_model("initial-exec"))) __thread char cache[2632];
void *malloc(size_t size) { return cache + 16; }
void free(void *block) {}

/* Like jemalloc's, this operator new takes a short cut, and this operator delete calls free. */
void *_Znwm(size_t size) { return cache + 16; }
void _ZdlPv(void *block) { free(block); }
"""
COMPILER = """
extern "C" int compile() { return 1; }
extern "C" void compile_init() { operator delete(operator new(8)); }
"""


class ReadTunables:
    def perform(self, channel):
        channel.send(os.environ["GLIBC_TUNABLES"])


def test_a_library_with_its_own_allocator_loads_and_frees_what_it_allocates(tmp_path):
    flags = ("-shared", "-fPIC", "-fno-builtin")
    allocator = native.build(tmp_path / "liballocator.so", ALLOCATOR, flags)
    library = tmp_path / "libcase.so"
    linked = ("-Wl,--no-as-needed", allocator)
    command = ["c++", *flags, *linked, "-x", "c++", "-", "-o", library]
    subprocess.run(command, input=COMPILER, text=True, check=True)
    toolchain = preflight(resolve(f"{library}:compile"), CompileOptions())
    assert [each.path for each in toolchain.loads] == [str(allocator)]


def test_the_tunables_of_the_user_and_the_caller_are_merged_with_ours(monkeypatch):
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.arena_max=3:glibc.malloc.tcache_count=5")
    with Worker(environment={"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}) as worker:
        [tunables] = worker.perform(ReadTunables(), 60)
    assert set(tunables.split(":")) == {
        "glibc.rtld.optional_static_tls=8192",
        "glibc.malloc.arena_max=3",
        "glibc.malloc.tcache_count=0",
    }
