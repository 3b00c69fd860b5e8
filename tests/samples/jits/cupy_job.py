"""CuPy's compiler with its cache on disk. A job is a number, which sets a kernel's factor."""

import os
from types import SimpleNamespace

os.environ["CUPY_COMPILE_WITH_PTX"] = "1"

from cupy.cuda import compiler


class Module:
    """Stands in for CuPy's, which would hand the PTX to a GPU."""

    def load(self, ptx):
        self.ptx = ptx

    def _set_mapping(self, mapping):
        pass


compiler.function = SimpleNamespace(Module=Module)
# CuPy remembers this answer for each GPU, and so would ask for the current one.
compiler._get_arch_for_options_for_nvrtc = compiler._get_arch_for_options_for_nvrtc.__wrapped__


def compile_ptx(job):
    source = f'extern "C" __global__ void scale(float *x) {{ x[threadIdx.x] *= {int(job) + 2}; }}'
    return compiler._compile_with_cache_cuda(source, (), "80").ptx.rstrip(b"\0").decode()
