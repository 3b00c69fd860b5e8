"""Triton's whole pipeline, with its cache off. A job is a number, which sets the block's size."""

import os

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

os.environ["TRITON_ALWAYS_COMPILE"] = "1"


@triton.jit
def scale(source, target, size: tl.constexpr):
    places = tl.program_id(0) * size + tl.arange(0, size)
    tl.store(target + places, tl.load(source + places) * 2)


def compile_ptx(job):
    types = {"source": "*fp32", "target": "*fp32", "size": "constexpr"}
    source = ASTSource(scale, types, {"size": 64 << int(job)})
    return triton.compile(source, target=GPUTarget("cuda", 80, 32)).asm["ptx"]
