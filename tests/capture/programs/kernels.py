"""A Numba program that compiles, without a GPU, the kernels that its arguments name."""

import math
import sys
from types import SimpleNamespace

import numpy as np
from numba import cuda, float32, int32
from numba.cuda import dispatcher

CC = (7, 5)
WEIGHTS = np.arange(3, dtype=np.float32)
OFFSETS = np.arange(3, 9, dtype=np.float32)

# Numba asks the GPU for its compute capability whenever a kernel calls a device function.
dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=CC)


def scale(values):
    values[cuda.grid(1)] *= 2


@cuda.jit(device=True)
def weigh(x):
    print("weighing", x)
    return x * WEIGHTS[cuda.threadIdx.x]


@cuda.jit(device=True)
def shift(x):
    return weigh(x) + OFFSETS[cuda.threadIdx.x]


def smooth(values):
    tile = cuda.shared.array(32, float32)
    tile[cuda.threadIdx.x] = shift(weigh(values[cuda.grid(1)]))
    cuda.syncthreads()
    values[cuda.grid(1)] = math.sin(tile[cuda.threadIdx.x ^ 1])


COMPILES = {
    "scale": lambda: cuda.compile_ptx(scale, (float32[::1],), cc=CC),
    "scale-integers": lambda: cuda.compile_ptx(scale, (int32[::1],), cc=CC),
    "scale-debug": lambda: cuda.compile_ptx(scale, (float32[::1],), cc=CC, debug=True, opt=False),
    "smooth": lambda: cuda.compile_ptx(smooth, (float32[::1],), cc=CC),
    "lambda": lambda: cuda.compile_ptx(lambda x: x + 1, (int32,), cc=CC, device=True),
}

for name in sys.argv[1:]:
    ptx, _ = COMPILES[name]()
    print(cuda.implementation, name, ".entry" in ptx)
