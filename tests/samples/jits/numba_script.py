"""A script that compiles four Numba kernels explicitly, and uses their PTX."""

from numba import cuda, float32
from numba_job import KERNELS

for kernel in KERNELS:
    ptx, _ = cuda.compile_ptx(kernel, (float32[:],), cc=(8, 0))
    assert ".entry" in ptx
