"""Inductor's caches of generated code. A job is a number, which is put into a small kernel.

Inductor only makes PTX where it finds a GPU. So the kernel is written here, and then takes the way
of generated code: through a file in the cache, and a Python module that is loaded from another.
"""

from torch._inductor import codecache

PTX = """.version 7.0
.target sm_80
.address_size 64
.visible .entry fill() {{ .reg .b32 %r<2>; mov.u32 %r1, {}; ret; }}
"""
WRAPPER = """
def call():
    with open({!r}) as file:
        return file.read()
"""


def compile_ptx(job):
    _, path = codecache.write(PTX.format(int(job)), "ptx")
    return codecache.PyCodeCache.load(WRAPPER.format(path)).call()
