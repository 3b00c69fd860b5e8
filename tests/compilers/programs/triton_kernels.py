"""Compiles three Triton kernels ahead of time, which needs no GPU."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def scale(source, target, factor, size):
    places = tl.program_id(0) * 128 + tl.arange(0, 128)
    inside = places < size
    tl.store(target + places, tl.load(source + places, mask=inside) * factor, mask=inside)


@triton.jit
def log_sum(source, target):
    row = tl.load(source + tl.program_id(0) * 128 + tl.arange(0, 128))
    top = tl.max(row, axis=0)
    tl.store(target + tl.program_id(0), top + tl.log(tl.sum(tl.exp(row - top), axis=0)))


@triton.jit
def square_tile(source, target):
    places = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    tile = tl.load(source + places)
    tl.store(target + places, tl.dot(tile, tile))


if __name__ == "__main__":
    for kernel, types in [
        (scale, ("*fp32", "*fp32", "fp32", "i32")),
        (log_sum, ("*fp32", "*fp32")),
        (square_tile, ("*fp16", "*fp32")),
    ]:
        source = ASTSource(kernel, dict(zip(kernel.arg_names, types, strict=True)))
        triton.compile(source, target=GPUTarget("cuda", 80, 32))
