"""A script that compiles two kernels with numba-cuda-mlir, which asks a GPU for its model."""

from numba_cuda_mlir import cuda, tools, types

tools.get_gpu_compute_capability = lambda form=str: (8, 0) if form is tuple else "sm_80"


def double(values):
    values[cuda.threadIdx.x] *= 2


for element in (types.float32, types.int32):
    cuda.compile_ptx(double, (element[:],), cc=(8, 0))
