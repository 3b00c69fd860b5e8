"""A script that compiles four Warp kernels explicitly, and uses their PTX."""

from warp_job import KERNELS, compile_ptx

for number in range(len(KERNELS)):
    assert ".entry" in compile_ptx(number)
