"""What is particular to each JIT, in one file each."""

from .for_numba import Numba
from .for_triton import Triton
from .for_warp import Warp

JITS = {jit.name: jit for jit in (Numba(), Triton(), Warp())}
