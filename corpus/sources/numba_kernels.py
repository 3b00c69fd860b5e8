"""Three Numba kernels, compiled without a GPU. Each becomes one module of the corpus."""

import math

from numba import cuda, float32, int32
from numba.extending import register_jitable


def saxpy(a, x, y):
    i = cuda.grid(1)
    if i < y.size:
        y[i] += a * x[i]


@register_jitable
def falloff(distance, width):
    return math.exp(-distance * distance / width)


def splat(distances, weights):
    i = cuda.grid(1)
    if i < weights.size:
        weights[i] = falloff(distances[i], float32(2.0))


def tally(keys, counts):
    local = cuda.shared.array(64, int32)
    t = cuda.threadIdx.x
    local[t] = 0
    cuda.syncthreads()
    cuda.atomic.add(local, keys[cuda.grid(1)] & 63, 1)
    cuda.syncthreads()
    cuda.atomic.add(counts, t, local[t])


cuda.compile_ptx(saxpy, (float32, float32[::1], float32[::1]), cc=(7, 0))
cuda.compile_ptx(splat, (float32[::1], float32[::1]), cc=(7, 0))
cuda.compile_ptx(tally, (int32[::1], int32[::1]), cc=(7, 0))
