"""Numba's whole pipeline. A job is a number, which sets the size of a kernel's shared array."""

from numba import cuda, float32


def with_tile(size):
    def reverse(values):
        tile, place = cuda.shared.array(size, float32), cuda.threadIdx.x
        tile[place] = values[place]
        cuda.syncthreads()
        values[place] = tile[size - 1 - place]

    return reverse


KERNELS = [with_tile(32 << number) for number in range(4)]


def compile_ptx(job):
    return cuda.compile_ptx(KERNELS[int(job)], (float32[:],), cc=(8, 0))[0]
