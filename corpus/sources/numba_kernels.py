"""Three Numba kernels, compiled without a GPU. Each becomes one module of the corpus."""

import math

from numba import cuda, float32, int32


def saxpy(a, x, y):
    i = cuda.grid(1)
    if i < y.size:
        y[i] += a * x[i]


def splat(distances, weights):
    i = cuda.grid(1)
    if i < weights.size:
        weights[i] = math.exp(-distances[i] * distances[i])


def tally(keys, counts):
    local = cuda.shared.array(64, int32)
    t = cuda.threadIdx.x
    local[t] = 0
    cuda.syncthreads()
    cuda.atomic.add(local, keys[cuda.grid(1)] & 63, 1)
    cuda.syncthreads()
    cuda.atomic.add(counts, t, local[t])


cuda.compile_ptx(saxpy, (float32, float32[::1], float32[::1]), cc=(7, 5))
cuda.compile_ptx(splat, (float32[::1], float32[::1]), cc=(7, 5))
cuda.compile_ptx(tally, (int32[::1], int32[::1]), cc=(7, 5))
