"""Prints the PTX of a Triton kernel that normalises one row."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def normalise(row, length):
    at = tl.arange(0, 256)
    x = tl.load(row + at, mask=at < length, other=0.0)
    tl.store(row + at, x / tl.sum(x), mask=at < length)


if __name__ == "__main__":
    source = ASTSource(normalise, {"row": "*fp32", "length": "i32"})
    target = GPUTarget("cuda", 80, 32)
    print(triton.compile(source, target=target, options={"ptx_version": 84}).asm["ptx"])
