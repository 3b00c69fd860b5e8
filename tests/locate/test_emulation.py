"""Emulated stores against the processor's own."""

import subprocess
import sys

from tests.support import native

FORMS = [
    f"{name}{suffix} {source}%[cell]"
    for suffix, register in (("l", "%k[other], "), ("q", "%q[other], "))
    for name, sources in {
        "mov": (register, "$-2, "),
        "lock add": (register, "$-2, "),
        "sub": (register, "$1, "),
        "lock inc": ("",),
        "dec": ("",),
        "lock xadd": (register,),
        "xchg": (register,),
        "lock cmpxchg": (register,),
    }.items()
    for source in sources
]
SOURCE = r"""
typedef unsigned long word;
static const word edges[] = {0, 1, 15, 0x7fffffff, 0x80000000, 0xffffffff, 1ul << 63, -1ul};
#define TRY(form) \
    for (int n = 0; n < 64; n++) { \
        word other = edges[n % 8], rax = other ^ (word)(n & 1) << 40, flags = n % 3 ? 0 : 0x8d5; \
        *cell = edges[n / 8]; \
        other += form[5] == 'c'; \
        asm volatile("push %[flags]; popf; " form "; pushf; pop %[flags]" \
            : [cell] "+m"(*cell), [other] "+r"(other), "+a"(rax), [flags] "+r"(flags) :: "cc"); \
        *log++ = *cell, *log++ = other, *log++ = rax, *log++ = flags & 0x8d5; \
    }
void exercise(volatile word *cell, word *log) { FORMS }
"""
COMPARE = """
import ctypes, mmap, signal, sys
from ptxstress.locate.page_watch import PageWatch
from ptxstress.locate.records import Output
from ptxstress.locate.tracee import Tracee

exercise, page = ctypes.CDLL(sys.argv[1]).exercise, mmap.mmap(-1, 4096, mmap.MAP_PRIVATE)
cell = ctypes.addressof(ctypes.c_char.from_buffer(page)) + 8

def job():
    exercise(ctypes.c_void_p(cell), log := ctypes.create_string_buffer(1 << 16))
    return Output(log.raw)

class NeverSteps(PageWatch):
    _step = None

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
with Tracee([job]) as tracee:
    with NeverSteps(tracee, tracee.threads[0], [range(cell, cell + 8)], False) as watch:
        while watch.next(60) != "finished":
            pass
    tracee.collect()
print(tracee.ending.outputs[0] == job(), watch.stops)
"""


def test_memory_registers_and_flags_are_as_the_processor_leaves_them(tmp_path):
    source = SOURCE.replace("FORMS", " ".join(f'TRY("{form}")' for form in FORMS))
    flags = ("-shared", "-fPIC", "-O1", "-mno-red-zone")
    library = native.build(tmp_path / "libstores.so", source, flags)
    same, stops = subprocess.check_output([sys.executable, "-c", COMPARE, library]).split()
    assert same == b"True"
    assert int(stops) >= 2 * 64 * len(FORMS)
